package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/pipe"
)

const (
	// A batch is one job and one commit. Its rows are held in memory, so a larger file goes alone and is streamed.
	batchFiles, batchBytes = 256, 8 << 20
	// mostWaiting holds a listing up until loading catches up.
	mostWaiting = 100_000
)

// backlog is the files that have been found and are not yet in the ledger.
type backlog struct {
	changed chan struct{}

	mu      sync.Mutex
	waiting []*item
	// known also holds the files that are being loaded.
	known map[string]*attempts
}

type attempts struct {
	modified, due time.Time
	failures      int
	err           error
}

func newBacklog() *backlog {
	return &backlog{changed: make(chan struct{}, 1), known: map[string]*attempts{}}
}

func (b *backlog) signal() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *backlog) size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.known)
}

func (b *backlog) isEmpty() bool { return b.size() == 0 }

func (b *backlog) add(ctx context.Context, items []*item) error {
	for len(items) > 0 && b.size() > mostWaiting {
		if !pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, it := range items {
		if b.known[it.version()] == nil {
			b.known[it.version()], b.waiting = &attempts{modified: it.file.Modified}, append(b.waiting, it)
			b.signal()
		}
	}
	return nil
}

// take returns the next batch, or when one is due. Files that met a fault go in ever smaller
// batches, so that one which cannot be read soon holds up no other.
func (b *backlog) take() (items []*item, due time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, room, failures, paths := time.Now(), int64(batchBytes), 0, map[string]bool{}
	due = now.Add(time.Hour)
	b.waiting = slices.DeleteFunc(b.waiting, func(it *item) bool {
		if len(items) > 0 && (room < 0 || len(items) >= batchFiles>>min(4*failures, 8)) {
			return false
		}
		switch tried := b.known[it.version()]; {
		case tried.due.After(now):
			due = slices.MinFunc([]time.Time{due, tried.due}, time.Time.Compare)
			return false
		case len(items) == 0:
			failures = tried.failures
		case tried.failures != failures:
			return false
		case it.file.Size > room || paths[it.entry.Path]:
			room = -1
			return false
		}
		items, room, paths[it.entry.Path] = append(items, it), room-it.file.Size, true
		return true
	})
	return items, due
}

// finish forgets a batch, but for the files that are left to try again.
func (b *backlog) finish(items, left []*item, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, it := range items {
		if !slices.Contains(left, it) {
			delete(b.known, it.version())
		} else if tried := b.known[it.version()]; !errors.Is(err, errOvertaken) {
			// A fault of the pipe's own is no reason to part its files.
			if !fault.Is(err, fault.Aborted) {
				tried.failures++
			}
			tried.due, tried.err = time.Now().Add(max(backOff(tried.failures), time.Second/2)), err
		}
	}
	b.waiting = slices.Insert(b.waiting, 0, left...)
	b.signal()
}

func (b *backlog) describe(a *activity) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a.Pending, a.Oldest = int64(len(b.known)), time.Now()
	for _, tried := range b.known {
		if tried.modified.Before(a.Oldest) {
			a.Oldest = tried.modified
		}
		if a.Error == "" && tried.err != nil {
			a.Error = pipe.Shortened(tried.err.Error())
		}
	}
}

// dispatch loads the backlog, two batches at a time for each worker.
func (f *finder) dispatch(ctx context.Context) {
	var loading sync.WaitGroup
	defer loading.Wait()
	ended := make(chan struct{}, 1024)
	var last chan struct{}
	for running := 0; ; {
		due := time.Now().Add(time.Hour)
		for running < min(2*max(len(f.Cluster.Workers()), 1), cap(ended)) {
			var items []*item
			if items, due = f.found.take(); items == nil {
				break
			}
			b, done := &batch{loader: f.loader, after: last}, make(chan struct{})
			last, running = done, running+1
			loading.Go(func() {
				left := items
				err := guarded(func() (err error) { left, err = f.loadBatch(ctx, b, items); return err })
				f.found.finish(items, left, err)
				ended <- struct{}{}
				_ = b.awaitTurn(ctx, true) // so that done stands for all the batches before, too
				close(done)
			})
		}
		select {
		case <-ended:
			running--
		case <-f.found.changed:
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return
		}
	}
}

// loadBatch returns the files that a passing fault left.
func (f *finder) loadBatch(ctx context.Context, b *batch, items []*item) (left []*item, _ error) {
	wanted, err := f.stillWanted(ctx, f.Catalog.Current(), items)
	if err != nil {
		return items, err
	} else if len(wanted) == 0 {
		return nil, nil
	}
	if err = b.load(ctx, wanted); err == nil {
		f.note(f.tidy(ctx, false))
		return nil, nil
	}
	if len(wanted) == 1 && f.files.Kind == external.S3 && fault.Is(err, fault.S3Error) {
		switch now, exists, unknown := f.files.Find(ctx, wanted[0].file.Key); {
		case unknown == nil && !exists:
			err = b.fail(ctx, wanted[0], fault.New(fault.FileDoesntExist, "The file %s vanished after it was found", wanted[0].entry.Path))
		case exists && now.ETag != wanted[0].file.ETag:
			return nil, f.takeHint(ctx, now.Key)
		}
	}
	if err == nil {
		return nil, nil
	}
	return wanted, err
}
