package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// Backup is a store that holds a copy of one snapshot of another. Its log starts at that snapshot's commit.
type Backup struct {
	from, to *Catalog
	// id is the same for all backups of a store, and is not the store's own.
	id uniqueID
}

// OpenBackup returns the backup of this store in a bucket. It refuses one that holds any other
// store, or a backup with a commit of its own whose operation is not among the disposable.
func (c *Catalog) OpenBackup(ctx context.Context, bucket storage.Bucket, disposable ...string) (*Backup, error) {
	b := &Backup{from: c, to: &Catalog{bucket: bucket}, id: uniqueID(uuid.NewSHA1(uuid.UUID(c.Current().store), []byte("backup")))}
	found, err := Open(ctx, bucket, Options{ReadOnly: true})
	if fault.Is(err, fault.FileDoesntExist) {
		return b, nil
	} else if err != nil {
		return nil, err
	}
	defer found.Close()
	head := found.Current()
	if head.store != b.id {
		return nil, fault.New(fault.BadArguments, "The destination holds a store that is not a backup of this one")
	}
	if head.origin > c.Current().Commit {
		return nil, fault.New(fault.BadArguments, "The destination holds commit %d, which is newer than this store's last", head.origin)
	}
	for commit, err := range found.History(ctx, head.origin+1, head.Commit) {
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(commit.Changes, func(change Change) bool { return !slices.Contains(disposable, change.Operation) }) {
			return nil, fault.New(fault.BadArguments, "The backup at the destination has been written to, in commit %d; back up to a new place", commit.Number)
		}
	}
	b.to.head.Store(head)
	return b, nil
}

// StoreID returns the backup's UUID.
func (b *Backup) StoreID() string { return uuid.UUID(b.id).String() }

// Commit makes the backup open as a snapshot, whose objects it must hold. Dropped tables are left out.
func (b *Backup) Commit(ctx context.Context, s *Snapshot) error {
	last, err := b.from.requireEntry(ctx, s.Commit)
	if err != nil {
		return err
	}
	if old := b.to.Current(); old != nil {
		if err := b.rewind(ctx, old); err != nil {
			return err
		}
	}
	copied := s.fork()
	copied.store, copied.origin, copied.Cutoff, copied.claims = b.id, s.Commit, s.Commit, nil
	for _, t := range s.dropped.Values() {
		copied.dropped.Delete(t.ID)
	}
	// The checkpoint is the commit point. The entry only serves the history.
	if err := b.to.writeCheckpoint(ctx, copied); err != nil {
		return err
	}
	if _, err := createOnce(ctx, b.to.bucket, last.key(), last.encode(), uploadAttempts); err != nil {
		return err
	}
	return b.deleteCheckpoints(ctx, func(commit uint64) bool { return commit != s.Commit })
}

// rewind takes back the backup's own commits, the newest first, so that its log never has a gap.
func (b *Backup) rewind(ctx context.Context, head *Snapshot) error {
	err := b.deleteCheckpoints(ctx, func(commit uint64) bool { return commit > head.origin })
	for commit := head.Commit; commit > head.origin && err == nil; commit-- {
		err = b.to.bucket.Delete(ctx, numberedKey(logPrefix, commit))
	}
	return err
}

func (b *Backup) deleteCheckpoints(ctx context.Context, matches func(commit uint64) bool) error {
	commits, err := b.to.listCheckpoints(ctx, endOfLog)
	for _, commit := range commits {
		if err == nil && matches(commit) {
			err = b.to.bucket.Delete(ctx, numberedKey(checkpointPrefix, commit))
		}
	}
	return err
}

// Verify reads every log entry and checkpoint up to the current commit, and yields each fault that it finds.
func (c *Catalog) Verify(ctx context.Context) iter.Seq[error] {
	return func(yield func(error) bool) {
		head := c.Current()
		var previous *entry
		for next := head.origin; next <= head.Commit && ctx.Err() == nil; next += maxParallelReads {
			window, errs := c.readWindow(ctx, next, min(head.Commit-next+1, maxParallelReads))
			for i, e := range window {
				key, err := numberedKey(logPrefix, next+uint64(i)), errs[i]
				if e == nil && err == nil {
					err = fault.New(fault.CorruptedData, "Log entry %s is missing", key)
				} else if e != nil && previous != nil && e.Previous != previous.ID {
					err = damaged(key, "it does not follow the entry before it")
				}
				if previous = e; err != nil && !yield(err) {
					return
				}
			}
		}
		for commit, err := range c.listNumbered(ctx, checkpointPrefix, "") {
			if err == nil {
				err = c.verifyCheckpoint(ctx, commit)
			}
			if err != nil && !yield(err) {
				return
			}
		}
	}
}

func (c *Catalog) verifyCheckpoint(ctx context.Context, commit uint64) error {
	data, err := c.bucket.Get(ctx, numberedKey(checkpointPrefix, commit))
	if errors.Is(err, storage.ErrNotFound) {
		return nil // swept since it was listed
	} else if err != nil {
		return fmt.Errorf("read checkpoint %d: %w", commit, err)
	}
	_, err = decodeCheckpoint(commit, data)
	return err
}
