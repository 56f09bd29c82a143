package bind

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// aggregateCall is a use of an aggregate function, with arguments over slots.
type aggregateCall struct {
	plan.AggregateCall
	slot *expr.Expr
}

// aggregateName returns the function that a call means, with its clauses as combinators.
func aggregateName(c *sql.Call, values settings.Values) string {
	name := c.Name
	if lower := strings.ToLower(name); (c.Distinct || c.Filter != nil || c.Nulls == sql.RespectNulls) && aggregate.Exists(lower) && aggregate.Exists(name) {
		name = lower // a name is case-insensitive only without combinators
	}
	if c.Nulls == sql.RespectNulls {
		name += "_respect_nulls"
	}
	if c.Distinct {
		name += "Distinct"
	}
	if c.Filter != nil {
		name += "If"
	}
	if rest, ok := strings.CutPrefix(name, "countDistinct"); ok && (rest == "" || rest == "If") {
		name = countDistinct.Get(values) + rest
	}
	if nullForEmpty.Get(values) && aggregate.Exists(name) && !strings.HasSuffix(name, "OrNull") && !strings.HasSuffix(name, "State") &&
		!strings.HasPrefix(strings.ToLower(name), "count") && !strings.HasPrefix(name, "uniq") {
		name += "OrNull"
	}
	return name
}

// aggregateArguments binds the parameters and the arguments of an aggregate or window function.
func (s *scope) aggregateArguments(c *sql.Call) (call plan.AggregateCall) {
	call.Parameters = mapped(c.Params, func(e sql.Expr) *column.Vector {
		return s.constant(e, fault.BadArguments, "A parameter of "+c.Name)
	})
	if !isCountOfRows(c) {
		call.Args = mapped(s.arguments(c), s.bind)
	}
	if c.Filter != nil {
		call.Args = append(call.Args, s.bind(c.Filter))
	}
	return call
}

func isCountOfRows(c *sql.Call) bool {
	if len(c.Args) != 1 || c.Distinct || !strings.EqualFold(c.Name, "count") && c.Name != "countState" {
		return false
	}
	matcher, ok := c.Args[0].(*sql.Matcher)
	return ok && !matcher.HasPattern && matcher.Columns == nil && matcher.Transformers == nil
}

func (s *scope) aggregateCall(c *sql.Call, name string) *expr.Expr {
	block := s.enclosingBlock(fault.IllegalAggregation, "Aggregate function "+c.Name)
	call := s.aggregateArguments(c)
	call.Function = must(aggregate.Bind(name, call.Parameters, plan.TypesOf(call.Args)))
	for _, known := range block.aggregates {
		if known.Function.Name == call.Function.Name && slices.EqualFunc(known.Args, call.Args, (*expr.Expr).Equal) &&
			slices.EqualFunc(known.Parameters, call.Parameters, sameValue) {
			return known.slot
		}
	}
	slot := s.newSlot(call.Function.Result)
	block.aggregates = append(block.aggregates, aggregateCall{call, slot})
	put(&s.derived, slot.Index, derivation{block: block, misplaced: func() string { return "Aggregate function " + sql.Format(c) }})
	return slot
}

func sameValue(a, b *column.Vector) bool {
	return a.Type.Equal(b.Type) && column.Compare(a, 0, b, 0) == 0
}

func (b *block) isAggregating() bool {
	return b.GroupBy != nil || len(b.aggregates) > 0 || len(b.groupings) > 0
}

// isAggregated reports whether an expression uses the result of an aggregate or window function.
func (b *block) isAggregated(e *expr.Expr) bool {
	return slices.ContainsFunc(expr.Columns(e), func(slot int) bool {
		if at := slices.IndexFunc(b.elements, func(element *expr.Expr) bool { return element.Index == slot }); at >= 0 {
			return b.isAggregated(b.arrays[at])
		}
		return b.derived[slot].misplaced != nil
	})
}

// aggregate applies GROUP BY and HAVING, and returns the groups and, if asked for, their totals.
func (b *block) aggregate(rows *stage) (groups, totals *stage) {
	rows.clause = "GROUP BY"
	keys := rows.lowerAll(b.keys)
	if b.sets != nil && groupByUseNulls.Get(b.settings()) {
		keys = mapped(keys, func(key *expr.Expr) *expr.Expr { return b.cast(key, nullable(key.Type)) })
	}
	rows.clause = "another aggregate function"
	calls := mapped(b.aggregates, func(call aggregateCall) plan.AggregateCall {
		call.Args = rows.lowerAll(call.Args)
		return call.AggregateCall
	})
	node := &plan.Aggregate{Input: rows.node, Keys: keys, Calls: calls, Sets: b.sets}
	nonEmpty := b.requireRows(node)
	groups = b.groupedStage(node, rows, columnsOf(node))
	if nonEmpty != nil {
		groups.node = &plan.Filter{Input: node, Conditions: []*expr.Expr{nonEmpty}}
	}
	groups.filter(b.having, "HAVING")
	if !b.WithTotals {
		return groups, nil
	}
	total := &plan.Aggregate{Input: b.totalledRows(node, groups), Calls: calls}
	columns := slices.Concat(mapped(plan.TypesOf(keys), defaultOf), columnsOf(total))
	return groups, b.groupedStage(total, rows, columns)
}

// requireRows returns the condition that drops the group of an empty input, if that must not show:
// in ClickHouse, ROLLUP and CUBE have no grand total of nothing. It adds a count to the node.
func (b *block) requireRows(node *plan.Aggregate) *expr.Expr {
	isSubtotal := len(node.Keys) > 0 && node.Sets != nil && b.GroupBy.Kind != sql.GroupingSets
	if !isSubtotal && !noRowForEmpty.Get(b.settings()) {
		return nil
	}
	count := must(aggregate.Bind("count", nil, nil))
	node.Calls = append(slices.Clone(node.Calls), plan.AggregateCall{Function: count})
	return b.call("greater", expr.Column(len(node.Keys)+len(node.Calls)-1, count.Result), unsigned(0))
}

// groupedStage returns the stage after an aggregation. Columns are its keys, its results and any set's number.
func (b *block) groupedStage(node *plan.Aggregate, ungrouped *stage, columns []*expr.Expr) *stage {
	groups := b.newStage(node, nil)
	groups.width, groups.ungrouped = len(node.Types()), ungrouped
	for i, key := range b.keys {
		groups.define(key, columns[i])
	}
	for i, call := range b.aggregates {
		groups.define(call.slot, columns[len(b.keys)+i])
	}
	for _, call := range b.groupings {
		groups.define(call.slot, b.groupingValue(call, node))
	}
	return groups
}

// totalledRows returns the rows that WITH TOTALS counts: those of the groups that passed HAVING.
func (b *block) totalledRows(all *plan.Aggregate, passed *stage) plan.Node {
	if len(b.having) == 0 || totalsMode.Get(b.settings()) == "before_having" {
		return all.Input
	}
	if all.Sets != nil {
		fail(fault.NotImplemented, "WITH TOTALS and HAVING cannot be used with ROLLUP, CUBE or GROUPING SETS")
	}
	join := &plan.Join{Left: all.Input, Right: passed.node, Kind: plan.Left, Strictness: plan.Semi}
	for i, key := range all.Keys {
		join.Keys = append(join.Keys, plan.JoinKey{Left: key, Right: expr.Column(i, key.Type), NullSafe: true})
	}
	return join
}

// totalsRow computes the selected columns for the totals, where windows and arrayJoin give defaults.
func (b *block) totalsRow(totals *stage, types []*column.Type) plan.Node {
	for _, slot := range append(mapped(b.windows, func(call *windowCall) *expr.Expr { return call.slot }), b.elements...) {
		totals.define(slot, defaultOf(slot.Type))
	}
	totals.clause = "WITH TOTALS"
	values := totals.lowerAll(b.outputs)
	for i, t := range types {
		values[i] = b.cast(values[i], t)
	}
	return &plan.Project{Input: totals.node, Exprs: values}
}
