// Package gossip lets each coordinator show the others a list that only it knows, such as the state
// of the pipes that it runs. [Start] begins that. It is all hints: nothing stored depends on them.
package gossip

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/bus"
)

const (
	beat = 500 * time.Millisecond
	// A coordinator is taken for gone after patience, and its list is dropped after memory.
	patience, memory = 5 * time.Second, time.Hour
)

// Lists holds what the other coordinators have said on one topic.
type Lists[T any] struct {
	cluster *bus.Dispatcher
	topic   string
	mine    func() []T
	self    uint64

	mu    sync.Mutex
	heard map[uint64]list[T]
}

type list[T any] struct {
	From  uint64
	Items []T
	at    time.Time
}

// Start tells the others what mine returns, again and again until the context ends.
func Start[T any](ctx context.Context, cluster *bus.Dispatcher, topic string, mine func() []T) *Lists[T] {
	l := &Lists[T]{cluster: cluster, topic: topic, mine: mine, self: rand.Uint64(), heard: map[uint64]list[T]{}}
	cluster.OnNotice(topic, l.hear)
	go func() {
		for tick := time.Tick(beat); ; {
			l.Tell()
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	}()
	return l
}

// Tell passes this coordinator's list on now.
func (l *Lists[T]) Tell() {
	if data, err := json.Marshal(list[T]{From: l.self, Items: l.mine()}); err == nil {
		l.cluster.Notify(l.topic, data)
	}
}

func (l *Lists[T]) hear(data []byte) {
	said := list[T]{at: time.Now()}
	if json.Unmarshal(data, &said) != nil {
		return
	}
	l.mu.Lock()
	_, known := l.heard[said.From]
	l.heard[said.From] = said
	l.mu.Unlock()
	if !known {
		l.Tell()
	}
}

// Others returns the items of the coordinators that are alive, the last of those that have gone,
// and whether any is alive.
func (l *Lists[T]) Others() (alive, gone []T, company bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for from, said := range l.heard {
		switch silence := time.Since(said.at); {
		case silence < patience:
			alive, company = append(alive, said.Items...), true
		case silence < memory:
			gone = append(gone, said.Items...)
		default:
			delete(l.heard, from)
		}
	}
	return alive, gone, company
}
