package bus

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Silence is counted in ticks, not by the clock, so that a process that was itself frozen blames nobody.
const (
	tickEvery = 250 * time.Millisecond
	// workerPatience is how long a worker may be silent before its work goes elsewhere. A mistake costs a retry.
	workerPatience = 8
	// coordinatorPatience is the same for a coordinator, whose jobs are then cancelled.
	coordinatorPatience = 40
	heartbeatEvery      = 2
)

// node is one process's end of all its links. It also sends the process's heartbeat.
type node struct {
	conn *Conn
	id   uint64
	life context.Context
	end  context.CancelFunc
	// accept is given each link that another process opens, on a goroutine of its own.
	accept   func(*link)
	describe func() Member
	patience int

	lastLink atomic.Uint64
	mu       sync.Mutex
	links    map[linkKey]*link
}

type linkKey struct{ peer, id uint64 }

func newNode(conn *Conn, patience int, describe func() Member, accept func(*link)) *node {
	n := &node{conn: conn, id: rand.Uint64(), patience: patience, describe: describe, accept: accept, links: map[linkKey]*link{}}
	n.life, n.end = context.WithCancel(context.Background())
	n.lastLink.Store(n.id)
	return n
}

// start begins to listen and to beat. It calls onTick at each tick.
func (n *node) start(onTick func()) error {
	if err := n.conn.subscribe(n.life, n.inbox(n.id), n.deliver); err != nil {
		return err
	}
	if err := n.conn.subscribe(n.life, n.conn.Subject("cluster", "roll"), func([]byte) { n.beat() }); err != nil {
		return err
	}
	n.conn.watch(func(up bool) {
		if up {
			n.beat()
			return
		}
		for _, l := range n.allLinks() {
			l.close()
		}
	})
	n.beat()
	go func() {
		for tick := 1; pause(n.life, tickEvery); tick++ {
			for _, l := range n.allLinks() {
				l.tick()
			}
			if onTick(); tick%heartbeatEvery == 0 {
				n.beat()
			}
		}
	}()
	return nil
}

func (n *node) beat() {
	if data, err := json.Marshal(n.describe()); err == nil && n.life.Err() == nil {
		n.conn.Publish(n.conn.Subject("cluster", "members"), data)
	}
}

func (n *node) close() {
	n.end()
	for _, l := range n.allLinks() {
		l.close()
	}
}

func (n *node) inbox(id uint64) string {
	return n.conn.Subject("cluster", "node", strconv.FormatUint(id, 16))
}

func (n *node) allLinks() []*link {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Values(n.links))
}

// dial returns a link, of which the peer learns by its first message.
func (n *node) dial(peer uint64) *link { return n.newLink(linkKey{peer, n.lastLink.Add(1)}, true) }

func (n *node) newLink(key linkKey, dialled bool) *link {
	l := &link{node: n, key: key, subject: n.inbox(key.peer), dialled: dialled}
	l.changed.L = &l.mu
	l.life, l.end = context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links[key] = l
	return l
}

func (n *node) forget(key linkKey) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.links, key)
}

func (n *node) deliver(data []byte) {
	f, ok := parseFrame(data)
	if !ok {
		return
	}
	key := linkKey{f.from, f.link}
	n.mu.Lock()
	l := n.links[key]
	n.mu.Unlock()
	switch {
	case l != nil:
		l.arrive(f)
	case f.flags&opens != 0:
		l = n.newLink(key, false)
		l.arrive(f)
		go n.accept(l)
	case f.flags&closes == 0:
		n.conn.Publish(n.inbox(f.from), frame{flags: closes, from: n.id, link: f.link}.encode())
	}
}
