package ingest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/pipe"
)

// activity is what one coordinator knows of a runner, beyond the ledger.
type activity struct {
	Name catalog.LedgerName
	// Pending counts the files or messages that wait, and Oldest is when the first of them arrived.
	Pending int64
	Oldest  time.Time
	// Runs counts a trigger's messages that no stream covered.
	Runs  int64
	Error string
	// Stopped says that the error is a loop.
	Stopped bool
}

// Status describes a pipe or a trigger, as the whole cluster knows it.
type Status struct {
	*pipe.Definition
	Ledger *catalog.Ledger
	activity
}

// State is running, paused or stopped.
func (s Status) State() string {
	switch {
	case s.Paused:
		return "paused"
	case s.Stopped:
		return "stopped"
	}
	return "running"
}

// LastError is the fault that is holding work up, or else that of the last file or message to fail.
func (s Status) LastError() string { return cmp.Or(s.Error, s.Ledger.LastError) }

// Lag is how long the oldest pending file or message has waited.
func (s Status) Lag() time.Duration {
	if s.Pending == 0 || s.Oldest.IsZero() {
		return 0
	}
	return max(time.Since(s.Oldest), 0)
}

// Statuses describes a snapshot's pipes or triggers.
func (s *Service) Statuses(snapshot *catalog.Snapshot, kind string) (all []Status) {
	heard, _, _ := s.others.Others()
	known := map[catalog.LedgerName]activity{}
	for _, a := range append(heard, s.activities()...) {
		sum := known[a.Name]
		if a.Pending > sum.Pending {
			sum.Pending, sum.Oldest = a.Pending, a.Oldest
		}
		sum.Runs, sum.Error, sum.Stopped = sum.Runs+a.Runs, cmp.Or(a.Error, sum.Error), sum.Stopped || a.Stopped
		known[a.Name] = sum
	}
	for _, d := range pipe.All(snapshot, kind) {
		all = append(all, Status{d, snapshot.Ledger(d.Ledger()), known[d.Ledger()]})
	}
	return all
}

func (s *Service) activities() (all []activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, r := range s.runners {
		r.noting.Lock()
		a, files := r.activity, r.backlog
		r.noting.Unlock()
		if a.Name = name; files != nil {
			files.describe(&a)
		}
		all = append(all, a)
	}
	return all
}

func (r *runner) update(change func(*activity)) {
	r.noting.Lock()
	defer r.noting.Unlock()
	change(&r.activity)
}

// note shows a fault, or with nil that it has passed.
func (r *runner) note(err error) {
	if errors.Is(err, errOvertaken) || errors.Is(err, context.Canceled) {
		return
	}
	r.update(func(a *activity) {
		before := a.Error
		if a.Error, a.Stopped = "", fault.Is(err, fault.InfiniteLoop); err != nil {
			a.Error = pipe.Shortened(err.Error())
		}
		if before == "" && err != nil {
			slog.Warn("a "+r.definition.Kind+" has a fault", "name", r.definition.Name.String(), "error", a.Error)
		}
	})
}
