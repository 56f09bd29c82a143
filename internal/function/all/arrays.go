package all

import _ "github.com/eskerdb/esker/internal/function/arrays" // registers the family
