package simulation

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

const coldPrefix = "cold/"

// truth is the bucket as it really is. It also remembers what was deleted, and when.
type truth struct {
	storage.Bucket
	// head is the last commit in the log.
	head    atomic.Uint64
	archive storage.Bucket

	mu sync.Mutex
	// deletedAt holds the head at the time when each key was deleted.
	deletedAt map[string]uint64
}

func newTruth() *truth {
	return &truth{Bucket: storage.NewMemory(), archive: storage.NewMemory(), deletedAt: map[string]uint64{}}
}

func commitOf(key string) (uint64, bool) {
	number, inLog := strings.CutPrefix(key, "log/")
	if !inLog {
		return 0, false
	}
	commit, err := strconv.ParseUint(number, 10, 64)
	return commit, err == nil
}

func (b *truth) Create(ctx context.Context, key string, data []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.Bucket.Create(ctx, key, data)
	if commit, inLog := commitOf(key); inLog && err == nil {
		b.head.Store(commit)
	}
	return err
}

func (b *truth) Delete(ctx context.Context, keys ...string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		if data, err := b.Get(ctx, key); err == nil {
			b.deletedAt[key] = b.head.Load()
			_ = b.archive.Create(context.Background(), key, data) // a checkpoint may be written and deleted twice
		}
	}
	return b.Bucket.Delete(ctx, keys...)
}

// hindsight shows a bucket as if its log ended at a commit and nothing had ever been swept.
type hindsight struct {
	*truth
	upTo atomic.Uint64
}

func (b *hindsight) Get(ctx context.Context, key string) ([]byte, error) {
	if commit, inLog := commitOf(key); inLog && commit > b.upTo.Load() {
		return nil, storage.ErrNotFound
	}
	return b.truth.Get(ctx, key)
}

func (b *hindsight) ReadAt(ctx context.Context, key string, p []byte, off int64) error {
	if err := b.truth.ReadAt(ctx, key, p, off); !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	return b.archive.ReadAt(ctx, key, p, off)
}

// List hides the checkpoints, and the end of the log.
func (b *hindsight) List(context.Context, string, string) iter.Seq2[storage.ObjectInfo, error] {
	return func(func(storage.ObjectInfo, error) bool) {}
}

var callNames = map[testenv.Op]string{
	testenv.Get: "get", testenv.ReadAt: "read", testenv.Create: "create", testenv.Upload: "upload", testenv.List: "list", testenv.Delete: "delete",
}

// reach returns the bucket as a process sees it through the weather.
func (w *world) reach(p *process) storage.Bucket {
	faulty := testenv.NewFaulty(w.bucket)
	for op, name := range callNames {
		faulty.On(op, "", func(ctx context.Context, key string, send func() error) error {
			if p.dead.Load() {
				return testenv.ErrInjected
			}
			folder, _, _ := strings.Cut(key, "/")
			f := w.weather.deal(route{p.name, folder, name})
			if op == testenv.ReadAt {
				// Readers of one part share locks, and the clock stands still while anyone waits for a lock.
				f.before, f.after = 0, 0
			} else {
				f.before, f.after = f.before*max(w.weather.slowness, 1)+p.frozenFor(), f.after*max(w.weather.slowness, 1)
			}
			if f.mishap == landsLate && op != testenv.Create {
				f.mishap = losesReply
			}
			return w.carryOut(ctx, f, send)
		})
	}
	return faulty
}

func (w *world) carryOut(ctx context.Context, f fate, send func() error) error {
	if err := sleep(ctx, f.before); err != nil {
		return err
	}
	switch f.mishap {
	case fails:
		return testenv.ErrInjected
	case landsLate:
		w.strays.Go(func() {
			time.Sleep(f.after)
			_ = send() // nobody waits for the reply
		})
		return testenv.ErrInjected
	}
	err := send()
	switch {
	case f.mishap == losesReply:
		err = testenv.ErrInjected
	case f.mishap == repeats && err == nil:
		// Only a create answers the second time otherwise than the first.
		if again := send(); errors.Is(again, storage.ErrExists) {
			err = again
		}
	}
	return errors.Join(sleep(ctx, f.after), err)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
