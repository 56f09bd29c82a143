package worker

import (
	"bytes"
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	_ "github.com/eskerdb/esker/internal/format/all" // inserts name their formats
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/internal/table/stage"
	"github.com/eskerdb/esker/internal/view"
)

func (t *task) insert(ctx context.Context, j *job.Insert) (*job.Result, error) {
	sinks, err := t.openSinks(ctx, j)
	defer sinks.close()
	if err != nil {
		return nil, err
	}
	result := &job.Result{Inserted: make([]job.Inserted, len(j.Inputs))}
	readings, stop := pipe.Start(ctx, t.files(), j.Inputs, t.streams.Progress)
	defer stop()
	for i := range j.Inputs {
		t.piped = readings[i]
		flow := &view.Flow{Runtime: t.runtime(), Session: &j.Inputs[i].Session, Views: j.Views, Sinks: sinks.byTable()}
		feed := func() error {
			return flow.Run(ctx, func() error { return t.feed(ctx, sinks[0], flow, &j.Inputs[i], &result.Inserted[i]) })
		}
		if len(j.Inputs) == 1 || len(j.Views) > 0 {
			if err := feed(); err != nil {
				return nil, err
			}
		} else if err := sinks[0].Attempt(feed); err != nil {
			result.Inserted[i] = job.Inserted{Failure: &fault.Error{Code: fault.CodeOf(err), Message: err.Error()}}
		}
	}
	result.Writes, err = sinks.finish()
	return result, err
}

// feed passes one input's rows to the sink, and to the views that read its table.
func (t *task) feed(ctx context.Context, sink *stage.Sink, flow *view.Flow, in *job.Input, counts *job.Inserted) (err error) {
	defer fault.Recover(&err)
	columns, err := sink.Schema.Inserted(in.Columns)
	if err != nil {
		return err
	}
	runtime, input := t.runtime(), stage.Input{Columns: columns}
	chooseDocuments(sink.Schema, in, &input)
	var root plan.Node
	var feed *stage.Feed
	switch {
	case in.Select != nil:
		root, input.Types, runtime.Open = in.Select.Root, in.Select.Root.Types(), t.openAt(in.Snapshot)
	case in.Format != "":
		if sink.Discards && len(flow.Views) > 0 && sink.Schema.Paths == nil && skipsColumns(in.Format) {
			input.Columns = flow.Needed(sink, columns)
		}
		root = t.planParsing(&runtime, sink, in, &input, func(a *column.Arena) format.DocumentReader { return feed.Documents(a) })
	case in.StagedColumns != nil && sink.Schema.Paths != nil:
		root = t.planReflattening(&runtime, sink, in, &input)
	default:
		root = t.planRereading(&runtime, sink, in, &input)
	}
	input.Partial = in.Partial
	if feed, err = sink.NewFeed(&in.Session, input); err == nil && in.Partial {
		if root, input, err = t.patched(ctx, runtime, sink, feed, in, root); err == nil {
			feed, err = sink.NewFeed(&in.Session, input)
		}
	}
	if err != nil {
		return err
	}
	feed.Also = flow.From(sink.ID)
	err = runtime.RunParallel(ctx, root, feed.Consume)
	t.piped.Report(counts)
	counts.Rows, counts.Bytes = feed.Rows, feed.Bytes
	return err
}

// skipsColumns reports whether a format's reader passes over the columns that it is not asked for, whatever the settings.
func skipsColumns(name string) bool {
	f, err := format.Lookup(name)
	return err == nil && slices.Contains([]string{"Parquet", "Arrow", "ArrowStream"}, f.Name)
}

// openAt is [task.open] for a plan that reads tables as of a commit, unless that is zero.
func (t *task) openAt(commit uint64) func(context.Context, *plan.Scan) (column.Source, error) {
	return func(ctx context.Context, node *plan.Scan) (column.Source, error) {
		if relation, ok := node.Relation.(*table.Relation); ok && relation.Commit == 0 && commit != 0 {
			pinned := *relation
			pinned.Commit, node = commit, new(*node)
			node.Relation = &pinned
		}
		return t.open(ctx, node)
	}
}

// planParsing returns the plan that reads an input's data, and readies the runtime for it.
func (t *task) planParsing(runtime *exec.Runtime, sink *stage.Sink, in *job.Input, input *stage.Input,
	documents func(*column.Arena) format.DocumentReader,
) plan.Node {
	hasDocuments := slices.Contains(input.Columns, sink.Schema.Document)
	for i, position := range input.Columns {
		if c := &sink.Schema.Columns[position]; c.Default != nil || marksAbsence(in) || hasDocuments && !c.Loose && !c.Hidden {
			input.Masked = append(input.Masked, i)
		}
	}
	options := format.ReadOptions{
		Schema: sink.Schema.Fields(input.Columns), Settings: in.Session.Settings, Masked: input.Masked, Evaluate: t.evaluator(in),
		NullsApart: in.Partial, Budget: t.budget,
	}
	if input.Flattened {
		options.Documents = documents
	}
	if hasDocuments && (!input.Flattened || in.Partial || sink.NeedsDocuments()) {
		options.Document = dynamic.DocumentColumn
	}
	input.Types = options.Schema.Types()
	data := format.Input{Reader: t.streams.Body}
	if in.Data != nil {
		whole := bytes.NewReader(in.Data)
		data, runtime.Threads = format.Input{Reader: whole, At: whole, Size: whole.Size()}, 1
	}
	runtime.Open = func(ctx context.Context, _ *plan.Scan) (column.Source, error) {
		if t.piped != nil {
			return t.piped.Read(ctx, options)
		}
		f, err := format.Lookup(in.Format)
		if err != nil {
			return nil, err
		}
		return f.NewReader(data, options)
	}
	return plan.ScanAll(nil, options.BatchSchema())
}

// planRereading does the same for parts that were staged under an older definition.
func (t *task) planRereading(runtime *exec.Runtime, sink *stage.Sink, in *job.Input, input *stage.Input) plan.Node {
	input.Columns, input.Types = sink.Schema.StoredPositions(), sink.Schema.StoredTypes()
	runtime.Open = func(ctx context.Context, node *plan.Scan) (column.Source, error) {
		described, err := sink.Schema.Describe(sink.Name, &in.Session)
		if err != nil {
			return nil, err
		}
		return t.scanStaged(ctx, described, in.Parts, node)
	}
	return sink.Schema.ScanOf(input.Columns)
}

func (t *task) scanStaged(ctx context.Context, described *scan.Table, staged []catalog.Part, node *plan.Scan) (column.Source, error) {
	parts := make([]*catalog.Part, len(staged))
	for i := range parts {
		parts[i] = &staged[i]
	}
	return scan.New(ctx, t.store, described, parts, node, scan.Options{Tombstones: true})
}
