package simulation

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// broker speaks just enough of the NATS protocol for the real client and the real bus to run on it,
// and passes each message through the weather. It has no JetStream, so jobs go straight to workers.
type broker struct {
	weather *weather

	mu            sync.Mutex
	subscriptions []subscription
	// due holds when the last message of each route arrives, so that none overtakes another.
	due map[route]time.Time
}

type subscription struct {
	subject, id string
	process     *process
	conn        net.Conn
}

func (s subscription) takes(subject string) bool {
	prefix, wild := strings.CutSuffix(s.subject, "*")
	return s.subject == subject || wild && strings.HasPrefix(subject, prefix)
}

// socket is a process's way to the broker.
type socket struct {
	*broker
	process *process
}

func (s socket) InProcessConn() (net.Conn, error) {
	client, server := net.Pipe()
	go s.serve(server)
	return client, nil
}

func (s socket) serve(conn net.Conn) {
	defer s.unsubscribe(func(sub subscription) bool { return sub.conn == conn })
	_, err := io.WriteString(conn, `INFO {"proto":1,"headers":true,"max_payload":1048576}`+"\r\n")
	for in := bufio.NewReader(conn); err == nil; {
		var line string
		if line, err = in.ReadString('\n'); err != nil {
			return
		}
		words := strings.Fields(line)
		switch last := words[len(words)-1]; words[0] {
		case "PING":
			// The pipe has no buffer, and the client reads nothing while it waits to write.
			go func() { _, _ = io.WriteString(conn, "PONG\r\n") }()
		case "SUB":
			s.mu.Lock()
			s.subscriptions = append(s.subscriptions, subscription{words[1], last, s.process, conn})
			s.mu.Unlock()
		case "UNSUB":
			s.unsubscribe(func(sub subscription) bool { return sub.conn == conn && sub.id == words[1] })
		case "PUB":
			size, _ := strconv.Atoi(last) // the client is sound
			payload := make([]byte, size+len("\r\n"))
			if _, err = io.ReadFull(in, payload); len(words) == 4 {
				s.refuse(words[2])
			} else {
				s.publish(words[1], payload)
			}
		}
	}
}

func (b *broker) unsubscribe(gone func(subscription) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscriptions = slices.DeleteFunc(b.subscriptions, gone)
}

// refuse answers a request as a server does when nobody serves its subject.
func (s socket) refuse(inbox string) {
	const status = "NATS/1.0 503\r\n\r\n"
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.subscriptions {
		if sub.takes(inbox) {
			go fmt.Fprintf(sub.conn, "HMSG %s %s %d %[3]d\r\n%s\r\n", inbox, sub.id, len(status), status)
		}
	}
}

func (s socket) publish(subject string, payload []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.subscriptions {
		if sub.subject != subject || sub.process == s.process || s.process.dead.Load() {
			continue
		}
		r := route{s.process.name, sub.process.name, strings.SplitN(subject, ".", 4)[2]}
		f, copies := s.weather.deal(r), 1
		switch f.mishap {
		case fails, losesReply:
			continue
		case repeats:
			copies++
		}
		message := append(fmt.Appendf(nil, "MSG %s %s %d\r\n", subject, sub.id, len(payload)-len("\r\n")), payload...)
		for wait := f.before + max(s.process.frozenFor(), sub.process.frozenFor()); copies > 0; copies, wait = copies-1, wait+f.after {
			wait = max(wait, time.Until(s.due[r])+1)
			s.due[r] = time.Now().Add(wait)
			time.AfterFunc(wait, func() { _, _ = sub.conn.Write(message) }) // the process may have gone
		}
	}
}
