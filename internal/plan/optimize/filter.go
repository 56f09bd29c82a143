package optimize

import (
	"math"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
)

// push returns the node's rows that meet the conditions, with every filter as low as it can go.
// Conditions keep their order, since one may guard the next. None of those given is volatile.
func (o optimizer) push(node plan.Node, conditions []*expr.Expr) plan.Node {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(e *expr.Expr) bool { return isConstantly(e, 1) })
	if slices.ContainsFunc(conditions, func(e *expr.Expr) bool { return isConstantly(e, 0) }) {
		return &plan.Values{Columns: node.Types()}
	}
	switch n := node.(type) {
	case *plan.Filter:
		if slices.ContainsFunc(n.Conditions, isVolatile) {
			return o.pushAround(n, conditions)
		}
		return o.push(n.Input, slices.Concat(n.Conditions, conditions))
	case *plan.Scan:
		scan := *n
		scan.Filter = slices.Concat(n.Filter, conditions)
		return &scan
	case *plan.Numbers:
		return filtered(narrow(*n, conditions), conditions)
	case *plan.Project:
		if !slices.ContainsFunc(n.Exprs, dependsOnPosition) {
			return o.pushThrough(n, conditions, n.Exprs)
		}
	case *plan.Aggregate:
		if n.Sets == nil && len(n.Keys) > 0 && n.Phase == plan.Complete {
			return o.pushThrough(n, conditions, n.Keys)
		}
	case *plan.Union:
		return o.pushWhere(n, conditions, func(int) bool { return true })
	case *plan.Sort:
		return o.pushWhere(n, conditions, func(int) bool { return n.Limit == 0 })
	case *plan.LimitBy:
		return o.pushWhere(n, conditions, func(i int) bool { return slices.Contains(n.Keys, i) })
	case *plan.Window:
		return o.pushWhere(n, conditions, func(i int) bool { return slices.Contains(n.Partition, i) })
	case *plan.ArrayJoin:
		width := len(n.Input.Types())
		return o.pushWhere(n, conditions, func(i int) bool { return i < width })
	case *plan.Join:
		return o.pushIntoJoin(*n, conditions)
	}
	return filtered(o.pushBelow(node, nil), conditions)
}

func isConstantly(e *expr.Expr, truth uint8) bool {
	return e.Kind == expr.KindConstant && e.Value.Truth(nil)[0] == truth
}

func filtered(node plan.Node, conditions []*expr.Expr) plan.Node {
	if len(conditions) == 0 {
		return node
	}
	return &plan.Filter{Input: node, Conditions: conditions}
}

func (o optimizer) pushBelow(node plan.Node, conditions []*expr.Expr) plan.Node {
	return withInputs(node, func(input plan.Node) plan.Node { return o.push(input, conditions) })
}

// pushAround leaves a filter where it is from its first volatile condition on.
func (o optimizer) pushAround(filter *plan.Filter, outer []*expr.Expr) plan.Node {
	first := slices.IndexFunc(filter.Conditions, isVolatile)
	return filtered(o.push(filter.Input, filter.Conditions[:first]), slices.Concat(filter.Conditions[first:], outer))
}

// pushWhere pushes the conditions whose columns all pass through the node in place.
func (o optimizer) pushWhere(node plan.Node, conditions []*expr.Expr, passes func(column int) bool) plan.Node {
	below, above := split(conditions, func(e *expr.Expr) bool { return len(expr.Columns(e)) > 0 && readsOnly(e, passes) })
	return filtered(o.pushBelow(node, below), above)
}

// pushThrough pushes the conditions that read only the node's first columns, which are those values.
func (o optimizer) pushThrough(node plan.Node, conditions, values []*expr.Expr) plan.Node {
	movable, above := split(conditions, func(e *expr.Expr) bool {
		return readsOnly(e, func(i int) bool { return i < len(values) && !isVolatile(values[i]) }) && isSmallWith(e, values)
	})
	var below []*expr.Expr
	for _, condition := range movable {
		below = append(below, expr.Conjuncts(o.refold(substitute(condition, values)))...)
	}
	return filtered(o.pushBelow(node, below), above)
}

// refold computes a condition that substitution has left with no column, if it can.
func (o optimizer) refold(e *expr.Expr) *expr.Expr {
	if e.Kind != expr.KindCall || len(expr.Columns(e)) > 0 {
		return e
	}
	if folded, err := expr.Call(o.session, e.Name(), mapped(e.Args, o.refold)...); err == nil && folded.Type.Equal(e.Type) {
		return folded
	}
	return e
}

// dependsOnPosition reports whether dropping earlier rows could change the value for later ones,
// as with rowNumberInAllBlocks. A random value is as good after a filter as before.
func dependsOnPosition(e *expr.Expr) bool {
	if !isVolatile(e) {
		return false
	}
	if e.Kind == expr.KindCall && e.Function.Definition.Stability == function.Volatile &&
		!strings.HasPrefix(e.Name(), "rand") && !strings.HasPrefix(e.Name(), "generate") {
		return true
	}
	return e.Body != nil && dependsOnPosition(e.Body) || slices.ContainsFunc(e.Args, dependsOnPosition)
}

// narrow leaves out the numbers that the conditions plainly reject, so that system.numbers can end.
func narrow(numbers plan.Numbers, conditions []*expr.Expr) *plan.Numbers {
	if numbers.Count == 0 || numbers.Count-1 > (math.MaxUint64-numbers.Start)/numbers.Step {
		return &numbers // empty, or wraps around
	}
	least, most := numbers.Start, numbers.Start+(numbers.Count-1)*numbers.Step
	for _, e := range conditions {
		if e.Kind != expr.KindCall || len(e.Args) != 2 || e.Args[0].Kind != expr.KindColumn || e.Args[1].Kind != expr.KindConstant {
			continue
		}
		if t := e.Args[1].Type; !t.IsUnsigned() || t.Nullable || t.Width() > 8 {
			continue
		}
		switch bound := e.Args[1].Value.Uint64(0); e.Name() {
		case "less", "lessOrEquals":
			most = min(most, bound)
		case "greater", "greaterOrEquals":
			least = max(least, bound)
		case "equals":
			least, most = max(least, bound), min(most, bound)
		}
	}
	if least > most {
		return &plan.Numbers{Step: 1}
	}
	first, last := (least-numbers.Start)/numbers.Step, (most-numbers.Start)/numbers.Step
	return &plan.Numbers{Start: numbers.Start + first*numbers.Step, Count: last - first + 1, Step: numbers.Step}
}
