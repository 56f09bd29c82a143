package cluster

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eskerdb/esker/internal/testenv"
)

var tortureFor = flag.Duration("torture", 0, "how long TestTorture goes on; by default it makes one short round")

// victims is a cluster under torture. Only the test's goroutine replaces its processes.
type victims struct {
	*Cluster
	t       *testing.T
	workers []*Node

	mu           sync.Mutex
	coordinators []*Node
}

// A short retention keeps the sweep at work.
func (v *victims) newCoordinator() *Node { return v.Coordinator("--retention", "10s") }

func (v *victims) coordinator(which int) *Node {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.coordinators[which]
}

func (v *victims) replaceCoordinator(which int) {
	fresh := v.newCoordinator()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.coordinators[which] = fresh
}

// starve makes every write of a process to a file fail, as on a full disk, which would take privileges to make.
func (v *victims) starve(pid int) (cure func()) {
	var usual unix.Rlimit
	limit := func(to, old *unix.Rlimit) {
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, to, old); err != nil {
			v.t.Fatal(err)
		}
	}
	limit(nil, &usual)
	limit(&unix.Rlimit{Max: usual.Max}, nil)
	return func() { limit(&usual, nil) }
}

func (v *victims) signalStore(signal syscall.Signal) {
	if err := v.S3.Process.Signal(signal); err != nil {
		v.t.Fatal(err)
	}
}

// tortures take which of two processes to strike, and return their cure.
var tortures = map[string]func(v *victims, which int) (cure func()){
	"killed coordinator": func(v *victims, which int) func() {
		v.coordinator(which).Kill()
		return func() { v.replaceCoordinator(which) }
	},
	"killed worker": func(v *victims, which int) func() {
		v.workers[which].Kill()
		return func() { v.workers[which] = v.Worker() }
	},
	"killed NATS": func(v *victims, _ int) func() {
		v.NATS.Kill()
		return v.StartNATS
	},
	"killed store": func(v *victims, _ int) func() {
		v.signalStore(syscall.SIGKILL)
		return func() { v.S3.Restart(v.t) }
	},
	"frozen coordinator": func(v *victims, which int) func() {
		v.coordinator(which).Freeze()
		return v.coordinator(which).Thaw
	},
	"frozen worker": func(v *victims, which int) func() {
		v.workers[which].Freeze()
		return v.workers[which].Thaw
	},
	"frozen NATS": func(v *victims, _ int) func() {
		v.NATS.Freeze()
		return v.NATS.Thaw
	},
	"frozen store": func(v *victims, _ int) func() {
		v.signalStore(syscall.SIGSTOP)
		return func() { v.signalStore(syscall.SIGCONT) }
	},
	"coordinator's full disk": func(v *victims, which int) func() { return v.starve(v.coordinator(which).command.Process.Pid) },
	"worker's full disk":      func(v *victims, which int) func() { return v.starve(v.workers[which].command.Process.Pid) },
	"store's full disk":       func(v *victims, _ int) func() { return v.starve(v.S3.Process.Pid) },
}

// In each round clients race on fresh registers while one torture strikes and is cured. At the end
// every process is replaced, and every register is read once more.
func TestTorture(t *testing.T) {
	t.Parallel()
	c := &Cluster{t: t, NATSURL: "nats://" + testenv.FreeAddress(t), S3: testenv.MinIO(t)}
	c.Store = c.S3.NewLocation(t)
	c.StartNATS()
	v := &victims{Cluster: c, t: t, workers: []*Node{c.Worker(), c.Worker()}}
	v.coordinators = []*Node{v.newCoordinator(), v.newCoordinator()}
	for _, statement := range registerTables {
		v.coordinator(0).Run(statement)
	}
	h, struck := &history{t: t, began: time.Now()}, map[string]int{}
	names := slices.Sorted(maps.Keys(tortures))
	rounds := 0
	for ; rounds == 0 || time.Since(h.began) < *tortureFor && !t.Failed(); rounds++ {
		// Some harms outlast a claim, the retention period, or the patience of a commit.
		name, lasts := names[rand.IntN(len(names))], []time.Duration{1, 1, 3, 3, 3, 12, 12, 35}[rand.IntN(8)]*time.Second
		if *tortureFor == 0 {
			name, lasts = "killed coordinator", time.Second
		}
		struck[name]++
		t.Logf("%s round %d: %s for %s; the slowest statement so far took %s", time.Now().UTC().Format(time.TimeOnly), rounds, name, lasts, h.longest)
		v.round(h, rounds, tortures[name], lasts)
		if h.check(); t.Failed() {
			t.FailNow()
		}
	}
	for _, n := range slices.Concat(v.coordinators, v.workers) {
		if n.HasEnded() {
			t.Errorf("%s ended by itself", n.Name)
		}
		n.Kill()
	}
	last := c.Coordinator()
	for register := range rounds * registersPerRound {
		if !h.send(last, access{kind: read, register: register}) {
			t.Errorf("register %d cannot be read", register)
		}
	}
	h.check()
	last.Expect("CHECK TABLE registers", "1")
	if output, err := exec.Command(eskerProgram, "check", "--store", c.Store).CombinedOutput(); err != nil {
		t.Errorf("esker check: %v\n%s", err, output)
	}
	t.Logf("%d rounds: %v\n%s", rounds, struck, h)
}

func (v *victims) round(h *history, number int, torture func(*victims, int) func(), lasts time.Duration) {
	const clients, beat = 4, 500 * time.Millisecond
	untilBeat := func() time.Duration { return time.Until(time.Now().Truncate(beat).Add(beat)) }
	over := make(chan struct{})
	var running sync.WaitGroup
	finish := sync.OnceFunc(func() {
		close(over)
		running.Wait()
	})
	defer finish()
	for range clients {
		running.Go(func() {
			// All send on the beat, so that they race although the machine is mostly idle.
			for {
				select {
				case <-over:
					return
				case <-time.After(untilBeat()):
					h.send(v.coordinator(rand.IntN(2)), randomAccess(number*registersPerRound+rand.IntN(registersPerRound)))
				}
			}
		})
	}
	time.Sleep(beat + untilBeat() + rand.N(40*time.Millisecond))
	cure := torture(v, rand.IntN(2))
	time.Sleep(lasts)
	cure()
	for which := range 2 {
		Eventually(v.t, fmt.Sprint("coordinator ", which, " takes writes again"), func() bool {
			return h.send(v.coordinator(which), access{kind: add, register: number * registersPerRound}) &&
				h.send(v.coordinator(which), access{kind: put, register: number * registersPerRound, value: freshValue()})
		})
	}
	time.Sleep(2 * beat)
}
