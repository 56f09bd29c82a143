package all

import _ "github.com/eskerdb/esker/internal/function/mathematics" // registers the family
