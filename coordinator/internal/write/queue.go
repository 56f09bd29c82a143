package write

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
)

// ticket is the place of a write in a queue, and then its outcome.
type ticket struct {
	ctx   context.Context
	taken atomic.Bool // by the queue, or by its owner in giving up
	done  chan struct{}
	once  sync.Once

	commit uint64
	err    error
}

func newTicket(ctx context.Context) *ticket { return &ticket{ctx: ctx, done: make(chan struct{})} }

func (t *ticket) place() *ticket { return t }

// answer ends the wait. Only the first answer counts.
func (t *ticket) answer(commit uint64, err error) {
	t.once.Do(func() {
		t.commit, t.err = commit, err
		close(t.done)
	})
}

// await returns the answer. A cancelled write leaves the queue if it still can, and otherwise
// waits on, so that an error never hides a commit.
func (t *ticket) await() (uint64, error) {
	select {
	case <-t.done:
	case <-t.ctx.Done():
		if t.taken.CompareAndSwap(false, true) {
			return 0, context.Cause(t.ctx)
		}
		<-t.done
	}
	return t.commit, t.err
}

type queued interface{ place() *ticket }

func answerAll[T queued](items []T, commit uint64, err error) {
	for _, item := range items {
		item.place().answer(commit, err)
	}
}

// guard runs work that must answer some items, and answers them itself if that panics.
func guard[T queued](items []T, work func()) {
	var err error
	defer func() {
		if err != nil {
			answerAll(items, 0, err)
		}
	}()
	defer fault.Recover(&err)
	work()
}

// queue serves each table's writes one step at a time. A step takes all that are waiting, in the order they came.
type queue[T queued] struct {
	serve func(items []T)

	mu      sync.Mutex
	waiting map[catalog.TableID][]T // has a table for as long as a goroutine serves it
	running int
	idle    sync.Cond
}

// join adds a write and returns its answer.
func (q *queue[T]) join(table catalog.TableID, item T) (uint64, error) {
	q.mu.Lock()
	if q.waiting == nil {
		q.waiting = map[catalog.TableID][]T{}
	}
	before, served := q.waiting[table]
	q.waiting[table] = append(before, item)
	q.mu.Unlock()
	if !served {
		q.spawn(func() {
			for items := q.take(table); len(items) > 0; items = q.take(table) {
				guard(items, func() { q.serve(items) })
			}
		})
	}
	return item.place().await()
}

// take returns the writes to serve next. With none, the table is no longer served.
func (q *queue[T]) take(table catalog.TableID) (items []T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, item := range q.waiting[table] {
		if item.place().taken.CompareAndSwap(false, true) {
			items = append(items, item)
		}
	}
	if q.waiting[table] = nil; len(items) == 0 {
		delete(q.waiting, table)
	}
	return items
}

// spawn starts a goroutine that wait waits for. Unlike a WaitGroup's, it may start during the wait.
func (q *queue[T]) spawn(work func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running++
	go func() {
		work()
		q.mu.Lock()
		defer q.mu.Unlock()
		q.running--
		q.idle.Broadcast()
	}()
}

func (q *queue[T]) wait() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.idle.L = &q.mu; q.running > 0; {
		q.idle.Wait()
	}
}
