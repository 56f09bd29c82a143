package all

import _ "github.com/eskerdb/esker/internal/function/datetime" // registers the family
