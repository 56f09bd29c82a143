package bus

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/job/wire"
)

// Identity is who a process is.
type Identity struct {
	// Name decides which parts a worker gets, so one that keeps its name over a restart finds its cache warm.
	Name string
	// Store is the UUID of the store. Processes of different stores ignore each other.
	Store string
}

// Member is a process as its heartbeat describes it. That is JSON, which every release can read.
type Member struct {
	Identity
	ID          uint64
	Protocol    uint64
	Coordinator bool
	Started     time.Time
	Cores       int
	// Running and Finished count a worker's jobs.
	Running, Finished int64
	// Leaving says that it takes no more work.
	Leaving bool
}

// protocol differs between programs that cannot read each other's messages.
var protocol = sync.OnceValue(wire.Fingerprint[struct {
	Call   call
	Report report
}])

func newMember(identity Identity, id uint64) Member {
	identity.Name = cmp.Or(identity.Name, strconv.FormatUint(id, 16))
	return Member{Identity: identity, ID: id, Protocol: protocol(), Started: time.Now(), Cores: runtime.GOMAXPROCS(0)}
}

// queuePlaces is how many queued jobs a worker runs at once. The rest of it is for queries.
func (m Member) queuePlaces() int { return max(1, m.Cores/2) }

// roster is the other processes that have been heard from lately.
type roster struct {
	self Member

	mu      sync.Mutex
	members map[uint64]*heard
	// workers counts those that take work, for a check without the lock.
	workers atomic.Int64
}

type heard struct {
	Member
	silent int
}

func (r *roster) accepts(m Member) bool {
	return m.Store == r.self.Store && (m.Coordinator || m.Protocol == r.self.Protocol)
}

func (r *roster) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	var workers int64
	for _, m := range r.members {
		if r.accepts(m.Member) && !m.Coordinator && !m.Leaving {
			workers++
		}
	}
	r.workers.Store(workers)
}

func (r *roster) hear(heartbeat []byte) {
	var m Member
	if json.Unmarshal(heartbeat, &m) != nil || m.ID == r.self.ID || m.Cores < 1 {
		return
	}
	r.update(func() {
		switch {
		case r.members[m.ID] != nil:
		case r.accepts(m):
			slog.Info("a process joined", "name", m.Name, "coordinator", m.Coordinator)
		default:
			slog.Warn("ignoring a process of another store or release", "name", m.Name, "store", m.Store)
		}
		r.members[m.ID] = &heard{Member: m}
	})
}

func (r *roster) tick() {
	r.update(func() {
		for id, m := range r.members {
			if m.silent++; m.silent > workerPatience {
				slog.Info("a process is gone", "name", m.Name, "coordinator", m.Coordinator)
				delete(r.members, id)
			}
		}
	})
}

// suspect sets a process aside until its next heartbeat.
func (r *roster) suspect(id uint64) {
	r.update(func() {
		if m := r.members[id]; m != nil {
			m.Leaving = true
		}
	})
}

// list returns the members that pass a test, in order of name.
func (r *roster) list(test func(Member) bool) (members []Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.members {
		if r.accepts(m.Member) && test(m.Member) {
			members = append(members, m.Member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return members
}

// Placer gives work to members by rendezvous hashing: each key ranks them in an order of its own, so a
// member that joins or leaves moves only its own share of the keys.
type Placer struct{ seeds []uint64 }

// NewPlacer returns a placer among the members, whom it names by position.
func NewPlacer(members []Member) Placer {
	seeds := make([]uint64, len(members))
	for i, m := range members {
		seeds[i] = xxh3.HashString(m.Name)
	}
	return Placer{seeds}
}

// Place returns the key's best member among those with room, or its best of all if none has any.
func (p Placer) Place(key uint64, hasRoom func(member int) bool) int {
	best, bestScore := 0, uint64(0)
	for i, seed := range p.seeds {
		score := mix(seed^mix(key)) >> 1
		if hasRoom == nil || hasRoom(i) {
			score |= 1 << 63
		}
		if score >= bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
