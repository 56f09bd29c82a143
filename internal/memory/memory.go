// Package memory accounts for what queries and jobs hold. A [Budget] for the process has a
// child for each query; operators reserve from it as they grow, and spill when it is tight.
package memory

import (
	"strings"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/fault"
)

// Budget is a limit on bytes, safe for concurrent use. A nil *Budget has no limit.
type Budget struct {
	name       string
	limit      int64
	parent     *Budget
	used, peak atomic.Int64
}

// NewBudget returns a budget that draws on parent. The name is that of the flag or setting
// that raises the limit; a limit of 0 leaves only the parent's.
func NewBudget(parent *Budget, name string, limit int64) *Budget {
	return &Budget{name: name, limit: limit, parent: parent}
}

// crowdedOut is in the error's text, since that and the code are all that a worker sends of it.
const crowdedOut = "other statements hold most of that, so try again later"

// IsCrowdedOut reports whether an error says that the process had no memory for a modest statement.
func IsCrowdedOut(err error) bool {
	return fault.Is(err, fault.MemoryLimitExceeded) && strings.Contains(err.Error(), crowdedOut)
}

// Reserve takes bytes from the budget, or fails and takes nothing. A negative count gives back.
func (b *Budget) Reserve(bytes int64) error {
	if b == nil {
		return nil
	}
	used := b.used.Add(bytes)
	var err error
	if bytes > 0 && b.limit > 0 && used > b.limit {
		err = fault.New(fault.MemoryLimitExceeded, "Memory limit exceeded: would use %d MiB, and %s allows %d MiB",
			used>>20, b.name, b.limit>>20)
	} else {
		err = b.parent.Reserve(bytes)
		if process := b.parent; err != nil && process.parent == nil && used <= process.limit/2 {
			err = fault.New(fault.MemoryLimitExceeded, "%w; %s", err, crowdedOut)
		}
	}
	if err != nil {
		b.used.Add(-bytes)
		return err
	}
	for peak := b.peak.Load(); used > peak && !b.peak.CompareAndSwap(peak, used); {
		peak = b.peak.Load()
	}
	return nil
}

// Release gives bytes back.
func (b *Budget) Release(bytes int64) {
	for ; b != nil; b = b.parent {
		b.used.Add(-bytes)
	}
}

// Close gives back all that is still reserved.
func (b *Budget) Close() { b.Release(b.Used()) }

// Limit returns the budget's own limit, or 0.
func (b *Budget) Limit() int64 {
	if b == nil {
		return 0
	}
	return b.limit
}

// Used returns the bytes now reserved.
func (b *Budget) Used() int64 {
	if b == nil {
		return 0
	}
	return b.used.Load()
}

// Peak returns the most that was ever reserved.
func (b *Budget) Peak() int64 {
	if b == nil {
		return 0
	}
	return b.peak.Load()
}

// Tight reports whether over half of this budget or a parent is in use. Whoever can move
// data to disk should then do so, since finishing the work needs room too.
func (b *Budget) Tight() bool {
	return b != nil && (b.limit > 0 && b.used.Load() > b.limit/2 || b.parent.Tight())
}

// Holding tracks one owner's share of a budget. It serves one goroutine.
type Holding struct {
	Budget *Budget
	bytes  int64
}

// Resize makes the share that many bytes, or fails and leaves it as it was.
func (h *Holding) Resize(bytes int) error {
	if int64(bytes) == h.bytes {
		return nil
	}
	if err := h.Budget.Reserve(int64(bytes) - h.bytes); err != nil {
		return err
	}
	h.bytes = int64(bytes)
	return nil
}

// ResizeScratch is [Holding.Resize] for the buffers that any work needs, which count only once they are unusually large.
func (h *Holding) ResizeScratch(bytes int) error {
	const usual = 16 << 20
	return h.Resize(max(bytes-usual, 0))
}

// Release gives the whole share back.
func (h *Holding) Release() {
	h.Budget.Release(h.bytes)
	h.bytes = 0
}
