package storage

import (
	"context"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	// A read is slow once it has taken hedgeFactor times the usual, and at least minHedgeDelay.
	hedgeFactor   = 3
	minHedgeDelay = 50 * time.Millisecond
	// firstHedgeDelay applies until a read has been timed.
	firstHedgeDelay = 500 * time.Millisecond
	// bytesPerLatency is how much S3 sends in about the time it takes to start sending.
	bytesPerLatency = 1 << 20

	// A hedge is paid off by hedgeCost reads, so that an overloaded store gets little more load.
	hedgeCost    = 20
	maxHedgeDebt = 4 * hedgeCost
)

// hedger repeats reads that are unusually slow and takes the first answer: S3's slowest
// requests are slow for reasons that a second one rarely shares.
type hedger struct {
	mu    sync.Mutex
	usual time.Duration // a moving average, scaled to the smallest read
	debt  int
}

func (h *hedger) readAt(ctx context.Context, bucket Bucket, key string, p []byte, off int64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	weight := 1 + float64(len(p))/bytesPerLatency
	start := time.Now()

	won := make(chan []byte, 1)
	timer := time.AfterFunc(time.Duration(float64(h.delay())*weight), func() {
		var err error
		defer fault.Recover(&err)
		if h.borrow() {
			second := make([]byte, len(p))
			if err = bucket.ReadAt(ctx, key, second, off); err == nil {
				won <- second
				cancel()
			}
		}
	})
	defer timer.Stop()

	if err := bucket.ReadAt(ctx, key, p, off); err != nil {
		select {
		case second := <-won:
			copy(p, second)
		default:
			return err
		}
	}
	h.record(time.Duration(float64(time.Since(start)) / weight))
	return nil
}

func (h *hedger) delay() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.usual == 0 {
		return firstHedgeDelay
	}
	return max(hedgeFactor*h.usual, minHedgeDelay)
}

func (h *hedger) borrow() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.debt+hedgeCost > maxHedgeDebt {
		return false
	}
	h.debt += hedgeCost
	return true
}

func (h *hedger) record(took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.usual == 0 {
		h.usual = took
	}
	h.usual += (took - h.usual) / 16
	h.debt = max(h.debt-1, 0)
}
