// Package activity keeps track of a coordinator's statements: it admits so many at once and
// queues the rest, lets one kill another, and remembers the latest for system.query_log.
package activity

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/storage"
)

const (
	// waitingPerSlot bounds the queue. Past it, clients do better to hear at once that they must retry.
	waitingPerSlot = 128
	// A large insert mostly waits for its data or the bucket, so more of them run. One that waits holds the start of its data, so fewer do that.
	loadsPerSlot, waitingPerLoad = 2, 8
	loggedQueries                = 10_000
	loggedBytes                  = 16 << 10 // of each query's text
)

var longestWait = settings.Int("queue_max_wait_ms", 60_000, "How long a statement waits for its turn on a busy server; 0 for no limit.")

var logQueries = settings.Bool("log_queries", true, "Whether a statement is listed in system.query_log.")

// Process is a statement. Its fields do not change once it is admitted.
type Process struct {
	ID, User, UserID         string
	Database                 string
	Query, Kind              string
	Protocol, Address, Agent string
	Settings                 settings.Values
	Started                  time.Time
	Progress                 *job.Progress
	Bucket                   storage.Meter

	killed atomic.Bool
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

// Killed reports whether the statement was told to stop.
func (p *Process) Killed() bool { return p.killed.Load() }

// Usage returns the statement's requests to the bucket, unless its progress is concealed.
func (p *Process) Usage() (usage storage.Usage) {
	if p.Progress.IsConcealed() {
		return usage
	}
	return p.Bucket.Usage()
}

// Entry is a statement that has ended.
type Entry struct {
	*Process
	Ended time.Time
	Err   error
}

// Board holds the statements of one coordinator. It is safe for concurrent use.
type Board struct {
	slots, loads chan struct{}
	// loading counts the large inserts that run or wait.
	loading atomic.Int64

	mu      sync.Mutex
	running map[string]*Process
	log     []Entry // a ring
	logged  int
	ended   int
	failed  int
}

// NewBoard returns a board that lets that many statements run at once.
func NewBoard(concurrent int) *Board {
	return &Board{slots: make(chan struct{}, concurrent), loads: make(chan struct{}, loadsPerSlot*concurrent), running: map[string]*Process{}}
}

// Admit waits until the statement may run, and returns the context that KILL cancels. Call leave at its end.
func (b *Board) Admit(ctx context.Context, p *Process, values settings.Values) (_ context.Context, leave func(), _ error) {
	ctx, p.cancel = context.WithCancelCause(ctx)
	p.ended = make(chan struct{})
	if err := b.register(p); err != nil {
		p.cancel(nil)
		return nil, nil, err
	}
	if !p.needsSlot() {
		return ctx, func() { b.unregister(p) }, nil
	}
	if err := b.take(ctx, b.slots, values); err != nil {
		b.unregister(p)
		return nil, nil, err
	}
	return ctx, func() { <-b.slots; b.unregister(p) }, nil
}

// AdmitLoad waits until an insert that has been admitted, and has turned out to be large, may go on.
func (b *Board) AdmitLoad(ctx context.Context, values settings.Values) (leave func(), err error) {
	if most := cap(b.loads) * (1 + waitingPerLoad); b.loading.Add(1) > int64(most) {
		err = fault.New(fault.TooManySimultaneousQueries,
			"Too many simultaneous queries: %d large inserts are running or waiting, and --max-concurrent-queries is %d", most, cap(b.slots))
	} else {
		err = b.take(ctx, b.loads, values)
	}
	if err != nil {
		b.loading.Add(-1)
		return nil, err
	}
	return func() { <-b.loads; b.loading.Add(-1) }, nil
}

func (b *Board) take(ctx context.Context, slots chan struct{}, values settings.Values) error {
	var expired <-chan time.Time
	wait := time.Duration(min(longestWait.Get(values), 1e12)) * time.Millisecond
	if wait > 0 {
		expired = time.After(wait)
	}
	select {
	case slots <- struct{}{}:
		return nil
	case <-expired:
		return fault.New(fault.TooManySimultaneousQueries, "Too many simultaneous queries: this one waited for %v, which is its %s, and --max-concurrent-queries is %d",
			wait, longestWait.Name(), cap(b.slots))
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// needsSlot is false for what must get through a full server, and for inserts, which mostly
// wait for their data or for a shared commit and are held back by [Board.AdmitLoad] instead.
func (p *Process) needsSlot() bool {
	return p.Kind != "KillQuery" && p.Kind != "Show" && p.Kind != "Insert"
}

func (b *Board) register(p *Process) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running[p.ID] != nil {
		return fault.New(fault.QueryWithSameIDIsAlreadyRunning, "Query with id = %s is already running", p.ID)
	}
	if most := cap(b.slots) * (1 + waitingPerSlot); len(b.running) >= most && p.Kind != "KillQuery" {
		return fault.New(fault.TooManySimultaneousQueries,
			"Too many simultaneous queries: %d are running or waiting, and --max-concurrent-queries is %d", most, cap(b.slots))
	}
	b.running[p.ID] = p
	return nil
}

func (b *Board) unregister(p *Process) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.running, p.ID)
	p.cancel(nil)
	close(p.ended)
}

// Running returns the statements that run or wait, the oldest first.
func (b *Board) Running() []*Process {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.running), func(x, y *Process) int { return x.Started.Compare(y.Started) })
}

// Kill cancels a statement, and returns a channel that is closed once it has ended.
func (b *Board) Kill(id string) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.running[id]
	if p == nil {
		ended := make(chan struct{})
		close(ended)
		return ended
	}
	p.killed.Store(true)
	p.cancel(fault.New(fault.QueryWasCancelled, "Query was cancelled by KILL QUERY"))
	return p.ended
}

// Record logs a statement's end, whether or not it was admitted. The settings are those that it ended with.
func (b *Board) Record(p *Process, values settings.Values, err error) {
	entry := Entry{p, time.Now(), err}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended++; err != nil {
		b.failed++
	}
	if !logQueries.Get(values) {
		return
	}
	if len(b.log) < loggedQueries {
		b.log = append(b.log, entry)
	} else {
		b.log[b.logged%loggedQueries] = entry
	}
	b.logged++
}

// Counts are of the statements that run or wait, that have ended, and that have ended in an error.
type Counts struct{ Running, Ended, Failed int }

// Counts returns the numbers now.
func (b *Board) Counts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Counts{len(b.running), b.ended, b.failed}
}

// Log returns the latest statements, in the order that they ended.
func (b *Board) Log() []Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	oldest := b.logged % max(len(b.log), 1)
	return slices.Concat(b.log[oldest:], b.log[:oldest])
}

// Shortened returns as much of a query's text as is kept.
func Shortened(query string) string { return strings.Clone(query[:min(len(query), loggedBytes)]) }
