package keyvalue

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	const also = " A tuple of an array of keys and an array of values may stand for a map."
	register(function.Definition{Name: "mapAdd", Syntax: "map, other, ...", Summary: "Returns the sum of the values of each key." + also, Bind: bindSum(false)})
	register(function.Definition{
		Name: "mapSubtract", Syntax: "map, other, ...", Summary: "Returns for each key the first map's value less the others'." + also, Bind: bindSum(true),
	})
	register(function.Definition{
		Name: "mapPopulateSeries", Syntax: "map_or_keys[, values][, last]", Bind: bindSeries,
		Summary: "Returns a map with every integer key from its least up to its greatest, or to last; the keys added have default values.",
	})
}

// asArrays returns the overload that gives a map as a tuple of its keys and its values.
func asArrays(call *function.Call, result kit.Term) (function.Overload, error) {
	return kit.Compose(kit.Apply(call, "tuple", kit.Apply(call, "mapKeys", result), kit.Apply(call, "mapValues", result)))
}

func bindSumOfTuples(call *function.Call) (function.Overload, error) {
	terms := make([]kit.Term, len(call.Arguments))
	for i, t := range call.Types() {
		if t.Kind != column.KindTuple || len(t.Fields) != 2 {
			return function.Overload{}, call.IllegalType(i, "a tuple of two arrays, like the first")
		}
		terms[i] = kit.Apply(call, "mapFromArrays", kit.Argument(call, i).Field(0), kit.Argument(call, i).Field(1))
	}
	return asArrays(call, kit.Apply(call, call.Name, terms...))
}

func bindSum(subtract bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		if call.Type(0).Kind == column.KindTuple {
			return bindSumOfTuples(call)
		}
		for i, t := range call.Types() {
			if !isMap(t) {
				return function.Overload{}, call.IllegalType(i, "a map")
			}
		}
		common, err := cast.CommonType(call.Types()...)
		if err != nil {
			return function.Overload{}, err
		}
		sum, err := function.Bind(call.Session, "arraySum", function.Argument{Type: column.ArrayOf(common.Elem.Fields[1])})
		if err != nil {
			return function.Overload{}, call.IllegalType(0, "a map of numbers")
		}
		result := column.MapOf(common.Elem.Fields[0], sum.Result)
		sum, sumErr := function.Bind(call.Session, "arraySum", function.Argument{Type: column.ArrayOf(sum.Result)})
		negate, negateErr := function.Bind(call.Session, "negate", function.Argument{Type: result.Elem.Fields[1]})
		return function.Overload{
			Result: result, Coerce: slices.Repeat([]*column.Type{result}, len(call.Arguments)),
			Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
				for i := 1; subtract && i < len(args); i++ {
					list := lists.Of(a, args[i])
					negated, err := negate.Run(a, list.Elems.Fields()[1:], list.Elems.Len())
					if err != nil {
						return nil, err
					}
					args[i] = makeMaps(result, list.Offsets, list.Elems.Fields()[0], cast.Numbers(a, negated.Flatten(a), sum.Result))
				}
				return sumByKey(a, result, lists.Of(a, lists.Concat(a, result, args, rows)), sum)
			},
		}, cmp.Or(sumErr, negateErr)
	}
}

// sumByKey sorts each row's entries by key, and makes one entry of each run.
func sumByKey(a *column.Arena, t *column.Type, list lists.View, sum *function.Bound) (*column.Vector, error) {
	sorted := list.Elems.Gather(a, lists.SortOrder(a, list.With(list.Elems.Fields()[0]), false)).Fields()
	keys, values := sorted[0], sorted[1]
	starts := column.AllocZeroed[uint8](a, keys.Len()+1)
	for _, start := range list.Offsets {
		starts[start] = 1
	}
	keys.Changes(a, starts[:keys.Len()])
	runs := column.FromList(column.ArrayOf(values.Type), column.Selected(a, starts), values)
	totals, err := sum.Run(a, []*column.Vector{runs}, runs.Len())
	if err != nil {
		return nil, err
	}
	offsets, distinct := lists.Filter(a, column.ArrayOf(keys.Type), list.With(keys), starts[:keys.Len()]).List()
	return makeMaps(t, offsets, distinct, totals.Flatten(a)), nil
}

func bindSeries(call *function.Call) (function.Overload, error) {
	result := call.Type(0)
	if result.Kind == column.KindArray && call.Has(1) {
		terms := []kit.Term{kit.Apply(call, "mapFromArrays", kit.Argument(call, 0), kit.Argument(call, 1))}
		if call.Has(2) {
			terms = append(terms, kit.Argument(call, 2))
		}
		return asArrays(call, kit.Apply(call, call.Name, terms...))
	}
	isKey := func(t *column.Type) bool { return t.IsInteger() && t.Width() <= 8 && !t.Nullable }
	if !isMap(result) || !isKey(result.Elem.Fields[0]) || call.Has(2) {
		return function.Overload{}, call.IllegalType(0, "a map with integer keys, or an array of them")
	}
	return function.Overload{
		Result: result, Coerce: []*column.Type{nil, result.Elem.Fields[0]},
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			return series(a, result, args, rows)
		},
	}, call.Require(isKey, "an integer", 1)
}

func series(a *column.Arena, t *column.Type, args []*column.Vector, rows int) (*column.Vector, error) {
	list, keyType, valueType := lists.Of(a, args[0]), t.Elem.Fields[0], t.Elem.Fields[1]
	keys := list.Elems.Fields()[0]
	order, made, picker := lists.SortOrder(a, list.With(keys), false), column.NewBuilder(a, keyType, keys.Len()), lists.NewPicker(a, rows, keys.Len())
	for row := range rows {
		if from, to := list.Span(row); from < to {
			first, lasts, last := int(order[from]), keys, int(order[to-1])
			if len(args) > 1 {
				lasts, last = args[1], row
			}
			span, start := lasts.Uint64(last)-keys.Uint64(first), len(picker.Positions)
			if column.Compare(keys, first, lasts, last) > 0 {
				picker.EndRow()
				continue
			}
			if err := lists.CheckSize(fault.TooLargeArraySize, "mapPopulateSeries", max(span, span+uint64(start))); err != nil {
				return nil, err
			}
			picker.AddCopies(uint32(keys.Len()), int(span)+1)
			for step := range int64(span) + 1 {
				made.AppendInt64(keys.Int64(first) + step)
			}
			for _, entry := range slices.Backward(order[from:to]) { // the first of equal keys wins
				if step := keys.Uint64(int(entry)) - keys.Uint64(first); step <= span {
					picker.Positions[start+int(step)] = entry
				}
			}
		}
		picker.EndRow()
	}
	values := column.Concat(a, valueType, list.Elems.Fields()[1], column.Default(valueType, 1))
	return makeMaps(t, picker.Offsets, made.Vector(), values.Gather(a, picker.Positions)), nil
}
