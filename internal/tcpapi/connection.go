package tcpapi

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/google/uuid"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

const helloTime = 30 * time.Second

// connection is one client's session.
type connection struct {
	socket      net.Conn
	patience    time.Duration
	coordinator *coordinator.Coordinator
	session     *coordinator.Session
	client      coordinator.Client
	in          reader
	arena       column.Arena // of an INSERT's block

	// busy is held while a statement runs, and out is then the statement's.
	busy sync.Mutex
	out  writer
	last *statement
}

func newConnection(socket net.Conn, c *coordinator.Coordinator, patience time.Duration) *connection {
	return &connection{
		socket: socket, coordinator: c, patience: patience,
		in: reader{in: bufio.NewReaderSize(socket, bufferSize)}, out: writer{out: bufio.NewWriterSize(socket, bufferSize)},
	}
}

// serve returns when the connection has ended, and its last statement too.
func (c *connection) serve(halted, draining context.Context) {
	hangUp := func() { _ = c.socket.Close() } // it fails only if it is closed
	defer hangUp()
	defer context.AfterFunc(halted, hangUp)()
	defer context.AfterFunc(draining, func() { c.whenIdle(hangUp) })()

	ctx, cancel := context.WithCancelCause(halted)
	err := c.converse(ctx)
	cancel(err)
	c.whenIdle(func() {
		if err != nil {
			_ = c.out.exception(err) // a client that left needs no answer
		}
	})
	if c.session != nil {
		c.coordinator.Logout(c.session)
	}
}

func (c *connection) whenIdle(do func()) {
	c.busy.Lock()
	defer c.busy.Unlock()
	do()
}

// converse returns nil if the client leaves between packets. After an error nothing more can be read.
func (c *connection) converse(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	for err = c.greet(ctx); err == nil; {
		if _, gone := c.in.in.Peek(1); gone != nil {
			return nil
		}
		switch code := c.in.code(); {
		case c.in.err != nil:
		case code == uint64(proto.ClientCodeData):
			if b := c.in.block(&c.arena); c.in.err == nil {
				c.last.take(b)
			}
			c.arena.Free()
		case code == uint64(proto.ClientCodeCancel):
			if c.last != nil {
				c.last.cancel(errCancelled)
			}
		case c.last != nil && c.last.wantsRows():
			c.in.fail(fault.UnexpectedPacketFromClient, "The client sent packet %d in the middle of an INSERT's data", code)
		case code == uint64(proto.ClientCodePing):
			c.whenIdle(func() { err = c.out.signal(proto.ServerCodePong) })
		case code == uint64(proto.ClientCodeQuery):
			c.start(ctx)
		default:
			c.in.fail(fault.UnknownPacketFromClient, "Unknown packet %d from the client", code)
		}
		err = cmp.Or(err, c.in.err)
	}
	return err
}

func (c *connection) greet(ctx context.Context) (err error) {
	if err := c.socket.SetDeadline(time.Now().Add(helloTime)); err != nil {
		return err
	}
	if code := c.in.code(); code != uint64(proto.ClientCodeHello) {
		if code == 'G' || code == 'P' { // GET or POST
			_, _ = io.WriteString(c.socket, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks the native protocol. HTTP has its own, 8123 by default.\n")
			_ = c.socket.Close() // the exception would only garble that
		}
		return fault.New(fault.UnexpectedPacketFromClient, "The client must begin with a Hello, not packet %d", code)
	}
	hello := c.in.hello(settings.CompatibleRevision)
	if c.in.err != nil {
		return c.in.err
	}
	c.out.revision, c.client = hello.revision, coordinator.Client{Protocol: "TCP", Address: c.socket.RemoteAddr().String(), Agent: hello.agent}
	if c.session, err = c.coordinator.Login(ctx, cmp.Or(hello.user, "default"), hello.password); err != nil {
		return err
	}
	if hello.database != "" && hello.database != catalog.DefaultDatabase {
		if _, err := c.coordinator.Execute(ctx, c.request("", "USE "+sql.QuoteIdentifier(hello.database)), nil); err != nil {
			return err
		}
	}
	if err := c.out.hello(); err != nil {
		return err
	}
	c.in.skipAddendum()
	return cmp.Or(c.in.err, c.socket.SetDeadline(time.Time{}))
}

func (c *connection) request(id, text string) *coordinator.Request {
	return &coordinator.Request{Session: c.session, ID: cmp.Or(id, uuid.NewString()), Text: text, Client: c.client, Progress: new(job.Progress)}
}

// start reads a query and its tables, and sets it running.
func (c *connection) start(ctx context.Context) {
	q := c.in.query()
	request := c.request(q.id, q.text)
	if request.Tables = c.in.tables(); c.in.err != nil {
		return
	}
	c.busy.Lock()
	s := newStatement(ctx, &c.out, request, c.in.compressed)
	c.last, s.patience = s, c.patience
	go func() {
		defer c.busy.Unlock()
		if s.run(c.coordinator, q) != nil {
			_ = c.socket.Close() // the client has half a packet, if it is there at all
		}
	}()
}
