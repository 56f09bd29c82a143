// Package job defines what a coordinator asks of a worker, and what it gets back.
//
// A [Job] is plain data that names its snapshot, so any worker can run it, and running it twice is
// harmless: a worker reads, writes new objects and proposes changes, but never commits. A [Runner]
// takes jobs; a worker is one, and so is each carrier of package bus.
package job

import (
	"context"
	"io"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/compact"
)

// Runner runs jobs, any number at once.
type Runner interface {
	Run(ctx context.Context, job *Job, streams Streams) (*Result, error)
}

// Job is one piece of work. Exactly one of its pointers is set.
type Job struct {
	// Snapshot is the commit that the job reads.
	Snapshot uint64
	Session  function.Session
	// Affinity is the same for jobs that read the same objects, so that they find a warm cache.
	Affinity uint64
	// Queued makes the job wait in the work queue for a worker that is free. It is for work that no statement waits for.
	Queued bool
	// ID, if set, names the job in system.jobs and KILL JOB.
	ID string

	Query    *Query
	Insert   *Insert
	Resolve  *Resolve
	Delete   *Delete
	Merge    *Merge
	Try      *Try
	Check    *Check
	Expire   *Expire
	Move     *Move
	Export   *Export
	Estimate *Estimate
	Maintain *Maintain
}

// Streams is what flows between a coordinator and a worker while a job runs.
type Streams struct {
	// Body is the data of an insert.
	Body io.Reader
	// Rows takes a query's rows in order, one call at a time. A batch is valid only during the call.
	Rows func(column.Batch) error
	// Progress, if not nil, is added to as the work goes on.
	Progress *Progress
	// Exchange starts the fragments of a plan's Gather. Only a worker in the coordinator's process is given it.
	Exchange func(context.Context, *plan.Gather) (column.Source, error)
}

// Result is what a finished job returns. The field that matches the job's is set, if it has one.
type Result struct {
	// Writes is the proposed change to each table.
	Writes []*catalog.Write
	// Inserted has an element for each input of an [Insert].
	Inserted []Inserted
	// Stale lists the parts that a [Try] found to need rewriting.
	Stale     []catalog.PartID
	Bounds    []catalog.PartBounds
	Moved     catalog.Location
	Merged    *compact.Merged
	Estimated *Estimated
}

// Query runs a plan, or one share of a fragment, and streams its rows.
type Query struct {
	// Repeatable promises the same rows in the same order from every run, so that a retry can go on where the last try stopped.
	Repeatable bool
	// Inner says that the plan's LIMIT is not the statement's, so that the rows before it are not counted.
	Inner bool
	Plan  Plan
}

// Plan is a plan as a job carries it.
type Plan struct{ Root plan.Node }
