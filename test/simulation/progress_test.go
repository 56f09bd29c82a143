package simulation

import (
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Clients of two coordinators keep changing the same rows, over a bucket that is at last so slow that a
// statement outlasts a claim and the retention period. Each must still get its turn.
func TestNoWriteStarves(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		const clients, statements = 4, 10
		for _, slowness := range []time.Duration{1, 10, 30} {
			w, dice := newWorld(*firstSeed, themeNamed("views"), filepath.Join(t.TempDir(), "files")), rand.New(rand.NewPCG(*firstSeed, 0))
			w.weather.slowness, w.retention = slowness, 600*time.Millisecond
			must(t, w.begin(t.Context(), dice, 2, 1, nil))
			var running sync.WaitGroup
			for range clients {
				au := w.author(rand.New(rand.NewPCG(dice.Uint64(), 0)))
				running.Go(func() {
					for range statements {
						if r := w.send(w.anyCoordinator(au.Rand), w.compose(au, pick(au.Rand, "insert", "update")), 5*time.Second*slowness); r.harmed {
							t.Errorf("at slowness %d, its client gave up on %s", slowness, r)
						}
					}
				})
			}
			running.Wait()
			must(t, w.end(t.Context(), nil))
		}
	})
}
