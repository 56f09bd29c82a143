package all

import _ "github.com/eskerdb/esker/internal/function/conditional" // registers the family
