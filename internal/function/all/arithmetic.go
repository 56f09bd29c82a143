package all

import _ "github.com/eskerdb/esker/internal/function/arithmetic" // registers the family
