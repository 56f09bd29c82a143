package merge

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/job"
)

// AllTables stands for every table in [Scheduler.SetStopped].
const AllTables catalog.TableID = 0

// SetStopped stops or starts the background merges of a table, in this process. Stopping cancels those that are running.
func (s *Scheduler) SetStopped(id catalog.TableID, stopped bool) {
	s.update(func() {
		if id == AllTables {
			s.stoppedAll = stopped
			clear(s.stopped)
		} else {
			s.stopped[id] = stopped != s.stoppedAll
		}
		s.cancelBarred()
		s.lookAtAll(s.catalog.Current())
	})
}

func (s *Scheduler) isStopped(id catalog.TableID) bool { return s.stoppedAll != s.stopped[id] }

func (s *Scheduler) cancelBarred() {
	for t := range s.running {
		if t.background && (s.isStopped(t.Table) || s.state(t.Table).holds > 0) {
			t.cancel()
		}
	}
}

// Hold cancels a table's background merges, and starts no other until release is called.
func (s *Scheduler) Hold(id catalog.TableID) (release func()) {
	s.update(func() {
		s.state(id).holds++
		s.cancelBarred()
	})
	return func() { s.update(func() { s.state(id).holds-- }) }
}

// Loading says that rows are being inserted into a table, until done is called, so that its merges had better wait.
func (s *Scheduler) Loading(id catalog.TableID) (done func()) {
	add := func(loads int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		state := s.state(id)
		state.loads, state.written = state.loads+loads, time.Now()
	}
	add(1)
	return func() { add(-1) }
}

// Throttle delays an insert into a table that has a partition of more parts than allowed, so that
// merges catch up: the longer, the more there are.
func (s *Scheduler) Throttle(ctx context.Context, t *catalog.Table, allowed int) error {
	const perPart, longest = 2 * time.Millisecond, time.Second
	if t.PartCount() <= allowed {
		return nil
	}
	excess := 0
	for _, parts := range byPartition(t.Parts()) {
		excess = max(excess, len(parts)-allowed)
	}
	return sleep(ctx, min(time.Duration(excess)*perPart, longest))
}

// Status describes a merge, for system.merges.
type Status struct {
	Table  *catalog.Table
	Inputs []*catalog.Part
	// Pending says that the merge waits for its turn. Mutation says that a statement asked for it.
	Pending, Mutation bool
	Elapsed           time.Duration
	// Progress runs from 0 to 1.
	Progress float64
}

// List returns the merges that are running, longest first, and then those that are to follow. It is
// empty only when the tables have settled.
func (s *Scheduler) List() (list []Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for t := range s.running {
		progress := float64(t.progress.Counts()[job.RowsWritten]) / float64(keptRows(slices.Concat(t.Groups...)...))
		for _, group := range t.Groups {
			list = append(list, Status{
				Table: t.Snapshot.TableByID(t.Table), Inputs: group, Mutation: !t.background, Elapsed: time.Since(t.started), Progress: min(progress, 1),
			})
		}
	}
	slices.SortFunc(list, func(a, b Status) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	for _, t := range s.catalog.Current().AllTables() {
		if state := s.tables[t.ID]; s.isStopped(t.ID) || state != nil && time.Now().Before(state.restUntil) {
			continue
		}
		for _, parts := range byPartition(t.Parts()) {
			if group := choose(parts, largestRows, s.isBusy); group != nil {
				list = append(list, Status{Table: t, Inputs: group, Pending: true})
			}
		}
	}
	return list
}
