// Package worker runs jobs: it scans, writes and merges parts at the snapshot that a job names, and
// returns rows or a proposed change. It keeps nothing but caches, and never commits. [New] makes one.
package worker

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	_ "github.com/eskerdb/esker/internal/function/all" // plans call functions by name
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/storage"
)

// Config is what a worker needs.
type Config struct {
	// Catalog is only read.
	Catalog   *catalog.Catalog
	Hot, Cold *storage.Store
	// Memory is the process's budget.
	Memory *memory.Budget
	// SpillDir holds what does not fit in memory; by default it is the system's temporary folder.
	SpillDir string
	// External reaches the files of table functions.
	External external.Access
}

// Worker runs jobs, any number at once.
type Worker struct {
	config Config
	store  *scan.Store
	// foreground counts the running jobs that someone waits for.
	foreground atomic.Int64
}

// readerCacheBytes bounds the footers, dictionaries and indexes of the parts that are kept open.
const readerCacheBytes = 256 << 20

// New returns a worker.
func New(config Config) *Worker {
	store := &scan.Store{Hot: config.Hot, Cold: config.Cold, Bitmaps: config.Catalog.Bitmaps(), Readers: part.NewCache(readerCacheBytes)}
	return &Worker{config: config, store: store}
}

// task is a job being run.
type task struct {
	*Worker
	job      *job.Job
	streams  job.Streams
	snapshot *catalog.Snapshot
	budget   *memory.Budget
	// bodyTaken is set once input() has been opened.
	bodyTaken atomic.Bool
	// piped reads the input at hand, if that is a pipe's.
	piped *pipe.Reading
}

// Run runs one job. A panic fails only that job.
func (w *Worker) Run(ctx context.Context, j *job.Job, streams job.Streams) (_ *job.Result, err error) {
	defer fault.Recover(&err)
	if !j.Queued && (j.Merge == nil || !j.Merge.Background) {
		w.foreground.Add(1)
		defer w.foreground.Add(-1)
	}
	limit := settings.MaxMemoryUsage
	t := &task{Worker: w, job: j, streams: streams, budget: memory.NewBudget(w.config.Memory, limit.Name(), limit.Get(j.Session.Settings))}
	defer func() {
		streams.Progress.Add(job.PeakMemory, t.budget.Peak())
		t.budget.Close()
	}()
	if t.snapshot, err = w.snapshotAt(ctx, j.Snapshot); err != nil {
		return nil, err
	}
	return t.run(ctx)
}

// snapshotAt returns a snapshot that the coordinator had, so its loss is no fault of the statement or its data.
func (w *Worker) snapshotAt(ctx context.Context, commit uint64) (*catalog.Snapshot, error) {
	snapshot, err := w.config.Catalog.At(ctx, commit)
	if err != nil && commit < w.config.Catalog.Current().Cutoff {
		return nil, fault.New(fault.Aborted, "A sweep overtook the statement, which may be repeated: %w", err)
	}
	return snapshot, err
}

func (t *task) run(ctx context.Context) (*job.Result, error) {
	switch j := t.job; {
	case j.Query != nil:
		return &job.Result{}, t.runtime().Run(ctx, j.Query.Plan.Root, t.streams.Rows)
	case j.Insert != nil:
		return t.insert(ctx, j.Insert)
	case j.Resolve != nil:
		return t.resolve(ctx, j.Resolve)
	case j.Delete != nil:
		return t.delete(ctx, j.Delete)
	case j.Maintain != nil:
		return t.maintain(ctx, j.Maintain)
	case j.Merge != nil:
		return t.merge(ctx, j.Merge)
	case j.Export != nil:
		return &job.Result{}, t.export(ctx, j.Export)
	case j.Estimate != nil:
		return t.estimate(ctx, j.Estimate)
	case j.Try != nil:
		return t.try(ctx, j.Try)
	case j.Expire != nil:
		return t.expire(ctx, j.Expire)
	case j.Move != nil:
		return t.move(ctx, j.Move)
	case j.Check != nil:
		return t.check(ctx, j.Check)
	default:
		return nil, fault.New(fault.NotImplemented, "This worker does not know the kind of job that it was sent; is it older than the coordinator?")
	}
}

// runtime returns the means to run the job's plans.
func (t *task) runtime() exec.Runtime {
	threads := int(min(settings.MaxThreads.Get(t.job.Session.Settings), int64(runtime.GOMAXPROCS(0))))
	return exec.Runtime{
		Open: t.open, Exchange: t.streams.Exchange, Threads: threads, Budget: t.budget, SpillDir: t.config.SpillDir,
		BeforeLimit: func(rows int) {
			if t.job.Query == nil || !t.job.Query.Inner {
				t.streams.Progress.Add(job.RowsBeforeLimit, int64(rows))
			}
		},
		Generated: func(rows int) {
			t.streams.Progress.Add(job.RowsRead, int64(rows))
			t.streams.Progress.Add(job.BytesRead, 8*int64(rows))
		},
	}
}
