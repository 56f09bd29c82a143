package all

import _ "github.com/eskerdb/esker/internal/function/text" // registers the family
