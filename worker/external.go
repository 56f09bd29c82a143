package worker

import (
	"context"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
)

// files reaches the files of table functions, on the job's budget.
func (t *task) files() external.Access {
	access := t.config.External
	access.Memory = t.budget
	return access
}

func (t *task) openInput(in *external.Input, node *plan.Scan) (column.Source, error) {
	if t.streams.Body == nil || t.bodyTaken.Swap(true) {
		return nil, fault.New(fault.InvalidUsageOfInput, "input() can be read only once, and not by a scalar or IN subquery")
	}
	return in.Open(t.streams.Body, node, &t.job.Session, t.budget)
}

func (t *task) export(ctx context.Context, j *job.Export) error {
	into, ok := j.Into.(*external.Relation)
	if !ok {
		return fault.New(fault.LogicalError, "A worker cannot write %s", j.Into)
	}
	files, err := t.files().Connect(ctx, new(into.Source), &t.job.Session)
	if err != nil {
		return err
	}
	export, err := files.NewExport(ctx, j.Partitioned)
	if err != nil {
		return err
	}
	defer export.Abort()
	pace := t.newPacer()
	err = t.runtime().Run(ctx, j.Rows.Root, func(batch column.Batch) error {
		pace()
		t.streams.Progress.Add(job.RowsWritten, int64(batch.Rows))
		t.streams.Progress.Add(job.BytesWritten, int64(batch.Size()))
		return export.Write(batch)
	})
	if err != nil {
		return err
	}
	return export.Commit()
}

// newPacer returns what one thread calls between batches. In a background export it rests for
// most of the time while other jobs run.
func (t *task) newPacer() func() {
	const workFor, restFactor, longestRest = time.Millisecond, 4, 50 * time.Millisecond
	if t.job.Export == nil || !t.job.Export.Background {
		return func() {}
	}
	resumed := time.Now()
	return func() {
		if worked := time.Since(resumed); worked > workFor {
			if t.foreground.Load() > 0 {
				time.Sleep(min(restFactor*worked, longestRest))
			}
			resumed = time.Now()
		}
	}
}
