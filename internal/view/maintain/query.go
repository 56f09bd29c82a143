package maintain

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// CheckQuery returns the one table that a SELECT reads, or names the clause that cannot be maintained.
func CheckQuery(parsed sql.Query) (*sql.TableRef, error) {
	query, ok := parsed.(*sql.Select)
	if !ok {
		return nil, refuse("it uses UNION, INTERSECT or EXCEPT")
	}
	from := query.From
	for arrays, ok := from.(*sql.ArrayJoin); ok; arrays, ok = from.(*sql.ArrayJoin) {
		from = arrays.Left
	}
	if _, ok := from.(*sql.Join); ok {
		return nil, refuse("it uses a JOIN")
	}
	source, _ := from.(*sql.TableRef)
	var subquery, window, dictionary bool
	sql.WalkQuery(query, func(e sql.Expr) {
		switch e := e.(type) {
		case *sql.Subquery:
			subquery = true
		case *sql.Call:
			window, dictionary = window || e.Over != nil, dictionary || strings.HasPrefix(e.Name, "dictGet") || e.Name == "dictHas"
		}
	}, nil)
	for _, clause := range []struct {
		name    string
		present bool
	}{
		{"a subquery", subquery || source != nil && source.Query != nil || slices.ContainsFunc(query.With, func(w sql.WithItem) bool { return w.Query != nil })},
		{"no table", source == nil || source.Table.Name == ""},
		{"a window function", window || query.Qualify != nil},
		{"a dictionary", dictionary},
		{"LIMIT", query.Limit != nil || query.Offset != nil || query.LimitBy != nil},
		{"HAVING", query.Having != nil},
		{"DISTINCT", query.Distinct},
		{"WITH FILL", slices.ContainsFunc(query.OrderBy, func(item sql.OrderItem) bool { return item.Fill != nil })},
		{"ROLLUP, CUBE, GROUPING SETS or TOTALS", query.WithTotals || query.GroupBy != nil && query.GroupBy.Kind != sql.PlainGrouping},
		{"SAMPLE", source != nil && source.Sample != nil},
	} {
		if clause.present {
			return nil, refuse("it uses %s", clause.name)
		}
	}
	return source, nil
}

// projected returns a node's columns as expressions over the first node under it that is not a projection.
func projected(node plan.Node) (values []*expr.Expr, below plan.Node) {
	project, ok := node.(*plan.Project)
	if !ok {
		return columnsOf(node.Types()), node
	}
	values, below = projected(project.Input)
	return substitute(project.Exprs, values), below
}

func columnsOf(types []*column.Type) []*expr.Expr {
	columns := make([]*expr.Expr, len(types))
	for i, t := range types {
		columns[i] = expr.Column(i, t)
	}
	return columns
}

// substitute returns the expressions reading values[i] wherever they read column i.
func substitute(exprs, values []*expr.Expr) []*expr.Expr {
	replaced := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		replaced[i] = e.Replace(func(e *expr.Expr) *expr.Expr {
			if e.Kind != expr.KindColumn {
				return nil
			}
			return values[e.Index]
		})
	}
	return replaced
}

// lineage describes a plan that works row by row, in expressions over the source's columns.
type lineage struct {
	// values has one for each of the plan's columns, and conditions all that decides which rows there are.
	values, conditions []*expr.Expr
	read               []int
}

func (v *View) trace(node plan.Node) (l lineage, err error) {
	if inputs := node.Inputs(); len(inputs) == 1 {
		if l, err = v.trace(*inputs[0]); err != nil {
			return l, err
		}
	}
	switch n := node.(type) {
	case *plan.Scan:
		for _, c := range n.Columns {
			position, err := v.from.Position(c.Name)
			if err != nil {
				return l, err
			}
			l.values, l.read = append(l.values, expr.Column(position, c.Type)), append(l.read, position)
		}
	case *plan.Project:
		l.values = substitute(n.Exprs, l.values)
	case *plan.Filter:
		l.conditions = append(l.conditions, substitute(n.Conditions, l.values)...)
	case *plan.ArrayJoin:
		arrays := substitute(n.Arrays, l.values)
		l.conditions = append(l.conditions, arrays...)
		for i, t := range n.Types()[len(l.values):] {
			l.values = append(l.values, expr.Column(append(expr.Columns(arrays[i]), 0)[0], t))
		}
	default:
		return l, refuse("it works on the groups after making them, as arrayJoin over an aggregate does")
	}
	return l, nil
}

// over returns a copy of a traced plan that reads other rows.
func over(node plan.Node, source *rows) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		return &plan.Project{Input: over(n.Input, source), Exprs: n.Exprs}
	case *plan.Filter:
		return &plan.Filter{Input: over(n.Input, source), Conditions: n.Conditions}
	case *plan.ArrayJoin:
		return &plan.ArrayJoin{Input: over(n.Input, source), Arrays: n.Arrays, Left: n.Left}
	}
	scan := *node.(*plan.Scan)
	scan.Relation = source
	return &scan
}

// builder makes expressions, and keeps the first error. After one, each result is only a stand-in.
type builder struct {
	session *function.Session
	err     error
}

func (b *builder) call(name string, args ...*expr.Expr) (e *expr.Expr) {
	if b.err == nil {
		e, b.err = expr.Call(b.session, name, args...)
	}
	if b.err != nil {
		return args[0]
	}
	return e
}

func (b *builder) cast(value *expr.Expr, t *column.Type) (e *expr.Expr) {
	if b.err == nil {
		e, b.err = expr.Cast(b.session, value, t)
	}
	if b.err != nil {
		return value
	}
	return e
}
