package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/storage"
)

// finder finds the files that a pipe wants. Listing is the truth; notifications only make it sooner.
type finder struct {
	*loader
	files *external.Files
	found *backlog
	// settled holds the digests of the stretches of the last listing that had nothing new, so that
	// an idle pipe reads no ledger and keeps a few bytes for hundreds of files.
	settled map[xxh3.Uint128]bool
	// moving holds when each version of a local file that is not yet still was first seen.
	moving map[string]time.Time
}

func (l *loader) connect(ctx context.Context) (*external.Files, error) {
	in, err := l.scope(ctx)
	if err != nil {
		return nil, err
	}
	return in.External.Connect(ctx, new(l.pipe.Source), &in.Session)
}

// loadFiles finds and loads files until the context ends.
func (l *loader) loadFiles(ctx context.Context) error {
	files, err := l.connect(ctx)
	if err != nil {
		return err
	}
	f := &finder{loader: l, files: files, found: newBacklog()}
	l.update(func(*activity) { l.backlog = f.found })
	defer l.update(func(a *activity) { l.backlog, a.Error = nil, "" })

	ctx, cancel := context.WithCancelCause(ctx)
	tasks := []func(context.Context){f.poll, f.dispatch}
	if files.Kind == external.S3 {
		tasks = append(tasks, f.watch, f.takeHints, f.takeHints, f.takeHints, f.takeHints)
	}
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { cancel(guarded(func() error { task(ctx); return nil })) })
	}
	running.Wait()
	defer cancel(nil)
	return context.Cause(ctx)
}

func (f *finder) poll(ctx context.Context) {
	for round, failures := 0, 0; ; round++ {
		began := time.Now()
		err := f.list(ctx)
		if err == nil {
			err = f.tidy(ctx, f.found.isEmpty())
		}
		// However many files there are, at most half the time goes on listing them.
		wait := max(f.pipe.PollInterval, time.Since(began))
		switch f.note(err); {
		case err != nil:
			failures++
			wait = min(wait, backOff(failures))
		case len(f.moving) > 0:
			wait, failures = min(wait, f.pipe.StillFor/4+10*time.Millisecond), 0
		case round == 0:
			wait = min(wait, max(500*time.Millisecond, time.Since(began))) // for what came before the watch began
		default:
			failures = 0
		}
		if !pause(ctx, wait) {
			return
		}
	}
}

func (f *finder) list(ctx context.Context) error {
	const meanStretch = 512
	snapshot, digest := f.Catalog.Current(), xxh3.New()
	ledger := f.Catalog.ReadLedger(snapshot.Ledger(f.definition.Ledger()))
	settled, moving := map[xxh3.Uint128]bool{}, map[string]time.Time{}
	var stretch []external.File
	endStretch := func() error {
		sum := digest.Sum128()
		defer func() { stretch = stretch[:0]; digest.Reset() }()
		if f.settled[sum] {
			settled[sum] = true
			return nil
		}
		items, err := f.wanted(ctx, snapshot.Commit, ledger, stretch)
		if settled[sum] = len(items) == 0; err != nil {
			return err
		}
		return f.found.add(ctx, f.still(items, moving))
	}
	for file, err := range f.files.List(ctx, f.pipe.StartAfter) {
		if errors.Is(err, storage.ErrNotFound) {
			break // a pattern without globs, whose file has yet to come
		} else if err != nil {
			return err
		}
		stretch = append(stretch, file)
		_, _ = fmt.Fprintf(digest, "%d %s %s %d\n", len(file.Key), file.Key, file.ETag, file.Modified.Unix()) // a hash takes anything
		// A stretch ends by its last key alone, so a new file disturbs only its own.
		if xxh3.HashString(file.Key)%meanStretch == 0 {
			if err := endStretch(); err != nil {
				return err
			}
		}
	}
	if err := endStretch(); err != nil {
		return err
	}
	f.settled, f.moving = settled, moving
	return nil
}

// wanted returns those of some files that the ledger, as of a commit, does not rule out.
func (l *loader) wanted(ctx context.Context, commit uint64, ledger *catalog.LedgerReader, files []external.File) (items []*item, _ error) {
	for _, file := range files {
		if !l.pipe.Covers(file) {
			continue
		}
		entry := catalog.LedgerFile{Path: l.pipe.Source.Path(file.Key), ETag: file.ETag, Modified: file.Modified.Unix()}
		versions, err := ledger.Versions(ctx, entry.Path)
		if err != nil {
			return nil, err
		}
		if wanted, failed := l.pipe.Wants(entry, versions); wanted {
			items = append(items, &item{entry: entry, file: file, checked: commit, failed: failed})
		}
	}
	return items, nil
}

// still leaves out the local files that may be being written, and notes them in moving.
func (f *finder) still(items []*item, moving map[string]time.Time) (still []*item) {
	if f.files.Kind != external.Local {
		return items
	}
	for _, it := range items {
		seen, known := f.moving[it.version()]
		if !known {
			seen = time.Now()
		}
		// A writer may set the time as it likes, so that alone is not enough.
		if moving[it.version()] = seen; time.Since(seen) >= f.pipe.StillFor || known && time.Since(it.file.Modified) >= f.pipe.StillFor {
			still = append(still, it)
			delete(moving, it.version())
		}
	}
	return still
}

func (it *item) version() string { return it.entry.Path + "\x00" + it.entry.ETag }

// watch follows MinIO's notification stream. Another store is asked less and less often.
func (f *finder) watch(ctx context.Context) {
	for wait := time.Second; ; wait = min(2*wait, time.Hour) {
		began := time.Now()
		_ = f.files.Watch(ctx, func(key string) { f.hint(pipe.Created{Bucket: f.files.Bucket.Name, Key: key}) }) // listing finds all that it would
		if time.Since(began) > 3*time.Second {
			wait = time.Second
		}
		for until := time.Now().Add(wait); time.Now().Before(until); {
			if !pause(ctx, time.Second) {
				return
			}
			if f.hasFault() {
				wait, until = time.Second, time.Now().Add(longestBackOff/2) // the store is down, which says nothing of its kind
			}
		}
	}
}

func (r *runner) hasFault() (has bool) {
	r.update(func(a *activity) { has = a.Error != "" })
	return has
}

// takeHints believes only the bucket: a hint says which object to ask about.
func (f *finder) takeHints(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case object := <-f.hints:
			if object.Bucket == f.files.Bucket.Name {
				_ = f.takeHint(ctx, object.Key) // the next listing meets the same fault, or finds the file
			}
		}
	}
}

func (f *finder) takeHint(ctx context.Context, key string) error {
	file, ok, err := f.files.Find(ctx, key)
	if !ok {
		return err
	}
	snapshot := f.Catalog.Current()
	items, err := f.wanted(ctx, snapshot.Commit, f.Catalog.ReadLedger(snapshot.Ledger(f.definition.Ledger())), []external.File{file})
	if err != nil {
		return err
	}
	return f.found.add(ctx, items)
}
