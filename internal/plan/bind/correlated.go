package bind

import (
	"slices"

	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

// decorrelate turns a subquery whose WHERE reads the outer query's columns into a join, and
// returns its value. For any other subquery it returns nil.
func (s *scope) decorrelate(inner *block, use subqueryUse) *expr.Expr {
	if len(inner.where) == 0 {
		return s.inlined(inner, use)
	}
	own := inner.source.build()
	isOuter := func(slot int) bool {
		return own.known[uint64(slot)] == nil && s.derived[slot].block != inner
	}
	var conditions, local []*expr.Expr
	for _, condition := range inner.where {
		if slices.ContainsFunc(expr.Columns(condition), isOuter) {
			conditions = append(conditions, condition)
		} else {
			local = append(local, condition)
		}
	}
	if conditions == nil {
		return nil
	}
	outer := s.enclosingBlock(fault.NotImplemented, "A correlated subquery")
	if inner.GroupBy != nil || inner.Having != nil || inner.Qualify != nil || inner.LimitBy != nil || inner.Offset != nil ||
		len(inner.windows)+len(inner.elements) > 0 || inner.isAggregating() != (use == asScalar) || use == asScalar && len(inner.outputs) != 1 {
		fail(fault.NotImplemented, "A correlated subquery must be an EXISTS without aggregation, or a scalar subquery "+
			"of one aggregated value; neither may have GROUP BY, HAVING, OFFSET, arrayJoin or a window")
	}
	if _, count := inner.limits(nil, inner.Limit); count == 0 {
		fail(fault.NotImplemented, "A correlated subquery cannot have LIMIT 0")
	}
	own.filter(local, "WHERE")
	value := unsigned(1)
	if use == asScalar {
		for _, condition := range conditions {
			intern(&inner.keys, innerOperand(condition, isOuter))
		}
		own, _ = inner.aggregate(own)
		value = own.lower(inner.outputs[0])
		value = s.cast(value, nullable(value.Type))
	}
	slot := s.newSlot(value.Type)
	own.compute([]*expr.Expr{slot}, []*expr.Expr{value})
	put(&s.derived, slot.Index, derivation{block: outer, add: func(rows *stage) {
		for _, used := range expr.Columns(conditions...) {
			if how := s.derived[used]; how.block == outer && how.add != nil && rows.known[uint64(used)] == nil {
				how.add(rows)
			}
		}
		join := &plan.Join{Left: rows.node, Right: own.node, Kind: plan.Left, Strictness: plan.Any}
		rows.adopt(join, own)
		join.Conditions = rows.lowerInPlace(conditions, "the WHERE of a correlated subquery")
	}})
	return slot
}

// inlined returns the value of a scalar subquery that only computes from outer columns, or nil.
func (s *scope) inlined(inner *block, use subqueryUse) *expr.Expr {
	hasClauses := inner.From != nil || inner.Having != nil || inner.Qualify != nil || inner.Limit != nil || inner.Offset != nil ||
		inner.LimitBy != nil || inner.isAggregating() || len(inner.windows)+len(inner.elements) > 0
	if use != asScalar || hasClauses || len(inner.outputs) != 1 || inner.source.columns[0].value != nil {
		return nil
	}
	if value := inner.outputs[0]; len(expr.Columns(value)) > 0 {
		return s.cast(value, nullable(value.Type))
	}
	return nil
}

// innerOperand returns the side of an equality that reads only the subquery's columns, if the other reads none.
func innerOperand(condition *expr.Expr, isOuter func(slot int) bool) *expr.Expr {
	isInner := func(slot int) bool { return !isOuter(slot) }
	for i := 0; i < 2 && condition.Name() == "equals"; i++ {
		if !slices.ContainsFunc(expr.Columns(condition.Args[i]), isOuter) && !slices.ContainsFunc(expr.Columns(condition.Args[1-i]), isInner) {
			return condition.Args[i]
		}
	}
	fail(fault.NotImplemented, "A correlated scalar subquery can be tied to the outer query only by equalities")
	return nil
}
