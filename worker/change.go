package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/change"
	"github.com/eskerdb/esker/internal/table/check"
	"github.com/eskerdb/esker/internal/table/compact"
)

// target returns a job's table, as its transaction defines it, and the means to write to it.
func (t *task) target(named job.Target) (*catalog.Table, *build.Target, error) {
	stored, schema, err := table.FindDefined(t.snapshot, named.Defined, named.Table)
	if err != nil {
		return nil, nil, err
	}
	return stored, &build.Target{
		ID: stored.ID, Name: stored.Name.String(), Schema: schema, Store: t.store, First: named.First,
		Threads: t.runtime().ThreadCount(), Budget: t.budget,
	}, nil
}

func (t *task) resolve(ctx context.Context, j *job.Resolve) (*job.Result, error) {
	result, bitmaps := &job.Result{}, t.store.Bitmaps.NewWriter(j.First)
	for _, write := range j.Staged {
		_, target, err := t.target(job.Target{Table: write.Table, First: j.First, Defined: j.Defined})
		if err == nil && target.Schema.IsKeyed() {
			var parts []*catalog.Part
			if stored := t.snapshot.TableByID(write.Table); stored != nil {
				parts = j.Earlier.Among(stored)
			}
			write, err = change.Resolve(ctx, target, bitmaps, write.Add, parts)
		}
		if err != nil {
			return nil, err
		}
		result.Writes = append(result.Writes, write)
	}
	return result, bitmaps.Flush(ctx)
}

func (t *task) delete(ctx context.Context, j *job.Delete) (*job.Result, error) {
	stored, _, err := t.target(j.Target)
	if err != nil {
		return nil, err
	}
	bitmaps := t.store.Bitmaps.NewWriter(j.First)
	write, err := change.Delete(ctx, t.runtime(), bitmaps, stored, j.Search.Root.(*plan.Scan))
	if err != nil {
		return nil, err
	}
	return &job.Result{Writes: []*catalog.Write{write}}, bitmaps.Flush(ctx)
}

// targetParts is [task.target] for a job on some of a table's parts.
func (t *task) targetParts(named job.Target, ids []catalog.PartID) (*build.Target, []*catalog.Part, error) {
	stored, target, err := t.target(named)
	if err != nil {
		return nil, nil, err
	}
	parts, err := table.PartsByID(stored, ids)
	return target, parts, err
}

func (t *task) check(ctx context.Context, j *job.Check) (*job.Result, error) {
	target, parts, err := t.targetParts(j.Target, j.Parts)
	if err != nil {
		return nil, err
	}
	return &job.Result{}, check.Table(ctx, target, &t.job.Session, parts)
}

func (t *task) merge(ctx context.Context, j *job.Merge) (*job.Result, error) {
	target, inputs, err := t.targetParts(j.Target, j.Inputs)
	if err != nil {
		return nil, err
	}
	result := &job.Result{}
	if j.Written != nil {
		result.Merged, err = compact.Carry(ctx, target, inputs, *j.Written)
		return result, err
	}
	recompute := make([]int, len(j.Recompute))
	for i, name := range j.Recompute {
		if recompute[i], err = target.Schema.Position(name); err != nil {
			return nil, err
		}
	}
	target.Step = t.mergeStep(target.Schema.Stored, j.Background)
	result.Merged, err = compact.Merge(ctx, target, &t.job.Session, inputs, recompute)
	return result, err
}

// mergeStep counts a merge's progress in whole rows' worth of values. In the background it also
// rests while other jobs run, for most of the time.
func (t *task) mergeStep(stored int, background bool) func(rows, columns int) {
	const workFor, restFor = 2 * time.Millisecond, 8 * time.Millisecond
	var values, resumed atomic.Int64
	start := time.Now()
	return func(rows, columns int) {
		added := int64(rows * columns)
		total := values.Add(added)
		t.streams.Progress.Add(job.RowsWritten, total/int64(stored)-(total-added)/int64(stored))
		if background && t.foreground.Load() > 0 && time.Since(start)-time.Duration(resumed.Load()) > workFor {
			time.Sleep(restFor)
			resumed.Store(int64(time.Since(start)))
		}
	}
}
