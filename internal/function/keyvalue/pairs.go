package keyvalue

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

// binder is a [function.Definition.Bind].
type binder = func(call *function.Call) (function.Overload, error)

func init() {
	for field, part := range []string{"Key", "Value"} {
		noun, get := strings.ToLower(part), "map"+part+"s"
		register(function.Definition{Name: get, Syntax: "map", Summary: "Returns a map's " + noun + "s as an array.", Bind: lists.OrNull(bindField(field))})
		register(function.Definition{
			Name: "mapContains" + part, Aliases: []string{"mapContains"}[field:], Syntax: "map, " + noun, Summary: "Returns whether a map has a " + noun + ".",
			NeverLowCardinality: true,
			Bind: func(call *function.Call) (function.Overload, error) {
				return kit.Compose(kit.Apply(call, "has", kit.Apply(call, get, kit.Argument(call, 0)), kit.Argument(call, 1)))
			},
		})
		register(function.Definition{
			Name: "mapContains" + part + "Like", Syntax: "map, pattern", Bind: bindLike(field, false),
			Summary: "Returns whether a " + noun + " of a map matches a LIKE pattern.",
		})
		register(function.Definition{
			Name: "mapExtract" + part + "Like", Syntax: "map, pattern", Bind: bindLike(field, true),
			Summary: "Returns the entries whose " + noun + " matches a LIKE pattern.",
		})
	}
	for _, twin := range []struct{ name, syntax, summary string }{
		{"Concat", "map, ...", "Returns the entries of all the maps; a key may repeat."},
		{"Filter", "func, map", "Returns the entries for which the lambda holds."},
		{"Exists", "func, map", "Returns whether the lambda holds for some entry."},
		{"All", "func, map", "Returns whether the lambda holds for every entry."},
		{"Sort", "[func,] map", "Returns the entries in rising order of their keys or of the lambda's results."},
		{"ReverseSort", "[func,] map", "Returns the entries in falling order of their keys or of the lambda's results."},
		{"PartialSort", "[func,] limit, map", "Is mapSort, but promises the order of only the first entries."},
		{"PartialReverseSort", "[func,] limit, map", "Is mapReverseSort, but promises the order of only the first entries."},
	} {
		definition := function.Definition{Name: "map" + twin.name, Syntax: twin.syntax, Summary: twin.summary, SeesMarks: true, Bind: bindTwin("array" + twin.name)}
		if strings.Contains(twin.syntax, "func") {
			definition.Lambda = overEntries
		}
		register(definition)
	}
	register(function.Definition{
		Name: "mapApply", Syntax: "func, map", Lambda: overEntries, Bind: bindApply,
		Summary: "Returns the map of the (key, value) tuples that the lambda gives for the entries.",
	})
	register(function.Definition{Name: "mapUpdate", Syntax: "map, other", Summary: "Returns a map with the entries of another added, or put in place of its own.", Bind: bindUpdate})
}

func isMap(t *column.Type) bool { return t.Kind == column.KindMap }

// overEntries gives a lambda the key and the value of the last argument.
func overEntries(rest []function.Argument) ([]*column.Type, error) {
	if len(rest) == 0 || !isMap(rest[len(rest)-1].Type) {
		return nil, fault.New(fault.IllegalTypeOfArgument, "The last argument must be a map, for the lambda to take its keys and values")
	}
	return function.OverElements(rest[len(rest)-1:])
}

func bindField(field int) binder {
	return func(call *function.Call) (function.Overload, error) {
		if err := call.Require(isMap, "a map", 0); err != nil {
			return function.Overload{}, err
		}
		result := column.ArrayOf(call.Type(0).Elem.Fields[field])
		return function.Overload{Result: result, Kernel: func(_ *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			offsets, entries := args[0].List()
			return column.FromList(result, offsets, entries.Fields()[field]), nil
		}}, nil
	}
}

// bindTwin hands a call to a function on arrays, which sees each map as an array of pairs.
func bindTwin(name string) binder {
	return func(call *function.Call) (function.Overload, error) {
		var mapTypes []*column.Type
		arguments := slices.Clone(call.Arguments)
		for i, argument := range arguments {
			switch {
			case isMap(argument.Type):
				mapTypes, arguments[i] = append(mapTypes, argument.Type), function.Argument{Type: column.ArrayOf(elemOf(argument.Type))}
			case i == len(arguments)-1 || !argument.Lambda && !argument.Type.IsInteger():
				return function.Overload{}, call.IllegalType(i, "a map")
			}
		}
		twin, err := function.Bind(call.Session, name, arguments...)
		if err != nil {
			return function.Overload{}, err
		}
		result := twin.Result
		if result.Kind == column.KindArray {
			result = column.MapOf(result.Elem.Fields[0], result.Elem.Fields[1])
			if !slices.ContainsFunc(mapTypes, func(t *column.Type) bool { return !t.Equal(mapTypes[0]) }) {
				result = mapTypes[0]
			}
		}
		return function.Overload{Result: result, Kernel: twin.Run, KeepsForms: true}, nil
	}
}

func bindApply(call *function.Call) (function.Overload, error) {
	if !call.Arguments[0].Lambda {
		return function.Overload{}, call.IllegalType(0, "a lambda")
	}
	pair := call.Type(0).Elem
	if pair.Kind != column.KindTuple || len(pair.Fields) != 2 {
		return function.Overload{}, fault.New(fault.BadArguments, "The lambda of function mapApply must return a (key, value) tuple, but it returns %s", pair)
	}
	result, err := mapOf(pair.Fields[0], pair.Fields[1])
	return function.Overload{
		Result: result, KeepsForms: true,
		Kernel: func(_ *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) { return args[0], nil },
	}, err
}

func bindLike(field int, extract bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		if err := call.Require(isMap, "a map", 0); err != nil {
			return function.Overload{}, err
		}
		like, err := function.Bind(call.Session, "like", function.Argument{Type: call.Type(0).Elem.Fields[field]}, call.Arguments[1])
		result := column.UInt8
		if extract {
			result = call.Type(0)
		}
		return function.Overload{
			Result: result, KeepsForms: true,
			Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
				list := lists.Of(a, args[0].Flatten(a))
				owners := column.Owners(a, list.Offsets)
				matches, err := like.Run(a, []*column.Vector{list.Elems.Fields()[field], args[1].Gather(a, owners)}, len(owners))
				if err != nil {
					return nil, err
				}
				if extract {
					return lists.Filter(a, result, list, matches.Truth(a)), nil
				}
				found := column.AllocZeroed[uint8](a, rows)
				for i, match := range matches.Truth(a) {
					found[owners[i]] |= match
				}
				return column.FromValues(result, found), nil
			},
		}, err
	}
}

func bindUpdate(call *function.Call) (function.Overload, error) {
	if err := call.Require(isMap, "a map", 0, 1); err != nil {
		return function.Overload{}, err
	}
	result, err := cast.CommonType(call.Types()...)
	return function.Overload{
		Result: result, Coerce: []*column.Type{result, result},
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			old, updates, numbering := lists.Of(a, args[0]), lists.Of(a, args[1]), lists.NewNumbering(result.Elem.Fields[0])
			updateIDs := numbering.Add(a, updates.Elems.Fields()[0])
			oldIDs, updated := numbering.Find(a, old.Elems.Fields()[0]), numbering.NewSet(a)
			kept := column.Alloc[uint8](a, len(oldIDs))
			for row := range rows {
				updated.Reset(updateIDs[updates.Offsets[row]:updates.Offsets[row+1]]...)
				for i, to := old.Span(row); i < to; i++ {
					kept[i] = column.Flag(!updated.Has(oldIDs[i]))
				}
			}
			return lists.Concat(a, result, []*column.Vector{lists.Filter(a, result, old, kept), args[1]}, rows), nil
		},
	}, err
}
