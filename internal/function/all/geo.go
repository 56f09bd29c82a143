package all

import _ "github.com/eskerdb/esker/internal/function/geo" // registers the family
