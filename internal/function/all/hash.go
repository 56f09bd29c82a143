package all

import _ "github.com/eskerdb/esker/internal/function/hash" // registers the family
