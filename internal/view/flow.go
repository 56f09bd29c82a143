package view

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/stage"
)

// Flow passes the rows of one insert through views. The threads that bring a batch take it all the
// way to the sinks, and a view that aggregates does so over the whole insert.
type Flow struct {
	Runtime exec.Runtime
	Session *function.Session
	// Views has each before those that it feeds, and Sinks has the sink of each table that they name.
	Views []job.View
	Sinks map[catalog.TableID]*stage.Sink

	// readers holds, for each table, what takes the rows that come to it.
	readers map[catalog.TableID][]exec.Consumer
	// reached says whether any row has.
	reached map[catalog.TableID]*atomic.Bool
}

// Run readies the views, calls load, and then lets those finish that wait for the last row. Load must
// pass what it puts in a table to [Flow.From] of that table.
func (f *Flow) Run(ctx context.Context, load func() error) error {
	f.readers, f.reached = map[catalog.TableID][]exec.Consumer{}, map[catalog.TableID]*atomic.Bool{}
	// The last view is outermost, so it is still running when those before it finish.
	for i := range f.Views {
		within := load
		f.Sinks[f.Views[i].Source].Share(f.reads(f.Views[i].Source), "a materialized view")
		f.reached[f.Views[i].Source] = new(atomic.Bool)
		load = func() error { return f.run(ctx, &f.Views[i], within) }
	}
	return load()
}

// From returns the consumer of the rows that come to a table, or nil if no view reads them.
func (f *Flow) From(source catalog.TableID) exec.Consumer {
	reached := f.reached[source]
	if reached == nil {
		return nil
	}
	return func(t *exec.Thread, rows column.Batch) error {
		reached.Store(true)
		for _, read := range f.readers[source] {
			if err := read(t, rows); err != nil {
				return err
			}
		}
		return nil
	}
}

// reads returns the names of the columns of a table that the views use.
func (f *Flow) reads(source catalog.TableID) (names []string) {
	for _, v := range f.Views {
		for _, scan := range insertedScans(v.Rows.Root) {
			for _, c := range scan.Columns {
				if v.Source == source {
					names = append(names, c.Name)
				}
			}
		}
	}
	return names
}

// schemaOf describes the batches that come to a table.
func (f *Flow) schemaOf(source catalog.TableID) column.Schema {
	schema := f.Sinks[source].Schema
	positions := schema.StoredPositions()
	if schema.Document >= 0 {
		positions = append(positions, schema.Document)
	}
	return schema.Fields(positions)
}

// run runs a view over the rows that come to its source while load runs.
func (f *Flow) run(ctx context.Context, v *job.View, load func() error) error {
	out, err := f.output(v)
	if err != nil {
		return blame(v, err)
	}
	if len(insertedScans(v.Rows.Root)) != 1 || plan.Contains[*plan.Limit](v.Rows.Root) {
		return f.runAfter(ctx, v, out, load)
	}
	var loadErr error
	loaded, runtime := false, f.Runtime
	runtime.Pushed = func(scan *plan.Scan) func(exec.Consumer) error {
		if _, inserted := scan.Relation.(*Inserted); !inserted {
			return nil
		}
		return func(consume exec.Consumer) error {
			read, err := runtime.Narrowing(f.schemaOf(v.Source), scan, consume)
			if err != nil {
				return err
			}
			f.readers[v.Source] = append(f.readers[v.Source], func(t *exec.Thread, rows column.Batch) error { return blame(v, read(t, rows)) })
			loaded, loadErr = true, load()
			return loadErr
		}
	}
	switch err := runtime.RunParallel(ctx, v.Rows.Root, out); {
	case loadErr != nil:
		return loadErr
	case err != nil || loaded:
		return blame(v, err)
	}
	return load() // the plan had no use for the rows
}

// runAfter is run for a plan that may read the rows twice, or stop early. They are held until all have come.
func (f *Flow) runAfter(ctx context.Context, v *job.View, out exec.Consumer, load func() error) error {
	schema, held := f.schemaOf(v.Source), memory.Holding{Budget: f.Runtime.Budget}
	defer held.Release()
	var batches []column.Batch
	size := 0
	f.readers[v.Source] = append(f.readers[v.Source], func(t *exec.Thread, rows column.Batch) error {
		rows = rows.Keep(nil)
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		batches, size = append(batches, rows), size+rows.Size()
		return blame(v, held.Resize(size))
	})
	if err := load(); err != nil || len(batches) == 0 {
		return err
	}
	runtime := f.Runtime
	runtime.Open = func(ctx context.Context, scan *plan.Scan) (column.Source, error) {
		if _, inserted := scan.Relation.(*Inserted); inserted {
			return exec.Narrow(column.SourceOf(batches...), schema, scan)
		}
		return f.Runtime.Open(ctx, scan)
	}
	return blame(v, runtime.RunParallel(ctx, v.Rows.Root, out))
}

// output returns the consumer of a view's rows.
func (f *Flow) output(v *job.View) (exec.Consumer, error) {
	if v.Refusal != "" {
		return func(t *exec.Thread, met column.Batch) error {
			if bytes.IndexByte(met.Columns[0].Truth(t.Arena), 0) >= 0 {
				return fault.New(fault.ViolatedConstraint, "%s", v.Refusal)
			}
			return nil
		}, nil
	}
	feed, err := f.Sinks[v.Target].NewFeed(f.Session, stage.Input{Columns: v.Columns, Types: v.Rows.Root.Types()})
	if err != nil {
		return nil, err
	}
	feed.Also = f.From(v.Target)
	return func(t *exec.Thread, rows column.Batch) error {
		// An aggregate without keys has a row even if the insert brought none.
		if !f.reached[v.Source].Load() {
			return nil
		}
		return feed.Consume(t, rows)
	}, nil
}

func blame(v *job.View, err error) error {
	if err == nil || v.Refusal != "" {
		return err
	}
	return fmt.Errorf("view %s: %w", v.Name, err)
}

// Needed returns those of an insert's columns that matter to a table that stores nothing: the
// ones that views or constraints read, and any that a default has to do with.
func (f *Flow) Needed(sink *stage.Sink, given []int) []int {
	schema, names := sink.Schema, f.reads(sink.ID)
	var used []*expr.Expr
	for _, constraint := range schema.Constraints {
		used = append(used, constraint.Check)
	}
	needed := expr.Columns(used...)
	for position, c := range schema.Columns[:schema.Stored] {
		if c.Default != nil || slices.Contains(names, c.Name) {
			needed = append(needed, position)
		}
	}
	needed, _ = schema.DefaultOrder(needed) // A compiled schema has no cycle.
	kept := slices.DeleteFunc(slices.Clone(given), func(position int) bool { return !slices.Contains(needed, position) })
	if len(kept) == 0 {
		return given[:1]
	}
	return kept
}
