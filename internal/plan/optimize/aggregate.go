package optimize

import (
	"slices"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// rewriteAggregate returns an aggregation over another input, with each expression changed.
func rewriteAggregate(n plan.Aggregate, input plan.Node, change func(*expr.Expr) *expr.Expr) *plan.Aggregate {
	n.Input, n.Keys = input, mapped(n.Keys, change)
	n.Calls = mapped(n.Calls, func(call plan.AggregateCall) plan.AggregateCall {
		call.Args = mapped(call.Args, change)
		return call
	})
	return &n
}

func (o optimizer) simplifyAggregate(n plan.Aggregate) plan.Node {
	if n.Phase != plan.Complete {
		return &n
	}
	if !slices.ContainsFunc(slices.Concat(n.Keys, callArgs(n.Calls)), dependsOnPosition) && !slices.ContainsFunc(n.Calls, dependsOnOrder) {
		n.Input = inAnyOrder(n.Input)
	}
	if scan, ok := n.Input.(*plan.Scan); ok {
		fields := readFields(scan, slices.Concat(n.Keys, callArgs(n.Calls)))
		n = *rewriteAggregate(n, fields.scan, fields.rewrite)
	}
	if n.Sets != nil {
		return &n
	}
	simpler := &plan.Aggregate{Input: n.Input, Keys: independentKeys(n.Keys)}
	results := mapped(n.Keys, func(key *expr.Expr) *expr.Expr { return overKeys(key, simpler.Keys) })
	for _, call := range n.Calls {
		result := o.shiftedSum(simpler, call)
		if result == nil {
			result = addCall(simpler, withoutIdleArgument(call))
		}
		results = append(results, result)
	}
	return merge(&plan.Project{Input: simpler, Exprs: results})
}

func dependsOnOrder(call plan.AggregateCall) bool {
	return !slices.Contains([]string{"count", "min", "max", "uniq", "uniqExact"}, call.Function.Name) &&
		(call.Function.Name != "sum" || call.Function.Result.IsFloat())
}

// independentKeys drops the keys that are constant or follow from others. One stays, since with
// none an empty input would give a row.
func independentKeys(keys []*expr.Expr) []*expr.Expr {
	for i := len(keys) - 1; i >= 0 && len(keys) > 1; i-- {
		if others := slices.Delete(slices.Clone(keys), i, i+1); overKeys(keys[i], others) != nil {
			keys = others
		}
	}
	return keys
}

// overKeys returns e as a function of the keys' columns, or nil if it is not one.
func overKeys(e *expr.Expr, keys []*expr.Expr) *expr.Expr {
	follows := true
	result := e.Replace(func(e *expr.Expr) *expr.Expr {
		if at := slices.IndexFunc(keys, e.Equal); at >= 0 {
			return expr.Column(at, e.Type)
		}
		follows = follows && e.Kind != expr.KindColumn && !isVolatile(e)
		return nil
	})
	if !follows {
		return nil
	}
	return result
}

// addCall returns the column of a call, adding it to the aggregation unless it has the same already.
func addCall(n *plan.Aggregate, call plan.AggregateCall) *expr.Expr {
	at := slices.IndexFunc(n.Calls, func(known plan.AggregateCall) bool {
		return known.Function.Name == call.Function.Name && len(known.Parameters)+len(call.Parameters) == 0 &&
			slices.EqualFunc(known.Args, call.Args, (*expr.Expr).Equal)
	})
	if at < 0 {
		at, n.Calls = len(n.Calls), append(n.Calls, call)
	}
	return expr.Column(len(n.Keys)+at, call.Function.Result)
}

func bindCall(name string, args ...*expr.Expr) (call plan.AggregateCall, ok bool) {
	function, err := aggregate.Bind(name, nil, plan.TypesOf(args))
	return plan.AggregateCall{Function: function, Args: args}, err == nil
}

// withoutIdleArgument turns count(x) into count() if x is never NULL, so that x is not read.
func withoutIdleArgument(call plan.AggregateCall) plan.AggregateCall {
	if call.Function.Name == "count" && len(call.Args) == 1 && !call.Args[0].Type.Nullable && len(call.Args[0].Args) == 0 {
		if rows, ok := bindCall("count"); ok {
			return rows
		}
	}
	return call
}

// shiftedSum computes sum(x ± k) of integers as sum(x) ± k·count(), which wraps around alike and
// shares one sum among all k. For any other call it returns nil.
func (o optimizer) shiftedSum(n *plan.Aggregate, call plan.AggregateCall) *expr.Expr {
	if call.Function.Name != "sum" || call.Args[0].Name() != "plus" && call.Args[0].Name() != "minus" {
		return nil
	}
	x, k := call.Args[0].Args[0], call.Args[0].Args[1]
	isPlain := func(t *column.Type) bool { return t.IsInteger() && t.Width() <= 8 && !t.Nullable }
	sum, ok := bindCall("sum", x)
	if !ok || k.Kind != expr.KindConstant || !isPlain(x.Type) || !isPlain(k.Type) {
		return nil
	}
	count, _ := bindCall("count")
	result, err := expr.Call(o.session, "multiply", k, addCall(n, count))
	if err == nil {
		result, err = expr.Call(o.session, call.Args[0].Name(), addCall(n, sum), result)
	}
	if err == nil {
		result, err = expr.Cast(o.session, result, call.Function.Result)
	}
	if err != nil {
		return nil
	}
	return result
}
