package arrays

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	for name, summary := range map[string]string{"arrayElement": "the type's default", "arrayElementOrNull": "NULL"} {
		function.Register(function.Definition{
			Name: name, Category: "Arrays", Syntax: "array, index", Bind: bindElement,
			Summary: "Returns the element at an index from 1, counted from the end if negative, or a map's value for a key; else " + summary + ".",
		})
	}
	define("has", "array, x", "Returns whether an array has an element, or a map a key.", bindSearch(column.UInt8, false))
	define("indexOf", "array, x", "Returns the index of the first element equal to a value, or 0.", bindSearch(column.UInt64, false))
	define("indexOfAssumeSorted", "array, x", "Is indexOf, for an array in rising order.", bindSearch(column.UInt64, false))
	define("countEqual", "array, x", "Returns how many elements equal a value.", bindSearch(column.UInt64, true))
}

func bindElement(call *function.Call) (function.Overload, error) {
	if call.Type(0).Kind == column.KindMap {
		return bindMapValue(call)
	}
	if !isArray(call.Type(0)) {
		return function.Overload{}, call.IllegalType(0, "an array or a map")
	}
	if index := call.Arguments[1].Constant; index != nil && call.Arguments[0].Constant == nil && call.Name == "arrayElement" &&
		isCount(index.Type) && !index.IsNull(0) && index.Int64(0) == 0 {
		return function.Overload{}, fault.New(fault.ZeroArrayOrTupleIndex, "The indexes of an array start at 1, not 0")
	}
	result := elementType(call, call.Type(0).Elem)
	overload := function.Overload{Result: result, KeepsConstants: true}
	var dictionary *column.Vector
	if constant := call.Arguments[0].Constant; constant != nil && call.Arguments[1].Constant == nil {
		dictionary = column.Concat(nil, result, column.Default(result, 1), lists.Of(nil, constant).Elems).Share()
	}
	overload.Kernel = func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		list, numbers := lists.Of(a, args[0]), column.Alloc[uint32](a, rows)
		for row, index := range lists.Ints(a, args[1], 0) {
			size := int64(list.Len(row))
			if index < 0 {
				index += size + 1
			}
			if uint64(index) > uint64(size) {
				index = 0
			}
			numbers[row] = uint32(index)
		}
		if dictionary != nil {
			return column.FromCodes(dictionary, numbers), nil
		}
		return lists.Nth(a, result, list, numbers), nil
	}
	return overload, call.Require(isCount, "an integer", 1)
}

func elementType(call *function.Call, elem *column.Type) *column.Type {
	if call.Name == "arrayElementOrNull" && elem.CanBeNullable() {
		return elem.WithNullable(true)
	}
	return elem
}

// keysOf returns what a search looks through: an array's elements, or a map's keys.
func keysOf(list lists.View, t *column.Type) lists.View {
	if t.Kind == column.KindMap {
		return list.With(list.Elems.Fields()[0])
	}
	return list
}

// searchFor binds a search for a call's second argument in its first, whose results go to finish.
func searchFor(
	call *function.Call, result *column.Type, count bool, finish func(a *column.Arena, list lists.View, found []uint32) *column.Vector,
) (function.Overload, error) {
	container, elem := call.Type(0), call.Type(0).Elem
	if container.Kind == column.KindMap {
		elem = elem.Fields[0]
	}
	elem, value, err := lists.Sought(call, elem, call.Arguments[1])
	if err != nil {
		return function.Overload{}, err
	}
	var known *column.Vector
	if constant := call.Arguments[0].Constant; constant != nil {
		known = keysOf(lists.Of(nil, constant), container).Elems
	}
	search, err := lists.Searcher(call, known, elem, count)
	coerced := column.ArrayOf(elem)
	if container.Kind == column.KindMap {
		coerced = column.MapOf(elem, container.Elem.Fields[1])
	}
	return function.Overload{
		Result: result, Coerce: []*column.Type{coerced, value}, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			list := lists.Of(a, args[0])
			return finish(a, list, search(a, keysOf(list, container), args[1])), nil
		},
	}, err
}

func bindMapValue(call *function.Call) (function.Overload, error) {
	key, result := call.Type(0).Elem.Fields[0], elementType(call, call.Type(0).Elem.Fields[1])
	if _, _, err := lists.Comparable(key, call.Type(1)); err != nil {
		return function.Overload{}, call.IllegalType(1, "a key of "+call.Type(0).String())
	}
	return searchFor(call, result, false, func(a *column.Arena, list lists.View, found []uint32) *column.Vector {
		return lists.Nth(a, result, list.With(list.Elems.Fields()[1]), found)
	})
}

func bindSearch(result *column.Type, count bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		if call.Type(0).Layout() != column.List {
			return function.Overload{}, call.IllegalType(0, "an array or a map")
		}
		if call.Type(1).Kind == column.KindNothing && isArray(call.Type(0)) && !call.Type(0).Elem.Nullable {
			return kit.Constant(column.Default(result, 1).Base())
		}
		return searchFor(call, result, count, func(a *column.Arena, _ lists.View, found []uint32) *column.Vector {
			return numbers(a, result, found)
		})
	}
}
