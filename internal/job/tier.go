package job

import "github.com/eskerdb/esker/catalog"

// Expire computes the TTL of some parts as of the session's time. It returns [Result.Writes] that
// delete the expired rows, and [Result.Bounds] over the others.
type Expire struct {
	Target
	Parts []catalog.PartID
	// WholeParts deletes a part's rows only if all of them have expired.
	WholeParts bool
}

// Move copies a part to a tier, and returns [Result.Moved].
type Move struct {
	Target
	Part catalog.PartID
	To   catalog.Tier
}
