package all

import _ "github.com/eskerdb/esker/internal/function/misc" // registers the family
