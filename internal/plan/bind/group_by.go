package bind

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// groupingCall is a use of grouping(keys…).
type groupingCall struct {
	node *sql.Call
	keys []*expr.Expr
	slot *expr.Expr
}

func (b *block) bindGroupBy() {
	switch clause := b.GroupBy; {
	case clause == nil || clause.All:
	case clause.Kind == sql.GroupingSets:
		b.sets = mapped(clause.Sets, func(set []sql.Expr) []int { return b.addKeys(b.positional(set)) })
	default:
		b.groupBy(b.positional(clause.Keys))
	}
}

// groupByAll groups by the largest parts of the selected columns that have no aggregate in them.
func (b *block) groupByAll() {
	var keys []*expr.Expr
	for _, output := range b.outputs {
		output.Replace(func(e *expr.Expr) *expr.Expr {
			if b.isAggregated(e) || e.Kind == expr.KindLambda {
				return nil
			}
			if e.Kind != expr.KindConstant {
				keys = append(keys, e)
			}
			return e
		})
	}
	b.groupBy(keys)
}

// addKeys adds those keys that are new, a tuple's fields one by one, and returns the positions of all.
func (b *block) addKeys(keys []*expr.Expr) []int {
	positions := []int{}
	for _, key := range keys {
		parts := []*expr.Expr{key}
		if key.Name() == "tuple" {
			parts = key.Args
		} else if key.Type.Kind == column.KindTuple && len(key.Type.Fields) == 0 {
			continue
		}
		for _, part := range parts {
			if at := intern(&b.keys, part); !slices.Contains(positions, at) {
				positions = append(positions, at)
			}
		}
	}
	return positions
}

func (b *block) groupBy(keys []*expr.Expr) {
	if varying := slices.DeleteFunc(slices.Clone(keys), func(e *expr.Expr) bool { return e.Kind == expr.KindConstant }); len(varying) > 0 {
		keys = varying
	}
	all := b.addKeys(keys)
	switch b.GroupBy.Kind {
	case sql.Rollup:
		for n := len(all); n >= 0; n-- {
			b.sets = append(b.sets, all[:n:n])
		}
	case sql.Cube:
		const mostKeys = 12
		if len(all) > mostKeys {
			fail(fault.TooManyColumns, "CUBE takes at most %d keys", mostKeys)
		}
		for omitted := range 1 << len(all) {
			b.sets = append(b.sets, slices.DeleteFunc(slices.Clone(all), func(i int) bool { return omitted>>(len(all)-1-i)&1 == 1 }))
		}
	}
}

func (s *scope) groupingCall(c *sql.Call) *expr.Expr {
	block := s.enclosingBlock(fault.IllegalAggregation, "Function grouping")
	call := groupingCall{node: c, keys: s.bindAll(c.Args), slot: s.newSlot(column.UInt64)}
	block.groupings = append(block.groupings, call)
	put(&s.derived, call.slot.Index, derivation{block: block, misplaced: func() string { return "Function " + sql.Format(c) }})
	return call.slot
}

// groupingValue computes grouping(): a bit for each argument, set where the row is not grouped by it.
func (b *block) groupingValue(call groupingCall, node *plan.Aggregate) *expr.Expr {
	masks := make([]uint64, max(len(node.Sets), 1))
	for _, key := range call.keys {
		at := slices.IndexFunc(b.keys, key.Equal)
		if at < 0 {
			fail(fault.BadArguments, "An argument of %s is not in GROUP BY keys", sql.Format(call.node))
		}
		for i, set := range node.Sets {
			masks[i] = masks[i]<<1 | uint64(column.Flag(!slices.Contains(set, at)))
		}
	}
	values := column.FromValues(column.UInt64, masks)
	if node.Sets == nil {
		return expr.Constant(values)
	}
	set := expr.Column(len(node.Keys)+len(node.Calls), column.UInt64)
	table := expr.Constant(column.FromList(column.ArrayOf(column.UInt64), []uint32{0, uint32(len(masks))}, values))
	return b.call("arrayElement", table, b.call("plus", set, unsigned(1)))
}
