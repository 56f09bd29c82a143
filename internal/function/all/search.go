package all

import _ "github.com/eskerdb/esker/internal/function/search" // registers the family
