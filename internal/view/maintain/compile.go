// Package maintain keeps the target of a maintained view equal to its SELECT.
//
// [Compile] decides whether and how a view can be maintained. A [Workspace] does the work:
// [Workspace.Follow] compares the tables before and after a transaction and returns the writes that
// their views need, and [Workspace.Verify] checks a target. Nothing here depends on a session, so a
// view means the same to every statement.
package maintain

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// View is a maintained view, bound to its tables as they are in one snapshot.
type View struct {
	stored, source, target *catalog.Table
	from, to               *table.Schema
	session                *function.Session

	// input gives the source's rows as they are just before any grouping, and lineage traces them to the source.
	input   plan.Node
	lineage lineage
	// grouping is nil unless the view aggregates. Its last output is then the hidden count.
	grouping *plan.Aggregate
	outputs  []output
	// identity lists the outputs that tell one group from another.
	identity []int
	method   method
}

// output is a column of the target that the view fills.
type output struct {
	position int
	// given is the SELECT's value, over the grouping's columns or else the input's, and value the same in the target's type.
	given, value *expr.Expr
	// measure says that it reads an aggregate.
	measure bool
}

func refuse(format string, args ...any) error {
	return fault.New(fault.QueryIsNotSupportedInMaterializedView, format, args...)
}

// Compile binds a maintained view, or says why it cannot be maintained.
func Compile(snapshot *catalog.Snapshot, stored *catalog.Table) (*View, error) {
	v, err := open(snapshot, stored)
	for _, step := range []func() error{v.bind, v.checkTarget, v.checkFoldingSource} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return nil, cannotMaintain(stored, err)
	}
	v.method = v.chooseMethod()
	return v, nil
}

func cannotMaintain(stored *catalog.Table, err error) error {
	return fmt.Errorf("view %s cannot be maintained: %w", stored.Name, err)
}

// Aggregates reports whether a view groups rows, so that its target needs [table.CountColumn].
func Aggregates(snapshot *catalog.Snapshot, stored *catalog.Table) (bool, error) {
	v, err := open(snapshot, stored)
	var bound *plan.Query
	if err == nil {
		bound, err = v.plan()
	}
	if err != nil {
		return false, cannotMaintain(stored, err)
	}
	return plan.Contains[*plan.Aggregate](bound.Root), nil
}

func open(snapshot *catalog.Snapshot, stored *catalog.Table) (v *View, err error) {
	v = &View{
		stored: stored, source: snapshot.Resolve(stored.Source), target: snapshot.Resolve(stored.Target),
		session: &function.Session{Database: stored.Name.Database},
	}
	if v.source == nil || v.target == nil {
		return v, fault.New(fault.HaveDependentObjects, "its source and its target must stay for as long as it does; drop the view first")
	}
	if v.from, err = table.Of(v.source); err != nil {
		return v, err
	}
	if v.from.Engine == table.Null {
		return v, refuse("its source %s is a Null table, which keeps no rows", v.source.Name)
	}
	v.to, err = table.Of(v.target)
	return v, err
}

// plan binds the view's SELECT, with some more columns.
func (v *View) plan(more ...sql.Expr) (*plan.Query, error) {
	parsed, err := sql.ParseQuery(v.stored.Query)
	if err != nil {
		return nil, err
	}
	from, err := CheckQuery(parsed)
	if err != nil {
		return nil, err
	}
	if from.Final && v.from.Engine != table.Unique {
		return nil, refuse("it uses FINAL")
	}
	query := parsed.(*sql.Select)
	query.Columns, query.OrderBy = append(query.Columns, more...), nil
	binder := bind.Binder{Session: v.session, Substitutes: map[sql.TableName]*bind.Table{
		from.Table: {Columns: v.from.Declarations(), Relation: &rows{table: v.source}},
	}}
	return binder.AsWritten(query)
}

func (v *View) bind() error {
	bound, err := v.plan()
	if err == nil && plan.Contains[*plan.Aggregate](bound.Root) {
		count := sql.NewCall("count")
		if v.from.Engine.Folds() {
			count = sql.NewCall("sum", sql.NewIdentifier(table.CountColumn))
		}
		if bound, err = v.plan(count); err == nil {
			bound.Schema[len(bound.Schema)-1].Name = table.CountColumn
		}
	}
	if err != nil {
		return err
	}
	values, below := projected(bound.Root)
	v.input = below
	computed := slices.Clone(values)
	if grouping, ok := below.(*plan.Aggregate); ok {
		v.grouping, v.input, computed = grouping, grouping.Input, append(computed, grouping.Keys...)
		for _, call := range grouping.Calls {
			computed = append(computed, call.Args...)
		}
	}
	if v.lineage, err = v.trace(v.input); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(computed, v.lineage.values, v.lineage.conditions), func(e *expr.Expr) bool { return e.Stability() != function.Always }) {
		return refuse("it uses a function such as now() or rand(), which does not always give the same result")
	}
	return v.mapOutputs(bound.Schema, values)
}

// mapOutputs matches the SELECT's columns with the target's. One that * brought in later may have no match.
func (v *View) mapOutputs(schema column.Schema, values []*expr.Expr) error {
	for i, field := range schema {
		if schema.Index(field.Name) < i || v.target.Column(field.Name) == nil && v.stored.Column(field.Name) == nil && field.Name != table.CountColumn {
			continue
		}
		positions, err := v.to.Inserted([]string{field.Name})
		if err != nil {
			return fmt.Errorf("its target %s: %w", v.target.Name, err)
		}
		if positions[0] >= v.to.Stored {
			return refuse("its target does not store the column %s", field.Name)
		}
		out := output{position: positions[0], given: values[i]}
		if out.value, err = v.convert(values[i], v.to.Columns[out.position].Type); err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
		out.measure = v.grouping != nil && slices.ContainsFunc(expr.Columns(values[i]), func(c int) bool { return c >= len(v.grouping.Keys) })
		v.outputs = append(v.outputs, out)
	}
	return nil
}

// convert casts a value for a column. If that cannot hold NULL, it gets its type's default instead.
func (v *View) convert(e *expr.Expr, t *column.Type) (*expr.Expr, error) {
	if !e.Type.Nullable || t.Nullable {
		return expr.Cast(v.session, e, t)
	}
	b := builder{session: v.session}
	value := b.cast(b.call("if", b.call("isNull", e), expr.Constant(column.Default(t.Plain(), 1)), b.cast(b.call("assumeNotNull", e), t.Plain())), t)
	return value, b.err
}

// Basis lists what the view's rows depend on, other than the source's rows. A view needs rebuilding when it changes.
func (v *View) Basis() (basis []string) {
	describe := func(c *catalog.Column) {
		basis = append(basis, fmt.Sprint(c.ID, c.Name, c.Type, c.DefaultKind, c.Default))
	}
	read := slices.Clone(v.lineage.read)
	for i, c := range v.from.Columns {
		if c.Kind == sql.AliasColumn {
			read = append(read, i)
		}
	}
	// A part that lacks a column computes it from others.
	read, _ = v.from.DefaultOrder(read) // A compiled schema has no cycle.
	for _, position := range read {
		describe(v.source.Column(v.from.Columns[position].Name))
	}
	for _, out := range v.outputs {
		describe(v.target.Column(v.to.Columns[out.position].Name))
	}
	return append(basis, fmt.Sprint(v.source.ID, v.target.ID, v.method))
}

// Reads reports whether the view depends on a column of its source.
func (v *View) Reads(name string) bool {
	read, _ := v.from.DefaultOrder(v.lineage.read) // A compiled schema has no cycle.
	return slices.ContainsFunc(read, func(position int) bool { return v.from.Columns[position].Name == name })
}
