package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/change"
	"github.com/eskerdb/esker/internal/table/check"
	"github.com/eskerdb/esker/internal/table/compact"
	"github.com/eskerdb/esker/internal/table/stage"
)

// target returns a job's table, as its transaction defines it, and the means to write to it.
func (t *task) target(named job.Target) (*catalog.Table, *build.Target, error) {
	stored, schema, err := table.FindDefined(t.snapshot, named.Defined, named.Table)
	if err != nil {
		return nil, nil, err
	}
	return stored, &build.Target{
		ID: stored.ID, Name: stored.Name.String(), Schema: schema, Stored: t.snapshot.TableByID(stored.ID), Store: t.store, First: named.First,
		Threads: t.runtime().ThreadCount(), Budget: t.budget, SpillDir: t.config.SpillDir,
	}, nil
}

func (t *task) resolve(ctx context.Context, j *job.Resolve) (*job.Result, error) {
	result, bitmaps := &job.Result{}, t.store.Bitmaps.NewWriter(j.First)
	for _, write := range j.Staged {
		_, target, err := t.target(job.Target{Table: write.Table, First: j.First, Defined: j.Defined})
		var going change.Rows
		if err == nil && j.Replaced != nil && j.Replaced.Table == write.Table {
			going, err = t.find(ctx, j.Replaced, nil)
		}
		if err == nil {
			write, err = t.settle(ctx, target, bitmaps, write.Add, j.Earlier, going)
		}
		if err != nil {
			return nil, err
		}
		result.Writes = append(result.Writes, write)
	}
	return result, bitmaps.Flush(ctx)
}

// settle returns the write that deletes some rows and adds staged parts, which in a keyed table replace others.
func (t *task) settle(ctx context.Context, target *build.Target, bitmaps *catalog.BitmapWriter, staged []catalog.Part, earlier *job.Found, going change.Rows) (*catalog.Write, error) {
	if !target.Schema.IsKeyed() {
		write := &catalog.Write{Table: target.ID, Add: staged}
		return write, going.Delete(ctx, bitmaps, write)
	}
	var parts []*catalog.Part
	if stored := t.snapshot.TableByID(target.ID); stored != nil {
		parts = earlier.Among(stored)
	}
	return change.Resolve(ctx, target, bitmaps, staged, parts, going)
}

func (t *task) find(ctx context.Context, search *job.Search, also exec.Consumer) (change.Rows, error) {
	_, parts, err := t.targetParts(job.Target{Table: search.Table}, search.Parts)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	return change.Find(ctx, t.runtime(), parts, search.Rows.Root, also)
}

func (t *task) delete(ctx context.Context, j *job.Delete) (*job.Result, error) {
	_, target, err := t.target(j.Target)
	if err != nil {
		return nil, err
	}
	var found change.Rows
	write, bitmaps := &catalog.Write{Table: j.Table}, t.store.Bitmaps.NewWriter(j.First)
	if len(j.Rewritten) == 0 {
		found, err = t.find(ctx, &j.Search, nil)
	} else {
		found, write.Add, err = t.rewrite(ctx, target, j)
	}
	if err == nil && j.Moves {
		write, err = t.settle(ctx, target, bitmaps, write.Add, nil, found)
	} else if err == nil {
		err = found.Delete(ctx, bitmaps, write)
	}
	if err != nil {
		return nil, err
	}
	return &job.Result{Writes: []*catalog.Write{write}}, bitmaps.Flush(ctx)
}

// rewrite returns the rows that an UPDATE finds, and the parts of those that take their place.
func (t *task) rewrite(ctx context.Context, target *build.Target, j *job.Delete) (change.Rows, []catalog.Part, error) {
	sink := stage.NewSink(ctx, target, t.job.Session.Settings)
	defer sink.Close()
	sink.AllowAnyPartitions()
	feed, err := sink.NewFeed(&t.job.Session, stage.Input{Columns: j.Rewritten, Types: j.Search.Rows.Root.Types()[1:]})
	if err != nil {
		return nil, nil, err
	}
	found, err := t.find(ctx, &j.Search, func(thread *exec.Thread, batch column.Batch) error {
		return feed.Consume(thread, column.Batch{Columns: batch.Columns[1:], Rows: batch.Rows})
	})
	if err != nil {
		return nil, nil, err
	}
	writes, err := sink.Finish()
	if err != nil {
		return nil, nil, err
	}
	return found, writes[0].Add, nil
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
	if len(j.AsFloat) > 0 {
		return &job.Result{}, checkWidening(ctx, target, parts, j.AsFloat)
	}
	if err := check.Table(ctx, target, &t.job.Session, parts); err != nil {
		return nil, err
	}
	return &job.Result{}, t.workspace(0).Verify(ctx, t.snapshot, t.snapshot.TableByID(j.Table))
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
	target.Schema = target.Schema.Without(j.Omit)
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
