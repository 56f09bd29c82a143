package simulation

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
)

// mishap is what goes wrong with a bucket call or a message.
type mishap uint8

const (
	none mishap = iota
	fails
	losesReply
	repeats
	// landsLate is a call that is reported as failed, and takes effect some time afterwards.
	landsLate
	stalls
	mishaps
)

// fate is how a call or a message goes. It takes effect after one wait, and is answered after another.
type fate struct {
	mishap        mishap
	before, after time.Duration
}

// route is a stream of calls or messages with dice of its own, so that no other stream's order affects it.
type route struct{ from, to, kind string }

// weather deals fates from a seed. Waits are drawn in nanoseconds and the clock moves only when every
// goroutine is blocked, so calls take effect one at a time, in an order that the seed decides.
type weather struct {
	seed uint64
	// slowness, unless zero, multiplies the time that bucket calls take.
	slowness time.Duration

	mu   sync.Mutex
	dice map[route]*rand.Rand
	// chance is that of a mishap. If forced is set, it decides instead.
	chance float64
	forced func(route) mishap
}

const longestStall = 3 * time.Second

func (w *weather) set(chance float64, forced func(route) mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chance, w.forced = chance, forced
}

func (w *weather) deal(r route) fate {
	w.mu.Lock()
	defer w.mu.Unlock()
	dice := w.dice[r]
	if dice == nil {
		dice = rand.New(rand.NewPCG(w.seed, xxh3.HashString(r.from+" "+r.to+" "+r.kind)))
		w.dice[r] = dice
	}
	f := fate{before: latency(dice), after: latency(dice)}
	if w.forced != nil {
		f.mishap = w.forced(r)
	} else if dice.Float64() < w.chance {
		f.mishap = 1 + mishap(dice.IntN(int(mishaps-1)))
	}
	switch f.mishap {
	case stalls:
		f.before = upTo(dice, longestStall)
	case landsLate:
		f.after = upTo(dice, 50*time.Millisecond)
	}
	return f
}

// latency has a long tail, so that whole statements overtake single calls.
func latency(dice *rand.Rand) time.Duration {
	if dice.IntN(8) == 0 {
		return upTo(dice, 30*time.Millisecond)
	}
	return upTo(dice, time.Millisecond)
}

func upTo(dice *rand.Rand, most time.Duration) time.Duration {
	return 1 + time.Duration(dice.Int64N(int64(most)))
}
