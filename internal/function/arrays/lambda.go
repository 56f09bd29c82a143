package arrays

import (
	"bytes"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	const required, optional = "func, array, ...", "[func,] array, ..."
	define("arrayMap", required, "Returns the lambda's result for each element.", func(call *function.Call) (function.Overload, error) {
		_, err := source(call, true)
		return kit.Identity(call.Type(0)), err
	})
	define("arrayFilter", required, "Returns the elements for which the lambda holds.", ofCondition(true, same, lists.Filter))
	define("arrayExists", optional, "Returns whether the lambda holds for some element.", ofCondition(false, always(column.UInt8), indexes(bytes.IndexByte)))
	define("arrayAll", optional, "Returns whether the lambda holds for every element.", ofCondition(false, always(column.UInt8), indexes(noZero)))
	define("arrayCount", optional, "Returns for how many elements the lambda holds.", ofCondition(false, always(column.UInt32), countOnes))
	for end, find := range map[string]func([]byte, byte) int{"First": bytes.IndexByte, "Last": bytes.LastIndexByte} {
		which := "the " + strings.ToLower(end) + " element for which the lambda holds, or "
		define("array"+end+"Index", required, "Returns the index of "+which+"0.", ofCondition(true, always(column.UInt32), indexes(find)))
		define("array"+end, required, "Returns "+which+"the type's default.", bindFind(find, false))
		define("array"+end+"OrNull", required, "Returns "+which+"NULL.", bindFind(find, true))
	}
	define("arrayFill", required, "Replaces each element for which the lambda fails with the one before it.", ofCondition(true, same, fillForward))
	define("arrayReverseFill", required, "Replaces each element for which the lambda fails with the one after it.", ofCondition(true, same, fillBackward))
	define("arraySplit", required, "Splits an array before each element for which the lambda holds.", ofCondition(true, column.ArrayOf, split(0)))
	define("arrayReverseSplit", required, "Splits an array after each element for which the lambda holds.", ofCondition(true, column.ArrayOf, split(1)))
}

// source returns which argument holds the elements that a function with a lambda works on. The
// first holds the lambda's results; without a lambda, the elements stand for those.
func source(call *function.Call, needsLambda bool) (int, error) {
	if _, err := allArrays(call); err != nil {
		return 0, err
	}
	switch {
	case call.Arguments[0].Lambda && call.Has(1):
		return 1, nil
	case needsLambda || call.Has(1):
		return 0, call.IllegalType(0, "a lambda")
	}
	return 0, nil
}

// maskKernel computes a result of type t from some lists and a one for each element that meets a condition.
type maskKernel func(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector

func ofCondition(needsLambda bool, result func(array *column.Type) *column.Type, run maskKernel) binder {
	return func(call *function.Call) (function.Overload, error) {
		array, err := source(call, needsLambda)
		if err != nil {
			return function.Overload{}, err
		}
		if condition := call.Type(0).Elem; condition.Layout() != column.U8 {
			return function.Overload{}, fault.New(fault.IllegalTypeOfArgument,
				"The condition of function %s must be UInt8 or Nullable(UInt8), but it is %s", call.Name, condition)
		}
		t := result(call.Type(array))
		return function.Overload{Result: t, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			return run(a, t, lists.Of(a, args[array]), lists.Of(a, args[0]).Elems.Truth(a)), nil
		}}, nil
	}
}

func findEach(a *column.Arena, list lists.View, mask []uint8, find func([]byte, byte) int) []uint32 {
	found := column.Alloc[uint32](a, len(list.Offsets)-1)
	for row := range found {
		from, to := list.Span(row)
		found[row] = uint32(find(mask[from:to], 1) + 1)
	}
	return found
}

func indexes(find func([]byte, byte) int) maskKernel {
	return func(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector {
		return numbers(a, t, findEach(a, list, mask, find))
	}
}

// noZero is a search that succeeds where a mask is all ones.
func noZero(mask []byte, _ byte) int { return -int(column.Flag(bytes.IndexByte(mask, 0) >= 0)) }

func countOnes(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector {
	result, counts := column.Make[uint32](a, t, len(list.Offsets)-1)
	for row := range counts {
		count := uint32(0)
		for _, one := range mask[list.Offsets[row]:list.Offsets[row+1]] {
			count += uint32(one)
		}
		counts[row] = count
	}
	return result
}

func bindFind(find func([]byte, byte) int, orNull bool) binder {
	result := func(array *column.Type) *column.Type { return array.Elem.WithNullable(array.Elem.Nullable || orNull) }
	bind := ofCondition(true, result, func(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector {
		return lists.Nth(a, t, list, findEach(a, list, mask, find))
	})
	return func(call *function.Call) (function.Overload, error) {
		overload, err := bind(call)
		if err == nil && orNull && !call.Type(1).Elem.CanBeNullable() {
			err = call.IllegalType(1, "an array of a type that can be Nullable")
		}
		return overload, err
	}
}

func fillForward(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector {
	positions := column.Sequence(a, len(mask))
	for row, end := range list.Offsets[1:] {
		for i := list.Offsets[row] + 1; i < end; i++ {
			if mask[i] == 0 {
				positions[i] = positions[i-1]
			}
		}
	}
	return lists.Make(t, list.Offsets, list.Elems.Gather(a, positions))
}

func fillBackward(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector {
	positions := column.Sequence(a, len(mask))
	for row, end := range list.Offsets[1:] {
		for i := int(end) - 2; i >= int(list.Offsets[row]); i-- {
			if mask[i] == 0 {
				positions[i] = positions[i+1]
			}
		}
	}
	return lists.Make(t, list.Offsets, list.Elems.Gather(a, positions))
}

// split cuts before an element if the one that lies this far before it meets the condition.
func split(behind uint32) maskKernel {
	return func(a *column.Arena, t *column.Type, list lists.View, mask []uint8) *column.Vector {
		starts := lists.NewPicker(a, len(list.Offsets)-1, len(mask)+1)
		for row, end := range list.Offsets[1:] {
			for i := list.Offsets[row]; i < end; i++ {
				if i == list.Offsets[row] || mask[i-behind] != 0 {
					starts.Add(i)
				}
			}
			starts.EndRow()
		}
		return lists.Make(t, starts.Offsets, lists.Make(t.Elem, append(starts.Positions, uint32(len(mask))), list.Elems))
	}
}
