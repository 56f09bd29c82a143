package view

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// Inserted is the [plan.Relation] of the rows that an insert brings to a view's source.
type Inserted struct{ Name string }

func init() { plan.RegisterRelation(&Inserted{}) }

func (r *Inserted) String() string { return "the rows inserted into " + r.Name }

// hop is a view, with the tables that it reads and writes.
type hop struct{ view, source, target *catalog.Table }

// Route is the way that the rows inserted into a table take through views.
type Route struct {
	snapshot *catalog.Snapshot
	start    *catalog.Table
	// hops has each view before those that it feeds. A maintained one is there only if an ordinary
	// one reads its target, as it gets its own rows when the insert commits.
	hops []hop
}

// NewRoute returns the route from a table.
func NewRoute(snapshot *catalog.Snapshot, start *catalog.Table) (*Route, error) {
	if err := requireWritable(snapshot, start); err != nil {
		return nil, err
	}
	r := &Route{snapshot: snapshot, start: start}
	err := r.walk(start, nil, map[catalog.TableID]bool{})
	slices.Reverse(r.hops)
	return r, err
}

// walk adds the hops from a table, each after those that it feeds.
func (r *Route) walk(source *catalog.Table, path []catalog.TableID, done map[catalog.TableID]bool) error {
	if slices.Contains(path, source.ID) {
		return errCycle(source)
	}
	if done[source.ID] {
		return nil
	}
	done[source.ID], path = true, append(path, source.ID)
	for _, v := range r.snapshot.ViewsFrom(source) {
		target, err := TargetOf(r.snapshot, v)
		if err == nil && !v.Maintained {
			err = requireWritable(r.snapshot, target)
		}
		before := len(r.hops)
		if err == nil {
			err = r.walk(target, path, done)
		}
		if err != nil {
			return err
		}
		if !v.Maintained || len(r.hops) > before {
			r.hops = append(r.hops, hop{v, source, target})
		}
	}
	return nil
}

func errCycle(t *catalog.Table) error {
	return fault.New(fault.InfiniteLoop, "Materialized views would pass the rows of %s back to it", t.Name)
}

// IsDirect reports whether the rows pass through no view.
func (r *Route) IsDirect() bool { return len(r.hops) == 0 }

// Tables returns the tables that the rows reach, the first first.
func (r *Route) Tables() []*catalog.Table {
	tables := []*catalog.Table{r.start}
	for _, h := range r.hops {
		if !slices.Contains(tables, h.target) {
			tables = append(tables, h.target)
		}
	}
	return tables
}

// Bind plans the route's views. Each call of the function gives a fresh binder on the route's snapshot.
func (r *Route) Bind(binder func() *bind.Binder) ([]job.View, error) {
	views := make([]job.View, len(r.hops))
	for i, h := range r.hops {
		bound, err := Plan(binder(), h.view.Definition, h.view.Name.Database, h.source)
		if err == nil {
			views[i], err = step(h, bound)
		}
		if err != nil {
			return nil, fmt.Errorf("view %s: %w", h.view.Name, err)
		}
	}
	return views, nil
}

func step(h hop, bound *plan.Query) (job.View, error) {
	schema, err := table.Of(h.target)
	if err != nil {
		return job.View{}, err
	}
	v := job.View{
		Name: h.view.Name.String(), Source: h.source.ID, Target: h.target.ID, Passes: h.view.Maintained,
	}
	kept := &plan.Project{Input: bound.Root}
	for i, field := range bound.Schema {
		// A column that the target has lost since is left out.
		if positions, err := schema.Inserted([]string{field.Name}); err == nil && bound.Schema.Index(field.Name) == i {
			v.Columns, kept.Exprs = append(v.Columns, positions[0]), append(kept.Exprs, expr.Column(i, field.Type))
		}
	}
	v.Rows.Root = kept
	return v, nil
}

// Plan binds the SELECT of a view in some database over the rows inserted into its source, which may be nil.
func Plan(binder *bind.Binder, definition *catalog.Definition, database string, source *catalog.Table) (*plan.Query, error) {
	query, err := sql.ParseQuery(definition.Query)
	if err != nil {
		return nil, err
	}
	if source != nil {
		schema, err := table.Of(source)
		if err != nil {
			return nil, err
		}
		binder.Substitutes = map[sql.TableName]*bind.Table{SourceOf(query): {Columns: schema.Declarations(), Relation: &Inserted{Name: source.Name.String()}}}
	}
	if delegator, ok := binder.Environment.(Delegator); ok {
		delegator.Delegate(binder, definition.Definer)
	}
	binder.Session.Database, binder.Environment = database, beforeRows{binder.Environment}
	bound, err := binder.AsWritten(query)
	if err == nil {
		bound.Root = optimize.Plan(binder.Session, bound.Root)
	}
	return bound, err
}

// Delegator is a [bind.Environment] with users. A view reads other tables as the one who made it, whoever inserts.
type Delegator interface {
	Delegate(binder *bind.Binder, definer string)
}

// beforeRows is the environment in which a view is bound, before any of its rows have come.
type beforeRows struct{ bind.Environment }

func (e beforeRows) Run(root plan.Node) (column.Batch, error) {
	if scans := insertedScans(root); len(scans) > 0 {
		return column.Batch{}, fault.New(fault.NotImplemented, "A scalar or IN subquery cannot read %s; write it as a JOIN", scans[0].Relation)
	}
	return e.Environment.Run(root)
}

func insertedScans(node plan.Node) (scans []*plan.Scan) {
	if scan, ok := node.(*plan.Scan); ok {
		if _, inserted := scan.Relation.(*Inserted); inserted {
			return []*plan.Scan{scan}
		}
	}
	for _, input := range node.Inputs() {
		scans = append(scans, insertedScans(*input)...)
	}
	return scans
}

// Confine checks that the route can carry the rows of INSERT … REPLACE to a table, and returns a
// view that fails on any that comes there and does not meet the condition.
func (r *Route) Confine(replaced *catalog.Table, where func([]bind.Column) (*expr.Expr, error), text string) (job.View, error) {
	if err := requireWritable(r.snapshot, replaced); err != nil {
		return job.View{}, err
	}
	if !slices.Contains(r.Tables(), replaced) {
		return job.View{}, fault.New(fault.BadArguments, "Cannot REPLACE FROM %s: no materialized view leads there from %s", replaced.Name, r.start.Name)
	}
	leads := map[catalog.TableID]bool{replaced.ID: true}
	for _, h := range slices.Backward(r.hops) {
		if leads[h.target.ID] {
			leads[h.source.ID] = true
		} else if !h.view.Maintained {
			return job.View{}, fault.New(fault.BadArguments, "Cannot REPLACE rows of %s: the ordinary view %s would count the new ones on top of the old; "+
				"convert it with ALTER VIEW %[2]s SET MAINTAINED, or drop it", replaced.Name, h.view.Name)
		}
	}
	schema, err := table.Of(replaced)
	if err != nil {
		return job.View{}, err
	}
	columns := schema.Declarations()
	condition, err := where(columns)
	if err != nil {
		return job.View{}, err
	}
	scan, values := table.ScanFor(&Inserted{Name: replaced.Name.String()}, nil, columns, condition)
	return job.View{
		Source: replaced.ID, Rows: job.Plan{Root: &plan.Project{Input: scan, Exprs: values}},
		Refusal: fmt.Sprintf("A new row of %s does not meet the condition of REPLACE WHERE %s, and nothing was changed", replaced.Name, text),
	}, nil
}
