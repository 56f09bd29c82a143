package job

import "sync/atomic"

// Counter names one of the things that a statement's work is counted in.
type Counter uint8

// The counters.
const (
	RowsToRead Counter = iota // as far as it is known yet
	RowsRead
	BytesRead
	RowsWritten
	BytesWritten
	PartsRead
	GranulesRead
	ResultRows
	RowsBeforeLimit
	PeakMemory // of the job that needed most
	counters
)

// Counts holds a number for each counter.
type Counts [counters]int64

// Progress counts a statement's work, from any goroutine. A nil *Progress counts nothing.
type Progress struct {
	counts    [counters]atomic.Int64
	concealed atomic.Bool
}

// Conceal makes the counts of what was read show as 0. How much a scan could skip tells of rows that a policy hides.
func (p *Progress) Conceal() {
	if p != nil {
		p.concealed.Store(true)
	}
}

// IsConcealed reports whether [Progress.Conceal] was called.
func (p *Progress) IsConcealed() bool { return p != nil && p.concealed.Load() }

// Add adds to a counter, or for [PeakMemory] raises it.
func (p *Progress) Add(counter Counter, n int64) {
	switch {
	case p == nil:
	case counter != PeakMemory:
		p.counts[counter].Add(n)
	default:
		for peak := p.counts[counter].Load(); n > peak && !p.counts[counter].CompareAndSwap(peak, n); {
			peak = p.counts[counter].Load()
		}
	}
}

// Reset forgets work that has been thrown away.
func (p *Progress) Reset() {
	for i := 0; p != nil && i < len(p.counts); i++ {
		p.counts[i].Store(0)
	}
}

// Counts returns the numbers so far.
func (p *Progress) Counts() (counts Counts) {
	for i := 0; p != nil && i < len(counts); i++ {
		counts[i] = p.counts[i].Load()
	}
	if p.IsConcealed() {
		for _, counter := range []Counter{RowsRead, BytesRead, RowsToRead, PartsRead, GranulesRead, PeakMemory} {
			counts[counter] = 0
		}
	}
	return counts
}
