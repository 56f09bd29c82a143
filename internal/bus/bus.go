// Package bus carries jobs from coordinators to workers, and news of commits to everyone.
//
// [Connect] joins NATS. On that, a coordinator's [Dispatcher] is a [job.Runner] that finds a worker
// for each job and tries elsewhere if it is lost, and a worker's [Server] takes the jobs.
// [ShareCommits] announces commits and follows those of others.
//
// Nothing here is needed for safety: any message may be lost, and a dispatcher that finds no
// worker uses the one in its own process, by a function call with no copy.
//
// Subjects, after the prefix:
//
//	cluster.members    heartbeats
//	cluster.roll       asks everyone for a heartbeat now
//	cluster.node.<id>  the frames of all the links of one process
//	cluster.notices    hints between coordinators
//	cluster.commits    the number of a new commit
//	cluster.work       the tickets of the work queue, in JetStream
//	events.…           what each commit did, for outsiders
package bus

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Options say how to reach NATS.
type Options struct {
	// URL lists servers, with commas between them. Each may hold a user and a password, or a token.
	URL string
	// InProcess, if set, is the server instead, and Token what it asks for.
	InProcess nats.InProcessConnProvider
	Token     string
	// Prefix is the first word of every subject; "esker" by default.
	Prefix string

	CredentialsFile           string
	CAFile, CertFile, KeyFile string
}

// Connection is what the features that talk NATS themselves may use.
type Connection interface {
	NATS() *nats.Conn
	JetStream() jetstream.JetStream
	// Subject returns the prefix and then the words, each kept as one token whatever it holds.
	Subject(words ...string) string
	// Publish sends a message at most once. It never waits, and takes the data.
	Publish(subject string, data []byte)
}

// Conn is a [Connection] that comes back by itself, however long NATS is away.
type Conn struct {
	nats   *nats.Conn
	js     jetstream.JetStream
	prefix string
	// outbox keeps a stalled server, on which the client would block, from stalling anyone else.
	outbox     chan *nats.Msg
	closing    chan struct{}
	closed     chan struct{}
	maxPayload atomic.Int64

	mu       sync.Mutex
	watchers []func(up bool)
	up       atomic.Bool
}

const outboxMessages = 1 << 14

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Connect returns a connection, even if no server answers yet.
func Connect(options Options) (_ *Conn, err error) {
	c := &Conn{
		prefix: cmp.Or(options.Prefix, "esker"), outbox: make(chan *nats.Msg, outboxMessages),
		closing: make(chan struct{}), closed: make(chan struct{}),
	}
	if !validPrefix.MatchString(c.prefix) {
		return nil, fmt.Errorf("--nats-prefix must be one word of letters, digits, - and _, not %q", c.prefix)
	}
	if c.nats, err = nats.Connect(options.URL, append(options.access(), c.behaviour()...)...); err != nil {
		return nil, fmt.Errorf("connect to NATS: %s", withoutPasswords.ReplaceAllString(err.Error(), "//***@"))
	}
	if c.js, err = jetstream.New(c.nats); err != nil {
		c.nats.Close()
		return nil, err
	}
	if c.nats.IsConnected() {
		c.changed(c.nats)
	} else {
		slog.Warn("NATS cannot be reached yet", "error", c.nats.LastError())
	}
	go c.send()
	return c, nil
}

var withoutPasswords = regexp.MustCompile(`//\S*@`)

func (o Options) access() (options []nats.Option) {
	if o.InProcess != nil {
		options = append(options, nats.InProcessServer(o.InProcess), nats.Token(o.Token))
	}
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" || o.KeyFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options
}

func (c *Conn) behaviour() []nats.Option {
	const retryEvery = 200 * time.Millisecond
	var complained atomic.Int64
	complain := func(err error) {
		if now := time.Now().Unix(); now-complained.Load() >= 60 {
			complained.Store(now)
			slog.Warn("trouble with NATS", "error", err)
		}
	}
	return []nats.Option{
		nats.Name("esker"), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(retryEvery), nats.ReconnectJitter(retryEvery, retryEvery), nats.PingInterval(5 * time.Second),
		nats.ReconnectBufSize(-1), // what could not be sent is stale by the time it can
		nats.NoCallbacksAfterClientClose(), nats.ConnectHandler(c.changed), nats.ReconnectHandler(c.changed),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			slog.Warn("lost NATS", "error", err)
			c.tell(false)
		}),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { complain(err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { complain(err) }),
	}
}

func (c *Conn) changed(conn *nats.Conn) {
	c.maxPayload.Store(conn.MaxPayload())
	c.tell(true)
}

func (c *Conn) tell(up bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.up.Swap(up) != up {
		for _, watcher := range c.watchers {
			watcher(up)
		}
	}
}

// watch has a function told each time the connection is made or lost.
func (c *Conn) watch(watcher func(up bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchers = append(c.watchers, watcher)
}

// IsUp reports whether there is a server at the other end.
func (c *Conn) IsUp() bool { return c.up.Load() }

// NATS implements [Connection].
func (c *Conn) NATS() *nats.Conn { return c.nats }

// JetStream implements [Connection].
func (c *Conn) JetStream() jetstream.JetStream { return c.js }

// Subject implements [Connection].
func (c *Conn) Subject(words ...string) string {
	tokens := []string{c.prefix}
	for _, word := range words {
		tokens = append(tokens, token(word))
	}
	return strings.Join(tokens, ".")
}

// Publish implements [Connection].
func (c *Conn) Publish(subject string, data []byte) {
	select {
	case c.outbox <- &nats.Msg{Subject: subject, Data: data}:
	default:
	}
}

// subscribe passes on messages, one at a time, until the context ends.
func (c *Conn) subscribe(ctx context.Context, subject string, handle func(data []byte)) error {
	subscription, err := c.nats.Subscribe(subject, func(message *nats.Msg) { handle(message.Data) })
	if err != nil {
		return fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() }) // fails only if the connection is closed
	return subscription.SetPendingLimits(-1, -1)                      // links bound their own
}

func (c *Conn) send() {
	defer close(c.closed)
	defer c.nats.Close() // which flushes
	for {
		select {
		case message := <-c.outbox:
			_ = c.nats.PublishMsg(message) // receivers notice what is lost
		case <-c.closing:
			if len(c.outbox) == 0 {
				return
			}
		}
	}
}

// Close sends what is waiting, if that takes only a moment, and leaves.
func (c *Conn) Close() {
	close(c.closing)
	select {
	case <-c.closed:
	case <-time.After(time.Second):
	}
}

// pause waits, and reports whether the context is still live.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
