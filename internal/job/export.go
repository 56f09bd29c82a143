package job

import "github.com/eskerdb/esker/internal/plan"

// Export writes a plan's rows to files outside the store. Unlike other jobs it takes effect by
// itself, so a second run finds its files taken unless the settings let it replace them.
type Export struct {
	Rows Plan
	// Into is the relation of the table function that the statement names.
	Into plan.Relation
	// Partitioned is set if the rows have one more column, the name of each one's partition.
	Partitioned bool
	// Background makes the export give way to other jobs.
	Background bool
}

// StaysHere implements wire.Pinned. A lost worker could have written any of the files, so the coordinator writes them.
func (*Export) StaysHere() bool { return true }
