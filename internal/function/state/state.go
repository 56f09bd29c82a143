// Package state registers the scalar functions that run an aggregate function on each row:
// over an array's elements, or to make or finish a state.
package state

import (
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

const category = "Aggregate states"

func init() {
	function.Register(function.Definition{Name: "arrayReduce", Category: category, Syntax: "name, array, ...", Bind: bindReduce,
		Summary: "Applies the named aggregate function to the elements of arrays."})
	function.Register(function.Definition{Name: "arrayReduceInRanges", Category: category, Syntax: "name, ranges, array, ...",
		Bind: bindReduceInRanges, Summary: "Applies the named aggregate function to each (start, length) range of the elements of arrays."})
	function.Register(function.Definition{Name: "initializeAggregation", Category: category, Syntax: "name, x, ...", SeesNulls: true,
		NeverLowCardinality: true, Bind: bindInitialize, Summary: "Applies the named aggregate function, such as 'sumState', to one row."})
	function.Register(function.Definition{Name: "finalizeAggregation", Category: category, Syntax: "state", Bind: bindFinalize,
		Summary: "Gives the result of an aggregate function's state."})
}

// bindNamed binds the aggregate function that the first argument names.
func bindNamed(call *function.Call, args []*column.Type) (*aggregate.Function, error) {
	text, err := call.ConstantString(0)
	if err != nil {
		return nil, err
	}
	name, parameters, err := aggregate.ParseName(text)
	if err != nil {
		return nil, err
	}
	return aggregate.Bind(name, parameters, args)
}

// bindOverElements binds it for the elements of the arguments from one on.
func bindOverElements(call *function.Call, from int) (*aggregate.Function, error) {
	var elems []*column.Type
	for i := from; call.Has(i); i++ {
		if call.Type(i).Kind != column.KindArray {
			return nil, call.IllegalType(i, "an array")
		}
		elems = append(elems, call.Type(i).Elem)
	}
	return bindNamed(call, elems)
}

// reduce gives each row to a group, and returns the results of that many groups.
func reduce(a *column.Arena, f *aggregate.Function, count int, groups []uint32, args []*column.Vector) (*column.Vector, error) {
	accumulator := f.New()
	accumulator.Grow(count)
	if err := accumulator.Add(a, groups, args); err != nil {
		return nil, err
	}
	return accumulator.Finish(a, 0, count)
}

func bindReduce(call *function.Call) (function.Overload, error) {
	f, err := bindOverElements(call, 1)
	if err != nil {
		return function.Overload{}, err
	}
	return function.Overload{Result: f.Result, KeepsForms: true, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		offsets, elems, err := aggregate.Elements(a, args[1:])
		if err != nil {
			return nil, err
		}
		return reduce(a, f, rows, column.Owners(a, offsets), elems)
	}}, nil
}

func bindReduceInRanges(call *function.Call) (function.Overload, error) {
	if t := call.Type(1); t.Kind != column.KindArray || t.Elem.Kind != column.KindTuple || len(t.Elem.Fields) != 2 ||
		!t.Elem.Fields[0].IsInteger() || !t.Elem.Fields[1].IsInteger() {
		return function.Overload{}, call.IllegalType(1, "an array of tuples of two integers")
	}
	f, err := bindOverElements(call, 2)
	if err != nil {
		return function.Overload{}, err
	}
	result := column.ArrayOf(f.Result)
	return function.Overload{Result: result, KeepsForms: true, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
		offsets, elems, err := aggregate.Elements(a, args[2:])
		if err != nil {
			return nil, err
		}
		rangeOffsets, ranges := args[1].TightList(a)
		accumulator := f.New()
		accumulator.Grow(ranges.Len())
		for i, row := range column.Owners(a, rangeOffsets) {
			from, to := clip(ranges.Fields()[0].Int64(i), ranges.Fields()[1].Uint64(i), int64(offsets[row+1]-offsets[row]))
			piece := column.Batch{Columns: elems}.Slice(int(offsets[row])+from, int(offsets[row])+to)
			if err := accumulator.AddAll(a, uint32(i), piece.Columns, to-from); err != nil {
				return nil, err
			}
		}
		values, err := accumulator.Finish(a, 0, ranges.Len())
		if err != nil {
			return nil, err
		}
		return column.FromList(result, rangeOffsets, values.Flatten(a)), nil
	}}, nil
}

// clip returns the part of an array that a range covers. It starts from 1, or from -1 at the end.
func clip(start int64, length uint64, size int64) (from, to int) {
	switch {
	case start == 0:
		return 0, 0
	case start > 0:
		start = min(start-1, size)
	default:
		start = max(size+start, 0)
	}
	return int(start), int(start) + int(min(length, uint64(size-start)))
}

func bindInitialize(call *function.Call) (function.Overload, error) {
	f, err := bindNamed(call, call.Types()[1:])
	return eachRow(f, 1), err
}

func bindFinalize(call *function.Call) (function.Overload, error) {
	if call.Type(0).Kind != column.KindAggregateFunction {
		return function.Overload{}, call.IllegalType(0, "an AggregateFunction")
	}
	f, err := aggregate.ForStates(call.Type(0))
	return eachRow(f, 0), err
}

// eachRow makes every row a group, with the arguments from one on.
func eachRow(f *aggregate.Function, from int) function.Overload {
	if f == nil {
		return function.Overload{}
	}
	return function.Overload{Result: f.Result, KeepsForms: true, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		return reduce(a, f, rows, column.Sequence(a, rows), args[from:])
	}}
}
