package all

import _ "github.com/eskerdb/esker/internal/function/json" // registers the family
