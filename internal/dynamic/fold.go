package dynamic

import (
	"math"
	"sync"
	"time"
)

// denseShare is the share of a part's rows, as one in so many, from which a column is not folded.
// Under it, a value's row number costs less than a NULL for each other row.
const denseShare = 16

// Folds reports whether a part with that many rows stores a column with that many values folded.
func Folds(values, rows int, oftenQueried bool) bool {
	return values*denseShare < rows && !oftenQueried
}

// A column is often queried while its reads add up to oftenReads, each counting half as much after every halfLife.
const (
	oftenReads = 8
	halfLife   = time.Hour
	// mostCounted bounds the memory of a [Usage], which forgets everything when it is full.
	mostCounted = 1 << 16
)

// Usage counts the queries that read each column. The counts are hints: losing them changes no
// answer. The zero value is ready, and it is safe for concurrent use.
type Usage struct {
	mu     sync.Mutex
	counts map[ColumnKey]count
}

// ColumnKey names a column by its id and its table's.
type ColumnKey struct {
	Table  uint64
	Column uint32
}

type count struct {
	reads float64
	at    time.Time
}

func (c count) asOf(now time.Time) float64 {
	return c.reads * math.Exp2(-max(now.Sub(c.at), 0).Seconds()/halfLife.Seconds())
}

// Read counts a query of a column.
func (u *Usage) Read(key ColumnKey, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counts == nil || len(u.counts) >= mostCounted {
		u.counts = map[ColumnKey]count{}
	}
	u.counts[key] = count{u.counts[key].asOf(now) + 1, now}
}

// IsOften reports whether a column has often been queried of late.
func (u *Usage) IsOften(key ColumnKey, now time.Time) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return math.Round(u.counts[key].asOf(now)) >= oftenReads
}
