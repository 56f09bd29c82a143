package tiering

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

const (
	operation = "sweep"
	// A sweeper looks twice in each retention period, within these bounds.
	shortestInterval, longestInterval = 100 * time.Millisecond, time.Hour
	// With no new commit to sweep after, it lists the store once in so many intervals, for orphans.
	idleIntervals = 6
	// Unfinished uploads and probes are left alone for at least this long, as clocks differ.
	leastGrace = 15 * time.Second
)

// Sweeper deletes what a store no longer needs. Any number may work on one store, each from one goroutine.
type Sweeper struct {
	Catalog   *catalog.Catalog
	Hot, Cold storage.Bucket
	// Retention is how long a snapshot is kept once it has been replaced.
	Retention time.Duration
	// Now is the clock, which must be the catalog's; [time.Now] by default.
	Now func() time.Time

	started, listed time.Time
	// swept is the cut-off that the last listing was judged by.
	swept uint64
	// tidied says that the leftovers of a crash before the start have been looked for.
	tidied bool
}

// object is one that a listing found.
type object struct {
	storage.ObjectInfo
	tier catalog.Tier
}

func (s *Sweeper) now() time.Time {
	if s.Now == nil {
		return time.Now()
	}
	return s.Now()
}

func (s *Sweeper) interval() time.Duration {
	return min(max(s.Retention/2, shortestInterval), longestInterval)
}

// Run sweeps until the context ends, at those times when isTurn says that this process is the one
// to. It also has the process's long statements hold back the sweeps of others.
func (s *Sweeper) Run(ctx context.Context, isTurn func() bool) {
	var publishing sync.WaitGroup
	defer publishing.Wait()
	publishing.Go(func() { s.Catalog.PublishPins(ctx, max(s.Retention/2, shortestInterval)) })
	// The first comes soon, or a process that is often restarted would never sweep.
	for wait := min(s.interval(), time.Minute); ; wait = s.interval() {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		if !isTurn() {
			continue
		}
		if err := s.Sweep(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("a sweep failed", "error", err, "retry_in", s.interval())
		}
	}
}

// Sweep lists the store, commits a cut-off, and deletes those listed objects that no snapshot from
// the cut-off on refers to. It commits only if that frees or forgets something.
func (s *Sweeper) Sweep(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	now := s.now()
	if s.started.IsZero() {
		s.started = now
	}
	cutoff, err := s.nextCutoff(ctx, now)
	if err != nil {
		return err
	}
	worked, err := s.workedUpTo(ctx, cutoff)
	idle := now.Sub(s.listed) >= idleIntervals*s.interval()
	if err != nil || !worked && !idle && s.swept == s.Catalog.Current().Cutoff {
		return err
	}
	objects, err := s.list(ctx)
	if err != nil {
		return err
	}
	if err := s.cutOff(ctx, cutoff, worked, objects); err != nil {
		return err
	}
	if err := s.delete(ctx, objects); err != nil || !idle {
		return err
	}
	s.listed = now
	return s.tidy(ctx, now)
}

// nextCutoff returns the last commit that is past retention, or an earlier one that is still in use.
func (s *Sweeper) nextCutoff(ctx context.Context, now time.Time) (uint64, error) {
	cutoff, _, err := s.Catalog.CommitAt(ctx, now.Add(-s.Retention))
	if used, found := s.Catalog.OldestInUse(0); found {
		cutoff = min(cutoff, used)
	}
	return max(cutoff, s.Catalog.Current().Cutoff), err
}

// workedUpTo reports whether a new cut-off would pass any commit but sweeps' and claims'.
func (s *Sweeper) workedUpTo(ctx context.Context, cutoff uint64) (bool, error) {
	for commit, err := range s.Catalog.History(ctx, s.Catalog.Current().Cutoff+1, cutoff) {
		if err != nil || slices.ContainsFunc(commit.Changes, func(c catalog.Change) bool { return c.Operation != operation }) {
			return err == nil, err
		}
	}
	return false, nil
}

func (s *Sweeper) bucket(tier catalog.Tier) storage.Bucket {
	if tier == catalog.Cold {
		return s.Cold
	}
	return s.Hot
}

func (s *Sweeper) list(ctx context.Context) (objects []object, _ error) {
	for _, place := range []struct {
		tier   catalog.Tier
		prefix string
	}{{catalog.Hot, catalog.PartPrefix}, {catalog.Hot, catalog.BitmapPrefix}, {catalog.Hot, catalog.LedgerPrefix}, {catalog.Cold, catalog.PartPrefix}} {
		for info, err := range s.bucket(place.tier).List(ctx, place.prefix, "") {
			if err != nil {
				return nil, fmt.Errorf("list the %s store: %w", place.tier, err)
			}
			objects = append(objects, object{info, place.tier})
		}
	}
	return objects, nil
}

// cutOff commits a cut-off if it is of use. An orphan begun on the latest commit needs a later one
// for a cut-off to reach, which an idle store never makes; so for that it commits an empty one.
func (s *Sweeper) cutOff(ctx context.Context, cutoff uint64, worked bool, objects []object) error {
	head := s.Catalog.Current()
	garbage, err := s.Catalog.GarbageAt(ctx, max(cutoff, head.Cutoff))
	if err != nil {
		return err
	}
	_, inUse := s.Catalog.OldestInUse(s.Retention / 2)
	frees, stranded := false, false
	for _, o := range objects {
		first, ours := catalog.FirstSnapshotOf(o.Key)
		frees = frees || garbage.Contains(o.Key)
		stranded = stranded || ours && first == head.Commit && !inUse && !garbage.Needs(o.Key) && s.now().Sub(o.Modified) > s.Retention
	}
	tx := head.Begin(operation)
	if cutoff > head.Cutoff && (worked || frees) {
		tx.Cutoff = cutoff
	} else if !stranded {
		return nil
	}
	// It is refused only if another sweep got further, which serves as well.
	_, err = s.Catalog.Commit(ctx, tx)
	return err
}

// delete judges the objects by the committed cut-off alone.
func (s *Sweeper) delete(ctx context.Context, objects []object) error {
	cutoff := s.Catalog.Current().Cutoff
	garbage, err := s.Catalog.GarbageAt(ctx, cutoff)
	if err != nil {
		return err
	}
	var keys [2][]string
	var bytes int64
	for _, o := range objects {
		if garbage.Contains(o.Key) {
			keys[o.tier], bytes = append(keys[o.tier], o.Key), bytes+o.Size
		}
	}
	if err := errors.Join(s.Hot.Delete(ctx, keys[catalog.Hot]...), s.Cold.Delete(ctx, keys[catalog.Cold]...)); err != nil {
		return err
	}
	if count := len(keys[catalog.Hot]) + len(keys[catalog.Cold]); count > 0 {
		slog.Info("swept", "cutoff", cutoff, "objects", count, "bytes", bytes)
	}
	if cutoff == s.swept {
		return nil
	}
	s.swept = cutoff
	return s.Catalog.PruneCheckpoints(ctx)
}

// tidy frees what died unfinished, which no commit names. It waits while any long statement runs.
func (s *Sweeper) tidy(ctx context.Context, now time.Time) error {
	if _, inUse := s.Catalog.OldestInUse(s.Retention / 2); inUse {
		return nil
	}
	before := now.Add(-max(s.Retention, leastGrace))
	prefixes := []string{catalog.PartPrefix}
	if !s.tidied && s.started.Before(before) {
		// Only parts go up in pieces, but in a directory a crash can leave a piece of anything.
		prefixes, s.tidied = catalog.Prefixes(), true
	}
	_, coldErr := s.Cold.AbortUploads(ctx, catalog.PartPrefix, before)
	errs := []error{coldErr, storage.DeleteProbes(ctx, s.Hot, before)}
	for _, prefix := range prefixes {
		_, err := s.Hot.AbortUploads(ctx, prefix, before)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
