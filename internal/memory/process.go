package memory

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// LimitProcess has the collector keep the process within a limit, and returns the limit.
// For 0 it is 80% of what the cgroup or the machine has.
func LimitProcess(bytes int64) int64 {
	if bytes == 0 {
		const assumed = 4 << 30
		available, err := memlimit.FromSystem()
		if err != nil {
			available = assumed
		}
		if allowed, err := memlimit.FromCgroup(); err == nil {
			available = min(available, allowed)
		}
		bytes = int64(available / 5 * 4)
	}
	ballast = make([]byte, min(bytes/8, largestBallast))
	debug.SetMemoryLimit(bytes + int64(len(ballast)))
	return bytes
}

// ballast is never touched, so it takes no memory. The collector counts it as live, and so does not
// run every few megabytes on a small heap, emptying the pools of buffers each time.
var ballast []byte

const largestBallast = 256 << 20

// ReleaseWhenIdle gives the system back what earlier work left in pools and in garbage, each time
// the process has been idle for a while. It returns when the context ends.
func ReleaseWhenIdle(ctx context.Context) {
	const (
		quietTime, quietBytes = 10 * time.Second, 4 << 20
		worthReleasing        = 16 << 20
	)
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var before, released uint64 // the bytes ever allocated, at the last tick and at the last release
	for ticks := time.Tick(quietTime); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		if allocated-before < quietBytes && allocated-released > worthReleasing {
			runtime.GC() // a pool outlives one collection
			debug.FreeOSMemory()
			released = allocated
		}
		before = allocated
	}
}
