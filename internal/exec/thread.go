package exec

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Thread is one of the goroutines that run a pipeline.
type Thread struct {
	ID int
	// Arena is rewound after each batch of the source.
	Arena *column.Arena

	pipeline *pipeline
	position Position
	hasTurn  bool
}

// Position orders the batches that a consumer gets. Several can share one; they come from one thread, in order.
type Position struct{ Pipeline, Sequence int }

// Compare orders two positions.
func (p Position) Compare(other Position) int {
	if p.Pipeline != other.Pipeline {
		return p.Pipeline - other.Pipeline
	}
	return p.Sequence - other.Sequence
}

// Position returns the place of the thread's current batch.
func (t *Thread) Position() Position { return t.position }

// AwaitTurn waits until every earlier batch of the source has gone through the whole pipeline. From
// then until its own batch is through, no other thread has the turn, so the caller needs no lock.
func (t *Thread) AwaitTurn() error {
	if t.hasTurn {
		return nil
	}
	p := t.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.turn != t.position.Sequence && !p.hasFailedBefore(t.position.Sequence) {
		p.advanced.Wait()
	}
	if t.hasTurn = p.turn == t.position.Sequence; !t.hasTurn {
		return errAbandoned
	}
	return nil
}

var errAbandoned = errors.New("an earlier batch failed")

// pipeline is the state that the threads reading one source share.
type pipeline struct {
	stopped atomic.Bool

	mu       sync.Mutex
	advanced sync.Cond
	turn     int          // the earliest batch that is not through
	through  map[int]bool // the later ones that are
	err      error
	failedAt int
}

func (p *pipeline) finish(sequence int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sequence != p.turn {
		p.through[sequence] = true
		return
	}
	for p.turn++; p.through[p.turn]; p.turn++ {
		delete(p.through, p.turn)
	}
	p.advanced.Broadcast()
}

// fail keeps the failure of the earliest batch. So a LIMIT that is met hides a failure in the rows
// after it, and a bad file is reported at its first bad row, however the threads were scheduled.
func (p *pipeline) fail(sequence int, err error) {
	p.stopped.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !errors.Is(err, errAbandoned) && (p.err == nil || sequence < p.failedAt) {
		p.err, p.failedAt = err, sequence
	}
	p.advanced.Broadcast()
}

func (p *pipeline) hasFailedBefore(sequence int) bool { return p.err != nil && p.failedAt <= sequence }

// rowsPerThread is the least work that is worth waking another thread for.
const rowsPerThread = 2 * column.BatchRows

// drive pushes a source's batches to the consumer, and closes it.
func (x *executor) drive(source column.Source, out Consumer) error {
	defer source.Close()
	threads := len(x.threads)
	if rows := source.Rows(); rows >= 0 {
		threads = int(min(int64(threads), rows/rowsPerThread+1))
	}
	return x.inParallel(threads, func(t *Thread) error {
		next := source.Cursor()
		return x.work(t, func() (err error) {
			var batch column.Batch
			if batch, t.position.Sequence, err = next(t.Arena); err != nil || batch.Rows == 0 {
				return err
			}
			return out(t, batch)
		})
	})
}

// each runs the tasks 0, 1, 2… up to count as the batches of one pipeline, on up to that many threads.
func (x *executor) each(count, threads int, task func(t *Thread, index int) error) error {
	var taken atomic.Int64
	return x.inParallel(max(1, min(threads, count, len(x.threads))), func(t *Thread) error {
		return x.work(t, func() error {
			if t.position.Sequence = int(taken.Add(1) - 1); t.position.Sequence >= count {
				return io.EOF
			}
			return task(t, t.position.Sequence)
		})
	})
}

// serially runs a task as a pipeline of its own, for rows that come after all the others.
func (x *executor) serially(task func(t *Thread) error) error {
	return x.each(1, 1, func(t *Thread, _ int) error { return task(t) })
}

func (x *executor) inParallel(threads int, body func(t *Thread) error) error {
	p := &pipeline{through: map[int]bool{}}
	p.advanced.L = &p.mu
	x.epoch++
	guarded := func(t *Thread) (err error) {
		defer fault.Recover(&err)
		return body(t)
	}
	start := func(t *Thread) {
		t.pipeline, t.position = p, Position{Pipeline: x.epoch}
		if err := guarded(t); err != nil {
			p.fail(t.position.Sequence, err)
		}
	}
	var others sync.WaitGroup
	for _, t := range x.threads[1:threads] {
		others.Go(func() { start(t) })
	}
	start(x.threads[0])
	others.Wait()
	return p.err
}

// work repeats a step, which sets the thread's sequence, until it returns [io.EOF] itself.
func (x *executor) work(t *Thread, step func() error) error {
	for !t.pipeline.stopped.Load() {
		if err := x.ctx.Err(); err != nil {
			return x.cancellation()
		}
		t.Arena.Rewind(column.Mark{})
		t.hasTurn = false
		if err := step(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		} else if err != nil {
			return err
		}
		t.pipeline.finish(t.position.Sequence)
	}
	return nil
}

// perThread holds a value for each thread, made when the thread first asks for it.
type perThread[T any] struct {
	values []*T
	create func() *T
}

func newPerThread[T any](x *executor, create func() *T) perThread[T] {
	return perThread[T]{make([]*T, len(x.threads)), create}
}

func (p perThread[T]) get(t *Thread) *T {
	if p.values[t.ID] == nil {
		p.values[t.ID] = p.create()
	}
	return p.values[t.ID]
}

// all returns the values that were made.
func (p perThread[T]) all() (made []*T) {
	for _, value := range p.values {
		if value != nil {
			made = append(made, value)
		}
	}
	return made
}

// emit passes on one of several batches that come from one of the source's, and takes back the
// memory that making and consuming it used.
func (x *executor) emit(t *Thread, out Consumer, build func() (column.Batch, error)) error {
	defer t.Arena.Rewind(t.Arena.Mark())
	if x.ctx.Err() != nil {
		return x.cancellation()
	}
	batch, err := build()
	if err != nil || batch.Rows == 0 {
		return err
	}
	return out(t, batch)
}

// emitPieces passes on that many rows, a batch at a time.
func (x *executor) emitPieces(t *Thread, rows int, out Consumer, piece func(from, to int) (column.Batch, error)) error {
	for from := 0; from < rows; from += column.BatchRows {
		err := x.emit(t, out, func() (column.Batch, error) { return piece(from, min(from+column.BatchRows, rows)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *executor) cancellation() error { return context.Cause(x.ctx) }
