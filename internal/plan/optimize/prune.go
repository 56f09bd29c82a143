package optimize

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// kept is the columns of a node that remain, in rising order.
type kept []int

func keep(lists ...[]int) kept {
	columns := slices.Concat(lists...)
	slices.Sort(columns)
	return slices.Compact(columns)
}

// place returns a remaining column's new position.
func (k kept) place(column int) int {
	at, _ := slices.BinarySearch(k, column)
	return at
}

func (k kept) places(columns []int) []int { return mapped(columns, k.place) }

// isPrefix reports whether no remaining column moves.
func (k kept) isPrefix() bool { return len(k) == 0 || k[len(k)-1] == len(k)-1 }

func (k kept) expr(e *expr.Expr) *expr.Expr {
	if k.isPrefix() {
		return e
	}
	return e.Renumber(k.place)
}

func (k kept) exprs(exprs []*expr.Expr) []*expr.Expr { return mapped(exprs, k.expr) }

func (k kept) sortKeys(keys []plan.SortKey) []plan.SortKey {
	return mapped(keys, func(key plan.SortKey) plan.SortKey {
		return plan.SortKey{Column: k.place(key.Column), Order: key.Order}
	})
}

// cut returns the columns below a position, and the others counted from it.
func (k kept) cut(at int) (before, after kept) {
	n := k.place(at)
	return k[:n:n], mapped(k[n:], func(i int) int { return i - at })
}

func (k kept) plus(by int) []int { return mapped(k, func(i int) int { return i + by }) }

// only returns the needed columns of a node that produces those of k.
func (k kept) only(node plan.Node, needed kept) plan.Node {
	if len(k) == len(needed) {
		return node
	}
	return pick(node, k.places(needed))
}

func gather[T any](list []T, positions []int) []T {
	return mapped(positions, func(i int) T { return list[i] })
}

func sortColumns(keys []plan.SortKey) []int {
	return mapped(keys, func(key plan.SortKey) int { return key.Column })
}

func callArgs(calls []plan.AggregateCall) (args []*expr.Expr) {
	for _, call := range calls {
		args = append(args, call.Args...)
	}
	return args
}

// prune returns a node that produces exactly the needed columns, and computes no other.
func prune(node plan.Node, needed kept) plan.Node {
	switch n := node.(type) {
	case *plan.Scan:
		return pruneScan(n, needed)
	case *plan.Values:
		return &plan.Values{Columns: gather(n.Columns, needed), Batches: mapped(n.Batches, func(b column.Batch) column.Batch { return b.Pick(needed) })}
	case *plan.Project:
		exprs := gather(n.Exprs, needed)
		input := kept(expr.Columns(exprs...))
		return &plan.Project{Input: prune(n.Input, input), Exprs: input.exprs(exprs)}
	case *plan.Filter:
		input := keep(needed, expr.Columns(n.Conditions...))
		return input.only(&plan.Filter{Input: prune(n.Input, input), Conditions: input.exprs(n.Conditions)}, needed)
	case *plan.Sort:
		input := keep(needed, sortColumns(n.Keys))
		return input.only(&plan.Sort{Input: prune(n.Input, input), Keys: input.sortKeys(n.Keys), Limit: n.Limit}, needed)
	case *plan.Limit:
		input := keep(needed, n.Ties)
		return input.only(&plan.Limit{Input: prune(n.Input, input), Offset: n.Offset, Count: n.Count, Ties: input.places(n.Ties)}, needed)
	case *plan.LimitBy:
		input := keep(needed, n.Keys)
		return input.only(&plan.LimitBy{Input: prune(n.Input, input), Keys: input.places(n.Keys), Offset: n.Offset, Count: n.Count}, needed)
	case *plan.Union:
		return withInputs(n, func(branch plan.Node) plan.Node { return prune(branch, needed) })
	case *plan.ArrayJoin:
		return pruneArrayJoin(n, needed)
	case *plan.Window:
		return pruneWindow(n, needed)
	case *plan.Join:
		return pruneJoin(*n, needed)
	case *plan.Aggregate:
		if n.Phase == plan.Complete {
			return pruneAggregate(n, needed)
		}
	}
	whole := withInputs(node, func(input plan.Node) plan.Node { return prune(input, sequence(len(input.Types()))) })
	return kept(sequence(len(node.Types()))).only(whole, needed)
}

func pruneScan(n *plan.Scan, needed kept) plan.Node {
	_, filterOnly := split(expr.Columns(n.Filter...), func(i int) bool { return slices.Contains(needed, i) })
	order := slices.Concat(needed, filterOnly)
	filter := mapped(n.Filter, func(e *expr.Expr) *expr.Expr { return e.Renumber(func(i int) int { return slices.Index(order, i) }) })
	scan := *n
	scan.Columns, scan.Filter, scan.Output = gather(n.Columns, order), filter, len(needed)
	return &scan
}

func pruneAggregate(n *plan.Aggregate, needed kept) plan.Node {
	_, after := needed.cut(len(n.Keys))
	used, set := after.cut(len(n.Calls))
	if n.Sets != nil {
		set = kept{0}
	}
	if len(n.Keys)+len(used)+len(set) == 0 {
		return &plan.Values{Batches: []column.Batch{{Rows: 1}}}
	}
	calls := gather(n.Calls, used)
	input := kept(expr.Columns(slices.Concat(n.Keys, callArgs(calls))...))
	for i := range calls {
		calls[i].Args = input.exprs(calls[i].Args)
	}
	output := keep(sequence(len(n.Keys)), used.plus(len(n.Keys)), set.plus(len(n.Keys)+len(n.Calls)))
	return output.only(&plan.Aggregate{Input: prune(n.Input, input), Keys: input.exprs(n.Keys), Calls: calls, Sets: n.Sets}, needed)
}

func pruneArrayJoin(n *plan.ArrayJoin, needed kept) plan.Node {
	width := len(n.Input.Types())
	passed, used := needed.cut(width)
	if len(used) == 0 { // one array must stay, to say how many rows there are
		used = kept{0}
	}
	arrays := gather(n.Arrays, used)
	input := keep(passed, expr.Columns(arrays...))
	node := &plan.ArrayJoin{Input: prune(n.Input, input), Arrays: input.exprs(arrays), Left: n.Left}
	return keep(input, used.plus(width)).only(node, needed)
}

func pruneWindow(n *plan.Window, needed kept) plan.Node {
	width := len(n.Input.Types())
	passed, used := needed.cut(width)
	if len(used) == 0 {
		return prune(n.Input, passed)
	}
	calls := gather(n.Calls, used)
	args := callArgs(mapped(calls, func(call plan.WindowCall) plan.AggregateCall { return call.AggregateCall }))
	input := keep(passed, n.Partition, sortColumns(n.Order), expr.Columns(args...))
	for i := range calls {
		calls[i].Args = input.exprs(calls[i].Args)
	}
	node := &plan.Window{Input: prune(n.Input, input), Partition: input.places(n.Partition), Order: input.sortKeys(n.Order), Calls: calls}
	return keep(input, used.plus(width)).only(node, needed)
}

func pruneJoin(n plan.Join, needed kept) plan.Node {
	width := len(n.Left.Types())
	left, right := keep(needed, expr.Columns(n.Conditions...)).cut(width)
	keys := n.Keys
	if n.AsOf != nil {
		keys = append(slices.Clone(keys), n.AsOf.JoinKey)
	}
	for _, key := range keys {
		left, right = keep(left, expr.Columns(key.Left)), keep(right, expr.Columns(key.Right))
	}
	renumber := func(key plan.JoinKey) plan.JoinKey {
		return plan.JoinKey{Left: left.expr(key.Left), Right: right.expr(key.Right), NullSafe: key.NullSafe}
	}
	output := keep(left, right.plus(width))
	n.Left, n.Right = prune(n.Left, left), prune(n.Right, right)
	n.Keys, n.Conditions = mapped(n.Keys, renumber), output.exprs(n.Conditions)
	if n.AsOf != nil {
		n.AsOf = &plan.AsOfKey{JoinKey: renumber(n.AsOf.JoinKey), Reversed: n.AsOf.Reversed, Strict: n.AsOf.Strict}
	}
	return output.only(&n, needed)
}
