// Package tcpapi serves ClickHouse's native protocol. [Serve] takes over a listener, and
// [Server.Shutdown] gives it up.
//
// Each connection is a session, with one goroutine that reads all its packets. A statement runs in
// a second one, so that a Cancel or a hang-up is seen at once:
//
//	client                                 server
//	Hello                                  Hello
//	Query, Data of tables, empty Data
//	  a SELECT:                            Data (header), Data and Progress, Totals, ProfileInfo
//	  an INSERT that holds no data:        Data (header)
//	    Data ... empty Data                ProfileEvents for each
//	                                       EndOfStream, or at any point an Exception
package tcpapi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/eskerdb/esker/coordinator"
	_ "github.com/eskerdb/esker/internal/format/all" // an INSERT may hold data in any format
)

// Server takes connections from a listener.
type Server struct {
	listener    net.Listener
	drain, halt context.CancelFunc
	goroutines  sync.WaitGroup
}

// Serve returns at once, and serves the listener until [Server.Shutdown]. Patience is how long an
// INSERT waits for its next block.
func Serve(listener net.Listener, c *coordinator.Coordinator, patience time.Duration) *Server {
	halted, halt := context.WithCancel(context.Background())
	draining, drain := context.WithCancel(halted)
	s := &Server{listener: listener, drain: drain, halt: halt}
	s.goroutines.Go(func() {
		for {
			socket, err := listener.Accept()
			switch {
			case err == nil:
				s.goroutines.Go(func() { newConnection(socket, c, patience).serve(halted, draining) })
			case errors.Is(err, net.ErrClosed):
				return
			default: // such as having no file descriptor to spare
				slog.Warn("cannot accept a connection of the native protocol", "error", err)
				time.Sleep(time.Second)
			}
		}
	})
	return s
}

// Shutdown closes each connection once it has no statement running, or when the context ends.
func (s *Server) Shutdown(ctx context.Context) {
	defer s.halt()
	defer context.AfterFunc(ctx, s.halt)()
	_ = s.listener.Close() // it fails only if it is closed
	s.drain()
	s.goroutines.Wait()
}

// Refuse answers the Hello on a connection that there is no room for.
func Refuse(conn io.ReadWriter, cause error) error {
	out := writer{out: bufio.NewWriter(conn)}
	return out.exception(cause)
}
