package all

import _ "github.com/eskerdb/esker/internal/function/state" // registers the family
