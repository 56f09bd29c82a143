// Package export runs the exports that no statement waits for. A [Queue] lets only so many run at
// once among all the coordinators that hear each other, the oldest first.
package export

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/coordinator/internal/gossip"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
)

const (
	// mostWaiting and mostEnded bound a coordinator's list, which must fit a message.
	mostWaiting, mostEnded = 300, 100
	// notice is how long others get to hear of an export before it may start.
	notice    = 300 * time.Millisecond
	killTopic = "kill-export"
)

var errKilled = fault.New(fault.QueryWasCancelled, "The job was cancelled by KILL JOB")

// Queue is one coordinator's background exports.
type Queue struct {
	cluster *bus.Dispatcher
	workers job.Runner
	places  int
	others  *gossip.Lists[status]
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	exports []*export
}

// status is a [bus.Status] whose error can travel.
type status struct {
	bus.Status
	Failure string
}

func (s status) isOver() bool { return s.State == bus.Done || s.State == bus.Failed }

type export struct {
	status
	progress job.Progress
	cancel   context.CancelCauseFunc
}

// New returns a queue that lets so many exports run at once.
func New(cluster *bus.Dispatcher, workers job.Runner, places int) *Queue {
	q := &Queue{cluster: cluster, workers: workers, places: places}
	q.life, q.end = context.WithCancel(context.Background())
	q.others = gossip.Start(q.life, cluster, "exports", q.mine)
	cluster.OnNotice(killTopic, func(id []byte) { q.killOwn(string(id)) })
	return q
}

// Close fails the exports that have not finished, and waits until they have cleared up.
func (q *Queue) Close() {
	q.end()
	q.running.Wait()
	q.others.Tell()
}

// Submit takes a job, and returns its id.
func (q *Queue) Submit(j *job.Job) (string, error) {
	j.ID, j.Queued, j.Export.Background = uuid.NewString(), true, true
	e := &export{status: status{Status: bus.Status{ID: j.ID, Kind: "export", QueryID: j.Session.QueryID, State: bus.Queued, Started: time.Now()}}}
	q.mu.Lock()
	defer q.mu.Unlock()
	ended := 0
	for i, old := range slices.Backward(q.exports) {
		if old.isOver() {
			if ended++; ended > mostEnded {
				q.exports = slices.Delete(q.exports, i, i+1)
			}
		}
	}
	if len(q.exports)-min(ended, mostEnded) >= mostWaiting {
		return "", fault.New(fault.TooManySimultaneousQueries, "%d exports are waiting already", mostWaiting)
	}
	ctx, cancel := context.WithCancelCause(q.life)
	e.cancel, q.exports = cancel, append(q.exports, e)
	q.running.Go(func() { q.finish(ctx, e, q.run(ctx, e, j)) })
	return j.ID, nil
}

func (q *Queue) run(ctx context.Context, e *export, j *job.Job) (err error) {
	defer fault.Recover(&err)
	q.others.Tell()
	for !q.start(e) {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	q.others.Tell()
	_, err = q.workers.Run(ctx, j, job.Streams{Progress: &e.progress})
	return err
}

// start marks an export as running if there are places for it and all that are ahead of it.
func (q *Queue) start(e *export) bool {
	all, _, company := q.others.Others()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, own := range q.exports {
		all = append(all, own.status)
	}
	ahead := 0
	for _, other := range all {
		if other.State == bus.Running || other.State == bus.Queued && cmp.Or(other.Started.Compare(e.Started), cmp.Compare(other.ID, e.ID)) < 0 {
			ahead++
		}
	}
	if ahead >= q.places || company && time.Since(e.Started) < notice {
		return false
	}
	e.State = bus.Running
	return true
}

func (q *Queue) finish(ctx context.Context, e *export, err error) {
	defer q.others.Tell()
	q.mu.Lock()
	defer q.mu.Unlock()
	if e.State, e.Ended = bus.Done, time.Now(); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		e.State, e.Failure = bus.Failed, err.Error()[:min(len(err.Error()), 1000)]
	}
	e.cancel(nil)
}

func (q *Queue) mine() (list []status) {
	workers := map[string]string{}
	for _, j := range q.cluster.Jobs.List() {
		workers[j.ID] = j.Worker
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.exports {
		e.Counts, e.Worker = e.progress.Counts(), cmp.Or(workers[e.ID], e.Worker)
		list = append(list, e.status)
	}
	return list
}

// Jobs returns this coordinator's jobs and the whole cluster's background exports, the oldest first.
func (q *Queue) Jobs() (jobs []bus.Status) {
	alive, gone, _ := q.others.Others()
	for i := range gone {
		if !gone[i].isOver() {
			gone[i].State, gone[i].Failure = bus.Failed, "The export's coordinator was lost; run it again"
		}
	}
	exported := map[string]bool{}
	for _, s := range slices.Concat(q.mine(), alive, gone) {
		if s.Failure != "" {
			s.Err = errors.New(s.Failure)
		}
		jobs, exported[s.ID] = append(jobs, s.Status), true
	}
	jobs = append(jobs, slices.DeleteFunc(q.cluster.Jobs.List(), func(j bus.Status) bool { return exported[j.ID] })...)
	slices.SortFunc(jobs, func(a, b bus.Status) int { return a.Started.Compare(b.Started) })
	return jobs
}

// Kill ends an export wherever it is, and reports whether there was one to end.
func (q *Queue) Kill(id string) bool {
	alive, _, _ := q.others.Others()
	if slices.ContainsFunc(alive, func(s status) bool { return s.ID == id && !s.isOver() }) {
		q.cluster.Notify(killTopic, []byte(id))
		return true
	}
	return q.killOwn(id)
}

func (q *Queue) killOwn(id string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.IndexFunc(q.exports, func(e *export) bool { return e.ID == id && !e.isOver() })
	if at >= 0 {
		q.exports[at].cancel(errKilled)
	}
	return at >= 0
}
