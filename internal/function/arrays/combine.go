package arrays

import (
	"cmp"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	define("arrayConcat", "array, ...", "Returns the elements of all the arrays, in their common type.", lists.OrNull(bindConcat))
	define("arrayPushBack", "array, x", "Returns an array with one more element at its end.", bindPush(1))
	define("arrayPushFront", "array, x", "Returns an array with one more element at its start.", bindPush(0))
	define("arrayZip", "[array, ...]", "Returns an array of tuples, each of the elements at one index. The arrays must be of one size.", bindZip)
	define("arrayZipUnaligned", "[array, ...]", "Is arrayZip for arrays of any sizes, with NULL past the end of the shorter.", bindZipUnaligned)
	define("arrayStringConcat", "array[, separator]", "Joins the text of the elements that are not NULL.", lists.OrNull(bindJoin), "array_to_string")
}

// inCommon returns the type in which all the arguments, which must be arrays, meet, and the casts to it.
func inCommon(call *function.Call) (common *column.Type, coerce []*column.Type, err error) {
	if _, err := allArrays(call); err != nil {
		return nil, nil, err
	}
	common, err = cast.CommonType(call.Types()...)
	return common, slices.Repeat([]*column.Type{common}, len(call.Arguments)), err
}

func bindConcat(call *function.Call) (function.Overload, error) {
	result, coerce, err := inCommon(call)
	return function.Overload{
		Result: result, Coerce: coerce, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			return lists.Concat(a, result, args, rows), nil
		},
	}, err
}

func bindPush(place int) binder {
	return func(call *function.Call) (function.Overload, error) {
		single := kit.Apply(call, "array", kit.Argument(call, 1))
		return kit.Compose(kit.Apply(call, "arrayConcat", slices.Insert([]kit.Term{kit.Argument(call, 0)}, place, single)...))
	}
}

func bindZip(call *function.Call) (function.Overload, error) {
	fields, err := allArrays(call)
	result := column.ArrayOf(column.TupleOf(fields...))
	if !call.Has(0) {
		return kit.Constant(column.Default(result, 1).Base())
	}
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
		offsets, elems, err := lists.Aligned(a, call.Name, args)
		if err != nil {
			return nil, err
		}
		return lists.Make(result, offsets, column.FromFields(result.Elem, elems[0].Len(), elems)), nil
	}}, err
}

func bindZipUnaligned(call *function.Call) (function.Overload, error) {
	fields, err := allArrays(call)
	if err != nil || len(fields) == 0 {
		return bindZip(call)
	}
	var lengths, padded []kit.Term
	for i, field := range fields {
		if lengths = append(lengths, kit.Apply(call, "length", kit.Argument(call, i))); !field.CanBeNullable() {
			return function.Overload{}, call.IllegalType(i, "an array of a type that can be Nullable")
		}
	}
	longest, null := kit.Apply(call, "greatest", lengths...), kit.Literal(column.Default(column.Null, 1).Base())
	for i := range fields {
		padded = append(padded, kit.Apply(call, "arrayResize", kit.Argument(call, i), longest, null))
	}
	return kit.Compose(kit.Apply(call, "arrayZip", padded...))
}

func bindJoin(call *function.Call) (_ function.Overload, err error) {
	if err := call.Require(isArray, "an array", 0); err != nil {
		return function.Overload{}, err
	}
	separator := ""
	if call.Has(1) {
		separator, err = call.ConstantString(1)
	}
	elem := call.Type(0).Elem.WithNullable(false)
	toText, castErr := cast.New(elem, column.String, call.Session.Settings)
	return function.Overload{Result: column.String, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (_ *column.Vector, err error) {
		list := lists.Of(a, withoutNulls(a, args[0]))
		if !elem.IsString() {
			if list.Elems, err = toText(a, list.Elems.WithType(elem)); err != nil {
				return nil, err
			}
		}
		return join(a, list.With(list.Elems.Flatten(a)), separator, rows)
	}}, cmp.Or(err, castErr)
}

// withoutNulls returns a flat array vector without its NULL elements.
func withoutNulls(a *column.Arena, v *column.Vector) *column.Vector {
	list := lists.Of(a, v)
	if list.Elems.Nulls() == nil {
		return v
	}
	mask := column.Alloc[uint8](a, list.Elems.Len())
	for i, null := range list.Elems.Nulls() {
		mask[i] = null ^ 1
	}
	return lists.Filter(a, v.Type, list, mask)
}

func join(a *column.Arena, list lists.View, separator string, rows int) (*column.Vector, error) {
	starts, data := list.Elems.Strings()
	offsets := column.Alloc[uint32](a, rows+1)
	if separator == "" {
		column.GatherValues(offsets, starts, list.Offsets)
		return column.FromStrings(column.String, offsets, data), nil
	}
	size := int(starts[len(starts)-1]-starts[0]) + len(separator)*list.Elems.Len()
	if size > math.MaxInt32 {
		return nil, fault.New(fault.TooLargeStringSize, "A call to function arrayStringConcat would produce %d bytes, which is too many", size)
	}
	text, at := column.Alloc[byte](a, size), 0
	offsets[0] = 0
	for row := range rows {
		from, to := list.Span(row)
		for i := from; i < to; i++ {
			at += copy(text[at:], data[starts[i]:starts[i+1]])
			if len(separator) == 1 {
				text[at] = separator[0]
			} else {
				copy(text[at:], separator)
			}
			at += len(separator) * int(column.Flag(i+1 < to))
		}
		offsets[row+1] = uint32(at)
	}
	return column.FromStrings(column.String, offsets, text[:at]), nil
}
