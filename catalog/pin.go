package catalog

import (
	"context"
	"math"
	"sync"
	"time"
)

// pins are the snapshots that this process is working on.
type pins struct {
	mu   sync.Mutex
	held map[*pin]struct{}
}

type pin struct {
	commit uint64
	since  time.Time
}

// noTable is what the claim for a pin names, so that it holds back nothing but cut-offs.
const noTable TableID = 0

// Pin asks sweeps to keep a snapshot's objects, and those written for it, until release is called.
// It is a courtesy: work that a cut-off passes all the same fails, or starts again.
func (c *Catalog) Pin(commit uint64) (release func()) {
	p := &pin{commit, c.options.Now()}
	c.pins.mu.Lock()
	defer c.pins.mu.Unlock()
	if c.pins.held == nil {
		c.pins.held = map[*pin]struct{}{}
	}
	c.pins.held[p] = struct{}{}
	return func() {
		c.pins.mu.Lock()
		defer c.pins.mu.Unlock()
		delete(c.pins.held, p)
	}
}

// oldest returns the oldest commit among the pins made up to a time.
func (p *pins) oldest(upTo time.Time) (commit uint64, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	commit = math.MaxUint64
	for held := range p.held {
		if !held.since.After(upTo) {
			commit, found = min(commit, held.commit), true
		}
	}
	return commit, found
}

// OldestInUse returns the oldest commit that a live claim needs, or a pin of this process that is of some age.
func (c *Catalog) OldestInUse(age time.Duration) (commit uint64, found bool) {
	now := c.options.Now()
	commit, found = c.pins.oldest(now.Add(-age))
	for _, held := range c.Current().claims {
		if now.Sub(time.Unix(0, held.Renewed)) <= c.options.ClaimTimeout {
			commit, found = min(commit, held.First), true
		}
	}
	return commit, found
}

// PublishPins lets other processes' sweeps know of the pins that have reached an age, by keeping a
// claim in the log while there are any. It returns when the context ends.
func (c *Catalog) PublishPins(ctx context.Context, age time.Duration) {
	id, renewEvery := TransactionID(randomID()), c.options.ClaimTimeout/3
	for sleep(ctx, min(age/2, renewEvery/2)) == nil {
		now, head := c.options.Now(), c.Current()
		commit, pinned := c.pins.oldest(now.Add(-age))
		switch at := head.claimIndex(id); {
		case pinned && (at < 0 || now.Sub(time.Unix(0, head.claims[at].Renewed)) >= renewEvery):
			c.tendClaim(&Transaction{ID: id, Snapshot: head.Commit, First: commit, Claim: []TableID{noTable}})
		case !pinned && at >= 0:
			c.tendClaim(&Transaction{Release: []TransactionID{id}})
		}
	}
}
