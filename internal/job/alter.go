package job

import "github.com/eskerdb/esker/catalog"

// Try reads some parts under a definition that their table is about to get. It fails if a value
// does not fit, and returns [Result.Stale].
type Try struct {
	Target
	Next  *catalog.Definition
	Parts []catalog.PartID
}
