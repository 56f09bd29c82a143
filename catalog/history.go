package catalog

import (
	"context"
	"iter"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// Commit summarizes one entry of the log.
type Commit struct {
	Number uint64
	Time   time.Time
	// Local says that this catalog wrote the entry, which makes it the one to announce it.
	Local bool
	// Changes has an element for each table of each transaction. It is shared.
	Changes []Change
}

// Change is what one transaction did to one table. For a database, Table is zero and Name has
// only the database; for an object or a cut-off, Name is empty too.
type Change struct {
	Operation   string  `cbor:"1,keyasint,omitempty"`
	Table       TableID `cbor:"2,keyasint,omitempty"`
	Name        Name    `cbor:"3,keyasint,omitzero"`
	RowsAdded   uint64  `cbor:"4,keyasint,omitempty"`
	RowsDeleted uint64  `cbor:"5,keyasint,omitempty"`
	// Schema says that a name or a definition changed.
	Schema bool `cbor:"6,keyasint,omitempty"`
}

func (c *Catalog) summarize(e *entry) Commit {
	return Commit{Number: e.Commit, Time: time.Unix(0, e.Time), Local: e.Writer == c.writer, Changes: e.Changes}
}

func (c *Catalog) recall(commit uint64) (applied, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.recent[commit%recentCommits]
	return found, found.snapshot != nil && found.snapshot.Commit == commit
}

// reach makes sure that a commit has been applied.
func (c *Catalog) reach(ctx context.Context, commit uint64) error {
	if commit <= c.Current().Commit {
		return nil
	}
	latest, err := c.Latest(ctx)
	if err == nil && commit > latest.Commit {
		err = fault.New(fault.BadArguments, "There is no commit %d: the latest is %d", commit, latest.Commit)
	}
	return err
}

// At returns the snapshot after a commit. It reads the bucket only for one that this process has
// not heard of or no longer holds, and refuses one that is below the sweep's cut-off.
func (c *Catalog) At(ctx context.Context, commit uint64) (*Snapshot, error) {
	if err := c.reach(ctx, commit); err != nil {
		return nil, err
	}
	if err := c.Current().Retains(commit); err != nil {
		return nil, err
	}
	return c.snapshotAt(ctx, commit)
}

// Retains returns an error if a commit is below the sweep's cut-off.
func (s *Snapshot) Retains(commit uint64) error {
	if commit < s.Cutoff {
		return fault.New(fault.BadArguments, "Commit %d is past the retention period: the oldest that is kept is %d", commit, s.Cutoff)
	}
	return nil
}

func (c *Catalog) snapshotAt(ctx context.Context, commit uint64) (*Snapshot, error) {
	if head := c.Current(); head.Commit == commit {
		return head, nil
	}
	if found, ok := c.recall(commit); ok {
		return found.snapshot, nil
	}
	s, err := c.rebuildBase(ctx, commit)
	if err != nil {
		return nil, err
	}
	for e, err := range c.entries(ctx, s.Commit+1, commit) {
		if err == nil {
			s, err = s.replay(e)
		}
		if err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rebuilt = s
	return s, nil
}

// rebuildBase returns a snapshot from which the log leads to a commit soon.
func (c *Catalog) rebuildBase(ctx context.Context, commit uint64) (*Snapshot, error) {
	c.mu.Lock()
	near := c.rebuilt
	c.mu.Unlock()
	if near != nil && near.Commit <= commit && commit-near.Commit < c.options.CheckpointEvery {
		return near, nil
	}
	if s, err := c.loadCheckpoint(ctx, commit); s != nil || err != nil {
		return s, err
	}
	first, err := c.requireEntry(ctx, 0)
	if err != nil {
		return nil, err
	}
	return new(Snapshot).replay(first)
}

// CommitAt returns the last commit made at or before a time, or false if the store is younger.
// Pass it to [Catalog.At] for time travel, or to a transaction as a cut-off.
func (c *Catalog) CommitAt(ctx context.Context, at time.Time) (commit uint64, ok bool, _ error) {
	latest, err := c.Latest(ctx)
	if err != nil {
		return 0, false, err
	}
	if !latest.Time.After(at) {
		return latest.Commit, true, nil
	}
	// Commits below low are early enough, and those from high on are too late.
	low, high := latest.origin, latest.Commit
	for low < high {
		middle := low + (high-low)/2
		for summary, err := range c.History(ctx, middle, middle) {
			switch {
			case err != nil:
				return 0, false, err
			case summary.Time.After(at):
				high = middle
			default:
				low = middle + 1
			}
		}
	}
	return max(low, 1) - 1, low > latest.origin, nil
}

// History yields the commits from one number to another inclusive, as far as they have been
// applied. All but the recent ones cost a GET each.
func (c *Catalog) History(ctx context.Context, from, to uint64) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		for next, last := max(from, c.Current().origin), min(to, c.Current().Commit); next <= last; {
			if found, ok := c.recall(next); ok {
				if next++; !yield(found.commit, nil) {
					return
				}
				continue
			}
			for e, err := range c.entries(ctx, next, min(last, next+maxParallelReads-1)) {
				if err != nil {
					yield(Commit{}, err)
					return
				}
				if next++; !yield(c.summarize(e), nil) {
					return
				}
			}
		}
	}
}

// Follow yields every commit after the one given, in order, as this process applies it: when it
// commits, or finds others' commits. A slow reader delays nobody and misses nothing. It ends with
// an error when the context ends, the catalog closes or the log cannot be read.
func (c *Catalog) Follow(ctx context.Context, after uint64) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		for next := after + 1; ; {
			head, advanced := c.watch()
			for commit, err := range c.History(ctx, next, head.Commit) {
				if next++; !yield(commit, err) || err != nil {
					return
				}
			}
			select {
			case <-advanced:
			case <-ctx.Done():
				yield(Commit{}, ctx.Err())
				return
			case <-c.life.Done():
				yield(Commit{}, errClosed())
				return
			}
		}
	}
}
