// Package merge decides which parts to merge and when, and commits the merges.
//
// [Start] returns a [Scheduler] that follows the catalog and merges in the background: runs of
// neighbouring parts of similar size, and parts with many deleted rows. It waits for a pause in a
// table's writes while it can afford to. [Scheduler.Run] merges at once, for OPTIMIZE.
package merge

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table/compact"
)

const (
	// A table's merges wait until it has had no write for quietFor, but no longer than patience, and
	// not in a partition that is crowded with parts.
	quietFor, patience = time.Second, 30 * time.Second
	crowded            = 32
	// smallRows bounds the one merge that may start when long ones take all the places.
	smallRows = 1 << 20
	// After a failure a table rests for firstRest, which doubles with each further one.
	firstRest, longestRest = time.Second, 5 * time.Minute
)

// Scheduler runs merges. It is safe for concurrent use.
type Scheduler struct {
	catalog *catalog.Catalog
	workers job.Runner
	places  int // for merges of any size, each on one core
	life    context.Context
	end     context.CancelFunc
	wake    chan struct{}
	working sync.WaitGroup

	mu sync.Mutex
	// tables holds those that may have something to merge, or that are being loaded or held.
	tables     map[catalog.TableID]*tableState
	running    map[*task]bool
	busy       map[catalog.PartID]int
	background int
	maxRows    uint64 // of a background merge
	// stopped holds the tables for which STOP MERGES differs from stoppedAll.
	stopped    map[catalog.TableID]bool
	stoppedAll bool
}

type tableState struct {
	since, written time.Time // when it first had something new to look at, and last
	loads, holds   int
	rest           time.Duration
	restUntil      time.Time
	// roomy is a version of the table that has no crowded partition.
	roomy *catalog.Table
}

// Start starts merging in the background.
func Start(store *catalog.Catalog, workers job.Runner) *Scheduler {
	s := &Scheduler{
		catalog: store, workers: workers, places: max(1, runtime.GOMAXPROCS(0)/2), wake: make(chan struct{}, 1), maxRows: largestRows,
		tables: map[catalog.TableID]*tableState{}, running: map[*task]bool{}, busy: map[catalog.PartID]int{}, stopped: map[catalog.TableID]bool{},
	}
	s.life, s.end = context.WithCancel(context.Background())
	from := store.Current()
	s.update(func() { s.lookAtAll(from) })
	s.working.Go(func() { s.follow(from.Commit) })
	s.working.Go(s.schedule)
	return s
}

// FitMemory keeps the background merges to a quarter of a memory budget, so that they crowd out no query.
func (s *Scheduler) FitMemory(bytes int64) {
	s.update(func() {
		s.maxRows = uint64(min(max(bytes/4/int64(s.places)/compact.BytesPerRow, smallRows), largestRows))
	})
}

// Close cancels the background merges and waits for them to end.
func (s *Scheduler) Close() {
	s.end()
	s.working.Wait()
}

// update changes the scheduler's state, and has it looked at.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Scheduler) state(id catalog.TableID) *tableState {
	if s.tables[id] == nil {
		s.tables[id] = &tableState{since: time.Now(), written: time.Now()}
	}
	return s.tables[id]
}

func (s *Scheduler) lookAtAll(snapshot *catalog.Snapshot) {
	for _, t := range snapshot.AllTables() {
		if t.PartCount() > 0 {
			s.state(t.ID)
		}
	}
}

func (s *Scheduler) follow(after uint64) {
	for s.life.Err() == nil {
		for commit, err := range s.catalog.Follow(s.life, after) {
			if err != nil {
				break
			}
			s.update(func() {
				for _, change := range commit.Changes {
					if state := s.state(change.Table); change.RowsAdded+change.RowsDeleted > 0 {
						state.written = time.Now()
					}
				}
			})
		}
		// The log could not be read. The present state says all that the commits would have.
		if sleep(s.life, firstRest) == nil {
			now := s.catalog.Current()
			after = now.Commit
			s.update(func() { s.lookAtAll(now) })
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Scheduler) schedule() {
	// A look goes through every table that waits, so one follows each commit only while looks are quick.
	const lookEvery, restFactor = quietFor / 8, 30
	for s.life.Err() == nil {
		var later <-chan time.Time
		began := time.Now()
		if s.startDue() {
			later = time.After(lookEvery)
		}
		_ = sleep(s.life, min(restFactor*time.Since(began), lookEvery)) // closing ends the loop
		select {
		case <-s.wake:
		case <-later:
		case <-s.life.Done():
		}
	}
}

// startDue starts the merges whose time has come, and reports whether others wait for theirs.
func (s *Scheduler) startDue() (waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, now := s.catalog.Current(), time.Now()
	for id, state := range s.tables {
		t, wanted := snapshot.TableByID(id), false
		due := state.loads == 0 && now.Sub(state.written) >= quietFor || now.Sub(state.since) >= patience
		switch {
		case t == nil || state.holds > 0 || s.isStopped(id):
		case now.Before(state.restUntil) || !due && !state.isCrowded(t) || !s.owns(id):
			wanted = true
		default:
			wanted = s.startIn(snapshot, t, due)
		}
		if waiting = waiting || wanted; !wanted && state.loads+state.holds == 0 && !s.isMerging(id) {
			delete(s.tables, id)
		} else if !wanted {
			state.since = now
		}
	}
	return waiting
}

func (state *tableState) isCrowded(t *catalog.Table) bool {
	if t.PartCount() < crowded || t == state.roomy {
		return false
	}
	if slices.ContainsFunc(byPartition(t.Parts()), func(parts []*catalog.Part) bool { return len(parts) >= crowded }) {
		return true
	}
	state.roomy = t
	return false
}

// startIn starts a table's merges, and reports whether any had to wait.
func (s *Scheduler) startIn(snapshot *catalog.Snapshot, t *catalog.Table, due bool) (waiting bool) {
	// In no fixed order, so that a partition that is hot, or whose merge keeps failing, starves no other.
	partitions := byPartition(t.Parts())
	rand.Shuffle(len(partitions), reflect.Swapper(partitions))
	for _, parts := range partitions {
		for group := choose(parts, s.maxRows, s.isBusy); group != nil; group = choose(parts, s.maxRows, s.isBusy) {
			places := s.allPlaces()
			if s.background >= places {
				group = choose(parts, smallRows, s.isBusy)
			}
			if group == nil || s.background > places || !due && len(parts) < crowded {
				waiting = true
				break
			}
			s.start(Request{Snapshot: snapshot, Table: t.ID, Groups: [][]*catalog.Part{group}})
		}
	}
	return waiting
}

func (s *Scheduler) isBusy(p *catalog.Part) bool { return s.busy[p.ID] > 0 }

func (s *Scheduler) isMerging(id catalog.TableID) bool {
	for t := range s.running {
		if t.Table == id {
			return true
		}
	}
	return false
}

func (s *Scheduler) start(request Request) {
	request.Session = &function.Session{Now: time.Now(), Settings: settings.Values{settings.MaxThreads.Name(): "1"}}
	ctx, cancel := context.WithCancel(s.life)
	t := &task{Request: request, background: true, cancel: cancel}
	s.enter(t)
	s.working.Go(func() {
		var err error
		defer func() {
			if ctx.Err() != nil {
				err = nil
			}
			cancel()
			s.leave(t, err)
		}()
		defer fault.Recover(&err)
		_, err = s.run(ctx, t)
	})
}

func (s *Scheduler) enter(t *task) {
	t.started, s.running[t] = time.Now(), true
	s.count(t, 1)
}

func (s *Scheduler) count(t *task, change int) {
	if t.background {
		s.background += change
	}
	for _, group := range t.Groups {
		for _, p := range group {
			if s.busy[p.ID] += change; s.busy[p.ID] == 0 {
				delete(s.busy, p.ID)
			}
		}
	}
}

func (s *Scheduler) leave(t *task, failure error) {
	s.update(func() {
		delete(s.running, t)
		s.count(t, -1)
		state := s.state(t.Table)
		if failure == nil {
			state.rest = 0
			return
		}
		state.rest = min(max(2*state.rest, firstRest), longestRest)
		state.restUntil = time.Now().Add(state.rest)
		slog.Warn("a merge failed", "table", t.Snapshot.TableByID(t.Table).Name.String(), "error", failure, "retry_in", state.rest)
	})
}
