package all

import _ "github.com/eskerdb/esker/internal/function/convert" // registers the family
