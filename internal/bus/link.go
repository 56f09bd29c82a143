package bus

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
)

// topic says what a message on a link holds.
type topic uint8

const (
	noMessage topic = iota // the frame only carries its header
	offerTopic
	callTopic
	bodyTopic // an empty one ends the body
	rowsTopic
	reportTopic
)

// The flags of a frame.
const (
	opens = 1 << iota
	continues
	closes
)

// frame is a NATS message: a header, and a piece of a link's message.
type frame struct {
	flags      uint8
	topic      topic
	from, link uint64
	// before is the cost of the pieces sent before this frame, which shows a loss. Taken is the cost of
	// those that the sender has consumed, which is credit to send more.
	before, taken uint64
	payload       []byte
}

const (
	headerBytes = 2 + 4*8
	pieceBytes  = 512 << 10
	// windowBytes is the most that a link has under way in each direction. A wider window hides more
	// latency, and brings a process with many links closer to the server's limit on what is pending.
	windowBytes = 2 << 20
	// frameOverhead makes small messages use up credit too.
	frameOverhead = 4 << 10
)

func (f frame) cost() uint64 { return uint64(len(f.payload) + frameOverhead) }

func (f frame) encode() []byte {
	data := append(make([]byte, 0, headerBytes+len(f.payload)), f.flags, uint8(f.topic))
	for _, number := range [...]uint64{f.from, f.link, f.before, f.taken} {
		data = binary.LittleEndian.AppendUint64(data, number)
	}
	return append(data, f.payload...)
}

func parseFrame(data []byte) (frame, bool) {
	if len(data) < headerBytes {
		return frame{}, false
	}
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(data[2+8*i:]) }
	return frame{data[0], topic(data[1]), number(0), number(1), number(2), number(3), data[headerBytes:]}, true
}

var errLost = errors.New("the link to the other process is lost")

// link carries messages of any size both ways, in order and with back-pressure. It repairs nothing:
// after a lost frame or a long silence it closes, and the job starts again.
type link struct {
	node    *node
	key     linkKey
	subject string
	dialled bool
	// life ends when either side closes.
	life context.Context
	end  context.CancelFunc

	sending sync.Mutex // held for the whole of a message

	mu      sync.Mutex
	changed sync.Cond
	closed  bool
	silent  int
	arrived []frame
	// These add up the costs of frames.
	sent, credited           uint64
	received, taken, granted uint64
}

// publish sends a frame. The caller holds the lock.
func (l *link) publish(f frame) {
	f.from, f.link, f.before, f.taken = l.node.id, l.key.id, l.sent, l.taken
	l.granted = l.taken
	l.node.conn.Publish(l.subject, f.encode())
}

// send waits for credit as it needs to. It does not keep the message.
func (l *link) send(t topic, message []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	most := max(1, min(pieceBytes, int(l.node.conn.maxPayload.Load())-headerBytes))
	for {
		for l.sent-l.credited >= windowBytes && !l.closed {
			l.changed.Wait()
		}
		if l.closed {
			return errLost
		}
		f := frame{topic: t, payload: message[:min(len(message), most)]}
		if message = message[len(f.payload):]; len(message) > 0 {
			f.flags |= continues
		}
		if l.dialled && l.sent == 0 {
			f.flags |= opens
		}
		l.publish(f)
		if l.sent += f.cost(); len(message) == 0 {
			return nil
		}
	}
}

// receive returns the next message, which the caller may keep. Those that came before the link closed still count.
func (l *link) receive() (topic, []byte, error) {
	var pieces [][]byte
	for {
		f, err := l.take()
		switch pieces = append(pieces, f.payload); {
		case err != nil:
			return noMessage, nil, err
		case f.flags&continues != 0:
		case len(pieces) == 1:
			return f.topic, f.payload, nil
		default:
			return f.topic, slices.Concat(pieces...), nil
		}
	}
}

func (l *link) take() (frame, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.arrived) == 0 {
		if l.closed {
			return frame{}, errLost
		}
		l.changed.Wait()
	}
	f := l.arrived[0]
	l.arrived[0], l.arrived = frame{}, l.arrived[1:]
	if l.taken += f.cost(); l.taken-l.granted >= windowBytes/4 && !l.closed {
		l.publish(frame{})
	}
	return f, nil
}

func (l *link) arrive(f frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || f.flags&closes != 0 || f.before != l.received {
		l.closeLocked()
		return
	}
	if l.silent, l.credited = 0, f.taken; f.topic != noMessage {
		l.arrived, l.received = append(l.arrived, f), l.received+f.cost()
	}
	l.changed.Broadcast()
}

// tick shows the peer that this side is alive, and gives up on one that is not.
func (l *link) tick() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.silent++; l.silent > l.node.patience {
		l.closeLocked()
	} else if !l.closed && l.sent+l.received > 0 {
		l.publish(frame{})
	}
}

// expectAnswer shortens the wait for the peer's first frame, for a peer that may be long gone.
func (l *link) expectAnswer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silent = l.node.patience - workerPatience
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked()
}

func (l *link) closeLocked() {
	if !l.closed {
		l.closed = true
		l.publish(frame{flags: closes})
		l.node.forget(l.key)
		l.end()
		l.changed.Broadcast()
	}
}
