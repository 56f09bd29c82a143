package arrays

import (
	"cmp"
	"math/rand/v2"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	for word, descending := range map[string]bool{"": false, "Reverse": true} {
		direction := map[bool]string{false: "rising", true: "falling"}[descending]
		define("array"+word+"Sort", "[func,] array, ...", "Returns the elements in "+direction+" order of themselves or of the lambda's results.", bindSort(descending))
		function.Register(function.Definition{
			Name: "arrayPartial" + word + "Sort", Category: "Arrays", Syntax: "[func,] limit, array, ...", SeesNulls: true,
			Summary: "Is array" + word + "Sort, but promises the order of only the first elements.",
			Lambda:  func(rest []function.Argument) ([]*column.Type, error) { return overArrays(rest[min(1, len(rest)):]) },
			Bind:    bindPartialSort("array" + word + "Sort"),
		})
	}
	for _, definition := range []function.Definition{
		{Name: "arrayShuffle", Syntax: "array[, seed]", Summary: "Returns the elements in a random order.", Bind: bindShuffle(1, false)},
		{
			Name: "arrayPartialShuffle", Syntax: "array[, limit[, seed]]", Bind: bindShuffle(2, false),
			Summary: "Is arrayShuffle, but promises that only the first elements are drawn at random.",
		},
		{Name: "arrayRandomSample", Syntax: "array, n", Summary: "Returns at most n of the elements, drawn at random.", Bind: bindShuffle(2, true)},
	} {
		definition.Category, definition.SeesNulls, definition.Stability = "Arrays", true, function.Volatile
		function.Register(definition)
	}
}

func bindSort(descending bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		array, err := source(call, false)
		result := call.Type(array)
		return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			list := lists.Of(a, args[array])
			return lists.Make(result, list.Offsets, list.Elems.Gather(a, lists.SortOrder(a, lists.Of(a, args[0]), descending))), nil
		}}, err
	}
}

func bindPartialSort(whole string) binder {
	return func(call *function.Call) (function.Overload, error) {
		limit := int(column.Flag(call.Arguments[0].Lambda))
		if err := call.Require(isPlainCount, "an integer", limit); err != nil {
			return function.Overload{}, err
		}
		var terms []kit.Term
		for i := range call.Arguments {
			if i != limit {
				terms = append(terms, kit.Argument(call, i))
			}
		}
		return kit.Compose(kit.Apply(call, whole, terms...))
	}
}

// bindShuffle binds a function whose seed, if given, is that argument. A sample keeps only as many elements as the second says.
func bindShuffle(seedAt int, sample bool) binder {
	return func(call *function.Call) (_ function.Overload, err error) {
		if err := cmp.Or(call.Require(isArray, "an array", 0), call.Require(isPlainCount, "an integer", 1, 2)); err != nil {
			return function.Overload{}, err
		}
		if sample && !call.Type(1).IsUnsigned() {
			return function.Overload{}, call.IllegalType(1, "an unsigned integer")
		}
		var seed int64
		if call.Has(seedAt) {
			seed, err = call.ConstantInt(seedAt)
		}
		result := call.Type(0)
		return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			state := uint64(seed)
			if !call.Has(seedAt) {
				state = rand.Uint64()
			}
			random, list := rand.New(rand.NewPCG(state, state)), lists.Of(a, args[0])
			picker := lists.NewPicker(a, rows, list.Total(rows))
			for row := range rows {
				start := len(picker.Positions)
				picker.AddRange(list.Span(row))
				drawn := picker.Positions[start:]
				random.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
				if sample {
					picker.Positions = picker.Positions[:start+int(min(uint64(len(drawn)), args[1].Uint64(row)))]
				}
				picker.EndRow()
			}
			return picker.Vector(a, result, list.Elems), nil
		}}, err
	}
}
