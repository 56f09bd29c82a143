package maintain

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// subtract gives each group that loses a row one corrected row, or none if it is left empty. It
// reads only the rows that change, and what the target holds for their groups.
func (u *update) subtract(gone, come *rows) error {
	leaving := u.selected(gone, nil)
	lost, err := u.runtime().Collect(u.ctx, leaving)
	if err != nil {
		return err
	}
	if lost.Rows == 0 {
		return u.add(u.selected(come, nil), nil)
	}
	types := leaving.Types()
	held, holding := column.NewBatchBuilder(nil, types, lost.Rows), memory.Holding{Budget: u.Runtime.Budget}
	defer holding.Release()
	err = u.delete(u.heldIn(expr.NewSet(lost.Pick(u.identity))), func(t *exec.Thread, batch column.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		held.Append(column.Batch{Columns: batch.Columns[1:], Rows: batch.Rows})
		return holding.Resize(held.Size())
	})
	if err != nil {
		return err
	}
	b := builder{session: u.session}
	corrected := u.summed(&b, &plan.Union{Branches: []plan.Node{
		u.asNumbers(&b, &plan.Values{Columns: types, Batches: []column.Batch{held.Batch()}}, false),
		u.asNumbers(&b, &plan.Values{Columns: types, Batches: []column.Batch{lost}}, true),
		u.asNumbers(&b, u.selected(come, nil), false),
	}})
	if b.err != nil {
		return b.err
	}
	return u.add(withRows(corrected), u.asStates)
}

// asNumbers takes the outputs, and gives each measure as a plain number. Integers wrap around, so sums of them stay exact.
func (v *View) asNumbers(b *builder, outputs plan.Node, negated bool) plan.Node {
	values := columnsOf(outputs.Types())
	for i, out := range v.outputs {
		if !out.measure {
			continue
		}
		t := out.value.Type.Plain()
		if t.Kind == column.KindAggregateFunction {
			t, values[i] = numberIn(t), b.call("finalizeAggregation", values[i])
		}
		if negated {
			values[i] = b.call("negate", values[i])
		}
		values[i] = b.cast(values[i], t)
	}
	return &plan.Project{Input: outputs, Exprs: values}
}

// summed adds up the measures of each group.
func (v *View) summed(b *builder, numbers plan.Node) plan.Node {
	return v.regrouped(b, numbers, func(t *column.Type) (*aggregate.Function, error) {
		return aggregate.Bind("sum", nil, []*column.Type{t})
	})
}

// regrouped takes a column for each output, and gives the same types with one row for each group.
func (v *View) regrouped(b *builder, input plan.Node, fold func(*column.Type) (*aggregate.Function, error)) plan.Node {
	grouping, columns := &plan.Aggregate{Input: input}, columnsOf(input.Types())
	places := make([]int, len(columns))
	for i, out := range v.outputs {
		if !out.measure {
			places[i], grouping.Keys = len(grouping.Keys), append(grouping.Keys, columns[i])
		}
	}
	for i, out := range v.outputs {
		if out.measure && b.err == nil {
			call := plan.AggregateCall{Args: columns[i : i+1]}
			call.Function, b.err = fold(columns[i].Type)
			places[i], grouping.Calls = len(grouping.Keys)+len(grouping.Calls), append(grouping.Calls, call)
		}
	}
	if b.err != nil {
		return input
	}
	results, values := columnsOf(grouping.Types()), make([]*expr.Expr, len(columns))
	for i, place := range places {
		values[i] = b.cast(results[place], columns[i].Type)
	}
	return &plan.Project{Input: grouping, Exprs: values}
}

// asStates turns numbers back into states, where the target holds those.
func (v *View) asStates(a *column.Arena, batch column.Batch) (_ column.Batch, err error) {
	batch.Columns = slices.Clone(batch.Columns)
	for i, out := range v.outputs {
		if t := out.value.Type; out.measure && t.Kind == column.KindAggregateFunction && err == nil {
			batch.Columns[i], err = statesOf(a, t, batch.Columns[i].Flatten(a))
		}
	}
	return batch, err
}

// statesOf returns the states, of a count or a sum, that give some results.
func statesOf(a *column.Arena, t *column.Type, results *column.Vector) (*column.Vector, error) {
	name, args := "sum", []*column.Type{results.Type}
	if strings.HasPrefix(t.Function, "count") {
		name, args = "count", nil
	}
	f, err := aggregate.Bind(name, nil, args)
	if err != nil {
		return nil, err
	}
	accumulator := f.New()
	accumulator.Grow(results.Len())
	if args != nil {
		err = accumulator.Add(a, column.Sequence(a, results.Len()), []*column.Vector{results})
	}
	for row := 0; args == nil && row < results.Len() && err == nil; row++ {
		err = accumulator.AddAll(a, uint32(row), nil, int(results.Uint64(row)))
	}
	return aggregate.States(a, t, accumulator, 0, results.Len()), err
}
