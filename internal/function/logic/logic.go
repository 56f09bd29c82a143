// Package logic registers and, or, xor and not, with SQL's three values.
package logic

import (
	"crypto/subtle"
	"encoding/binary"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	define := func(name, syntax, summary string, seesNulls bool, run function.Kernel) {
		function.Register(function.Definition{
			Name: name, Category: "Logic", Syntax: syntax, Summary: summary, SeesNulls: seesNulls,
			CaseInsensitive: name == "not", NeverLowCardinality: name != "not",
			Bind: func(call *function.Call) (function.Overload, error) {
				result, err := resultType(call)
				return function.Overload{Result: result, Kernel: run, KeepsForms: true}, err
			},
		})
	}
	define("and", "a, b, ...", "Is false if any argument is, else NULL if any is, else true.", true, and)
	define("or", "a, b, ...", "Is true if any argument is, else NULL if any is, else false.", true, or)
	define("xor", "a, b, ...", "Tests whether an odd number of the arguments are true.", false, xor)
	define("not", "a", "Tests whether a is false.", false, not)
}

func resultType(call *function.Call) (*column.Type, error) {
	result, nullable := column.UInt8, false
	for i, t := range call.Types() {
		if !kit.IsCondition(t) {
			return nil, call.IllegalType(i, "an integer or a float")
		}
		if nullable = nullable || t.Nullable; t.Equal(column.Bool) {
			result = column.Bool
		}
	}
	return result.WithNullable(nullable), nil
}

func and(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
	all := args[0].Truth(a)
	for _, arg := range args[1:] {
		intersect(all, arg.Truth(a))
	}
	out := column.FromValues(column.UInt8, all)
	if column.AnyNull(a, args...) == nil {
		return out, nil
	}
	var open []uint8 // no argument is false
	for i, arg := range args {
		notFalse := arg.Truth(a)
		if unite(notFalse, column.AnyNull(a, arg)); i > 0 {
			intersect(notFalse, open)
		}
		open = notFalse
	}
	subtle.XORBytes(open, open, all)
	return out.WithNulls(open), nil
}

func or(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	some := args[0].Truth(a)
	for _, arg := range args[1:] {
		unite(some, arg.Truth(a))
	}
	out, nulls := column.FromValues(column.UInt8, some), column.AnyNull(a, args...)
	if nulls == nil {
		return out, nil
	}
	open := column.Alloc[uint8](a, rows)
	copy(open, nulls)
	unite(open, some)
	subtle.XORBytes(open, open, some)
	return out.WithNulls(open), nil
}

func xor(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
	odd := args[0].Truth(a)
	for _, arg := range args[1:] {
		subtle.XORBytes(odd, odd, arg.Truth(a))
	}
	return column.FromValues(column.UInt8, odd), nil
}

func not(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
	mask := args[0].Truth(a)
	kit.Invert(mask)
	return column.FromValues(column.UInt8, mask), nil
}

func intersect(mask, other []uint8) {
	for ; len(other) >= 8; mask, other = mask[8:], other[8:] {
		binary.LittleEndian.PutUint64(mask, binary.LittleEndian.Uint64(mask)&binary.LittleEndian.Uint64(other))
	}
	for i, flag := range other {
		mask[i] &= flag
	}
}

func unite(mask, other []uint8) {
	for ; len(other) >= 8; mask, other = mask[8:], other[8:] {
		binary.LittleEndian.PutUint64(mask, binary.LittleEndian.Uint64(mask)|binary.LittleEndian.Uint64(other))
	}
	for i, flag := range other {
		mask[i] |= flag
	}
}
