package simulation

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/format"
	_ "github.com/eskerdb/esker/internal/format/all" // statements name formats
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/tiering"
	"github.com/eskerdb/esker/worker"
)

// process is a coordinator or a worker, wired as package server does it.
type process struct {
	name        string
	dead        atomic.Bool
	frozenUntil atomic.Int64

	life        context.Context
	catalog     *catalog.Catalog
	coordinator *coordinator.Coordinator
	closers     []func()
}

// wiring is what a process is started with.
type wiring struct {
	bucket  storage.Bucket
	broker  *broker // or nil, for one of its own
	cache   *storage.Cache
	options catalog.Options
	files   string
	// retention, unless zero, has the process sweep.
	retention time.Duration
	isWorker  bool
}

func newBroker(weather *weather) *broker {
	return &broker{weather: weather, due: map[route]time.Time{}}
}

func (p *process) start(ctx context.Context, with wiring) (err error) {
	defer func() {
		if err != nil {
			p.stop()
		}
	}()
	if p.catalog, err = catalog.Open(ctx, with.bucket, with.options); err != nil {
		return err
	}
	life, end := context.WithCancel(ctx)
	p.life = life
	defer func() { p.closers = append(p.closers, p.catalog.Close, end) }()
	if with.broker == nil {
		with.broker = newBroker(nil)
	}
	conn, err := bus.Connect(bus.Options{InProcess: socket{with.broker, p}})
	if err != nil {
		return err
	}
	p.closers = append(p.closers, conn.Close)
	if err := bus.ShareCommits(life, conn, p.catalog); err != nil {
		return err
	}
	identity, access := bus.Identity{Name: p.name, Store: p.catalog.StoreID()}, external.Access{FilesDir: with.files}
	budget, cold := memory.NewBudget(nil, "--memory-limit", 1<<30), storage.WithPrefix(with.bucket, coldPrefix)
	local := worker.New(worker.Config{
		Catalog: p.catalog, Memory: budget, External: access,
		Hot: storage.NewStore(with.bucket, with.cache, identity.Store), Cold: storage.NewStore(cold, with.cache, identity.Store),
	})
	if with.isWorker {
		serving, err := bus.Serve(conn, identity, local)
		if err == nil {
			p.closers = append(p.closers, func() { serving.Drain(0) })
		}
		return err
	}
	dispatcher, err := bus.NewDispatcher(conn, bus.DispatcherConfig{Identity: identity, Local: local, Memory: budget})
	if err != nil {
		return err
	}
	p.coordinator = coordinator.New(coordinator.Config{Catalog: p.catalog, Cluster: dispatcher, External: access, MaxConcurrentQueries: 16})
	var sweeping sync.WaitGroup
	if with.retention > 0 {
		sweeper := &tiering.Sweeper{Catalog: p.catalog, Hot: with.bucket, Cold: cold, Retention: with.retention}
		sweeping.Go(func() { sweeper.Run(life, func() bool { return dispatcher.Owns(0) }) })
	}
	p.closers = append(p.closers, dispatcher.Close, p.coordinator.Close, sweeping.Wait)
	return nil
}

// stop first cuts the process off, so that nothing it does on its way out reaches anyone.
func (p *process) stop() {
	p.dead.Store(true)
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
	p.closers = nil
}

// frozenFor is how long the process's calls and messages are yet to be held up.
func (p *process) frozenFor() time.Duration {
	return max(0, time.Duration(p.frozenUntil.Load()-time.Now().UnixNano()))
}

// answer is the outcome of a statement.
type answer struct {
	commit uint64
	// text has the names of the columns and then the rows, separated by tabs.
	text string
	err  error
}

func (p *process) execute(ctx context.Context, statement string) answer {
	session, err := p.coordinator.Login(ctx, "default", "")
	if err != nil {
		return answer{err: err}
	}
	var out output
	outcome, err := p.coordinator.Execute(ctx, &coordinator.Request{Session: session, ID: rand.Text(), Text: statement, Progress: new(job.Progress)}, &out)
	if err == nil && out.rows != nil {
		err = out.rows.Close(format.Statistics{})
	}
	return answer{outcome.Commit, strings.TrimSuffix(out.text.String(), "\n"), err}
}

// run is for statements that have no reason to fail.
func (p *process) run(statements ...string) error {
	for _, statement := range statements {
		if err := p.execute(p.life, statement).err; err != nil {
			return fmt.Errorf("%.300s: %w", statement, err)
		}
	}
	return nil
}

type output struct {
	text bytes.Buffer
	rows format.Writer
}

func (o *output) Begin(schema column.Schema, _ string, values settings.Values) error {
	layout, err := format.Lookup("TSVWithNames")
	if err == nil {
		o.rows, err = layout.NewWriter(&o.text, schema, format.WriteOptions{Settings: values})
	}
	return err
}

func (o *output) Rows(batch column.Batch) error { return o.rows.Write(batch) }

func (o *output) Totals(column.Batch) error { return nil }
