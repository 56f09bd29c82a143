// Package ingest runs pipes and triggers: it finds files and messages, has them loaded or acted on,
// and enters them in the ledger.
//
// [New] makes a [Service], which keeps a runner going for each definition in the catalog. One
// coordinator does each one's work, but only to save effort: the ledger makes it happen once.
package ingest

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/gossip"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/pipe"
)

// Config is what a service needs.
type Config struct {
	Catalog *catalog.Catalog
	Cluster *bus.Dispatcher
	Writer  *write.Writer
	// Scope returns what a definition's creator sees at the current snapshot.
	Scope func(context.Context, *pipe.Definition) (*scope.Scope, error)
	// Execute runs a trigger's statement as its creator, and returns any rows as JSONEachRow, up to a size.
	Execute func(ctx context.Context, t *pipe.Trigger, parameters map[string]string, limit int) ([]byte, error)
}

// Service runs one coordinator's share of the pipes and triggers.
type Service struct {
	Config
	nats    bus.Connection
	others  *gossip.Lists[activity]
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	runners map[catalog.LedgerName]*runner
}

// runner works for one version of a definition.
type runner struct {
	*Service
	definition *pipe.Definition
	stop       context.CancelFunc
	// hints takes the keys of objects that may be new.
	hints chan pipe.Created

	tidying sync.Mutex
	// folded says that the ledger has been folded since the last checkpoint.
	folded atomic.Bool

	noting   sync.Mutex
	activity activity
	// backlog, if set, counts the files that wait.
	backlog *backlog
}

// New returns a service that is yet to start.
func New(config Config) *Service {
	s := &Service{Config: config, nats: config.Cluster.Connection(), runners: map[catalog.LedgerName]*runner{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.others = gossip.Start(s.life, config.Cluster, "ingest", s.activities)
	return s
}

// Start begins to run what the catalog defines.
func (s *Service) Start() {
	if err := s.subscribe(s.life, s.nats.Subject("notify", "s3"), "", s.notified); err != nil {
		slog.Warn("bucket notifications will not be heard", "error", err)
	}
	s.spawn(s.life, func() {
		for s.life.Err() == nil {
			seen := s.Catalog.Current().Commit
			s.Reconcile()
			for _, err := range s.Catalog.Follow(s.life, seen) {
				if err != nil {
					pause(s.life, time.Second)
				}
				break
			}
		}
	})
}

// Close stops the work, and waits for it to end.
func (s *Service) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
}

// spawn runs work on a goroutine that Close waits for, and again if it panics.
func (s *Service) spawn(ctx context.Context, work func()) {
	s.running.Go(func() {
		for {
			err := guarded(func() error { work(); return nil })
			if err == nil {
				return
			}
			if slog.Error("a pipe or trigger failed, and starts again", "error", err); !pause(ctx, longestBackOff) {
				return
			}
		}
	})
}

func guarded(work func() error) (err error) {
	defer fault.Recover(&err)
	return work()
}

// Reconcile starts and stops runners until they match the catalog. A new trigger is subscribed when it returns.
func (s *Service) Reconcile() {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := s.Catalog.Current()
	for name, r := range s.runners {
		if !r.definition.IsCurrent(snapshot) {
			r.stop()
			delete(s.runners, name)
		}
	}
	if s.life.Err() != nil || len(s.runners) == len(snapshot.Objects(pipe.PipeKind))+len(snapshot.Objects(pipe.TriggerKind)) {
		return
	}
	for _, d := range pipe.All(snapshot, pipe.PipeKind, pipe.TriggerKind) {
		if s.runners[d.Ledger()] != nil {
			continue
		}
		ctx, stop := context.WithCancel(s.life)
		r := &runner{Service: s, definition: d, stop: stop, hints: make(chan pipe.Created, 4096)}
		switch s.runners[d.Ledger()] = r; {
		case d.Kind == pipe.TriggerKind:
			r.note(r.startTrigger(ctx))
		case !d.Paused:
			s.spawn(ctx, func() { r.persist(ctx, r.runPipe) })
		}
	}
}

// subscribe passes on a subject's messages, one at a time, until the context ends.
func (s *Service) subscribe(ctx context.Context, subject, group string, take func(*nats.Msg)) error {
	subscription, err := s.nats.NATS().QueueSubscribe(subject, group, func(m *nats.Msg) {
		if err := guarded(func() error { take(m); return nil }); err != nil {
			slog.Error("a message could not be handled", "subject", m.Subject, "error", err)
		}
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = subscription.Drain() }) // it fails only once the connection has closed
	if s.nats.NATS().IsConnected() {
		_ = s.nats.NATS().FlushTimeout(time.Second) // it is subscribed on reconnecting, if not now
	}
	return nil
}

func (s *Service) notified(m *nats.Msg) {
	objects := pipe.ParseNotification(m.Data)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runners {
		for _, object := range objects {
			r.hint(object)
		}
	}
}

// hint never waits: the next listing finds what is dropped here.
func (r *runner) hint(object pipe.Created) {
	select {
	case r.hints <- object:
	default:
	}
}

const longestBackOff = 10 * time.Second

// backOff returns how long to wait after so many failures in a row.
func backOff(failures int) time.Duration {
	return min(100*time.Millisecond<<min(failures, 10), longestBackOff)
}

// pause reports whether the context outlived the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// persist runs work again whenever it ends, until the context does.
func (r *runner) persist(ctx context.Context, work func(context.Context) error) {
	for failures := 0; ; failures++ {
		began := time.Now()
		if err := work(ctx); ctx.Err() == nil {
			r.note(err)
		}
		if time.Since(began) > longestBackOff {
			failures = 0
		}
		if !pause(ctx, backOff(min(failures, 4))) {
			return
		}
	}
}

// asOwner waits until this coordinator is the one to do the work, and does it for as long as it is.
func (r *runner) asOwner(ctx context.Context, work func(context.Context) error) error {
	const checkEvery = 250 * time.Millisecond
	key := xxh3.HashString(r.definition.Ledger().Name)
	for !r.Cluster.Owns(key) {
		if r.update(func(a *activity) { a.Pending, a.Oldest = 0, time.Time{} }); !pause(ctx, checkEvery) {
			return nil
		}
	}
	owned, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for pause(owned, checkEvery) && r.Cluster.Owns(key) {
		}
		cancel()
	}()
	// Commits are announced at most once, and the owner before may have made some.
	_, err := r.Catalog.Latest(owned)
	if err == nil {
		err = work(owned)
	}
	if owned.Err() != nil {
		return nil
	}
	return err
}

// tidy keeps the ledger's recent files few. At rest it also spares start-ups the replay of a burst.
func (r *runner) tidy(ctx context.Context, atRest bool) error {
	const mostWhileBusy, mostAtRest = 4096, 64
	name := r.definition.Ledger()
	ledger := r.Catalog.Current().Ledger(name)
	if ledger.Recent() < mostWhileBusy && (!atRest || ledger.Recent() < mostAtRest && !r.folded.Load()) {
		return nil
	}
	if !r.tidying.TryLock() {
		return nil
	}
	defer r.tidying.Unlock()
	if err := r.Catalog.FoldLedger(ctx, name); err != nil || !atRest {
		r.folded.Store(true)
		return err
	}
	r.folded.Store(false)
	return r.Catalog.Checkpoint(ctx)
}
