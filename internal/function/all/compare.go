package all

import _ "github.com/eskerdb/esker/internal/function/compare" // registers the family
