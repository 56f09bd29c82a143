// Package tuples registers the functions that make tuples, take them apart and compute with
// them field by field. It exports nothing.
package tuples

import (
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	for _, definition := range []function.Definition{
		{Name: "tuple", Syntax: "[x, ...]", Summary: "Returns a tuple of the arguments.", Bind: bindTuple},
		{
			Name: "tupleElement", Syntax: "tuple, index_or_name[, default]", Bind: bindElement,
			Summary: "Returns a field of a tuple, or of each tuple in an array, by its name or its index from 1.",
		},
		{Name: "tupleConcat", Syntax: "tuple, ...", Summary: "Returns a tuple of the fields of all the arguments.", Bind: bindConcat},
		{Name: "tupleNames", Syntax: "tuple", Summary: "Returns the names of a tuple's fields, or their indexes as text.", Bind: bindNames},
		{Name: "tupleToNameValuePairs", Syntax: "tuple", Summary: "Returns an array of the name and value of each field.", Bind: bindPairs},
		{Name: "flattenTuple", Syntax: "tuple", Summary: "Returns a named tuple with the fields of its inner tuples under dotted names.", Bind: bindFlatten},
	} {
		definition.Category, definition.SeesNulls, definition.SeesMarks = "Tuples", true, true
		function.Register(definition)
	}
}

func isTuple(t *column.Type) bool { return t.Kind == column.KindTuple && !t.Nullable }

// rearranged returns the overload whose result has the fields that pick takes from the arguments.
func rearranged(result *column.Type, pick func(args []*column.Vector) []*column.Vector) function.Overload {
	return function.Overload{Result: result, Kernel: func(_ *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		return column.FromFields(result, rows, pick(args)), nil
	}}
}

func bindTuple(call *function.Call) (function.Overload, error) {
	return rearranged(column.TupleOf(call.Types()...), slices.Clone), nil
}

func bindElement(call *function.Call) (function.Overload, error) {
	tuple := call.Type(0)
	for tuple.Kind == column.KindArray {
		tuple = tuple.Elem
	}
	if tuple.Kind != column.KindTuple {
		return function.Overload{}, call.IllegalType(0, "a tuple or an array of tuples")
	}
	selector := call.Arguments[1].Constant
	if selector == nil || selector.IsNull(0) || !selector.Type.IsInteger() && !selector.Type.IsString() {
		return function.Overload{}, call.IllegalType(1, "a constant integer or string")
	}
	index, err := fieldIndex(tuple, selector)
	if err != nil && call.Has(2) {
		return function.Overload{
			Result: call.Type(2), KeepsForms: true,
			Kernel: func(_ *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) { return args[2], nil },
		}, nil
	}
	if err != nil {
		return function.Overload{}, err
	}
	result := fieldType(call.Type(0), index)
	return function.Overload{
		Result: result, KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			return args[0].WithBase(field(a, result, args[0].Base(), index)), nil
		},
	}, nil
}

func fieldIndex(tuple *column.Type, selector *column.Vector) (int, error) {
	if selector.Type.IsString() {
		name := string(selector.Bytes(0))
		if index := slices.Index(names(tuple), name); index >= 0 {
			return index, nil
		}
		return 0, fault.New(fault.BadArguments, "%s has no element named '%s'%s", tuple, name, fault.Suggest(name, slices.Values(tuple.Names)))
	}
	number, size := selector.Int64(0), int64(len(tuple.Fields))
	switch {
	case number >= 1 && number <= size:
		return int(number - 1), nil
	case number < 0 && number >= -size && selector.Type.IsSigned():
		return int(size + number), nil
	}
	return 0, fault.New(fault.ArgumentOutOfBound, "%s has no element with index %d", tuple, number)
}

func fieldType(t *column.Type, index int) *column.Type {
	if t.Kind == column.KindArray {
		return column.ArrayOf(fieldType(t.Elem, index))
	}
	if t.Nullable && t.Fields[index].CanBeNullable() {
		return t.Fields[index].WithNullable(true)
	}
	return t.Fields[index]
}

func field(a *column.Arena, t *column.Type, v *column.Vector, index int) *column.Vector {
	if v.Type.Kind == column.KindArray {
		offsets, elems := v.List()
		return column.FromList(t, offsets, field(a, t.Elem, elems, index))
	}
	values := v.Fields()[index]
	if v.Nulls() != nil && t.Nullable {
		values = values.WithNulls(column.AnyNull(a, v, values))
	}
	return values.WithType(t)
}

func names(tuple *column.Type) []string {
	if tuple.Names != nil {
		return tuple.Names
	}
	numbers := make([]string, len(tuple.Fields))
	for i := range numbers {
		numbers[i] = strconv.Itoa(i + 1)
	}
	return numbers
}

func bindConcat(call *function.Call) (function.Overload, error) {
	var types []*column.Type
	for i, t := range call.Types() {
		if types = append(types, t.Fields...); !isTuple(t) {
			return function.Overload{}, call.IllegalType(i, "a tuple")
		}
	}
	return rearranged(column.TupleOf(types...), func(args []*column.Vector) (fields []*column.Vector) {
		for _, arg := range args {
			fields = append(fields, arg.Fields()...)
		}
		return fields
	}), nil
}

func bindNames(call *function.Call) (function.Overload, error) {
	if call.Type(0).Kind != column.KindTuple {
		return function.Overload{}, call.IllegalType(0, "a tuple")
	}
	elems := column.OfStrings(names(call.Type(0))...)
	return kit.Constant(column.FromList(column.ArrayOf(column.String), []uint32{0, uint32(elems.Len())}, elems))
}

func bindPairs(call *function.Call) (function.Overload, error) {
	tuple := call.Type(0).Plain()
	if !isTuple(tuple) || len(tuple.Fields) == 0 || slices.ContainsFunc(tuple.Fields, func(t *column.Type) bool { return !t.Equal(tuple.Fields[0]) }) {
		return function.Overload{}, call.IllegalType(0, "a tuple whose fields have one type")
	}
	var pairs []kit.Term
	for i, name := range names(tuple) {
		pairs = append(pairs, kit.Apply(call, "tuple", kit.Literal(column.OfStrings(name)), kit.Argument(call, 0).Field(i)))
	}
	return kit.Compose(kit.Apply(call, "array", pairs...))
}

func bindFlatten(call *function.Call) (function.Overload, error) {
	if !isTuple(call.Type(0)) || call.Type(0).Names == nil {
		return function.Overload{}, call.IllegalType(0, "a named tuple")
	}
	paths, fields := leaves("", column.Default(call.Type(0).Plain(), 1).Base())
	types := make([]*column.Type, len(fields))
	for i, leaf := range fields {
		types[i] = leaf.Type
	}
	return rearranged(column.NamedTupleOf(paths, types), func(args []*column.Vector) []*column.Vector {
		_, fields := leaves("", args[0])
		return fields
	}), nil
}

// leaves returns what a flat vector holds below all its named tuples, also those in arrays.
func leaves(path string, v *column.Vector) (paths []string, fields []*column.Vector) {
	switch {
	case v.Type.Kind == column.KindArray:
		offsets, elems := v.List()
		paths, fields = leaves(path, elems)
		for i, leaf := range fields {
			fields[i] = column.FromList(column.ArrayOf(leaf.Type), offsets, leaf)
		}
		return paths, fields
	case !isTuple(v.Type) || v.Type.Names == nil:
		return []string{strings.TrimPrefix(path, ".")}, []*column.Vector{v}
	}
	for i, name := range v.Type.Names {
		below, vectors := leaves(path+"."+name, v.Fields()[i].WithType(v.Type.Fields[i]))
		paths, fields = append(paths, below...), append(fields, vectors...)
	}
	return paths, fields
}
