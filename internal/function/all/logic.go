package all

import _ "github.com/eskerdb/esker/internal/function/logic" // registers the family
