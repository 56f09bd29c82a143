// Package optimize rewrites a plan into a cheaper one that gives the same rows.
//
// [Plan] moves filters toward the scans, drops the columns that nothing uses, and applies local
// rules. It never changes a node that it is given, so plans may share subtrees.
package optimize

import (
	"reflect"
	"slices"

	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
)

// Plan returns the optimized plan.
func Plan(session *function.Session, root plan.Node) plan.Node {
	o := optimizer{session}
	all := sequence(len(root.Types()))
	root = o.simplify(prune(o.push(root, nil), all))
	return mergeAll(prune(root, all))
}

type optimizer struct{ session *function.Session }

// withInputs returns a copy of a node over changed inputs.
func withInputs(node plan.Node, change func(plan.Node) plan.Node) plan.Node {
	if len(node.Inputs()) == 0 {
		return node
	}
	value := reflect.New(reflect.TypeOf(node).Elem())
	value.Elem().Set(reflect.ValueOf(node).Elem())
	node = value.Interface().(plan.Node)
	if union, ok := node.(*plan.Union); ok {
		union.Branches = slices.Clone(union.Branches)
	}
	for _, input := range node.Inputs() {
		*input = change(*input)
	}
	return node
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func mapped[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// split returns the items that pass a test, and the others.
func split[T any](list []T, test func(T) bool) (passed, failed []T) {
	for _, item := range list {
		if test(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}

// substitute returns e reading values[i] wherever it read column i.
func substitute(e *expr.Expr, values []*expr.Expr) *expr.Expr {
	switch e.Kind {
	case expr.KindColumn:
		return values[e.Index]
	case expr.KindConstant:
		return e
	}
	return e.Replace(func(e *expr.Expr) *expr.Expr {
		if e.Kind != expr.KindColumn {
			return nil
		}
		return values[e.Index]
	})
}

func substituteAll(exprs, values []*expr.Expr) []*expr.Expr {
	return mapped(exprs, func(e *expr.Expr) *expr.Expr { return substitute(e, values) })
}

// isSmallWith reports whether e stays of a modest size when values are substituted in it. Without
// that bound, each subquery of a nest could double it.
func isSmallWith(e *expr.Expr, values []*expr.Expr) bool {
	budget := 1000
	var fits func(e *expr.Expr, isValue bool) bool
	fits = func(e *expr.Expr, isValue bool) bool {
		if e.Kind == expr.KindColumn && !isValue {
			return fits(values[e.Index], true)
		}
		if isValue && len(e.Args) > 0 {
			budget--
		}
		return budget >= 0 && !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !fits(arg, isValue) })
	}
	return fits(e, false)
}

func isVolatile(e *expr.Expr) bool { return e.Stability() == function.Volatile }

// readsOnly reports whether every column that e reads passes a test.
func readsOnly(e *expr.Expr, test func(column int) bool) bool {
	return !slices.ContainsFunc(expr.Columns(e), func(column int) bool { return !test(column) })
}

func shift(e *expr.Expr, by int) *expr.Expr { return e.Renumber(func(i int) int { return i + by }) }

// pick returns a projection of some of a node's columns.
func pick(node plan.Node, columns []int) *plan.Project {
	types := node.Types()
	return &plan.Project{Input: node, Exprs: mapped(columns, func(i int) *expr.Expr { return expr.Column(i, types[i]) })}
}

// intern returns a reference to the place of an expression in a list, adding it if it is absent.
func intern(list *[]*expr.Expr, e *expr.Expr) *expr.Expr {
	at := slices.IndexFunc(*list, e.Equal)
	if at < 0 {
		at, *list = len(*list), append(*list, e)
	}
	return expr.Column(at, e.Type)
}
