package bind

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// boundQuery is a query's plan, not yet optimized.
type boundQuery struct {
	node, totals plan.Node
	schema       column.Schema
	constants    map[int]*expr.Expr // the columns that have one value
}

// block is one SELECT: its clauses as expressions over slots, and the calls found in them.
type block struct {
	*scope
	*sql.Select

	items   []sql.Expr // the selected expressions, with matchers expanded
	outputs []*expr.Expr
	schema  column.Schema

	where, having, qualify []*expr.Expr
	keys                   []*expr.Expr
	sets                   [][]int
	order                  []orderKey
	limitBy                []*expr.Expr

	aggregates       []aggregateCall
	groupings        []groupingCall
	windows          []*windowCall
	arrays, elements []*expr.Expr // the argument and the slot of each arrayJoin

	// ClickHouse's older analyzer let an outer WITH hide a column, and queries rely on that. If one
	// fails for a column that hid such an alias, it is bound again that way.
	hidOuterAlias, outerAliasesWin bool
}

func (s *scope) enclosingBlock(code fault.Code, what string) *block {
	if s.block == nil {
		fail(code, "%s is not allowed outside a SELECT", what)
	}
	return s.block
}

func (s *scope) query(query sql.Query) *boundQuery {
	s.descend()
	defer s.ascend()
	if operation, ok := query.(*sql.SetOperation); ok {
		return s.setOperation(operation)
	}
	return s.selectWith(query.(*sql.Select), (*block).build)
}

// selectWith binds a SELECT's clauses, and has build make the plan.
func (s *scope) selectWith(query *sql.Select, build func(*block) *boundQuery) (bound *boundQuery) {
	b := s.newBlock(query)
	err := try(func() { bound = build(b.bindClauses()) })
	if fault.Is(err, fault.NotAnAggregate) && b.hidOuterAlias {
		b = s.newBlock(query)
		b.outerAliasesWin = true
		return build(b.bindClauses())
	}
	check(err)
	return bound
}

func (s *scope) newBlock(query *sql.Select) *block {
	b := &block{scope: s.child(), Select: query}
	b.block = b
	b.changeSettings(query.Settings)
	b.declareWith(query)
	b.declare(false, query.Columns...)
	b.declare(false, query.Prewhere, query.Where, query.Having, query.Qualify)
	if query.GroupBy != nil {
		b.declare(false, query.GroupBy.Keys...)
		b.declare(false, slices.Concat(query.GroupBy.Sets...)...)
	}
	for _, item := range query.OrderBy {
		b.declare(false, item.Expr)
	}
	if query.LimitBy != nil {
		b.declare(false, query.LimitBy.Keys...)
	}
	b.declareJoins(query.From)
	return b
}

func (b *block) declareJoins(clause sql.TableExpr) {
	switch clause := clause.(type) {
	case *sql.Join:
		b.declare(false, clause.On)
		b.declareJoins(clause.Left)
	case *sql.ArrayJoin:
		for _, array := range clause.Arrays {
			if call, ok := array.(*sql.Call); ok {
				b.declare(false, call.Args...)
			}
		}
		b.declareJoins(clause.Left)
	}
}

func (s *scope) changeSettings(changes []sql.Setting) {
	if len(changes) > 0 {
		session := *s.session
		session.Settings = s.changedSettings(changes)
		s.session = &session
	}
}

func (b *block) bindClauses() *block {
	b.source = b.from(b.From)
	if b.items = b.expand(b.Columns); len(b.items) == 0 {
		fail(fault.EmptyListOfColumnsQueried, "The query selects no columns")
	}
	b.bindGroupBy()
	b.outputs = mapped(b.items, b.bind)
	if b.GroupBy != nil && b.GroupBy.All {
		b.groupByAll()
	}
	b.where = append(b.condition(b.Prewhere, "PREWHERE"), b.condition(b.Where, "WHERE")...)
	b.having, b.qualify = b.condition(b.Having, "HAVING"), b.condition(b.Qualify, "QUALIFY")
	b.bindOrderBy()
	if b.LimitBy != nil {
		if b.limitBy = b.positional(b.LimitBy.Keys); b.LimitBy.Keys == nil {
			b.limitBy = slices.DeleteFunc(slices.Clone(b.outputs), b.isAggregated)
		}
	}
	b.checkAliases()
	var namer sql.ColumnNamer
	b.schema = mapped(b.items, func(e sql.Expr) column.Field { return column.Field{Name: b.columnName(e, &namer)} })
	return b
}

// positional binds the keys of a clause in which a number is the position of a selected column.
func (b *block) positional(keys []sql.Expr) []*expr.Expr {
	return mapped(b.expand(keys), func(e sql.Expr) *expr.Expr {
		l, ok := e.(*sql.Literal)
		if !ok || l.Kind != sql.UintLiteral && l.Kind != sql.IntLiteral || l.Alias != "" || !positionalArguments.Get(b.settings()) {
			return b.bind(e)
		}
		position := l.Uint - 1
		if l.Kind == sql.IntLiteral {
			position = uint64(int64(len(b.items)) + l.Int)
		}
		if position >= uint64(len(b.items)) {
			fail(fault.BadArguments, "Positional argument number %s is out of bounds. Expected in range [1, %d]", l.Value(), len(b.items))
		}
		return b.bind(b.items[position])
	})
}

func (b *block) build() *boundQuery {
	rows := b.source.build()
	rows.filter(b.where, "WHERE")
	var totals *stage
	if b.isAggregating() {
		rows, totals = b.aggregate(rows)
	} else {
		if b.WithTotals {
			fail(fault.NotImplemented, "WITH TOTALS needs GROUP BY or an aggregate function")
		}
		rows.filter(b.having, "HAVING")
		if b.source.totals != nil {
			totals = b.source.totals()
		}
	}
	b.computeWindows(rows)
	rows.filter(b.qualify, "QUALIFY")
	bound := &boundQuery{node: b.finish(rows), schema: b.schema}
	for i, t := range bound.node.Types() {
		if bound.schema[i].Type = t; b.outputs[i].Kind == expr.KindConstant && !b.isFilled() {
			put(&bound.constants, i, b.outputs[i])
		}
	}
	if totals != nil {
		bound.totals = b.totalsRow(totals, bound.schema.Types())
	}
	return bound
}

// finish computes the selected columns, and applies DISTINCT, ORDER BY and the limits.
func (b *block) finish(rows *stage) plan.Node {
	rows.clause = "SELECT"
	var computed []*expr.Expr
	compute := func(e *expr.Expr) int { return intern(&computed, rows.lower(e)) }
	outputs, limitBy := mapped(b.outputs, compute), mapped(b.limitBy, compute)
	order := mapped(b.order, func(key orderKey) plan.SortKey { return plan.SortKey{Column: compute(key.value), Order: key.order} })
	if rows.ungrouped == nil {
		rows.lowerAll(b.elements) // an arrayJoin multiplies the rows even if its value was folded away
	}
	var node plan.Node = &plan.Project{Input: rows.node, Exprs: computed}
	if b.Distinct {
		node = &plan.LimitBy{Input: node, Keys: outputs, Count: 1}
	}
	if len(order) > 0 {
		node = b.fill(&plan.Sort{Input: node, Keys: order}, order, outputs)
	}
	if b.LimitBy != nil {
		offset, count := b.limits(b.LimitBy.Offset, b.LimitBy.Limit)
		node = &plan.LimitBy{Input: node, Keys: limitBy, Offset: offset, Count: count}
	}
	node = b.limit(node, order)
	return &plan.Project{Input: node, Exprs: mapped(outputs, func(i int) *expr.Expr { return expr.Column(i, computed[i].Type) })}
}
