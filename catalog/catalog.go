package catalog

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testhook"
	"github.com/eskerdb/esker/storage"
)

// Options tune a catalog. The zero value is ready for use.
type Options struct {
	// ReadOnly refuses commits, and refuses to found a store in an empty bucket.
	ReadOnly bool
	// CheckpointEvery is the number of commits between checkpoints; 1,000 by default.
	CheckpointEvery uint64
	// ClaimTimeout is how long a claim lasts unless it is renewed; 10 s by default.
	ClaimTimeout time.Duration
	// StoreTimeout is how long a commit or a check for new commits keeps at the bucket
	// without progress; 30 s by default.
	StoreTimeout time.Duration
	// BitmapCacheBytes bounds the memory of loaded bitmaps; 128 MiB by default.
	BitmapCacheBytes uint64
	// Now is the clock; [time.Now] by default.
	Now func() time.Time

	// disabledRules lets a test show that it notices a rule's absence.
	disabledRules []Rule
}

func (o Options) withDefaults() Options {
	o.CheckpointEvery = cmp.Or(o.CheckpointEvery, 1000)
	o.ClaimTimeout = cmp.Or(o.ClaimTimeout, 10*time.Second)
	o.StoreTimeout = cmp.Or(o.StoreTimeout, 30*time.Second)
	o.BitmapCacheBytes = cmp.Or(o.BitmapCacheBytes, 128<<20)
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// recentCommits is how many snapshots stay in memory. Each costs only what its commit changed.
const recentCommits = 1024

// Catalog follows and extends the log of one store. It is safe for concurrent use.
type Catalog struct {
	bucket  storage.Bucket
	options Options
	bitmaps *Bitmaps
	// writer marks this catalog's entries.
	writer uint64

	// life governs the work that callers share, which must outlast any one of them.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	referred referred
	pins     pins

	head          atomic.Pointer[Snapshot]
	checkpointing atomic.Bool
	answered      [StartAgain + 1]atomic.Int64

	mu     sync.Mutex
	closed bool
	// recent holds each commit at its number modulo the length.
	recent [recentCommits]applied
	// rebuilt is the last older snapshot that was asked for.
	rebuilt *Snapshot
	// advanced is closed and replaced whenever head changes.
	advanced chan struct{}
	// nextRefresh is the check for new commits that has not begun, and so may still be joined.
	nextRefresh *refresh
	// lastRefreshes are the latest checks to have begun, oldest first, and refreshTook is how long one last took.
	lastRefreshes [overlappingRefreshes]*refresh
	refreshTook   time.Duration
	queue         []*request
	committing    bool
}

type applied struct {
	snapshot *Snapshot
	commit   Commit
}

// Open loads the catalog in a bucket, and founds a store if there is none. The context
// governs only the loading.
func Open(ctx context.Context, bucket storage.Bucket, options Options) (*Catalog, error) {
	options.disabledRules = append(options.disabledRules, testhook.DisabledRules[Rule](ctx)...)
	c := &Catalog{bucket: bucket, options: options.withDefaults(), writer: randomID(), advanced: make(chan struct{})}
	c.bitmaps = &Bitmaps{bucket: bucket, cache: bitmapCache{limit: c.options.BitmapCacheBytes, byKey: map[string]*list.Element{}}}
	c.bitmaps.inline = cmp.Or(testhook.InlineBytes(ctx), inlineBytes)
	start, err := c.loadCheckpoint(ctx, endOfLog)
	if start == nil && err == nil {
		start, err = c.foundStore(ctx)
	}
	if err == nil {
		c.head.Store(start)
		err = c.catchUp(ctx)
	}
	if err == nil {
		err = c.checkNoGap(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("open the catalog: %w", err)
	}
	c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	return c, nil
}

// foundStore returns snapshot 0, and writes its entry if the log is empty.
func (c *Catalog) foundStore(ctx context.Context) (*Snapshot, error) {
	first, err := c.readEntry(ctx, 0)
	if first == nil && err == nil {
		first, err = c.writeFirstEntry(ctx)
	}
	if err != nil {
		return nil, err
	}
	return new(Snapshot).replay(first)
}

func (c *Catalog) writeFirstEntry(ctx context.Context) (*entry, error) {
	for _, err := range c.bucket.List(ctx, logPrefix, "") {
		if err != nil {
			return nil, err
		}
		return c.requireEntry(ctx, 0)
	}
	if c.options.ReadOnly {
		return nil, fault.New(fault.FileDoesntExist, "There is no Esker store at this location")
	}
	first := &entry{
		ID: uniqueID(uuid.New()), Writer: c.writer, Time: c.options.Now().UnixNano(),
		Transactions: []Transaction{{CreateDatabases: []Database{{Name: DefaultDatabase}}}},
	}
	rival, err := createOnce(ctx, c.bucket, first.key(), first.encode(), uploadAttempts)
	if rival != nil {
		return decodeEntry(0, rival)
	}
	return first, err
}

// checkNoGap refuses a log that goes on after a lost entry. Taking the gap for the end would
// hide acknowledged commits, and the next commit would fill it.
func (c *Catalog) checkNoGap(ctx context.Context) error {
	seen := c.Current().Commit
	for commit, err := range c.listNumbered(ctx, logPrefix, numberedKey(logPrefix, seen)) {
		if err == nil && commit > seen {
			_, err = c.requireEntry(ctx, seen+1)
		}
		return err
	}
	return nil
}

// Close stops the catalog's work. A commit in flight fails with its outcome unknown.
func (c *Catalog) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.stop()
	c.background.Wait()
}

func errClosed() error { return fault.New(fault.Aborted, "The catalog is closed") }

// StoreID returns the store's UUID.
func (c *Catalog) StoreID() string { return uuid.UUID(c.Current().store).String() }

// Bitmaps returns the loader of the store's bitmaps.
func (c *Catalog) Bitmaps() *Bitmaps { return c.bitmaps }

// Current returns the newest snapshot that this process knows, without asking the bucket.
func (c *Catalog) Current() *Snapshot { return c.head.Load() }

// advance applies an entry, unless another goroutine already has.
func (c *Catalog) advance(e *entry) error {
	head := c.Current()
	if e.Commit <= head.Commit {
		return nil
	}
	next, err := head.replay(e)
	if err == nil {
		c.publish(next, e)
	}
	return err
}

func (c *Catalog) publish(next *Snapshot, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if next.Commit <= c.Current().Commit {
		return
	}
	if head := c.Current(); c.recent[head.Commit%recentCommits].snapshot == nil {
		// The snapshot that we started from, which workers may yet be asked for.
		c.rebuilt = head
	}
	c.recent[next.Commit%recentCommits] = applied{next, c.summarize(e)}
	c.head.Store(next)
	close(c.advanced)
	c.advanced = make(chan struct{})
}

// watch returns the current snapshot, and a channel that is closed when there is a newer one.
func (c *Catalog) watch() (*Snapshot, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Current(), c.advanced
}
