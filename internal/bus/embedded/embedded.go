// Package embedded runs a NATS server inside the process. [Start] starts one.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/eskerdb/esker/internal/bus"
)

// Server is a running NATS server with JetStream, which keeps nothing past its end.
type Server struct {
	nats  *server.Server
	token string
	dir   string
}

// Start starts a server. It has no port unless it is given an address, which is host:port or token@host:port.
func Start(address string) (_ *Server, err error) {
	options, err := optionsFor(address)
	if err != nil {
		return nil, fmt.Errorf("--nats-listen: %w", err)
	}
	s := &Server{token: options.Authorization}
	if s.dir, err = os.MkdirTemp("", "esker-nats-"); err != nil {
		return nil, fmt.Errorf("make a folder for JetStream: %w", err)
	}
	options.StoreDir = s.dir
	if s.nats, err = server.NewServer(options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	var log fatalLog
	s.nats.SetLogger(&log, false, false)
	s.nats.Start()
	for deadline := time.Now().Add(time.Minute); log.failure.Load() == nil && time.Now().Before(deadline); {
		if s.nats.ReadyForConnections(time.Millisecond) {
			return s, nil
		}
	}
	s.Close()
	return nil, fmt.Errorf("start NATS: %s", *cmp.Or(log.failure.Load(), new("it did not become ready")))
}

func optionsFor(address string) (*server.Options, error) {
	options := &server.Options{DontListen: address == "", NoSigs: true, JetStream: true}
	if address == "" {
		return options, nil
	}
	parsed, err := url.Parse("nats://" + strings.TrimPrefix(address, "nats://"))
	if err != nil {
		return nil, errors.New("it takes host:port, or token@host:port")
	}
	if _, has := parsed.User.Password(); has {
		return nil, errors.New("it takes a token before the @, not a user and a password")
	}
	options.Host, options.Authorization = parsed.Hostname(), parsed.User.Username()
	if options.Port, err = strconv.Atoi(parsed.Port()); err != nil {
		return nil, fmt.Errorf("%s has no port", parsed.Host)
	}
	options.Port = cmp.Or(options.Port, server.RANDOM_PORT)
	if ip, _ := netip.ParseAddr(options.Host); !ip.IsLoopback() && options.Host != "localhost" && options.Authorization == "" {
		return nil, fmt.Errorf("other machines could reach %s: give a token, as in TOKEN@%[1]s, or listen on 127.0.0.1", parsed.Host)
	}
	return options, nil
}

// Client returns the options with which this process reaches the server.
func (s *Server) Client(prefix string) bus.Options {
	return bus.Options{InProcess: s.nats, Token: s.token, Prefix: prefix}
}

// Address returns where the server listens, or nil.
func (s *Server) Address() net.Addr { return s.nats.Addr() }

// Close stops the server.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	_ = os.RemoveAll(s.dir) // it is in the temporary folder
}
