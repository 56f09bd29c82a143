package bus

import (
	"bytes"
	"testing"
)

// FuzzFrames checks that a link takes a second frame only if it follows the first.
func FuzzFrames(f *testing.F) {
	first := frame{flags: opens | continues, topic: callTopic, payload: []byte("a")}
	f.Add(first.encode(), frame{topic: callTopic, before: first.cost(), payload: []byte("b")}.encode())
	f.Add(first.encode(), first.encode())
	f.Fuzz(func(t *testing.T, one, other []byte) {
		l := newNode(&Conn{}, 1, nil, nil).dial(1)
		var cost uint64
		for _, data := range [][]byte{one, other} {
			parsed, ok := parseFrame(data)
			if !ok {
				continue
			}
			if !bytes.Equal(parsed.encode(), data) {
				t.Fatalf("%x is written back as %x", data, parsed.encode())
			}
			l.arrive(parsed)
		}
		l.close()
		for arrived, err := l.take(); err == nil; arrived, err = l.take() {
			if arrived.before != cost {
				t.Fatalf("a frame for %d arrived at %d", arrived.before, cost)
			}
			cost += arrived.cost()
		}
	})
}
