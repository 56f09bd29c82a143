package maintain

import (
	"context"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// Verify checks the maintained views that fill or follow a table. It compares the groups, their
// counts, and every value that does not depend on the order in which rows were aggregated.
func (w *Workspace) Verify(ctx context.Context, snapshot *catalog.Snapshot, t *catalog.Table) error {
	for _, stored := range append(snapshot.ViewsInto(t), Downstream(snapshot, t.ID)...) {
		if !stored.Maintained {
			continue
		}
		v, err := Compile(snapshot, stored)
		if err != nil {
			return err
		}
		differences, err := v.differences()
		if err == nil {
			err = w.runtime().Run(ctx, differences, func(column.Batch) error { return v.damaged() })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// differences returns the plan of the rows that the target and the SELECT do not have equally often.
func (v *View) differences() (plan.Node, error) {
	b := builder{session: v.session}
	node, outputs := v.held()
	both := &plan.Union{Branches: []plan.Node{
		v.comparable(&b, &plan.Project{Input: node, Exprs: outputs}, 1), v.comparable(&b, v.selected(whole(v.source), nil), -1),
	}}
	sum, err := aggregate.Bind("sum", nil, []*column.Type{column.Int64})
	if b.err != nil {
		return nil, b.err
	}
	columns := columnsOf(both.Types())
	last := len(columns) - 1
	return withRows(&plan.Aggregate{Input: both, Keys: columns[:last], Calls: []plan.AggregateCall{{Function: sum, Args: columns[last:]}}}), err
}

// comparable takes the outputs, and gives the values to compare and then a sign.
func (v *View) comparable(b *builder, outputs plan.Node, sign int64) plan.Node {
	if v.method == adding || v.method == merging {
		outputs = v.regrouped(b, outputs, func(t *column.Type) (*aggregate.Function, error) {
			if f, err := aggregate.ForColumn(t); f != nil || err != nil {
				return f, err
			}
			return aggregate.Bind("sum", nil, []*column.Type{t})
		})
		if len(v.identity) == 0 {
			outputs = withRows(outputs)
		}
	}
	var values []*expr.Expr
	for i, value := range columnsOf(outputs.Types()) {
		if v.outputs[i].measure && !v.isRepeatable(v.outputs[i]) {
			continue
		}
		if value.Type.Kind == column.KindAggregateFunction {
			value = b.call("finalizeAggregation", value)
		}
		values = append(values, value)
	}
	return &plan.Project{Input: outputs, Exprs: append(values, expr.Constant(column.Of(column.Int64, sign)))}
}

// isRepeatable reports whether a measure comes out the same in whatever order and pieces its rows are taken.
func (v *View) isRepeatable(out output) bool {
	return !slices.ContainsFunc(expr.Columns(out.given), func(c int) bool {
		if c < len(v.grouping.Keys) {
			return false
		}
		call := &v.grouping.Calls[c-len(v.grouping.Keys)]
		name, types := nameOf(call), plan.TypesOf(call.Args)
		if len(types) > 0 && types[0].Kind == column.KindAggregateFunction {
			types = types[0].Fields
		}
		for _, suffix := range []string{"State", "Merge", "If"} {
			name = strings.TrimSuffix(name, suffix)
		}
		if name == "sum" || name == "avg" {
			return !isExact(types[0])
		}
		return !slices.Contains([]string{"count", "min", "max", "uniqExact", "groupBitAnd", "groupBitOr", "groupBitXor"}, name)
	})
}
