package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

const (
	// maxParallelReads bounds the entries fetched at once while catching up.
	maxParallelReads = 64
	uploadAttempts   = 4
	// untilDeadline leaves it to the context to end the attempts.
	untilDeadline = math.MaxInt
	firstBackOff  = 2 * time.Millisecond
	lastBackOff   = time.Second
	endOfLog      = math.MaxUint64
)

// createOnce stores data under a key, or returns the other bytes that it finds there.
// Any failed PUT may have landed, even one answered "exists", so it reads the key back. Finding
// nothing proves nothing either, as the PUT may be on its way, so it sends the same bytes again.
func createOnce(ctx context.Context, bucket storage.Bucket, key string, data []byte, attempts int) (rival []byte, err error) {
	for backOff := firstBackOff; ; backOff = min(2*backOff, lastBackOff) {
		if err = bucket.Create(ctx, key, data); err == nil {
			return nil, nil
		}
		if found, readErr := bucket.Get(ctx, key); readErr == nil {
			if bytes.Equal(found, data) {
				return nil, nil
			}
			return append([]byte{}, found...), nil
		}
		if attempts--; attempts == 0 || sleep(ctx, backOff/2+time.Duration(randomID()%uint64(backOff))) != nil {
			return nil, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readEntry returns nil for an entry that does not exist.
func (c *Catalog) readEntry(ctx context.Context, commit uint64) (_ *entry, err error) {
	defer fault.Recover(&err)
	data, err := c.bucket.Get(ctx, numberedKey(logPrefix, commit))
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read commit %d: %w", commit, err)
	}
	return decodeEntry(commit, data)
}

// requireEntry reads an entry that is known to have been written.
func (c *Catalog) requireEntry(ctx context.Context, commit uint64) (*entry, error) {
	e, err := c.readEntry(ctx, commit)
	if e == nil && err == nil {
		err = fault.New(fault.CorruptedData, "Log entry %s is missing", numberedKey(logPrefix, commit))
	}
	return e, err
}

// entries yields the log from one commit to another inclusive, or to endOfLog. There it
// starts with single reads, since the log has seldom grown by much, and then reads ever more at once.
func (c *Catalog) entries(ctx context.Context, from, to uint64) iter.Seq2[*entry, error] {
	return c.entriesAhead(ctx, from, to, 1)
}

// entriesAhead is entries that never reads fewer than that many together.
func (c *Catalog) entriesAhead(ctx context.Context, from, to, together uint64) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for next := from; next <= to; {
			width := min(max(together, (next-from)*(next-from)), maxParallelReads)
			if to != endOfLog {
				width = min(to-next+1, maxParallelReads)
			}
			window, errs := c.readWindow(ctx, next, width)
			for i, e := range window {
				err := errs[i]
				if e == nil && err == nil {
					if to == endOfLog && !anyPresent(window[i:]) {
						return
					}
					// A later entry exists, so this one was written while we looked, or is lost.
					e, err = c.requireEntry(ctx, next)
				}
				if !yield(e, err) || err != nil {
					return
				}
				next++
			}
		}
	}
}

func (c *Catalog) readWindow(ctx context.Context, from, width uint64) ([]*entry, []error) {
	window, errs := make([]*entry, width), make([]error, width)
	var wg sync.WaitGroup
	for i := uint64(1); i < width; i++ {
		wg.Go(func() { window[i], errs[i] = c.readEntry(ctx, from+i) })
	}
	window[0], errs[0] = c.readEntry(ctx, from)
	wg.Wait()
	return window, errs
}

func anyPresent(window []*entry) bool {
	for _, e := range window {
		if e != nil {
			return true
		}
	}
	return false
}
