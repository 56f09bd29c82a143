package table

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Answer returns a plan that gives what a node does by way of the projection, or nil if there is
// none. The node is an aggregation of a scan, or a scan, of those parts of a table with that schema.
// Unless it is eager, it answers only where that is likely to be quicker.
func (p *Projection) Answer(s *Schema, node plan.Node, parts []*catalog.Part, eager bool) plan.Node {
	switch n := node.(type) {
	case *plan.Aggregate:
		if input := n.Input.(*plan.Scan); p.Grouped != nil && n.Phase == plan.Complete && n.Sets == nil && (eager || len(input.Columns) > 0) {
			return p.answerGrouped(n, input, parts)
		}
	case *plan.Scan:
		if p.Grouped != nil || !p.holds(s, n) {
			return nil
		}
		leads := func(key []*expr.Expr) bool { return len(key) > 0 && narrows(s, n, key[:1]) }
		if leads(p.Schema.SortKey) && !leads(s.SortKey) || eager && narrows(s, n, p.Schema.SortKey) {
			relation, resorted := *n.Relation.(*Relation), *n
			relation.Projection, resorted.Relation = p.Name, &relation
			return &resorted
		}
	}
	return nil
}

// holds reports whether a re-sorted projection has all the columns of a scan.
func (p *Projection) holds(s *Schema, node *plan.Scan) bool {
	return !slices.ContainsFunc(node.Columns, func(c plan.ScanColumn) bool {
		return !s.stores(c.Name) || !slices.Contains(p.Held, s.positions[c.Name])
	})
}

// narrows reports whether a scan has a condition on nothing but a key's columns.
func narrows(s *Schema, node *plan.Scan, key []*expr.Expr) bool {
	columns := expr.Columns(key...)
	return slices.ContainsFunc(node.Filter, func(condition *expr.Expr) bool {
		return !slices.ContainsFunc(expr.Columns(condition), func(i int) bool { return !slices.Contains(columns, s.positions[node.Columns[i].Name]) })
	})
}

// Serves reports whether a part can be read through the projection. Groups cannot leave out a hidden row.
func (p *Projection) Serves(part *catalog.Part) bool {
	return part.Projection(p.Section) != nil && (p.Grouped == nil || part.LiveRows() == part.Rows)
}

// answerGrouped merges the states that the projection has with those of the parts that it does not serve.
func (p *Projection) answerGrouped(n *plan.Aggregate, input *plan.Scan, parts []*catalog.Part) plan.Node {
	m := &groupMatcher{Projection: p, asked: input, matches: true}
	states := &plan.Project{}
	for _, key := range n.Keys {
		states.Exprs = append(states.Exprs, m.overKeys(key))
	}
	for _, call := range n.Calls {
		states.Exprs = append(states.Exprs, m.state(call))
	}
	output := len(m.read)
	var filter []*expr.Expr
	for _, condition := range input.Filter {
		filter = append(filter, m.overKeys(condition))
	}
	if !m.matches {
		return nil
	}
	relation := input.Relation.(*Relation)
	served := slices.DeleteFunc(slices.Clone(parts), func(part *catalog.Part) bool { return !p.Serves(part) })
	if len(served) == 0 {
		return n
	}
	inner, projected := p.Schema.ScanOf(m.read), relation.Of(served)
	projected.Projection = p.Name
	inner.Relation, inner.Filter, inner.Output, states.Input = projected, filter, output, inner
	final := &plan.Aggregate{Input: states, Keys: n.Keys, Calls: n.Calls, Phase: plan.Final}
	if len(served) < len(parts) {
		rest := *input
		rest.Relation = relation.Of(slices.DeleteFunc(slices.Clone(parts), p.Serves))
		final.Input = &plan.Union{Branches: []plan.Node{states, &plan.Aggregate{Input: &rest, Keys: n.Keys, Calls: n.Calls, Phase: plan.Partial}}}
	}
	return final
}

// groupMatcher restates a query's expressions over the columns of an aggregating projection.
type groupMatcher struct {
	*Projection
	asked   *plan.Scan
	read    []int // the projection's columns that the restated expressions read, in their order
	matches bool
}

// own returns e over the columns that the projection scans. Any other column gets a number that none of those has.
func (m *groupMatcher) own(e *expr.Expr) *expr.Expr {
	scanned := m.Grouped.Input.(*plan.Scan).Columns
	return e.Renumber(func(i int) int {
		asked := m.asked.Columns[i]
		if at := slices.IndexFunc(scanned, func(c plan.ScanColumn) bool { return c.Name == asked.Name && slices.Equal(c.Path, asked.Path) }); at >= 0 {
			return at
		}
		return len(scanned) + i
	})
}

func (m *groupMatcher) column(position int) *expr.Expr {
	if !slices.Contains(m.read, position) {
		m.read = append(m.read, position)
	}
	return expr.Column(slices.Index(m.read, position), m.Schema.Columns[position].Type)
}

func (m *groupMatcher) overKeys(e *expr.Expr) *expr.Expr {
	return m.own(e).Replace(func(e *expr.Expr) *expr.Expr {
		if at := slices.IndexFunc(m.Grouped.Keys, e.Equal); at >= 0 {
			return m.column(at)
		}
		m.matches = m.matches && e.Kind != expr.KindColumn && e.Stability() != function.Volatile
		return nil
	})
}

func (m *groupMatcher) state(call plan.AggregateCall) *expr.Expr {
	at := slices.IndexFunc(m.Grouped.Calls, func(held plan.AggregateCall) bool {
		return held.Function.Name == call.Function.Name && held.Function.Result.Equal(call.Function.Result) &&
			slices.EqualFunc(held.Parameters, call.Parameters, func(x, y *column.Vector) bool { return expr.Constant(x).Equal(expr.Constant(y)) }) &&
			slices.EqualFunc(held.Args, call.Args, func(x, y *expr.Expr) bool { return x.Equal(m.own(y)) })
	})
	if at < 0 {
		m.matches = false
		return nil
	}
	return m.column(len(m.Grouped.Keys) + at)
}

// Scan starts a scan of some parts through the projection. A re-sorted one takes a scan of the described
// table, and reads plainly the parts that lack it. An aggregating one takes a scan of its own columns.
func (p *Projection) Scan(ctx context.Context, store *scan.Store, described *scan.Table, parts []*catalog.Part, node *plan.Scan, options scan.Options) (*scan.Scan, error) {
	options.Projection = p.Section
	if p.Grouped == nil {
		indexed := *described
		indexed.Indexes = slices.Concat(described.Indexes, p.Schema.Indexes)
		return scan.New(ctx, store, &indexed, parts, node, options)
	}
	inner, err := p.Inner(parts)
	if err != nil {
		return nil, err
	}
	if described, err = p.Schema.Describe(described.Name, described.Session); err != nil {
		return nil, err
	}
	return scan.New(ctx, store, described, inner, node, options)
}

// Inner describes the parts that an aggregating projection has inside some parts, under their ids.
func (p *Projection) Inner(parts []*catalog.Part) ([]*catalog.Part, error) {
	inner := make([]*catalog.Part, len(parts))
	for i, outer := range parts {
		if !p.Serves(outer) {
			return nil, fault.New(fault.LogicalError, "Projection %s cannot stand for part %s", p.Name, outer.Name())
		}
		inner[i] = &catalog.Part{Location: outer.Location, ID: outer.ID, Projections: outer.Projections, Rows: outer.Projection(p.Section).Rows}
	}
	return inner, nil
}
