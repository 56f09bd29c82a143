package all

import _ "github.com/eskerdb/esker/internal/function/encoding" // registers the family
