// Package tier applies tables' TTLs in the background.
//
// [Start] returns a [Scheduler] that expires rows and moves parts as package tiering finds them due.
// It watches the catalog and the clock, and makes no request while nothing is.
package tier

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/tiering"
)

// Kind is a kind of background work. Each has its own goroutine, so a long move delays no expiry.
type Kind uint8

// The kinds.
const (
	Expiries Kind = iota
	Moves
)

// AllTables stands for every table in [Scheduler.SetStopped].
const AllTables catalog.TableID = 0

const (
	lookEvery = time.Second
	// A part moves once it is settleTime old, which lets small ones merge first.
	settleTime = 3 * time.Second
	// A part that a statement brought back stays for visitTime before its TTL moves it again.
	visitTime = time.Minute
	// movedBytes bounds what one commit moves, and so the work that a merge of one of its parts wastes.
	movedBytes = 256 << 20
	// After an expiry a table rests for restFactor times as long as it took, if its setting is shorter.
	restFactor = 10
	// After a failure a table rests for firstRest, which doubles with each further one.
	firstRest, longestRest = 2 * time.Second, 5 * time.Minute
)

// Scheduler runs the work that TTLs ask for. It is safe for concurrent use.
type Scheduler struct {
	catalog *catalog.Catalog
	writer  *write.Writer
	owns    func(key uint64) bool
	end     context.CancelFunc
	working sync.WaitGroup
	lanes   [2]lane
}

// lane is the state of one kind of work.
type lane struct {
	// tables belongs to the lane's goroutine.
	tables map[catalog.TableID]*tableState

	mu sync.Mutex
	// stopped holds the tables for which being stopped differs from stoppedAll.
	stopped    map[catalog.TableID]bool
	stoppedAll bool
	running    catalog.TableID
	cancel     context.CancelFunc
}

type tableState struct {
	// idle is a version of the table that has nothing due until next, or for ever if that is zero.
	idle      *catalog.Table
	next      time.Time
	restUntil time.Time
	backOff   time.Duration
}

// Start starts the work, on those tables whose ids this coordinator owns.
func Start(store *catalog.Catalog, writer *write.Writer, owns func(key uint64) bool) *Scheduler {
	life, end := context.WithCancel(context.Background())
	s := &Scheduler{catalog: store, writer: writer, owns: owns, end: end}
	for kind := range s.lanes {
		s.lanes[kind].stopped = map[catalog.TableID]bool{}
		s.working.Go(func() {
			for {
				select {
				case <-time.After(lookEvery):
					s.lookAtAll(life, Kind(kind))
				case <-life.Done():
					return
				}
			}
		})
	}
	return s
}

// Close cancels the work and waits for it to end.
func (s *Scheduler) Close() {
	s.end()
	s.working.Wait()
}

// SetStopped stops or starts one kind of work on a table, in this process. Stopping cancels what is running.
func (s *Scheduler) SetStopped(kind Kind, id catalog.TableID, stopped bool) {
	l := &s.lanes[kind]
	l.mu.Lock()
	defer l.mu.Unlock()
	if id == AllTables {
		l.stoppedAll = stopped
		clear(l.stopped)
	} else {
		l.stopped[id] = stopped != l.stoppedAll
	}
	if l.cancel != nil && l.stoppedAll != l.stopped[l.running] {
		l.cancel()
	}
}

// enter makes a table the one that the lane works on, unless it is stopped.
func (l *lane) enter(id catalog.TableID, cancel context.CancelFunc) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running, l.cancel = id, cancel
	return l.stoppedAll == l.stopped[id]
}

func (s *Scheduler) lookAtAll(ctx context.Context, kind Kind) {
	l, states := &s.lanes[kind], map[catalog.TableID]*tableState{}
	for _, t := range s.catalog.Current().AllTables() {
		if t.PartCount() == 0 {
			continue
		}
		state := l.tables[t.ID]
		if state == nil {
			state = new(tableState)
		}
		states[t.ID] = state
		now := time.Now()
		if now.Before(state.restUntil) || t == state.idle && (state.next.IsZero() || now.Before(state.next)) || !s.owns(uint64(t.ID)) {
			continue
		}
		// As in ClickHouse, stopping merges stops expiry too.
		ctx, cancel := context.WithCancel(ctx)
		if l.enter(t.ID, cancel) && (kind == Moves || !s.writer.Merges.IsStopped(t.ID)) {
			if err := s.look(ctx, kind, t.ID, state); err == nil {
				state.backOff = 0
			} else if ctx.Err() == nil && !fault.Is(err, fault.UnknownTable) {
				state.backOff = min(max(2*state.backOff, firstRest), longestRest)
				state.restUntil = time.Now().Add(state.backOff)
				slog.Warn("applying a TTL failed", "table", t.Name.String(), "error", err, "retry_in", state.backOff)
			}
		}
		cancel()
	}
	l.tables = states
}

// look does the work that is due on a table, or notes how long there will be none.
func (s *Scheduler) look(ctx context.Context, kind Kind, id catalog.TableID, state *tableState) (err error) {
	defer fault.Recover(&err)
	session := &function.Session{Now: time.Now(), Settings: settings.Values{settings.MaxThreads.Name(): "1"}}
	statement := write.Statement{Session: session, Snapshot: s.catalog.Current()}
	t, schema, err := table.Find(statement.Snapshot, id)
	if err != nil {
		return err
	}
	due, err := tiering.Due(t, session.Now)
	switch {
	case err != nil:
	case kind == Expiries && len(due.Expire)+len(due.Reset) > 0:
		_, err = s.writer.Expire(ctx, statement, write.Expiry{Table: id, Background: true})
		state.restUntil = time.Now().Add(max(schema.Settings.TTLRest, restFactor*time.Since(session.Now)))
	case kind == Moves && len(due.Move) > 0:
		choose := func(t *catalog.Table) ([]*catalog.Part, error) { return s.nextToMove(ctx, t) }
		_, err = s.writer.Move(ctx, statement, write.Move{Table: id, To: catalog.Cold, Choose: choose, Background: true})
	default:
		state.idle, state.next = t, due.Next
	}
	return err
}

// nextToMove returns the parts for one commit.
func (s *Scheduler) nextToMove(ctx context.Context, t *catalog.Table) ([]*catalog.Part, error) {
	due, err := tiering.Due(t, time.Now())
	var size int64
	return slices.DeleteFunc(due.Move, func(p *catalog.Part) bool {
		if size >= movedBytes || !s.isSettled(ctx, p) || s.writer.Merges.IsMerging(p) {
			return true
		}
		size += p.Size
		return false
	}), err
}

func (s *Scheduler) isSettled(ctx context.Context, p *catalog.Part) bool {
	if p.Moved != 0 {
		for commit, err := range s.catalog.History(ctx, p.Moved, p.Moved) {
			return err != nil || time.Since(commit.Time) >= visitTime
		}
	}
	return time.Since(time.Unix(p.AddedAt, 0)) >= settleTime
}
