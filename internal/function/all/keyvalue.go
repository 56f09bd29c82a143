package all

import _ "github.com/eskerdb/esker/internal/function/keyvalue" // registers the family
