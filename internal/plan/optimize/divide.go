package optimize

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// Cluster is what [Divide] must know of where the fragments will run.
type Cluster interface {
	// Divides reports whether a scan is worth reading in shares.
	Divides(scan *plan.Scan) (bool, error)
	// DividesByKeys reports whether an aggregation has so many groups that each worker had better
	// read all the rows and keep a share of the groups, than send states to be merged.
	DividesByKeys(groups *plan.Aggregate) bool
	// Collect computes the right side of a join. It returns nil if that is too large to send to every worker.
	Collect(node plan.Node) (*plan.Values, error)
}

// Divide puts as much of a plan as it can under [plan.Gather] nodes, and merges their rows above them.
func Divide(root plan.Node, cluster Cluster) (plan.Node, error) {
	d := &divider{Cluster: cluster}
	root = d.whole(root)
	return root, d.err
}

type divider struct {
	Cluster
	err error
}

// whole returns a node that gives all its rows in one place.
func (d *divider) whole(node plan.Node) plan.Node {
	node, isFragment := d.divide(node)
	if isFragment {
		return &plan.Gather{Fragment: node}
	}
	return node
}

func over(node, input plan.Node) plan.Node {
	return withInputs(node, func(plan.Node) plan.Node { return input })
}

// divide reports whether the node that it returns is a fragment, whose shares' rows together are the original's.
func (d *divider) divide(node plan.Node) (_ plan.Node, isFragment bool) {
	if d.err != nil {
		return node, false
	}
	switch n := node.(type) {
	case *plan.Scan:
		isFragment, d.err = d.Divides(n)
		return n, isFragment
	case *plan.Filter, *plan.Project, *plan.ArrayJoin:
		input, isFragment := d.divide(*n.Inputs()[0])
		return over(n, input), isFragment
	case *plan.Join:
		return d.divideJoin(n)
	case *plan.Aggregate, *plan.Sort, *plan.Limit, *plan.LimitBy:
		input, isFragment := d.divide(*n.Inputs()[0])
		if !isFragment {
			return over(n, input), false
		}
		if grouping, ok := over(n, input).(*plan.Aggregate); ok && grouping.Phase == plan.Complete {
			return d.divideAggregate(grouping)
		} else if ok && grouping.Phase == plan.Partial { // whatever merges its states can merge each share's
			return grouping, true
		}
		return over(n, &plan.Gather{Fragment: thinned(n, input)}), false
	}
	return withInputs(node, d.whole), false
}

// thinned returns a share's rows without those that the node would drop whatever the other shares hold.
func thinned(node, input plan.Node) plan.Node {
	end := func(offset, count uint64) uint64 { return offset + min(count, math.MaxUint64-offset) }
	switch n := node.(type) {
	case *plan.Sort:
		if n.Limit > 0 {
			return &plan.Limit{Input: over(n, input), Count: n.Limit}
		}
	case *plan.Limit:
		if n.Ties == nil {
			return &plan.Limit{Input: input, Count: end(n.Offset, n.Count)}
		}
	case *plan.LimitBy:
		return &plan.LimitBy{Input: input, Keys: n.Keys, Count: end(n.Offset, n.Count)}
	}
	return input
}

// divideAggregate may change n, whose input is a fragment.
func (d *divider) divideAggregate(n *plan.Aggregate) (_ plan.Node, isFragment bool) {
	if keys := dividingKeys(n); keys != nil && d.DividesByKeys(&plan.Aggregate{Input: n.Input, Keys: keys}) {
		if n.Share.Count = 1; len(n.Keys) > 0 {
			return n, true
		}
		count := expr.Column(0, n.Calls[0].Function.Result)
		sum := plan.AggregateCall{Args: []*expr.Expr{count}}
		sum.Function, d.err = aggregate.Bind("sum", nil, plan.TypesOf(sum.Args))
		return &plan.Aggregate{Input: &plan.Gather{Fragment: n}, Calls: []plan.AggregateCall{sum}}, false
	}
	final := *n
	n.Phase, final.Phase, final.Input = plan.Partial, plan.Final, &plan.Gather{Fragment: n}
	return &final, false
}

// dividingKeys returns nil unless every worker would see the same rows with the same keys. The values of a lone
// uniqExact can stand for the keys, as the shares' counts add up.
func dividingKeys(n *plan.Aggregate) []*expr.Expr {
	keys := n.Keys
	if len(keys) == 0 && len(n.Calls) == 1 && n.Calls[0].Function.Name == "uniqExact" && !n.Calls[0].Function.Result.Nullable {
		keys = n.Calls[0].Args
	}
	if len(keys) == 0 || n.Sets != nil || slices.ContainsFunc(keys, isVolatile) || !IsRepeatable(n.Input) {
		return nil
	}
	return keys
}

// divideJoin sends the right side along with each share of the left, where each left row's fate is its own.
func (d *divider) divideJoin(n *plan.Join) (_ plan.Node, isFragment bool) {
	joined := *n
	joined.Left, isFragment = d.divide(n.Left)
	if isFragment && d.err == nil && (n.Kind == plan.Left || n.Kind == plan.Inner && n.Strictness != plan.Any) {
		var right *plan.Values
		if right, d.err = d.Collect(n.Right); right != nil {
			joined.Right = right
			return &joined, true
		}
	}
	if joined.Right = d.whole(n.Right); isFragment {
		joined.Left = &plan.Gather{Fragment: joined.Left}
	}
	return &joined, false
}

// IsRepeatable reports whether a plan gives the same rows in the same order every time, if its scan does.
func IsRepeatable(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return !slices.ContainsFunc(n.Filter, isVolatile)
	case *plan.Filter:
		return !slices.ContainsFunc(n.Conditions, isVolatile) && IsRepeatable(n.Input)
	case *plan.Project:
		return !slices.ContainsFunc(n.Exprs, isVolatile) && IsRepeatable(n.Input)
	case *plan.ArrayJoin:
		return !slices.ContainsFunc(n.Arrays, isVolatile) && IsRepeatable(n.Input)
	}
	return false
}

// Spine returns the nodes from a fragment down to its scan.
func Spine(fragment plan.Node) []plan.Node {
	spine := []plan.Node{fragment}
	for inputs := fragment.Inputs(); len(inputs) > 0; inputs = (*inputs[0]).Inputs() {
		spine = append(spine, *inputs[0])
	}
	return spine
}

// ShareOf returns a fragment reading another relation, and keeping that share of any groups that are divided by keys.
func ShareOf(fragment plan.Node, relation plan.Relation, groups plan.Share) plan.Node {
	if scan, ok := fragment.(*plan.Scan); ok {
		share := *scan
		share.Relation = relation
		return &share
	}
	share := withInputs(fragment, func(input plan.Node) plan.Node { return input })
	*share.Inputs()[0] = ShareOf(*share.Inputs()[0], relation, groups)
	if grouping, ok := share.(*plan.Aggregate); ok && grouping.Share.Count > 0 {
		grouping.Share = groups
	}
	return share
}
