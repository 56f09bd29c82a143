package arrays

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
	"github.com/eskerdb/esker/internal/settings"
)

func init() {
	function.Register(function.Definition{
		Name: "array", Category: "Arrays", Syntax: "[x, ...]", Summary: "Returns an array of the arguments, in their common type.",
		SeesNulls: true, SeesMarks: true, Bind: bindArray,
	})
	define("range", "[start,] end[, step]", "Returns the integers from start, or 0, up to but not including end.", bindRange)
	define("arrayWithConstant", "length, x", "Returns an array of that many copies of a value.", bindWithConstant)
	for _, t := range []*column.Type{
		column.UInt8, column.UInt16, column.UInt32, column.UInt64, column.Int8, column.Int16, column.Int32, column.Int64,
		column.Float32, column.Float64, column.Date, column.DateTime, column.String,
	} {
		define("emptyArray"+t.String(), "", "Returns an empty Array("+t.String()+").", func(*function.Call) (function.Overload, error) {
			return kit.Constant(column.Default(column.ArrayOf(t), 1).Base())
		})
	}
}

func bindArray(call *function.Call) (function.Overload, error) {
	elem, err := cast.CommonType(call.Types()...)
	if err != nil {
		return function.Overload{}, err
	}
	result := column.ArrayOf(elem)
	return function.Overload{
		Result: result, Coerce: slices.Repeat([]*column.Type{elem}, len(call.Arguments)), KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			offsets, elems := lists.Interleave(a, elem, args, rows)
			return lists.Make(result, offsets, elems), nil
		},
	}, nil
}

var rangeElements = settings.Int("function_range_max_elements_in_block", lists.MaxElements, "The most elements that range() makes for one batch of rows.")

func bindRange(call *function.Call) (function.Overload, error) {
	types := call.Types()
	for i, t := range types {
		if t.Kind == column.KindNothing {
			return kit.Constant(column.Default(column.Null, 1).Base())
		}
		if types[i] = t.WithNullable(false); !isCount(t) {
			return function.Overload{}, call.IllegalType(i, "an integer of at most 64 bits")
		}
	}
	elem, err := cast.CommonType(types...)
	if err != nil {
		return function.Overload{}, err
	}
	elem = column.IntegerOf(elem.Width(), elem.IsSigned())
	result, word, fill := column.ArrayOf(elem), column.IntegerOf(8, elem.IsSigned()), fillRanges[uint64]
	if elem.IsSigned() {
		fill = fillRanges[int64]
	}
	most := uint64(min(rangeElements.Get(call.Session.Settings), math.MaxInt32))
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		if nulls := column.AnyNull(a, args...); slices.Contains(nulls, 1) {
			return nil, fault.New(fault.BadArguments, "The arguments of function range must not be NULL")
		}
		words := make([]*column.Vector, len(args))
		for i, arg := range args {
			words[i] = cast.Numbers(a, arg, word)
		}
		offsets, elems, err := fill(a, words, rows, most)
		if err != nil {
			return nil, err
		}
		return lists.Make(result, offsets, cast.Numbers(a, elems, elem)), nil
	}}, nil
}

func fillRanges[T int64 | uint64](a *column.Arena, args []*column.Vector, rows int, most uint64) ([]uint32, *column.Vector, error) {
	starts, ends, steps := column.AllocZeroed[T](a, rows), column.Values[T](args[0]), column.Alloc[T](a, rows)
	for i := range steps {
		steps[i] = 1
	}
	if len(args) > 1 {
		starts, ends = ends, column.Values[T](args[1])
	}
	if len(args) > 2 {
		steps = column.Values[T](args[2])
	}
	offsets := column.AllocZeroed[uint32](a, rows+1)
	for row, step := range steps {
		start, end, size := starts[row], ends[row], uint64(0)
		switch {
		case step == 0:
			return nil, nil, fault.New(fault.ArgumentOutOfBound, "The step of function range must not be zero")
		case len(args) == 1 && end < 0:
			return nil, nil, fault.New(fault.ArgumentOutOfBound, "The only argument of function range must not be negative, but it is %d", end)
		case step > 0 && start < end:
			size = (uint64(end-start)-1)/uint64(step) + 1
		case step < 0 && start > end:
			size = (uint64(start-end)-1)/uint64(-step) + 1
		}
		if total := max(size, size+uint64(offsets[row])); total > most {
			return nil, nil, fault.New(fault.ArgumentOutOfBound, "A call to function range would produce at least %d array elements, and %s allows %d",
				total, rangeElements.Name(), most)
		}
		offsets[row+1] = offsets[row] + uint32(size)
	}
	elems, values := column.Make[T](a, args[0].Type, int(offsets[rows]))
	for row, value := range starts {
		for i := offsets[row]; i < offsets[row+1]; i++ {
			values[i] = value
			value += steps[row]
		}
	}
	return offsets, elems, nil
}

func bindWithConstant(call *function.Call) (function.Overload, error) {
	result := column.ArrayOf(call.Type(1))
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		offsets, total := column.AllocZeroed[uint32](a, rows+1), uint64(0)
		for row, size := range lists.Ints(a, args[0], 0) {
			if size < 0 {
				return nil, fault.New(fault.TooLargeArraySize, "The size of an array cannot be negative, but function arrayWithConstant was given %d", size)
			}
			total += uint64(size)
			if err := lists.CheckSize(fault.TooLargeArraySize, call.Name, total); err != nil {
				return nil, err
			}
			offsets[row+1] = uint32(total)
		}
		if err := checkCopies(call.Name, args[1], total); err != nil {
			return nil, err
		}
		return lists.Make(result, offsets, args[1].Gather(a, column.Owners(a, offsets))), nil
	}}, call.Require(isPlainCount, "an integer", 0)
}

// checkCopies refuses to make copies of large values that together would not fit in memory.
func checkCopies(name string, values *column.Vector, copies uint64) error {
	const maxBytes = 1 << 30
	if size := copies * uint64(values.Size()/max(values.Len(), 1)); size > maxBytes {
		return fault.New(fault.TooLargeArraySize, "A call to function %s would produce %d bytes, which is more than the allowed maximum of %d",
			name, size, maxBytes)
	}
	return nil
}
