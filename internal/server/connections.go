package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// The defaults of the limits on clients.
const (
	DefaultMaxConnections = 4096
	DefaultClientTimeout  = 5 * time.Minute
)

// refusal tells a client, in its protocol, why its connection is about to close.
type refusal func(conn io.ReadWriter, cause error) error

// limitedListener keeps so many connections open at most, and gives up on those that take nothing.
// It lies under TLS, so that the protocols still see a [tls.Conn].
type limitedListener struct {
	net.Listener
	most           int64
	patience       time.Duration
	tls            *tls.Config
	refuse         refusal
	open, refusing atomic.Int64
}

func (l *limitedListener) Accept() (net.Conn, error) {
	const mostBeingRefused = 256
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		leave := sync.OnceFunc(func() { l.open.Add(-1) })
		if l.open.Add(1) <= l.most {
			return &limitedConn{socket, l.patience, leave}, nil
		}
		if leave(); l.refusing.Add(1) > mostBeingRefused {
			l.refusing.Add(-1)
			_ = socket.Close() // nothing was sent
			continue
		}
		go l.turnAway(socket)
	}
}

func (l *limitedListener) turnAway(conn net.Conn) {
	defer l.refusing.Add(-1)
	if l.tls != nil {
		conn = tls.Server(conn, l.tls)
	}
	defer func() { _ = conn.Close() }() // the client has its answer, or has left
	cause := fault.New(fault.NoFreeConnection, "Too many connections: --max-connections is %d", l.most)
	if conn.SetDeadline(time.Now().Add(2*time.Second)) == nil && l.refuse(conn, cause) == nil {
		_, _ = io.Copy(io.Discard, conn) // closing with data unread would reset the connection, and lose the answer
	}
}

type limitedConn struct {
	net.Conn
	patience time.Duration
	leave    func()
}

// Write fails once the client has taken nothing for a while.
func (c *limitedConn) Write(p []byte) (written int, _ error) {
	for {
		if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(p[written:])
		if written += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		} else if n == 0 {
			return written, fault.New(fault.SocketTimeout, "The client took nothing for %v, which is --client-timeout", c.patience)
		}
	}
}

// CloseWrite lets the HTTP server end a connection without resetting it.
func (c *limitedConn) CloseWrite() error {
	if socket, ok := c.Conn.(*net.TCPConn); ok {
		return socket.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *limitedConn) Close() error {
	c.leave()
	return c.Conn.Close()
}
