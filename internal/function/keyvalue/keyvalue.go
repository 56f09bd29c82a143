// Package keyvalue registers the functions on maps. A map lies in memory as an array of pairs,
// so many of them hand the work to a function on arrays. It exports nothing.
package keyvalue

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	register(function.Definition{
		Name: "map", Syntax: "[key, value, ...]", Summary: "Returns a map of the keys and values, given in turn.", SeesMarks: true, Bind: bindMap,
	})
	register(function.Definition{
		Name: "mapFromArrays", Aliases: []string{"MAP_FROM_ARRAYS"}, Syntax: "keys, values", SeesMarks: true, Bind: bindFromArrays,
		Summary: "Returns the map with the keys of one array and the values of another.",
	})
}

// register adds a function. All here see NULLs, since a map cannot be one.
func register(definition function.Definition) {
	definition.Category, definition.SeesNulls = "Maps", true
	function.Register(definition)
}

func mapOf(key, value *column.Type) (*column.Type, error) {
	if key.Nullable {
		return nil, fault.New(fault.BadArguments, "A map cannot have a key of type %s", key)
	}
	return column.MapOf(key, value), nil
}

func makeMaps(t *column.Type, offsets []uint32, keys, values *column.Vector) *column.Vector {
	fields := []*column.Vector{keys.WithType(t.Elem.Fields[0]), values.WithType(t.Elem.Fields[1])}
	return column.FromList(t, offsets, column.FromFields(t.Elem, keys.Len(), fields))
}

// everyOther returns the items at one place and at each second one after it.
func everyOther[T any](items []T, first int) (picked []T) {
	for i := first; i < len(items); i += 2 {
		picked = append(picked, items[i])
	}
	return picked
}

func bindMap(call *function.Call) (function.Overload, error) {
	if len(call.Arguments)%2 != 0 {
		return function.Overload{}, fault.New(fault.NumberOfArgumentsDoesntMatch,
			"Function map requires an even number of arguments, but was given %d", len(call.Arguments))
	}
	key, keyErr := cast.CommonType(everyOther(call.Types(), 0)...)
	value, valueErr := cast.CommonType(everyOther(call.Types(), 1)...)
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return function.Overload{}, err
	}
	result, err := mapOf(key, value)
	return function.Overload{
		Result: result, Coerce: slices.Repeat([]*column.Type{key, value}, len(call.Arguments)/2), KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			offsets, keys := lists.Interleave(a, key, everyOther(args, 0), rows)
			_, values := lists.Interleave(a, value, everyOther(args, 1), rows)
			return makeMaps(result, offsets, keys, values), nil
		},
	}, err
}

// elemOf returns the type of an array's elements, or of a map's as a tuple without names.
func elemOf(t *column.Type) *column.Type {
	if t.Kind == column.KindMap {
		return column.TupleOf(t.Elem.Fields...)
	}
	return t.Elem
}

func bindFromArrays(call *function.Call) (function.Overload, error) {
	if err := call.Require(func(t *column.Type) bool { return t.Layout() == column.List }, "an array or a map", 0, 1); err != nil {
		return function.Overload{}, err
	}
	result := column.MapOf(elemOf(call.Type(0)).WithNullable(false), elemOf(call.Type(1)))
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
		offsets, elems, err := lists.Aligned(a, call.Name, args)
		if err != nil {
			return nil, err
		}
		if slices.Contains(elems[0].Nulls(), 1) {
			return nil, fault.New(fault.BadArguments, "The keys given to function mapFromArrays must not be NULL")
		}
		return makeMaps(result, offsets, elems[0], elems[1]), nil
	}}, nil
}
