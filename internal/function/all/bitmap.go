package all

import _ "github.com/eskerdb/esker/internal/function/bitmap" // registers the family
