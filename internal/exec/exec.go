// Package exec runs plans, vectorized and on all cores. [Runtime.Run] delivers a plan's rows in
// order, [Runtime.RunParallel] from every thread at once, and [Runtime.Collect] as one batch.
//
// Execution pushes. Each thread takes a batch from a source, hands it down a chain of consumers,
// rewinds its arena and takes the next. An operator that needs all its input (GROUP BY, ORDER BY, a
// join's right side) ends one such pipeline and is the source of the next. A consumer that needs
// rows in order waits for its thread's turn, so order costs nothing where nobody asks for it.
package exec

import (
	"cmp"
	"context"
	"runtime"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// Runtime is what a plan needs from outside the engine.
type Runtime struct {
	// Open returns exactly the rows and columns that a scan asks for. [Narrow] does the filtering
	// for a relation that cannot do it itself.
	Open func(ctx context.Context, scan *plan.Scan) (column.Source, error)
	// Pushed, if set, is asked first. For a scan whose rows another plan's threads bring, it returns
	// the function that passes them all to a consumer. That plan has no more Threads than this one.
	Pushed func(scan *plan.Scan) func(Consumer) error
	// Exchange starts the fragments of a Gather. The source must yield each one's rows exactly once.
	Exchange func(ctx context.Context, gather *plan.Gather) (column.Source, error)
	// Generated, if set, is told of the rows that numbers() makes, from any thread.
	Generated func(rows int)
	// BeforeLimit, if set, is likewise told of the rows that the outermost LIMIT chooses from.
	BeforeLimit func(rows int)
	// Threads is the most goroutines that work at once; by default, one per core.
	Threads int
	Budget  *memory.Budget
	// SpillDir holds what does not fit the budget; by default it is the system's temporary folder.
	SpillDir string
}

// Run passes the plan's rows to the sink, in order, one call at a time. A batch is never empty,
// its vectors may be of any form, and it is valid only during the call.
func (r Runtime) Run(ctx context.Context, node plan.Node, sink func(column.Batch) error) error {
	return r.RunParallel(ctx, node, func(t *Thread, batch column.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		return sink(batch)
	})
}

// Consumer takes batches from all the threads at once. A batch is never empty, and is valid only during the call.
type Consumer func(t *Thread, batch column.Batch) error

// RunParallel passes the plan's rows to the consumer.
func (r Runtime) RunParallel(ctx context.Context, node plan.Node, consume Consumer) (err error) {
	defer fault.Recover(&err)
	x := &executor{Runtime: r, ctx: ctx, threads: make([]*Thread, r.ThreadCount())}
	if r.BeforeLimit != nil {
		x.limited = plan.BeforeLimit(node)
	}
	x.Budget = memory.NewBudget(r.Budget, "", 0)
	defer x.Budget.Close()
	for i := range x.threads {
		x.threads[i] = &Thread{ID: i, Arena: &column.Arena{Allow: (&memory.Holding{Budget: x.Budget}).ResizeScratch}}
		defer x.threads[i].Arena.Free()
	}
	return x.run(node, consume)
}

// ThreadCount returns a number above every [Thread.ID].
func (r Runtime) ThreadCount() int { return cmp.Or(r.Threads, runtime.GOMAXPROCS(0)) }

// Collect returns all the plan's rows as one flat batch on the heap. It stays charged to the budget.
func (r Runtime) Collect(ctx context.Context, node plan.Node) (column.Batch, error) {
	rows, held := column.NewBatchBuilder(nil, node.Types(), 0), memory.Holding{Budget: r.Budget}
	err := r.Run(ctx, node, func(batch column.Batch) error {
		rows.Append(batch)
		return held.Resize(rows.Size())
	})
	return rows.Batch(), err
}

// executor runs one plan. Its pipelines run one after another, on the same threads.
type executor struct {
	Runtime
	ctx     context.Context
	threads []*Thread
	limited plan.Node // see BeforeLimit
	// opened, if set, is given the source of the next scan before any row is read.
	opened func(column.Source)
	epoch  int // counts the pipelines
}

// run pushes a node's rows to the consumer.
func (x *executor) run(node plan.Node, out Consumer) error {
	if consume := out; node == x.limited {
		out = func(t *Thread, batch column.Batch) error {
			x.BeforeLimit(batch.Rows)
			return consume(t, batch)
		}
	}
	switch n := node.(type) {
	case *plan.Scan:
		return x.runScan(n, out)
	case *plan.Gather:
		source, err := x.Exchange(x.ctx, n)
		if err != nil {
			return err
		}
		return x.drive(source, out)
	case *plan.Values:
		return x.drive(column.SourceOf(n.Batches...), out)
	case *plan.Numbers:
		return x.drive(x.numbers(n), out)
	case *plan.Filter:
		return x.run(n.Input, x.filter(n.Conditions, out))
	case *plan.Project:
		return x.run(n.Input, x.project(n.Exprs, out))
	case *plan.ArrayJoin:
		return x.run(n.Input, x.arrayJoin(n, out))
	case *plan.Union:
		return x.runUnion(n, out)
	case *plan.Limit:
		return x.runLimit(n, out)
	case *plan.LimitBy:
		return x.runLimitBy(n, out)
	case *plan.Aggregate:
		return x.runAggregate(n, out)
	case *plan.Sort:
		return x.runSort(n, out)
	case *plan.Join:
		return x.runJoin(n, out)
	case *plan.Window:
		return x.runWindow(n, out)
	case *produced:
		return n.push(out)
	case *plan.Fill:
		return x.runFill(n, out)
	}
	return fault.New(fault.LogicalError, "Cannot run a plan node of type %T", node)
}
