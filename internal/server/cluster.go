package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/bus/embedded"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
)

// Role is what a process does.
type Role uint8

// The roles.
const (
	Both Role = iota
	Coordinator
	Worker
)

// drainTime is how long running work may take to finish: under the 30 s that supervisors commonly allow.
const drainTime = 20 * time.Second

// connect joins NATS, which it first starts unless the config names one.
func (s *Server) connect(config Config, store *store) (*bus.Conn, error) {
	options := config.NATS
	switch {
	case options.URL != "" && config.NATSListen != "":
		return nil, errors.New("--nats names an outside server and --nats-listen the embedded one's address: give only one")
	case options.URL == "" && config.Role != Both:
		return nil, errors.New("--nats is needed, as in --nats nats://127.0.0.1:4222")
	case options.URL == "":
		inside, err := embedded.Start(config.NATSListen)
		if err != nil {
			return nil, err
		}
		s.onClose(inside.Close)
		if options = inside.Client(options.Prefix); config.NATSListen != "" {
			s.NATSURL = "nats://" + inside.Address().String()
		}
	}
	conn, err := bus.Connect(options)
	if err != nil {
		return nil, err
	}
	s.onClose(conn.Close)
	life, end := context.WithCancel(context.Background())
	s.onClose(end)
	return conn, bus.ShareCommits(life, conn, store.catalog)
}

func (s *Server) dispatch(config Config, store *store, conn *bus.Conn, local job.Runner, budget *memory.Budget) (*bus.Dispatcher, error) {
	dispatcher, err := bus.NewDispatcher(conn, bus.DispatcherConfig{
		Identity: bus.Identity{Name: config.Name, Store: store.catalog.StoreID()}, Local: local, LocalShares: config.Role == Both, Memory: budget,
	})
	if err == nil {
		s.onClose(dispatcher.Close)
	}
	return dispatcher, err
}

// work offers the worker to coordinators. The listener may be nil.
func (s *Server) work(config Config, listener net.Listener, store *store, conn *bus.Conn, local job.Runner) error {
	serving, err := bus.Serve(conn, bus.Identity{Name: config.Name, Store: store.catalog.StoreID()}, local)
	if err != nil {
		return err
	}
	if listener != nil {
		routes := http.NewServeMux()
		observe(routes, newMetrics(store, conn).ofWorker(serving), func(context.Context) error {
			if !conn.IsUp() || serving.Describe().Leaving {
				return errors.New("the worker is draining, or cannot reach NATS")
			}
			return nil
		})
		s.serveHTTP(listener, routes)
	}
	s.onClose(func() { serving.Drain(drainTime) })
	if config.IdleExit > 0 {
		go s.endWhenIdle(serving, config.IdleExit)
	}
	return nil
}

func (s *Server) endWhenIdle(serving *bus.Server, after time.Duration) {
	for idle := time.Duration(0); idle < after; idle = serving.IdleFor() {
		time.Sleep(after - idle)
	}
	slog.Info("leaving for want of work", "idle", after)
	select {
	case s.failed <- nil:
	default:
	}
}
