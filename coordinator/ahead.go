package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// slowCheck is how long the check for new commits must take before a query is run beside it.
const slowCheck = 200 * time.Microsecond

var errOutdated = errors.New("the store has newer commits")

// mayRunAhead reports whether a statement can do no harm on a snapshot that turns out to be outdated. Rights are
// already looked up for all but the default user, whose own cannot be revoked.
func (s *statement) mayRunAhead(parsed sql.Statement) bool {
	_, isQuery := parsed.(*sql.SelectStatement)
	return isQuery && s.Rights == nil && s.Catalog.CheckTime() >= slowCheck
}

// runAhead runs a query on the snapshot at hand while the store is asked for newer commits, and lets nothing out until
// it has answered. If it has any, the query is stopped, and runs again on the latest snapshot.
func (s *statement) runAhead(ctx context.Context, parsed sql.Statement) error {
	store := s.Catalog
	guess, checked := store.Current(), make(chan struct{})
	guessing, stop := context.WithCancel(ctx)
	defer stop()
	var latest *catalog.Snapshot
	var verdict error
	go func() {
		defer close(checked)
		defer fault.Recover(&verdict)
		if latest, verdict = store.Latest(ctx); verdict == nil && latest.Commit != guess.Commit {
			verdict = errOutdated
		}
		if verdict != nil {
			stop()
		}
	}()

	fresh := *s.Scope
	s.Snapshot, s.Confirm = guess, func() error { <-checked; return verdict }
	err := s.actAs(s.request.Session)
	if err == nil {
		err = s.pinAndRun(guessing, parsed)
	}
	if <-checked; verdict == nil {
		return err
	} else if !errors.Is(verdict, errOutdated) {
		return verdict
	}

	s.Scope, fresh.Snapshot = &fresh, latest
	s.Progress.Reset()
	if err := s.actAs(s.request.Session); err != nil {
		return err
	}
	return s.pinAndRun(ctx, parsed)
}
