package bind

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// namedQuery is a query of a WITH clause. As in ClickHouse, it is computed anew for each use.
type namedQuery struct {
	sql.WithItem
	scope     *scope
	recursive bool
	active    bool // it is being bound, and so its name means whatever it hides

	// While a recursive query is being computed, its name means the rows of the last round.
	working *boundQuery
	round   int
}

func (s *scope) declareWith(query *sql.Select) {
	for _, item := range query.With {
		if item.Query == nil {
			s.declare(true, item.Expr)
			continue
		}
		if s.queries[item.Name] != nil {
			fail(fault.MultipleExpressionsForAlias, "WITH defines the query %s twice", item.Name)
		}
		put(&s.queries, item.Name, &namedQuery{WithItem: item, scope: s, recursive: query.Recursive})
	}
}

// namedQuery returns the query of a WITH clause that a table's name means, or nil.
func (s *scope) namedQuery(name sql.TableName) *namedQuery {
	for at := s; at != nil && name.Database == ""; at = at.parent {
		if named := at.queries[name.Name]; named != nil && (!named.active || named.working != nil) {
			return named
		}
	}
	return nil
}

func (q *namedQuery) bind() (bound *boundQuery) {
	s := q.scope
	s.note(q.Query, nil)
	if q.working != nil {
		s.trail = append(s.trail, fmt.Sprint("round ", q.round))
		return q.working
	}
	// It sees the WITH clause, and not the FROM clause of the SELECT that it belongs to.
	defer func(from *source) { q.active, q.working, s.source = false, nil, from }(s.source)
	q.active, s.source = true, nil
	if union, ok := q.Query.(*sql.SetOperation); ok && q.recursive && q.usesItself() {
		return q.recurse(union)
	}
	return q.renamed(s.query(q.Query))
}

func (q *namedQuery) renamed(bound *boundQuery) *boundQuery {
	if q.Columns != nil {
		checkColumnList(q.Columns, len(bound.schema))
		for i, name := range q.Columns {
			bound.schema[i].Name = name
		}
	}
	return bound
}

func (q *namedQuery) usesItself() (found bool) {
	sql.WalkQuery(q.Query, nil, func(ref *sql.TableRef) { found = found || ref.Table == sql.TableName{Name: q.Name} })
	return found
}

// recurse computes a recursive query now: its first part once, and the rest until that gives no rows.
func (q *namedQuery) recurse(union *sql.SetOperation) *boundQuery {
	s := q.scope
	if union.Operator != sql.Union || s.isDistinct(union) {
		fail(fault.UnsupportedMethod, "The recursive query %s must be a UNION ALL", q.Name)
	}
	queries := s.operands(union)
	first := q.renamed(s.query(queries[0]))
	schema := q.widen(first.schema, queries[1:])
	all := &plan.Values{Columns: schema.Types()}
	next, budget := s.convert(first.node, all.Columns), s.budget
	for rounds := int64(0); ; rounds++ {
		rows := s.run(next)
		if rows.Rows == 0 {
			return &boundQuery{node: all, schema: schema}
		}
		if rounds >= maxRecursion.Get(s.settings()) {
			fail(fault.TooDeepRecursion, "The recursive query %s did not end in %d rounds; see the setting %s", q.Name, rounds, maxRecursion.Name())
		}
		all.Batches, s.budget = append(all.Batches, rows), budget
		next = &plan.Union{Branches: mapped(q.step(schema, queries[1:], rows), func(b *boundQuery) plan.Node { return s.convert(b.node, all.Columns) })}
	}
}

// widen returns the types that hold every round's values: n + 1 is wider than n, up to a point.
func (q *namedQuery) widen(schema column.Schema, steps []sql.Query) column.Schema {
	const mostTries = 10
	for range mostTries {
		operands := append([]*boundQuery{{schema: schema}}, q.step(schema, steps)...)
		wider := commonSchema(sql.Union, operands)
		if slices.EqualFunc(wider.Types(), schema.Types(), (*column.Type).Equal) {
			break
		}
		schema = wider
	}
	return schema
}

func (q *namedQuery) step(schema column.Schema, steps []sql.Query, rows ...column.Batch) []*boundQuery {
	q.working = &boundQuery{node: &plan.Values{Columns: schema.Types(), Batches: rows}, schema: schema}
	q.round = q.scope.newSlot(column.UInt8).Index // unique in the statement
	return mapped(steps, q.scope.query)
}
