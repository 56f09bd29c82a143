// Package all registers every format. Import it for that effect.
package all

import (
	_ "github.com/eskerdb/esker/internal/format/arrow"     // registers itself
	_ "github.com/eskerdb/esker/internal/format/debezium"  // registers itself
	_ "github.com/eskerdb/esker/internal/format/delimited" // registers itself
	_ "github.com/eskerdb/esker/internal/format/json"      // registers itself
	_ "github.com/eskerdb/esker/internal/format/native"    // registers itself
	_ "github.com/eskerdb/esker/internal/format/parquet"   // registers itself
	_ "github.com/eskerdb/esker/internal/format/pretty"    // registers itself
	_ "github.com/eskerdb/esker/internal/format/values"    // registers itself
)
