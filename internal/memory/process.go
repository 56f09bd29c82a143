package memory

import (
	"runtime/debug"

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
	debug.SetMemoryLimit(bytes)
	return bytes
}
