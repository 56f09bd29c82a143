package optimize

import (
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
)

// JoinKey turns a comparison of one side of a join with the other into a key, casting both
// operands to one type. Swapped says that the right side's operand was written first.
func JoinKey(session *function.Session, comparison *expr.Expr, leftWidth int) (key plan.JoinKey, swapped, ok bool) {
	left, right := comparison.Args[0], comparison.Args[1]
	if swapped = sideOf(left, leftWidth) == rightSide; swapped {
		left, right = right, left
	}
	if sideOf(left, leftWidth) != leftSide || sideOf(right, leftWidth) != rightSide || isVolatile(comparison) {
		return key, false, false
	}
	t := keyType(left.Type, right.Type)
	if t == nil {
		return key, false, false
	}
	var leftErr, rightErr error
	key.Left, leftErr = expr.Cast(session, left, t)
	key.Right, rightErr = expr.Cast(session, shift(right, -leftWidth), t)
	return key, swapped, leftErr == nil && rightErr == nil
}

// keyType returns a type in which values of two types compare as they do unconverted, or nil.
func keyType(a, b *column.Type) *column.Type {
	if a.Equal(b) {
		return a
	}
	a, b = a.Plain(), b.Plain()
	if t, err := cast.CommonType(a, b); err == nil {
		return t
	}
	if a.IsInteger() && b.IsInteger() && max(a.Width(), b.Width()) <= 8 {
		return column.Int128.WithNullable(a.Nullable || b.Nullable)
	}
	return nil
}

type side uint8

const (
	leftSide side = 1 << iota
	rightSide
)

// sideOf returns the sides of a join whose columns an expression reads.
func sideOf(e *expr.Expr, leftWidth int) (sides side) {
	for _, column := range expr.Columns(e) {
		if column < leftWidth {
			sides |= leftSide
		} else {
			sides |= rightSide
		}
	}
	return sides
}

// joinPush is a join whose conditions, and those above it, are being given their places.
type joinPush struct {
	optimizer
	plan.Join
	leftWidth   int
	left, right []*expr.Expr // conditions for the inputs
}

func (o optimizer) pushIntoJoin(join plan.Join, where []*expr.Expr) plan.Node {
	j := &joinPush{optimizer: o, Join: join, leftWidth: len(join.Left.Types())}
	j.Keys, j.Conditions = slices.Clone(join.Keys), nil
	// A side can be filtered early by ON if its unmatched rows are dropped anyway.
	byOn := [...]side{plan.Inner: leftSide | rightSide, plan.Left: rightSide, plan.Right: leftSide, plan.Full: 0}[j.Kind]
	for _, condition := range join.Conditions {
		j.placeOn(condition, byOn)
	}
	// And by WHERE if it is never filled with defaults, and the choice of partners cannot change.
	byWhere := [...]side{plan.Inner: leftSide | rightSide, plan.Left: leftSide, plan.Right: rightSide, plan.Full: 0}[j.Kind]
	isPlainInner := j.Kind == plan.Inner && j.Strictness == plan.All
	if j.Kind == plan.Inner && !isPlainInner {
		byWhere = leftSide * side(column.Flag(j.Strictness == plan.AsOf))
	}
	var above []*expr.Expr
	for _, condition := range where {
		if isPlainInner {
			j.placeOn(condition, byOn)
		} else if !j.placeBelow(condition, byWhere) {
			above = append(above, condition)
		}
	}
	left, right := j.left, j.right
	if byOn&rightSide != 0 {
		right = slices.Concat(right, j.across(j.left, false))
	}
	if byOn&leftSide != 0 {
		left = slices.Concat(left, j.across(j.right, true))
	}
	j.Left, j.Right = o.push(j.Left, left), o.push(j.Right, right)
	return filtered(j.splitDisjunction(), above)
}

// placeOn makes a condition of ON a filter of one of those sides, or a key, if it can be.
func (j *joinPush) placeOn(condition *expr.Expr, sides side) {
	if isConstantly(condition, 1) || j.placeBelow(condition, sides) {
		return
	}
	if key, ok := j.keyOf(condition); ok {
		j.Keys = append(j.Keys, key)
	} else {
		j.Conditions = append(j.Conditions, condition)
	}
}

func (j *joinPush) keyOf(condition *expr.Expr) (key plan.JoinKey, ok bool) {
	name := condition.Name()
	if name != "equals" && name != "isNotDistinctFrom" {
		return key, false
	}
	key, _, ok = JoinKey(j.session, condition, j.leftWidth)
	key.NullSafe = name != "equals"
	// Tuples that hold a NULL are not equal, though as keys they would be.
	return key, ok && (key.NullSafe || !condition.Type.Nullable || key.Left.Type.Kind != column.KindTuple)
}

func (j *joinPush) placeBelow(condition *expr.Expr, sides side) bool {
	switch own := sideOf(condition, j.leftWidth); {
	case isVolatile(condition):
		return false
	case own&rightSide == 0 && sides&leftSide != 0:
		j.left = append(j.left, condition)
	case own&leftSide == 0 && sides&rightSide != 0:
		j.right = append(j.right, shift(condition, -j.leftWidth))
	default:
		return false
	}
	return true
}

// across restates, for the other side, the comparisons of one side's key column with constants.
// Only those are copied because they cannot fail on rows that they were never meant for.
func (j *joinPush) across(conditions []*expr.Expr, fromRight bool) (copies []*expr.Expr) {
	for _, e := range conditions {
		isComparison := e.Kind == expr.KindIn ||
			slices.Contains([]string{"equals", "less", "lessOrEquals", "greater", "greaterOrEquals"}, e.Name())
		if !isComparison || slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return arg.Kind != expr.KindConstant }) {
			continue
		}
		for _, key := range j.Keys {
			from, to := key.Left, key.Right
			if fromRight {
				from, to = to, from
			}
			if from.Equal(e.Args[0]) && to.Kind == expr.KindColumn {
				copies = append(copies, e.WithArgs(append([]*expr.Expr{to}, e.Args[1:]...)))
			}
		}
	}
	return copies
}

// splitDisjunction turns an inner join on a = b OR c = d, which would try every pair, into a hash
// join for each alternative. Each leaves out the pairs that an earlier one found.
func (j *joinPush) splitDisjunction() plan.Node {
	const mostAlternatives = 4
	if j.Kind != plan.Inner || j.Strictness != plan.All || len(j.Keys) > 0 || !isRepeatable(j.Left) || !isRepeatable(j.Right) {
		return &j.Join
	}
	at := slices.IndexFunc(j.Conditions, func(e *expr.Expr) bool { return e.Name() == "or" && len(e.Args) <= mostAlternatives })
	if at < 0 || isVolatile(j.Conditions[at]) {
		return &j.Join
	}
	others, union := slices.Delete(slices.Clone(j.Conditions), at, at+1), &plan.Union{}
	for _, alternative := range j.Conditions[at].Args {
		branch := &joinPush{optimizer: j.optimizer, Join: plan.Join{Left: j.Left, Right: j.Right}, leftWidth: j.leftWidth}
		for _, condition := range slices.Concat(expr.Conjuncts(alternative), others) {
			branch.placeOn(condition, 0)
		}
		failed, err := j.isNotTrue(alternative)
		if len(branch.Keys) == 0 || err != nil {
			return &j.Join
		}
		others, union.Branches = append(others, failed), append(union.Branches, &branch.Join)
	}
	return union
}

func (o optimizer) isNotTrue(e *expr.Expr) (*expr.Expr, error) {
	flag := func(n uint8) *expr.Expr { return expr.Constant(column.Of(column.UInt8, n)) }
	return expr.Call(o.session, "if", e, flag(0), flag(1))
}

// isRepeatable reports whether a node is cheap to plan twice, and gives the same rows each time.
func isRepeatable(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan, *plan.Values, *plan.Numbers:
		return true
	case *plan.Project:
		return !slices.ContainsFunc(n.Exprs, isVolatile) && isRepeatable(n.Input)
	case *plan.Filter:
		return !slices.ContainsFunc(n.Conditions, isVolatile) && isRepeatable(n.Input)
	}
	return false
}
