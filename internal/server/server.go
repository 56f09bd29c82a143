// Package server wires Esker's parts into a process. [Start] opens a store and serves it.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/httpapi"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/worker"
)

// Config is what the command line says.
type Config struct {
	Store, ColdStore string
	Listen           string
	CacheDir         string
	CacheSize        int64
	FilesDir         string
	// Retention is how far back time travel reaches; 24 hours by default.
	Retention            time.Duration
	MemoryLimit          int64
	MaxConcurrentQueries int
	MaxExports           int
	// MaxConnections is for each port. ClientTimeout is how long a client may neither send nor take anything in mid-statement.
	MaxConnections int
	ClientTimeout  time.Duration
	Password       string

	// CheckpointEvery is the number of commits between checkpoints, for tests that need one soon.
	CheckpointEvery uint64

	// Demo adds the sample data. ConsoleDir, unless empty, replaces the console's embedded assets.
	Demo       bool
	ConsoleDir string

	// TCPListen is the native protocol's address, or "" for none. If TCPOptional, its being taken is only a warning.
	TCPListen       string
	TCPOptional     bool
	TLSCert, TLSKey string

	Role Role
	Name string
	// NATS has no URL if the server is to be embedded, and NATSListen is then its address, if it has one.
	NATS       bus.Options
	NATSListen string
	// IdleExit, unless zero, ends a worker that has had no job for so long.
	IdleExit time.Duration
}

// Server is a running process.
type Server struct {
	// URL is where it takes SQL over HTTP.
	URL string
	// TCPAddress is where it takes the native protocol, if it does.
	TCPAddress string
	// NATSURL is where the embedded NATS listens, if it does.
	NATSURL string

	tls     *tls.Config
	closing chan struct{}
	failed  chan error
	closers []func() // run last first
}

// Start returns once the server takes requests.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{failed: make(chan error, 1), closing: make(chan struct{})}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	config.MaxConnections, config.ClientTimeout = cmp.Or(config.MaxConnections, DefaultMaxConnections), cmp.Or(config.ClientTimeout, DefaultClientTimeout)
	if err := s.loadCertificate(config); err != nil {
		return nil, err
	}
	listener, err := s.listenHTTP(ctx, config)
	if err != nil {
		return nil, err
	}
	store, err := s.openStore(ctx, config)
	if err != nil {
		return nil, err
	}
	// Queries may hold this share of the limit. The rest is for caches, buffers and garbage not yet collected.
	budget := memory.NewBudget(nil, "--memory-limit", config.MemoryLimit/4*3)
	access := external.Access{FilesDir: config.FilesDir, Keys: store.keys}
	local := worker.New(worker.Config{Catalog: store.catalog, Hot: store.hot, Cold: store.cold, Memory: budget, External: access})
	conn, err := s.connect(config, store)
	if err != nil {
		return nil, err
	}
	if config.Role == Worker {
		return s, s.work(config, listener, store, conn, local)
	}
	dispatcher, err := s.dispatch(config, store, conn, local, budget)
	if err != nil {
		return nil, err
	}
	c := coordinator.New(coordinator.Config{
		Catalog: store.catalog, Cluster: dispatcher, Password: config.Password, MaxConcurrentQueries: config.MaxConcurrentQueries,
		External: access, MaxExports: config.MaxExports, Memory: budget,
	})
	s.onClose(c.Close)
	if err := s.sweep(ctx, config, store, func() bool { return dispatcher.Owns(0) }); err != nil {
		return nil, err
	}
	if err := s.serveNative(ctx, config, c); err != nil {
		return nil, err
	}

	routes := http.NewServeMux()
	routes.Handle("/", httpapi.New(c, config.ClientTimeout))
	if err := addConsole(ctx, routes, config, c); err != nil {
		return nil, err
	}
	observe(routes, newMetrics(store, conn).ofCoordinator(c, store.catalog, dispatcher), store.isReachable)
	if config.Password == "" {
		s.serveHTTP(listener, httpapi.LocalOnly(routes))
	} else {
		s.serveHTTP(listener, routes)
	}
	return s, nil
}

// listenHTTP returns nil for a worker with no address. A worker takes no SQL, so it needs no password.
func (s *Server) listenHTTP(ctx context.Context, config Config) (net.Listener, error) {
	if config.Role == Worker && config.Listen == "" {
		return nil, nil
	}
	return s.listen(ctx, config, httpapi.Refuse, config.Listen, config.Password != "" || config.Role == Worker)
}

func (s *Server) listen(ctx context.Context, config Config, refuse refusal, address string, mayBePublic bool) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", address, err)
	}
	s.onClose(func() { _ = listener.Close() }) // serving closes it first, if it came to that
	if err := RequireLoopback(listener.Addr()); err != nil && !mayBePublic {
		return nil, err
	}
	return s.secured(&limitedListener{Listener: listener, most: int64(config.MaxConnections), patience: config.ClientTimeout, tls: s.tls, refuse: refuse}), nil
}

// RequireLoopback refuses an address that a server without a password must not listen on.
func RequireLoopback(address net.Addr) error {
	if bound, ok := address.(*net.TCPAddr); ok && bound.IP.IsLoopback() {
		return nil
	}
	return fmt.Errorf("other machines could reach %s: set a password with --password-file or ESKER_PASSWORD, or listen on 127.0.0.1", address)
}

func (s *Server) serveHTTP(listener net.Listener, handler http.Handler) {
	const longestURL = 1 << 20
	front := &http.Server{
		Handler: handler, MaxHeaderBytes: 2 * longestURL, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Hour,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	s.URL = s.scheme() + "://" + listener.Addr().String()
	go func() {
		if err := front.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
	s.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainTime)
		defer cancel()
		if front.Shutdown(ctx) != nil {
			_ = front.Close() // cancels the statements that are left
		}
	})
}

func (s *Server) onClose(closer func()) { s.closers = append(s.closers, closer) }

// Wait returns when the context ends or a worker has been idle too long, or with an error if the server fails first.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// Close lets running statements finish for a while, and then stops everything.
func (s *Server) Close() {
	if s.closers != nil {
		close(s.closing)
	}
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.closers = nil
}
