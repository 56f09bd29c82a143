package bus

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/job/wire"
	"github.com/eskerdb/esker/storage"
)

// call is a coordinator's first message on a link. Any body follows it.
type call struct {
	Job           *job.Job
	Body, Rows    bool
	RowsDelivered uint64 // by earlier tries, and so to be skipped
}

// report is what a worker says of a job now and then, among its rows, and at its end.
type report struct {
	Counts job.Counts
	Usage  storage.Usage
	Done   bool
	Result *job.Result
	Err    error
}

// errStays says that a job cannot be sent to any other process.
var errStays = errors.New("the job must run in this process")

// errand is one job through all its tries. However many there are, its caller gets each row once.
type errand struct {
	job     *job.Job
	streams job.Streams
	// encoded, if set, takes the rows as [column.AppendBatch] writes them, and may keep them.
	encoded func([]byte) error
	body    *replay
	pumps   sync.WaitGroup
	// pending holds the rows of a query that is not repeatable, until they are known to be all.
	pending   spool
	delivered uint64
	counted   job.Counts
	arena     column.Arena
}

func (e *errand) close() {
	e.pumps.Wait() // the body is the caller's again
	e.pending.reset()
	e.arena.Free()
	if e.body != nil {
		e.body.kept.reset()
	}
}

func (e *errand) wantsRows() bool { return e.encoded != nil || e.streams.Rows != nil }

// over tries the job on the worker at the other end of a link. After errLost it can be tried again.
func (e *errand) over(ctx context.Context, l *link) (*job.Result, error) {
	defer l.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	context.AfterFunc(ctx, l.close)
	message, err := wire.Marshal(&call{e.job, e.body != nil, e.wantsRows(), e.delivered})
	if err != nil {
		return nil, errors.Join(errStays, err)
	}
	if l.send(callTopic, message) == nil && e.body != nil {
		e.pumps.Go(func() {
			if err := e.pump(l); err != nil {
				fail(format.ReadFailure(err))
			}
		})
	}
	e.pending.reset()
	result, err := e.listen(ctx, l)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// pump sends the body, and fails only if that cannot be read.
func (e *errand) pump(l *link) (err error) {
	defer fault.Recover(&err)
	for i := 0; ; i++ {
		chunk, err := e.body.chunk(i)
		if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return err
		}
		if l.send(bodyTopic, chunk) != nil || len(chunk) == 0 {
			return nil //nolint:nilerr // listen reports a lost link
		}
	}
}

func (e *errand) listen(ctx context.Context, l *link) (*job.Result, error) {
	var usage storage.Usage
	defer func() { storage.AddUsage(ctx, usage) }()
	for {
		t, message, err := l.receive()
		var r report
		switch {
		case err != nil:
		case t == rowsTopic && e.job.Query.Repeatable:
			err = e.deliver(message)
		case t == rowsTopic:
			err = e.pending.add(message)
		case t != reportTopic || wire.Unmarshal(message, &r) != nil:
			err = errLost
		default:
			usage = r.Usage
			e.count(r.Counts)
		}
		if err != nil || r.Err != nil {
			return nil, cmp.Or(err, r.Err)
		}
		if r.Done {
			return r.Result, e.deliverPending(ctx)
		}
	}
}

// count adds to the caller's progress what no try has reported yet.
func (e *errand) count(counts job.Counts) {
	for i, n := range counts {
		if counter, more := job.Counter(i), n-e.counted[i]; more > 0 {
			if e.counted[i] = n; counter == job.PeakMemory {
				more = n
			}
			e.streams.Progress.Add(counter, more)
		}
	}
}

func (e *errand) deliver(encoded []byte) error {
	rows, _ := binary.Uvarint(encoded)
	if e.delivered += rows; e.encoded != nil {
		return e.encoded(encoded)
	}
	e.arena.Rewind(column.Mark{})
	batch, err := column.DecodeBatch(&e.arena, e.job.Query.Plan.Root.Types(), encoded)
	if err != nil {
		return err
	}
	return e.streams.Rows(batch)
}

func (e *errand) deliverPending(ctx context.Context) error {
	for i := range e.pending.len() {
		encoded, err := e.pending.get(i)
		if err == nil {
			err = e.deliver(encoded)
		}
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
	}
	return nil
}

// here runs the job on a worker in this process, which is its last try.
func (e *errand) here(ctx context.Context, worker job.Runner) (*job.Result, error) {
	e.pumps.Wait()
	streams := e.streams
	if e.body != nil {
		streams.Body = e.body.reader()
	}
	if e.encoded != nil {
		streams.Rows = func(batch column.Batch) error {
			e.arena.Rewind(column.Mark{})
			return e.encoded(column.AppendBatch(nil, &e.arena, batch))
		}
	}
	if e.delivered > 0 {
		streams.Rows = skipping(e.delivered, streams.Rows)
	}
	if e.counted != (job.Counts{}) {
		streams.Progress = new(job.Progress)
		defer func() { e.count(streams.Progress.Counts()) }()
	}
	return worker.Run(ctx, e.job, streams)
}

// skipping passes on all but the first rows.
func skipping(rows uint64, next func(column.Batch) error) func(column.Batch) error {
	return func(batch column.Batch) error {
		skipped := int(min(rows, uint64(batch.Rows)))
		if rows -= uint64(skipped); skipped == batch.Rows {
			return nil
		}
		return next(batch.Slice(skipped, batch.Rows))
	}
}
