package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/change"
	"github.com/eskerdb/esker/internal/table/stage"
)

// patched reads the whole of a partial upsert, and returns the plan and the description of the rows that it makes.
func (t *task) patched(ctx context.Context, runtime exec.Runtime, sink *stage.Sink, in *job.Input, root plan.Node, input stage.Input) (plan.Node, stage.Input, error) {
	feed, err := sink.NewFeed(&in.Session, input)
	if err != nil {
		return nil, input, err
	}
	schema := sink.Schema
	types := append(schema.StoredTypes(), slices.Repeat([]*column.Type{column.UInt8}, len(input.Masked))...)
	read, held := column.NewBatchBuilder(nil, types, 0), memory.Holding{Budget: t.budget}
	err = runtime.RunParallel(ctx, root, func(thread *exec.Thread, given column.Batch) error {
		rows, err := feed.Complete(thread, given)
		if err == nil {
			err = thread.AwaitTurn()
		}
		if err != nil {
			return err
		}
		rows.Columns = slices.Concat(rows.Columns, given.Columns[len(input.Columns):])
		read.Append(rows)
		const copies = 4 // with the stored rows, both together, and the result
		return held.Resize(copies * read.Size())
	})
	if err != nil {
		return nil, input, err
	}
	all := read.Batch()
	patch := change.Patch{Rows: column.Batch{Columns: all.Columns[:schema.Stored], Rows: all.Rows}, Given: input.Columns}
	if marksAbsence(in) {
		patch.Marks = all.Columns[schema.Stored:]
	}
	whole, err := patch.Apply(ctx, sink.Target, &in.Session, t.snapshot.TableByID(sink.ID).Parts())
	if err != nil {
		return nil, input, err
	}
	kept := schema.StoredBut(schema.Derived(input.Columns))
	input = stage.Input{Columns: kept, Types: schema.Fields(kept).Types()}
	return &plan.Values{Columns: input.Types, Batches: []column.Batch{whole.Pick(kept)}}, input, nil
}

// marksAbsence reports whether each row of a partial upsert says for itself which columns it sets.
// Where the statement lists them and the format is not JSON, an empty field is a value like any other.
func marksAbsence(in *job.Input) bool {
	return in.Partial && in.Select == nil && (len(in.Columns) == 0 || isJSON(in.Format))
}

func isJSON(format string) bool { return strings.Contains(strings.ToUpper(format), "JSON") }
