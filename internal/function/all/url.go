package all

import _ "github.com/eskerdb/esker/internal/function/url" // registers the family
