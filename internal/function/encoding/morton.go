package encoding

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const mostDimensions = 8

func init() {
	family.Add("mortonEncode", "a[, b, c, d, e, f, g, h]", "Interleaves the low bits of up to 8 unsigned integers, for a sort key that serves them all.", bindMortonEncode)
	family.Add("mortonDecode", "count, code", "Returns the tuple of integers that mortonEncode interleaved.", bindMortonDecode)
}

func requireUnsigned(call *function.Call) error {
	for i, t := range call.Types() {
		if !t.IsUnsigned() || t.Width() > 8 {
			return call.IllegalType(i, "an unsigned integer of up to 64 bits")
		}
	}
	return nil
}

func bindMortonEncode(call *function.Call) (function.Overload, error) {
	return kit.Compute(column.UInt64, func(args kit.Args, row int) (code uint64) {
		for i, v := range args {
			x := v.Uint64(row)
			for bit := range 64 / len(args) {
				code |= x >> bit & 1 << (bit*len(args) + i)
			}
		}
		return code
	}), requireUnsigned(call)
}

func bindMortonDecode(call *function.Call) (function.Overload, error) {
	constant, err := call.ConstantInt(0)
	if err != nil {
		return function.Overload{}, err
	}
	if constant < 1 || constant > mostDimensions {
		return function.Overload{}, fault.New(fault.ArgumentOutOfBound, "The count of %s must be from 1 to %d, not %d", call.Name, mostDimensions, constant)
	}
	count := int(constant)
	result := column.TupleOf(slices.Repeat([]*column.Type{column.UInt64}, count)...)
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		fields := make([]*column.Vector, count)
		for i := range fields {
			field, values := column.Make[uint64](a, column.UInt64, rows)
			for row := range values {
				code, x := args[1].Uint64(row), uint64(0)
				for bit := range 64 / count {
					x |= code >> (bit*count + i) & 1 << bit
				}
				values[row] = x
			}
			fields[i] = field
		}
		return column.FromFields(result, rows, fields), nil
	}
	return function.Overload{Result: result, Kernel: kernel}, requireUnsigned(call)
}
