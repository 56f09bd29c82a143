package scan

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/table/ranges"
	"github.com/eskerdb/esker/storage"
)

// A scan fetches windows of granules ahead of its cursors. More ahead hides more latency, and
// wastes more when a LIMIT ends the scan early.
const (
	windowBytes  = 8 << 20
	aheadBytes   = 64 << 20
	aheadWindows = 32
)

// prefetcher brings the blocks that a scan will need into the store's cache.
type prefetcher struct {
	windows []*window
	running sync.WaitGroup

	mu      sync.Mutex
	started int // windows
}

// window is a run of tasks in one part.
type window struct {
	plan     *partPlan
	granules []int32
	end      int // the task after its last
	before   int // the bytes in earlier windows
	done     chan struct{}
}

func (f *prefetcher) divide(s *Scan) {
	end, total := 0, 0
	for _, p := range s.plans {
		if p == nil {
			continue
		}
		for rest := p.granules; len(rest) > 0; {
			w, n := &window{plan: p, before: total, done: make(chan struct{})}, 0
			for ; n < len(rest) && total-w.before < windowBytes; n++ {
				total += p.storedBytes(int(rest[n]))
			}
			end += n
			w.granules, w.end, rest = rest[:n], end, rest[n:]
			f.windows = append(f.windows, w)
		}
	}
}

func (p *partPlan) storedBytes(granule int) (size int) {
	for _, c := range p.opened {
		for _, stored := range c.stored {
			size += stored.StoredBytes(granule)
		}
	}
	return size
}

// await returns once a task's window has been fetched, having started on those after it.
func (f *prefetcher) await(s *Scan, task int) error {
	at := sort.Search(len(f.windows), func(i int) bool { return f.windows[i].end > task })
	f.mu.Lock()
	for ; f.started < min(len(f.windows), at+aheadWindows) && f.windows[f.started].before < f.windows[at].before+aheadBytes; f.started++ {
		w := f.windows[f.started]
		f.running.Go(func() {
			defer close(w.done)
			_ = s.fetchWindow(w) // the read that needs the bytes tries again, and reports its own failure
		})
	}
	f.mu.Unlock()
	select {
	case <-f.windows[at].done:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func (s *Scan) fetchWindow(w *window) (err error) {
	defer fault.Recover(&err)
	bound := s.bound.Load()
	return w.plan.prefetch(s.ctx, w.granules, func(i int, granule int32) bool {
		needed := i < s.node.Output
		for condition, inputs := range s.inputs {
			needed = needed || w.plan.verdicts[condition][granule] != ranges.True && slices.Contains(inputs, i)
		}
		return needed && (bound == nil || !w.plan.isBeyond(bound, int(granule)))
	})
}

// prefetch fetches the blocks of those granules and columns that are needed.
func (p *partPlan) prefetch(ctx context.Context, granules []int32, isNeeded func(column int, granule int32) bool) error {
	var wanted []storage.Range
	for i, c := range p.opened {
		for from, to := 0, 0; from < len(granules) && len(c.stored) > 0; from = max(to, from+1) {
			for to = from; to < len(granules) && int(granules[to]-granules[from]) == to-from && isNeeded(i, granules[to]); {
				to++
			}
			for _, stored := range c.stored {
				wanted = stored.AppendRanges(wanted, int(granules[from]), int(granules[from])+to-from)
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return p.reader.Prefetch(ctx, wanted)
}
