// Package scatter runs queries across workers. A [Runner] divides a query's plan into fragments, gives
// each worker a share of the parts, and has the worker in its own process merge what comes back.
package scatter

import (
	"context"
	"errors"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
)

var (
	minRows = settings.Int("distributed_min_rows", 1<<18,
		"A scan of fewer rows than this is not sent to workers, since the coordinator is done sooner by itself.")
	joinBytes = settings.Int("distributed_join_bytes", 256<<20,
		"The most that the copies of a join's right side may take, over all workers. Past it the coordinator joins.")
)

// Runner is a [job.Runner] that divides queries, and passes other jobs to its dispatcher.
type Runner struct {
	*bus.Dispatcher
	catalog *catalog.Catalog
}

// New returns a runner.
func New(store *catalog.Catalog, dispatcher *bus.Dispatcher) *Runner {
	return &Runner{Dispatcher: dispatcher, catalog: store}
}

// query is a job whose plan is being divided or run. It is the [optimize.Cluster].
type query struct {
	*Runner
	ctx      context.Context
	job      *job.Job
	progress *job.Progress
	workers  []bus.Member
	divided  map[*plan.Scan]*division
}

// Run implements [job.Runner].
func (r *Runner) Run(ctx context.Context, j *job.Job, streams job.Streams) (_ *job.Result, err error) {
	defer r.catalog.Pin(j.Snapshot)() // for a job that outlives its statement
	if r.IsAlone() || j.Query == nil && j.Export == nil {
		return r.Dispatcher.Run(ctx, j, streams)
	}
	q := &query{Runner: r, ctx: ctx, job: j, progress: streams.Progress, workers: r.Workers(), divided: map[*plan.Scan]*division{}}
	if len(q.workers) == 0 {
		return r.Dispatcher.Run(ctx, j, streams)
	}
	merging := *j
	var root *plan.Node
	if j.Query != nil {
		merging.Query = new(*j.Query)
		root = &merging.Query.Plan.Root
	} else {
		merging.Export = new(*j.Export)
		root = &merging.Export.Rows.Root
	}
	if j.Query != nil && len(q.workers) == 1 && q.isLarge(*root) {
		merging.Query.Repeatable = isRepeatable(*root)
		return r.Dispatcher.Run(ctx, &merging, streams)
	}
	if *root, err = optimize.Divide(*root, q); err != nil {
		return nil, err
	}
	streams.Exchange = func(ctx context.Context, gather *plan.Gather) (column.Source, error) {
		return q.start(ctx, gather, j.Query != nil && !j.Query.Inner && gather == plan.BeforeLimit(*root)), nil
	}
	return r.Dispatcher.Run(ctx, &merging, streams) // which runs it here, as no link carries an exchange
}

// isLarge reports whether any of a plan's scans is worth a worker. A scan that fails here fails again when it is run.
func (q *query) isLarge(node plan.Node) bool {
	if scan, ok := node.(*plan.Scan); ok {
		divides, _ := q.Divides(scan)
		return divides
	}
	for _, input := range node.Inputs() {
		if q.isLarge(*input) {
			return true
		}
	}
	return false
}

// isRepeatable reports whether a plan's rows can be passed on as they come. Otherwise they are held until they are all there.
func isRepeatable(root plan.Node) bool {
	const fewRows = 1 << 16 // holding these costs nothing, and their count comes with them
	if limit, ok := root.(*plan.Limit); ok && limit.Count > fewRows {
		root = limit.Input
	}
	if distinct, ok := root.(*plan.LimitBy); ok {
		root = distinct.Input
	}
	if !optimize.IsRepeatable(root) {
		return false
	}
	_, stored := scanOf(root).Relation.(*table.Relation) // files outside the store can change
	return stored
}

func scanOf(fragment plan.Node) *plan.Scan {
	spine := optimize.Spine(fragment)
	return spine[len(spine)-1].(*plan.Scan)
}

var errTooLarge = errors.New("too large to send to every worker")

// Collect implements [optimize.Cluster].
func (q *query) Collect(node plan.Node) (*plan.Values, error) {
	rows, most := column.NewBatchBuilder(nil, node.Types(), 0), joinBytes.Get(q.job.Session.Settings)/int64(len(q.workers))
	_, err := q.Run(q.ctx, q.jobFor(node), job.Streams{Progress: q.progress, Rows: func(batch column.Batch) error {
		if rows.Append(batch); int64(rows.Size()) > most {
			return errTooLarge
		}
		return nil
	}})
	if errors.Is(err, errTooLarge) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &plan.Values{Columns: node.Types(), Batches: []column.Batch{rows.Batch()}}, nil
}

// jobFor returns a job that computes a piece of the query.
func (q *query) jobFor(node plan.Node) *job.Job {
	return &job.Job{Snapshot: q.job.Snapshot, Session: q.job.Session, Query: &job.Query{Plan: job.Plan{Root: node}, Inner: true}}
}
