package scope

import (
	"cmp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/storage"
)

var (
	asOfCommit = settings.Int("as_of_commit", 0, "Read tables as they were after this commit; 0 for now.")
	asOfTime   = settings.Text("as_of_time", "", "Read tables as they were at this time, as in '2025-01-30 10:00:00'.")
)

// TravelSettings returns the names of those of some settings that ask for the past.
func TravelSettings(values settings.Values) (names []string) {
	if asOfCommit.Get(values) != 0 {
		names = append(names, asOfCommit.Name())
	}
	if asOfTime.Get(values) != "" {
		names = append(names, asOfTime.Name())
	}
	return names
}

// AsOf returns the snapshot that some settings ask for, which by default is the scope's.
func (s *Scope) AsOf(values settings.Values) (*catalog.Snapshot, error) {
	commit, moment := uint64(asOfCommit.Get(values)), asOfTime.Get(values)
	switch {
	case commit != 0 && moment != "":
		return nil, fault.New(fault.BadArguments, "Set either as_of_commit or as_of_time, not both")
	case moment != "":
		var err error
		if commit, err = s.commitAt(moment); err != nil {
			return nil, err
		}
	case commit == 0:
		return s.Snapshot, nil
	}
	if commit == s.Snapshot.Commit {
		return s.Snapshot, nil
	}
	return s.Past(commit)
}

// Past returns the snapshot after a commit, and notes for [Scope.WatchExpiry] that it is in use.
func (s *Scope) Past(commit uint64) (*catalog.Snapshot, error) {
	for s.oldest != nil {
		if known := s.oldest.Load(); known <= commit || s.oldest.CompareAndSwap(known, commit) {
			break
		}
	}
	return s.Catalog.At(s.Context, commit)
}

// WatchExpiry returns a function for the statement's end. If the statement lacked an object because a
// snapshot that it used had expired meanwhile, that function makes its error say so.
func (s *Scope) WatchExpiry() (explain func(*error)) {
	s.oldest = new(atomic.Uint64)
	s.oldest.Store(s.Snapshot.Commit)
	return func(err *error) {
		// An error from a worker keeps only its code and its text.
		if !fault.Is(*err, fault.StdException) || !strings.Contains((*err).Error(), storage.ErrNotFound.Error()) {
			return
		}
		if latest, failure := s.Catalog.Latest(s.Context); failure == nil {
			*err = cmp.Or(latest.Retains(s.oldest.Load()), *err)
		}
	}
}

// commitAt gives one statement the same commit each time that it asks about a moment, even one in the future.
func (s *Scope) commitAt(moment string) (uint64, error) {
	if commit, known := s.moments[moment]; known {
		return commit, nil
	}
	const digits = 6
	micros, err := s.Binder().Constant(sql.NewCall("toDateTime64", sql.NewString(moment), sql.NewUint(digits)))
	if err != nil {
		return 0, fault.New(fault.BadArguments, "The setting as_of_time takes a date and time: %w", err)
	}
	commit, existed, err := s.Catalog.CommitAt(s.Context, time.UnixMicro(micros.Int64(0)))
	if err != nil {
		return 0, err
	} else if !existed {
		return 0, fault.New(fault.BadArguments, "The store did not exist at %s", moment)
	}
	if s.moments == nil {
		s.moments = map[string]uint64{}
	}
	s.moments[moment] = commit
	return commit, nil
}
