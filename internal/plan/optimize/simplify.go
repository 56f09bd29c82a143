package optimize

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// simplify applies the local rules, from the leaves up.
func (o optimizer) simplify(node plan.Node) plan.Node {
	switch n := merge(withInputs(node, o.simplify)).(type) {
	case *plan.Scan:
		return readFields(n, nil).scan
	case *plan.Project:
		if scan, ok := n.Input.(*plan.Scan); ok {
			fields := readFields(scan, n.Exprs)
			return &plan.Project{Input: fields.scan, Exprs: mapped(n.Exprs, fields.rewrite)}
		}
		return n
	case *plan.Aggregate:
		return o.simplifyAggregate(*n)
	case *plan.Join:
		return holdSmallerSide(n)
	case *plan.Sort:
		return simplifySort(*n)
	case *plan.Limit:
		return pushLimit(*n)
	default:
		return n
	}
}

func mergeAll(node plan.Node) plan.Node { return merge(withInputs(node, mergeAll)) }

// merge folds a projection into the projection or aggregation above it, and drops one that changes nothing.
func merge(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		if inner, ok := n.Input.(*plan.Project); ok && canMerge(n.Exprs, inner) {
			n = &plan.Project{Input: inner.Input, Exprs: substituteAll(n.Exprs, inner.Exprs)}
		}
		if isIdentity(n) {
			return n.Input
		}
		return n
	case *plan.Aggregate:
		if inner, ok := n.Input.(*plan.Project); ok && n.Phase != plan.Final && canMerge(slices.Concat(n.Keys, callArgs(n.Calls)), inner) {
			return rewriteAggregate(*n, inner.Input, func(e *expr.Expr) *expr.Expr { return substitute(e, inner.Exprs) })
		}
	}
	return node
}

func canMerge(exprs []*expr.Expr, inner *plan.Project) bool {
	return !slices.ContainsFunc(inner.Exprs, isVolatile) &&
		!slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return e.Kind != expr.KindColumn && !isSmallWith(e, inner.Exprs) })
}

func isIdentity(project *plan.Project) bool {
	for i, e := range project.Exprs {
		if e.Kind != expr.KindColumn || e.Index != i {
			return false
		}
	}
	return len(project.Exprs) == len(project.Input.Types())
}

func simplifySort(sort plan.Sort) plan.Node {
	if project, ok := sort.Input.(*plan.Project); ok {
		_, sort.Keys = split(sort.Keys, func(key plan.SortKey) bool { return project.Exprs[key.Column].Kind == expr.KindConstant })
	}
	if len(sort.Keys) == 0 && sort.Limit == 0 {
		return sort.Input
	}
	if len(sort.Keys) > 0 {
		sort.Input = distinctInAnyOrder(sort.Input)
	}
	return &sort
}

// pushLimit computes projections only for the rows that are kept, and tells a sort how many those are.
func pushLimit(limit plan.Limit) plan.Node {
	if limit.Count == 0 {
		return &plan.Values{Columns: limit.Types()}
	}
	end := limit.Offset + limit.Count
	if limit.Ties != nil || end >= math.MaxInt64 || end < limit.Count {
		return &limit
	}
	switch input := limit.Input.(type) {
	case *plan.Project:
		if !slices.ContainsFunc(input.Exprs, dependsOnPosition) {
			limit.Input = input.Input
			return merge(&plan.Project{Input: pushLimit(limit), Exprs: input.Exprs})
		}
	case *plan.Numbers:
		skipped := min(limit.Offset, input.Count)
		return &plan.Numbers{Start: input.Start + skipped*input.Step, Count: min(limit.Count, input.Count-skipped), Step: input.Step}
	case *plan.Sort:
		if input.Limit == 0 || input.Limit > end {
			return topRows(limit, plan.Sort{Input: input.Input, Keys: input.Keys, Limit: end})
		}
	}
	return &limit
}

// topRows returns a limit over a sort. Of a projection under them, only the keys are computed there.
func topRows(limit plan.Limit, sort plan.Sort) plan.Node {
	limit.Input = &sort
	project, ok := sort.Input.(*plan.Project)
	if !ok || slices.ContainsFunc(project.Exprs, dependsOnPosition) {
		return &limit
	}
	var early []*expr.Expr
	sort.Keys = mapped(sort.Keys, func(key plan.SortKey) plan.SortKey {
		return plan.SortKey{Column: intern(&early, project.Exprs[key.Column]).Index, Order: key.Order}
	})
	late := mapped(project.Exprs, func(e *expr.Expr) *expr.Expr {
		return e.Replace(func(e *expr.Expr) *expr.Expr {
			if e.Kind == expr.KindColumn || isVolatile(e) || slices.ContainsFunc(early, e.Equal) {
				return intern(&early, e)
			}
			return nil
		})
	})
	sort.Input = &plan.Project{Input: project.Input, Exprs: early}
	return &plan.Project{Input: &limit, Exprs: late}
}

// inAnyOrder returns a node's rows for a consumer to which their order makes no difference.
func inAnyOrder(node plan.Node) plan.Node {
	if sort, ok := node.(*plan.Sort); ok && sort.Limit == 0 {
		return sort.Input
	}
	return distinctInAnyOrder(node)
}

// distinctInAnyOrder turns DISTINCT into an aggregation, which all threads can share, for a
// consumer that does not care which row came first.
func distinctInAnyOrder(node plan.Node) plan.Node {
	distinct, ok := node.(*plan.LimitBy)
	if !ok || distinct.Offset != 0 || distinct.Count != 1 {
		return node
	}
	all := sequence(len(distinct.Types()))
	if len(all) == 0 || !slices.Equal(keep(distinct.Keys), all) {
		return node
	}
	return merge(&plan.Aggregate{Input: distinct.Input, Keys: pick(distinct, all).Exprs})
}
