package all

import _ "github.com/eskerdb/esker/internal/function/tuples" // registers the family
