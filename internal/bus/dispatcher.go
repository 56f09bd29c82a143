package bus

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/job/wire"
	"github.com/eskerdb/esker/internal/memory"
)

const (
	// remoteTries is how many workers may lose a job before the coordinator runs it itself.
	remoteTries = 3
	// spoolBytes bounds the memory that all the bodies and rows kept for retries take. The rest goes to disk.
	spoolBytes = 256 << 20
)

// DispatcherConfig is what a dispatcher needs.
type DispatcherConfig struct {
	Identity
	// Local is the worker in this process. It does what no other can.
	Local job.Runner
	// LocalShares gives it its share of all the work too.
	LocalShares bool
	// Memory is the process's budget.
	Memory *memory.Budget
}

// Dispatcher runs a coordinator's jobs on whatever workers there are.
type Dispatcher struct {
	// Jobs lists the jobs other than queries.
	Jobs Board

	config  DispatcherConfig
	node    *node
	roster  roster
	queue   queue
	spooled *memory.Budget
	leaving atomic.Bool

	sent, retried, unsendable atomic.Int64
	mu                        sync.Mutex
	loads                     map[uint64]int // the jobs with a body that each worker has
	listeners                 map[string]func([]byte)
}

// NewDispatcher joins the cluster as a coordinator.
func NewDispatcher(conn *Conn, config DispatcherConfig) (*Dispatcher, error) {
	d := &Dispatcher{config: config, spooled: memory.NewBudget(config.Memory, "spools", spoolBytes), loads: map[uint64]int{}}
	d.listeners = map[string]func([]byte){}
	d.node = newNode(conn, workerPatience, d.describe, d.takeOffer)
	d.roster.self, d.roster.members = newMember(config.Identity, d.node.id), map[uint64]*heard{}
	d.queue = queue{conn: conn, waiting: map[uint64]chan *link{}}
	if err := conn.subscribe(d.node.life, conn.Subject("cluster", "members"), d.roster.hear); err != nil {
		return nil, err
	}
	if err := conn.subscribe(d.node.life, conn.Subject("cluster", "notices"), d.takeNotice); err != nil {
		return nil, err
	}
	callRoll := func(up bool) {
		if up {
			conn.Publish(conn.Subject("cluster", "roll"), nil)
		} else {
			d.roster.update(func() { clear(d.roster.members) })
		}
	}
	conn.watch(callRoll)
	callRoll(true)
	return d, d.node.start(d.roster.tick)
}

func (d *Dispatcher) describe() Member {
	self := d.roster.self
	self.Coordinator, self.Leaving = true, d.leaving.Load()
	return self
}

// Close leaves the cluster.
func (d *Dispatcher) Close() {
	d.leaving.Store(true)
	d.node.beat()
	d.node.close()
}

// Connection returns the dispatcher's NATS.
func (d *Dispatcher) Connection() Connection { return d.node.conn }

// IsAlone reports whether no other process would take a job.
func (d *Dispatcher) IsAlone() bool { return d.roster.workers.Load() == 0 }

// Workers returns those that take jobs.
func (d *Dispatcher) Workers() []Member {
	workers := d.roster.list(func(m Member) bool { return !m.Coordinator && !m.Leaving })
	if d.config.LocalShares {
		workers = append(workers, d.roster.self)
	}
	return workers
}

// Owns reports whether this coordinator, of all that are alive, is the one to schedule the background
// work for a key. For a moment two may think so, or none, which only wastes or delays work.
func (d *Dispatcher) Owns(key uint64) bool {
	others := d.roster.list(func(m Member) bool { return m.Coordinator && !m.Leaving })
	return len(others) == 0 || NewPlacer(append(others, d.roster.self)).Place(key, nil) == len(others)
}

// QueuePlaces is how many queued jobs the other processes can run at once.
func (d *Dispatcher) QueuePlaces() (places int) {
	for _, m := range d.roster.list(func(m Member) bool { return !m.Coordinator && !m.Leaving }) {
		places += m.queuePlaces()
	}
	return places
}

// Run implements [job.Runner].
func (d *Dispatcher) Run(ctx context.Context, j *job.Job, streams job.Streams) (_ *job.Result, err error) {
	var entry *entry
	if j.Query == nil {
		ctx, entry = d.Jobs.enter(ctx, j, streams.Progress)
		defer func() { err = d.Jobs.leave(ctx, entry, err) }()
	}
	if d.IsAlone() || !canCross(j, streams) {
		if j.Queued && !d.config.LocalShares {
			defer d.queue.advertise(d.node.id)()
		}
		entry.runOn(d.roster.self)
		return d.config.Local.Run(ctx, j, streams)
	}
	return d.try(ctx, &errand{job: j, streams: streams}, nil, entry)
}

// canCross reports whether links carry all the streams that a job uses.
func canCross(j *job.Job, streams job.Streams) bool {
	if streams.Body, streams.Progress = nil, nil; j.Query != nil {
		streams.Rows = nil
	}
	return reflect.ValueOf(streams).IsZero()
}

// RunShare runs a query, on the worker named if it can. It passes on the rows as column.AppendBatch
// writes them, to be decoded by whichever thread takes them.
func (d *Dispatcher) RunShare(ctx context.Context, worker Member, j *job.Job, progress *job.Progress, rows func([]byte) error) error {
	_, err := d.try(ctx, &errand{job: j, streams: job.Streams{Progress: progress}, encoded: rows}, &worker, nil)
	return err
}

// try runs an errand on one worker after another, starting with the first if that is not nil.
func (d *Dispatcher) try(ctx context.Context, e *errand, first *Member, entry *entry) (*job.Result, error) {
	defer e.close()
	if e.pending.budget = d.spooled; e.streams.Body != nil {
		e.body = &replay{source: e.streams.Body, kept: spool{budget: d.spooled}}
	}
	for lost := []uint64{}; len(lost) < remoteTries && ctx.Err() == nil; first = nil {
		worker, l := d.reach(ctx, e, first, lost)
		entry.runOn(worker)
		if e.body != nil {
			d.addLoad(worker, 1)
			defer d.addLoad(worker, -1)
		}
		if l == nil {
			break
		}
		d.sent.Add(1)
		result, err := e.over(ctx, l)
		if errors.Is(err, errStays) {
			if !errors.Is(err, wire.ErrStaysHere) {
				d.unsendable.Add(1)
				slog.Warn("a job cannot be sent to a worker", "error", err)
			}
			break
		}
		if !errors.Is(err, errLost) {
			return result, err
		}
		slog.Warn("a worker lost a job, which runs again", "worker", worker.Name, "query_id", e.job.Session.QueryID)
		d.retried.Add(1)
		d.roster.suspect(worker.ID)
		lost = append(lost, worker.ID)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	entry.runOn(d.roster.self)
	return e.here(ctx, d.config.Local)
}

// reach finds an errand a worker. The link is nil if that is the one in this process.
func (d *Dispatcher) reach(ctx context.Context, e *errand, worker *Member, lost []uint64) (Member, *link) {
	if e.job.Queued {
		if l := d.queue.await(ctx, d.node.id, d.IsAlone); l != nil {
			if offering := d.roster.list(func(m Member) bool { return m.ID == l.key.peer }); len(offering) > 0 {
				return offering[0], l
			}
			l.close()
		}
	}
	if worker == nil {
		worker = new(d.choose(e, lost))
	}
	if worker.ID == d.node.id {
		return *worker, nil
	}
	return *worker, d.node.dial(worker.ID)
}

// choose goes by affinity, but spreads the large inserts that would fill one worker.
func (d *Dispatcher) choose(e *errand, lost []uint64) Member {
	workers := slices.DeleteFunc(d.Workers(), func(m Member) bool { return slices.Contains(lost, m.ID) })
	if len(workers) == 0 {
		return d.roster.self
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	load := func(m Member) int { return d.loads[m.ID] / m.Cores }
	least := load(slices.MinFunc(workers, func(a, b Member) int { return load(a) - load(b) }))
	return workers[NewPlacer(workers).Place(e.job.Affinity, func(i int) bool { return e.body == nil || load(workers[i]) == least })]
}

func (d *Dispatcher) addLoad(worker Member, jobs int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loads[worker.ID] += jobs; d.loads[worker.ID] == 0 {
		delete(d.loads, worker.ID)
	}
}

func (d *Dispatcher) takeOffer(l *link) {
	if t, ticket, err := l.receive(); err != nil || t != offerTopic || !d.queue.hand(ticket, l) {
		l.close()
	}
}

// Stats counts what a dispatcher has done.
type Stats struct {
	// Sent counts the tries on other processes, and Retried those that were lost.
	Sent, Retried int64
	// Unsendable counts the jobs that ran here because they could not be encoded.
	Unsendable int64
}

// Stats returns the counts so far.
func (d *Dispatcher) Stats() Stats {
	return Stats{d.sent.Load(), d.retried.Load(), d.unsendable.Load()}
}
