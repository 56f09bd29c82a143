package scatter

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
)

// exchange is the [column.Source] of a Gather: the rows of all its shares.
type exchange struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	types   []*column.Type
	rows    uint64
	// recounted, if set, has been told by the shares themselves of the rows before the query's LIMIT.
	recounted *job.Progress

	mu sync.Mutex
	// queues has an element for each unfinished share, and the first is read. Shares in no order have the same one.
	queues   []chan arrival
	sequence int
}

// arrival is a batch, or else the end of a share.
type arrival struct {
	encoded []byte
	err     error
}

// start runs a fragment's shares. With beforeLimit, its rows are those that the statement's LIMIT chooses from.
func (q *query) start(ctx context.Context, gather *plan.Gather, beforeLimit bool) column.Source {
	fragment := gather.Fragment
	source := scanOf(fragment)
	x := &exchange{types: gather.Types(), rows: q.divided[source].rows}
	x.ctx, x.stop = context.WithCancel(ctx)
	partial, isPartial := fragment.(*plan.Aggregate)
	shares, inOrder := q.sharesByKeys(fragment), false
	if shares == nil {
		orderShows := !isPartial || slices.ContainsFunc(partial.Calls, func(call plan.AggregateCall) bool { return call.Function.OrderSensitive })
		shares, inOrder = q.divided[source].shares(source.Relation, q.workers, orderShows)
	}
	repeatable := isRepeatable(fragment)
	if _, limited := fragment.(*plan.Limit); limited && beforeLimit && !repeatable {
		x.recounted = q.progress
	}
	var queue chan arrival
	for _, s := range shares {
		if queue == nil || inOrder {
			queue = make(chan arrival, 4)
		}
		x.queues = append(x.queues, queue)
		j := q.jobFor(optimize.ShareOf(fragment, s.relation, s.groups))
		j.Query.Repeatable, j.Query.Inner = repeatable, x.recounted == nil
		x.fill(queue, func(rows func([]byte) error) error { return q.RunShare(x.ctx, s.worker, j, q.progress, rows) })
	}
	return x
}

func (x *exchange) fill(queue chan<- arrival, run func(rows func([]byte) error) error) {
	put := func(a arrival) error {
		select {
		case queue <- a:
			return nil
		case <-x.ctx.Done():
			return context.Cause(x.ctx)
		}
	}
	x.running.Go(func() {
		var err error
		defer func() { _ = put(arrival{err: err}) }() // nobody is left to tell
		defer fault.Recover(&err)
		err = run(func(encoded []byte) error { return put(arrival{encoded: encoded}) })
	})
}

func (x *exchange) Rows() int64 { return int64(x.rows) }

func (x *exchange) Close() {
	x.stop()
	x.running.Wait()
}

func (x *exchange) Cursor() column.Cursor {
	return func(a *column.Arena) (batch column.Batch, sequence int, err error) {
		next, sequence := x.take()
		if next.encoded == nil {
			return column.Batch{}, sequence, next.err
		}
		batch, err = column.DecodeBatch(a, x.types, next.encoded)
		x.recounted.Add(job.RowsBeforeLimit, -int64(batch.Rows))
		return batch, sequence, err
	}
}

// take waits only briefly, and may return nothing, so that a thread can see that another has met a LIMIT.
func (x *exchange) take() (next arrival, sequence int) {
	const longestWait = 10 * time.Millisecond
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.queues) == 0 {
		return arrival{err: io.EOF}, x.sequence
	}
	select {
	case next = <-x.queues[0]:
		if next.encoded == nil && next.err == nil {
			x.queues = x.queues[1:]
		}
	case <-time.After(longestWait):
	}
	x.sequence++
	return next, x.sequence - 1
}
