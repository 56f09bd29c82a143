package job

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/compact"
)

// Target names the table that a job proposes a change to.
type Target struct {
	Table catalog.TableID
	// First is the snapshot that the keys of new objects carry.
	First uint64
	// Defined holds the changes of definition that the job's transaction makes before it writes.
	Defined []catalog.TableChange
}

// Insert stages rows: it writes parts, and returns [Result.Writes] that only add them.
type Insert struct {
	Target
	// Inputs are in the order of their rows. If there are several, each succeeds or fails alone.
	Inputs []Input
	// Views has each before those that it feeds. With any, one input's failure is the job's.
	Views []View
}

// Input is the rows of one INSERT: data in a Format, the result of a Select, or Parts.
type Input struct {
	Session function.Session
	// Columns is the statement's list, which may be empty.
	Columns []string

	// Partial makes the rows keep what the stored ones with their keys have in other columns.
	Partial bool

	Format string
	// Data holds the whole of a small body. If it is nil, the data is the job's [Streams.Body].
	Data []byte
	// Parameters are the statement's, for expressions in Values.
	Parameters map[string]string
	// Computed lists those of them that read tables or dictionaries, and Constants is one row of their values.
	Computed  []string
	Constants *Plan

	// Piped, if set, is a pipe's file or messages: the data, or what Select reads.
	Piped plan.Relation

	Select *Plan
	// Snapshot, unless zero, is the commit that Select reads in place of the job's.
	Snapshot uint64
	// Parts were staged for the table before its definition changed.
	Parts []catalog.Part
	// StagedColumns are those that the Parts were written with, if the table has dynamic columns.
	StagedColumns []catalog.Column
}

// Inserted is what became of an [Input].
type Inserted struct {
	Rows, Bytes int64
	// Failure is set if the input was left out.
	Failure *fault.Error
	// Skipped counts the rows that a pipe left out, and BadRows holds the first of them.
	Skipped int64
	BadRows []catalog.BadRow
}

// Resolve compares staged parts with those of keyed tables, and returns [Result.Writes] that
// delete the rows that lose.
type Resolve struct {
	Target
	Staged []*catalog.Write
	// Earlier, if set, is what an attempt that was sent back found. Only that and newer parts are searched.
	Earlier *Found
	// Replaced, if set, finds rows that go whatever their keys.
	Replaced *Search
}

// Found lists the parts in which an attempt found rows, at a snapshot.
type Found struct {
	Snapshot uint64
	Parts    []catalog.PartID
}

// Among returns those of a table's parts that must be searched again: all, if f is nil.
func (f *Found) Among(t *catalog.Table) (parts []*catalog.Part) {
	if f == nil {
		return t.Parts()
	}
	for p := range t.PartsSince(f.Snapshot) {
		parts = append(parts, p)
	}
	for _, id := range f.Parts {
		if p := t.Part(id); p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}

// Search finds rows in some parts of a table.
type Search struct {
	Table catalog.TableID
	Parts []catalog.PartID
	// Rows scans those parts, and its first column is the locator.
	Rows Plan
}

// Delete returns [Result.Writes] that delete the rows that a search finds.
type Delete struct {
	Target
	Search Search
	// Rewritten makes it an UPDATE: the search's other columns are those at these positions of a row to add.
	Rewritten []int
	// Moves says that a row to add may have the key of another that is stored.
	Moves bool
}

// Merge writes one part in place of some, and returns [Result.Merged].
type Merge struct {
	Target
	Inputs []catalog.PartID
	// Recompute names the columns that take their defaults anew.
	Recompute []string
	Omit      table.Omission
	// Background makes the merge give way to other jobs.
	Background bool
	// Written, if set, is the output of an earlier attempt, which needs only the deletes since.
	Written *compact.Merged
}

// Check verifies some parts of a table, and fails if they are damaged.
type Check struct {
	Target
	Parts []catalog.PartID
	// AsFloat, if set, names columns of integers. The job then verifies only that Float64 holds their values.
	AsFloat []string
}
