package bus

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
)

// State is where a job has got to.
type State string

// The states.
const (
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
	Failed  State = "failed"
)

// Status describes a job, for system.jobs.
type Status struct {
	ID, Kind, QueryID string
	State             State
	Worker            string
	Started, Ended    time.Time
	Counts            job.Counts
	Err               error
}

// Board lists a coordinator's jobs: all while they wait or run, and the latest queued ones after that.
type Board struct {
	mu      sync.Mutex
	entered uint64
	live    map[*entry]bool
	ended   []Status
}

const endedJobs = 1000

type entry struct {
	board    *Board
	status   Status
	kept     bool
	progress *job.Progress
	cancel   context.CancelCauseFunc
}

// kindOf names the first of a job's pointers that is set.
func kindOf(j *job.Job) string {
	v := reflect.ValueOf(j).Elem()
	for i := range v.NumField() {
		if field := v.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
			return strings.ToLower(v.Type().Field(i).Name)
		}
	}
	return ""
}

func (b *Board) enter(ctx context.Context, j *job.Job, progress *job.Progress) (context.Context, *entry) {
	e := &entry{board: b, kept: j.Queued, progress: progress}
	ctx, e.cancel = context.WithCancelCause(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entered++; b.live == nil {
		b.live = map[*entry]bool{}
	}
	id := cmp.Or(j.ID, strconv.FormatUint(b.entered, 10))
	e.status, b.live[e] = Status{ID: id, Kind: kindOf(j), QueryID: j.Session.QueryID, State: Queued, Started: time.Now()}, true
	return ctx, e
}

// runOn notes who has the job. A nil entry is of a job that is not listed.
func (e *entry) runOn(worker Member) {
	if e != nil {
		e.board.mu.Lock()
		defer e.board.mu.Unlock()
		e.status.State, e.status.Worker = Running, worker.Name
	}
}

var errKilled = fault.New(fault.QueryWasCancelled, "The job was cancelled by KILL JOB")

// leave returns the job's error, which for one that was killed says so.
func (b *Board) leave(ctx context.Context, e *entry, err error) error {
	if err != nil && context.Cause(ctx) == errKilled { //nolint:errorlint // it is never wrapped
		err = errKilled
	}
	e.cancel(nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.live, e); e.kept {
		status := e.status
		if status.State, status.Ended, status.Counts, status.Err = Done, time.Now(), e.progress.Counts(), err; err != nil {
			status.State = Failed
		}
		b.ended = append(b.ended[max(0, len(b.ended)+1-endedJobs):], status)
	}
	return err
}

// List returns the jobs, the oldest first.
func (b *Board) List() []Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	list := slices.Clone(b.ended)
	for e := range b.live {
		e.status.Counts = e.progress.Counts()
		list = append(list, e.status)
	}
	slices.SortFunc(list, func(x, y Status) int { return x.Started.Compare(y.Started) })
	return list
}

// Kill cancels the jobs with the id, and reports whether there were any.
func (b *Board) Kill(id string) (found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for e := range b.live {
		if e.status.ID == id {
			e.cancel(errKilled)
			found = true
		}
	}
	return found
}
