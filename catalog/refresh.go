package catalog

import (
	"context"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// A caller cannot use a check that began before it came. So that it need not wait out a whole round
// trip first, up to this many checks overlap, evenly spaced but never closer than closestRefreshes.
const (
	overlappingRefreshes = 4
	closestRefreshes     = 5 * time.Millisecond
)

// refresh is one check for new commits.
type refresh struct {
	began time.Time
	done  chan struct{}
	err   error
}

// Latest returns a snapshot with every commit that any process acknowledged before the call.
// That costs one GET if there is nothing new, and concurrent callers share it.
func (c *Catalog) Latest(ctx context.Context) (*Snapshot, error) {
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return nil, errClosed()
	}
	r := c.nextRefresh
	if r == nil {
		r = &refresh{done: make(chan struct{})}
		c.nextRefresh = r
		earlier, gap := c.lastRefreshes, max(c.refreshTook/overlappingRefreshes, closestRefreshes)
		c.background.Go(func() {
			awaitRoom(earlier[0], earlier[len(earlier)-1], gap)
			c.runRefresh(r)
		})
	}
	c.mu.Unlock()
	select {
	case <-r.done:
		if r.err != nil {
			return nil, r.err
		}
		return c.Current(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// awaitRoom waits for the oldest check to end, and for the newest to end or to be a gap ahead.
func awaitRoom(oldest, newest *refresh, gap time.Duration) {
	if oldest != nil {
		<-oldest.done
	}
	if newest != nil {
		select {
		case <-newest.done:
		case <-time.After(time.Until(newest.began.Add(gap))):
		}
	}
}

// CheckTime returns how long the last check for new commits took, which is what [Catalog.Latest] waits for.
func (c *Catalog) CheckTime() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refreshTook
}

func (c *Catalog) runRefresh(r *refresh) {
	defer close(r.done)
	c.mu.Lock()
	r.began, c.nextRefresh = time.Now(), nil
	copy(c.lastRefreshes[:], c.lastRefreshes[1:])
	c.lastRefreshes[overlappingRefreshes-1] = r
	c.mu.Unlock()
	r.err = c.catchUp(c.life)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshTook = time.Since(r.began)
}

// catchUp applies entries until it finds the end of the log.
func (c *Catalog) catchUp(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(c.options.StoreTimeout, cancel)
	defer stalled.Stop()
	// While we commit, the next entries are likely to exist by the time that they are asked for.
	const whileCommitting = 3
	c.mu.Lock()
	together := uint64(1)
	if c.committing {
		together = whileCommitting
	}
	c.mu.Unlock()
	for e, err := range c.entriesAhead(ctx, c.Current().Commit+1, endOfLog, together) {
		if !stalled.Reset(c.options.StoreTimeout) {
			return fault.New(fault.TimeoutExceeded, "The store gave no answer for %s", c.options.StoreTimeout)
		}
		if err == nil {
			err = c.advance(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
