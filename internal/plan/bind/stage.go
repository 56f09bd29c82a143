package bind

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
)

// stage is a plan under construction, and where each slot is among its columns. Until an
// aggregation starts a new stage, operators only add columns, so what was lowered stays valid.
type stage struct {
	*scope
	node  plan.Node
	width int
	// known is the expressions that are columns already, by hash: slots, and the keys of GROUP BY.
	known     map[uint64][]knownColumn
	clause    string // what is being lowered, for messages
	ungrouped *stage // the stage before aggregation, if there has been one
}

type knownColumn struct{ value, column *expr.Expr }

// derivation says how a slot that is not a table's column comes to be.
type derivation struct {
	block *block
	// add computes it, when it is first needed.
	add func(rows *stage)
	// misplaced, if add is nil, describes it: it exists only after its own step of the SELECT.
	misplaced func() string
}

func (s *scope) newStage(node plan.Node, slots []*expr.Expr) *stage {
	rows := &stage{scope: s, known: make(map[uint64][]knownColumn, len(slots))}
	rows.append(node, slots...)
	return rows
}

// append moves on to a node that has the stage's columns, and then one for each of the values.
func (r *stage) append(node plan.Node, values ...*expr.Expr) {
	r.node = node
	for _, value := range values {
		r.define(value, expr.Column(r.width, value.Type))
		r.width++
	}
}

// key identifies a slot by its number alone, since group_by_use_nulls may have changed its type.
func key(e *expr.Expr) uint64 {
	if e.Kind == expr.KindColumn {
		return uint64(e.Index)
	}
	return e.Hash()
}

func (r *stage) define(value, column *expr.Expr) {
	r.known[key(value)] = append(r.known[key(value)], knownColumn{value, column})
}

func (r *stage) find(e *expr.Expr) *expr.Expr {
	for _, known := range r.known[key(e)] {
		if e.Kind == expr.KindColumn && known.value.Kind == expr.KindColumn || known.value.Equal(e) {
			return known.column
		}
	}
	return nil
}

// adopt moves on to a join of this stage with another.
func (r *stage) adopt(join plan.Node, right *stage) {
	for _, list := range right.known {
		for _, known := range list {
			r.define(known.value, known.column.Renumber(func(i int) int { return r.width + i }))
		}
	}
	r.node, r.width = join, r.width+right.width
}

// compute adds a column for each of the values, given as lowered.
func (r *stage) compute(values, lowered []*expr.Expr) {
	if len(values) > 0 {
		r.append(&plan.Project{Input: r.node, Exprs: append(columnsOf(r.node), lowered...)}, values...)
	}
}

func columnsOf(node plan.Node) []*expr.Expr {
	types := node.Types()
	columns := make([]*expr.Expr, len(types))
	for i, t := range types {
		columns[i] = expr.Column(i, t)
	}
	return columns
}

// place returns the positions of columns that hold the values, adding those that are missing.
func (r *stage) place(values []*expr.Expr) []int {
	var missing, lowered []*expr.Expr
	places := make([]int, len(values))
	for i, value := range r.lowerAll(values) {
		if places[i] = value.Index; value.Kind != expr.KindColumn {
			places[i] = r.width + len(missing)
			missing, lowered = append(missing, r.newSlot(value.Type)), append(lowered, value)
		}
	}
	r.compute(missing, lowered)
	return places
}

func (r *stage) filter(conditions []*expr.Expr, clause string) {
	if len(conditions) == 0 {
		return
	}
	r.clause = clause
	r.fixVolatile(conditions)
	lowered := r.lowerAll(conditions)
	r.node = &plan.Filter{Input: r.node, Conditions: lowered}
}

// fixVolatile computes calls such as rand() now, so that a later clause sees the values that were tested.
func (r *stage) fixVolatile(exprs []*expr.Expr) {
	var calls []*expr.Expr
	for _, e := range exprs {
		if e.Stability() != function.Volatile {
			continue
		}
		e.Replace(func(e *expr.Expr) *expr.Expr {
			if e.Kind != expr.KindCall || e.Function.Definition.Stability != function.Volatile || len(expr.Columns(e)) > 0 || r.find(e) != nil {
				return nil
			}
			intern(&calls, e)
			return e
		})
	}
	r.compute(calls, calls)
}

// lower returns an expression over the stage's columns. It may add to them, so read node afterwards.
func (r *stage) lower(e *expr.Expr) *expr.Expr {
	return r.rebuild(e, func(e *expr.Expr) *expr.Expr {
		if e.Kind == expr.KindConstant {
			return e
		}
		if column := r.find(e); column != nil || e.Kind != expr.KindColumn {
			return column
		}
		r.derive(e)
		return r.find(e)
	})
}

func (r *stage) lowerAll(exprs []*expr.Expr) []*expr.Expr { return mapped(exprs, r.lower) }

// lowerInPlace lowers expressions for the node that the stage is at, below which nothing can be added.
func (r *stage) lowerInPlace(exprs []*expr.Expr, clause string) []*expr.Expr {
	node := r.node
	r.clause = clause
	lowered := r.lowerAll(exprs)
	if r.node != node {
		fail(fault.InvalidJoinOnExpression, "%s cannot contain arrayJoin or a correlated subquery", clause)
	}
	return lowered
}

func (r *stage) derive(slot *expr.Expr) {
	how, isDerived := r.derived[slot.Index]
	isOwn := isDerived && how.block == r.block
	switch {
	case isOwn && how.add != nil:
		how.add(r)
	case isOwn:
		fail(fault.IllegalAggregation, "%s is found in %s", how.misplaced(), r.clause)
	case r.ungrouped != nil && r.ungrouped.find(slot) != nil:
		fail(fault.NotAnAggregate, "Column `%s` is not under aggregate function and not in GROUP BY keys", r.nameOf(slot))
	default:
		fail(fault.NotImplemented, "A column of an outer query, or a lambda's parameter, cannot be used in %s: "+
			"only the WHERE of an EXISTS or a scalar subquery can be correlated", r.clause)
	}
}

// nameOf returns the name of the column that has a slot.
func (s *scope) nameOf(slot *expr.Expr) string {
	columns := slices.Clone(s.source.columns)
	for _, table := range s.source.tables {
		columns = append(columns, table.columns...)
	}
	for _, c := range columns {
		if c.value != nil && slices.Contains(expr.Columns(c.value), slot.Index) {
			return c.name
		}
	}
	return "?"
}

// rebuild is [expr.Expr.Replace] for replacements that may be Nullable where the original was not.
func (s *scope) rebuild(e *expr.Expr, change func(*expr.Expr) *expr.Expr) *expr.Expr {
	if len(e.Args) == 0 {
		if changed := change(e); changed != nil {
			return changed
		}
		return e
	}
	done := map[*expr.Expr]*expr.Expr{}
	var visit func(*expr.Expr) *expr.Expr
	visit = func(e *expr.Expr) *expr.Expr {
		result := done[e]
		if result == nil {
			if result = change(e); result == nil {
				result = s.withArgs(e, mapped(e.Args, visit))
			}
			done[e] = result
		}
		return result
	}
	return visit(e)
}

func (s *scope) withArgs(e *expr.Expr, args []*expr.Expr) *expr.Expr {
	switch {
	case slices.EqualFunc(e.Args, args, func(a, b *expr.Expr) bool { return a.Type.Equal(b.Type) }):
		return e.WithArgs(args)
	case e.Kind == expr.KindCall:
		return s.call(e.Name(), args...)
	case e.Kind == expr.KindIn:
		return expr.In(e.Type.WithNullable(len(args) == 1), args, e.Set)
	case e.Kind == expr.KindLookup:
		return expr.Lookup(args, e.Set, e.Value)
	case e.Kind == expr.KindFold:
		fail(fault.NotImplemented, "arrayFold cannot use a key that %s makes Nullable", groupByUseNulls.Name())
	}
	var types []*column.Type
	for i, arg := range args {
		switch {
		case i >= e.Lists:
			types = append(types, arg.Type)
		case arg.Type.Kind == column.KindMap:
			types = append(types, arg.Type.Plain().Elem.Fields...)
		default:
			types = append(types, arg.Type.Plain().Elem)
		}
	}
	body := s.rebuild(e.Body, func(e *expr.Expr) *expr.Expr {
		if e.Kind != expr.KindColumn {
			return nil
		}
		return expr.Column(e.Index, types[e.Index])
	})
	return expr.Lambda(body, args[:e.Lists], args[e.Lists:])
}
