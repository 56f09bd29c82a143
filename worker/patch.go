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

// patched reads the whole of a partial upsert through a feed, and returns the plan and the description of the rows that it makes.
func (t *task) patched(ctx context.Context, runtime exec.Runtime, sink *stage.Sink, feed *stage.Feed, in *job.Input, root plan.Node) (plan.Node, stage.Input, error) {
	schema, reader := sink.Schema, feed.NewPatchReader(marksAbsence(in))
	read, held := column.NewBatchBuilder(nil, reader.Types, 0), memory.Holding{Budget: t.budget}
	err := runtime.RunParallel(ctx, root, func(thread *exec.Thread, given column.Batch) error {
		rows, err := reader.Read(thread, given)
		if err != nil {
			return err
		}
		read.Append(rows)
		const copies = 4 // with the stored rows, both together, and the result
		return held.Resize(copies * read.Size())
	})
	if err != nil || read.Rows == 0 {
		return &plan.Values{}, stage.Input{}, err
	}
	all := read.Batch()
	patch := change.Patch{
		Rows:  column.Batch{Columns: all.Columns[:schema.Stored], Rows: all.Rows},
		Given: reader.Given, Marks: all.Columns[schema.Stored:][:len(reader.Given)],
	}
	changed := reader.Given
	if schema.Paths != nil {
		patch.Documents = all.Columns[len(all.Columns)-1]
		changed = slices.Concat(changed, schema.StoredBut(schema.Buffered()))
	}
	whole, err := patch.Apply(ctx, sink.Target, &in.Session, t.snapshot.TableByID(sink.ID).Parts())
	if err != nil {
		return nil, stage.Input{}, err
	}
	kept := slices.DeleteFunc(schema.StoredBut(schema.Derived(changed)), func(position int) bool { return schema.Columns[position].Loose })
	input, picked := stage.Input{Columns: kept, Layered: schema.Paths != nil}, kept
	if input.Layered {
		input.Columns, picked = append(slices.Clip(kept), schema.Document), append(slices.Clip(kept), schema.Stored)
	}
	input.Types = schema.Fields(input.Columns).Types()
	return &plan.Values{Columns: input.Types, Batches: []column.Batch{whole.Pick(picked)}}, input, nil
}

// marksAbsence reports whether each row of a partial upsert says for itself which columns it sets.
// Where the statement lists them and the format is not JSON, an empty field is a value like any other.
func marksAbsence(in *job.Input) bool {
	return in.Partial && in.Select == nil && (len(in.Columns) == 0 || isJSON(in.Format))
}

func isJSON(format string) bool { return strings.Contains(strings.ToUpper(format), "JSON") }
