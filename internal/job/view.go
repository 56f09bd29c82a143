package job

import "github.com/eskerdb/esker/catalog"

// View is an ordinary materialized view that the rows of an [Insert] pass through.
type View struct {
	Name           string
	Source, Target catalog.TableID
	// Rows gives the target's columns at those positions.
	Rows    Plan
	Columns []int
	// Passes says that the target stores nothing, as the view is maintained and only feeds others here.
	Passes bool
	// Refusal, if set, makes this no view but a guard: it is the error for any row whose one column is not true.
	Refusal string
}

// Maintain returns [Result.Writes] for the targets of the maintained views that a transaction affects.
type Maintain struct {
	// Transaction is planned on the job's snapshot, and whole but for those writes.
	Transaction *catalog.Transaction
	// Rebuild lists the views to compute anew.
	Rebuild []catalog.TableID
}
