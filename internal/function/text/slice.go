package text

import (
	"bytes"
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const toTheEnd = math.MaxInt32 * 4

// span says which part of a string to take, in the terms of substring.
type span func(args kit.Args, row int) (offset, length int)

func init() {
	for _, unit := range kit.Units {
		suffix, in := unit.Suffix(), ", in "+unit.String()+"."
		aliases := map[kit.Unit]string{kit.Bytes: " substr mid byteSlice"}[unit]
		family.AnyCase().Add("substring"+suffix+aliases, "s, offset[, length]",
			"Returns a part of a string. Offsets start at 1; negative numbers count from the end"+in,
			bindSlice(unit, func(args kit.Args, row int) (int, int) {
				return kit.Int(args[1], row), kit.IntOr(args, 2, row, toTheEnd)
			}))
		family.AnyCase().Add("left"+suffix, "s, n", "Returns the start of a string, or all but its last -n"+in,
			bindSlice(unit, func(args kit.Args, row int) (int, int) { return 1, kit.Int(args[1], row) }))
		family.AnyCase().Add("right"+suffix, "s, n", "Returns the end of a string, or all but its first -n"+in,
			bindSlice(unit, func(args kit.Args, row int) (int, int) {
				n := kit.Int(args[1], row)
				if n < 0 {
					return 1 - n, toTheEnd
				}
				return -n, n
			}))
		aliases = map[kit.Unit]string{kit.Bytes: " SUBSTRING_INDEX"}[unit]
		family.AnyCase().Add("substringIndex"+suffix+aliases, "s, delimiter, n",
			"Returns what precedes the nth delimiter, or for a negative n what follows the nth from the end.", bindSubstringIndex(unit))
		family.AnyCase().Add("overlay"+suffix, "s, replacement, offset[, length]", "Replaces a part of a string"+in, kit.Fixed("ssi", overlay(unit)))
	}
	family.AnyCase().Add("trimLeft ltrim", "s[, characters]", "Removes spaces, or the given bytes, from the start.", bindTrim(true, false))
	family.AnyCase().Add("trimRight rtrim", "s[, characters]", "Removes spaces, or the given bytes, from the end.", bindTrim(false, true))
	family.AnyCase().Add("trimBoth trim", "s[, characters]", "Removes spaces, or the given bytes, from both ends.", bindTrim(true, true))
	family.Add("firstLine", "s", "Returns what precedes the first line break.", kit.Cut(func(s []byte) []byte {
		if end := bytes.IndexAny(s, "\r\n"); end >= 0 {
			return s[:end]
		}
		return s
	}))
}

// bounds returns where a part starts and ends in a string of some size.
func bounds(size, offset, length int) (start, end int) {
	if start = offset - 1; offset <= 0 {
		start = size + offset
	}
	if end = start + length; length < 0 {
		end = size + length
	}
	start = min(max(start, 0), size)
	return start, min(max(end, start), size)
}

func bindSlice(unit kit.Unit, choose span) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		overload := kit.Text(func(dst []byte, args kit.Args, row int) []byte {
			s := args[0].Bytes(row)
			offset, length := choose(args, row)
			size := unit.Count(s)
			if unit == kit.Characters && size > 0 {
				offset = max(offset, -size)
			}
			start, end := bounds(size, offset, length)
			return append(dst, s[unit.Skip(s, start):unit.Skip(s, end)]...)
		})
		letters := "si"
		if call.Type(0).IsEnum() {
			letters, overload.Coerce = ".i", []*column.Type{column.String}
		}
		if err := kit.Check(call, letters); err != nil || unit == kit.Characters || !kit.AllConstant(call, 1) {
			return overload, err
		}
		constants := make(kit.Args, len(call.Arguments))
		for i, argument := range call.Arguments {
			constants[i] = argument.Constant
		}
		offset, length := choose(constants, 0)
		if offset == 0 && call.Name == "substring" && constants[0] == nil {
			return overload, fault.New(fault.ZeroArrayOrTupleIndex, "Offsets in strings start at 1")
		}
		overload.Monotonic = offset == 1 && length >= 0 && letters == "si"
		overload.Kernel = func(a *column.Arena, args kit.Args, _ int) (*column.Vector, error) {
			return sliceBytes(a, args[0].Flatten(a), offset, length), nil
		}
		return overload, nil
	}
}

// sliceBytes copies a short part as one block, running over into room that the next part overwrites.
func sliceBytes(a *column.Arena, v *column.Vector, offset, length int) *column.Vector {
	const block = 16
	offsets, data := v.Strings()
	size := int(offsets[v.Len()] - offsets[0])
	if length >= 0 && length < size {
		size = min(size, length*v.Len())
	}
	ends, out, at := column.Alloc[uint32](a, len(offsets)), column.Alloc[byte](a, size+block), 0
	ends[0] = 0
	for row, rowEnd := range offsets[1:] {
		start, end := bounds(int(rowEnd-offsets[row]), offset, length)
		part := data[int(offsets[row])+start:]
		if end-start <= block && len(part) >= block {
			*(*[block]byte)(out[at:]) = [block]byte(part)
		} else {
			copy(out[at:], part[:end-start])
		}
		at += end - start
		ends[row+1] = uint32(at)
	}
	return column.FromStrings(column.String, ends, out[:at])
}

func bindSubstringIndex(unit kit.Unit) kit.Binder {
	return kit.Fixed("ssi", kit.Build(column.String, func(out *column.Builder, args kit.Args, row int) error {
		s, delimiter, n := args[0].Bytes(row), args[1].Bytes(row), kit.Int(args[2], row)
		if unit.Count(delimiter) != 1 {
			return fault.New(fault.BadArguments, "The delimiter of function substringIndex%s must be one character", unit.Suffix())
		}
		out.AppendBytes(delimited(s, delimiter, n))
		return nil
	}))
}

func delimited(s, delimiter []byte, n int) []byte {
	for at := 0; n > 0; n-- {
		found := bytes.Index(s[at:], delimiter)
		if found < 0 {
			return s
		}
		if n == 1 {
			return s[:at+found]
		}
		at += found + len(delimiter)
	}
	for end := len(s); n < 0; n++ {
		if end = bytes.LastIndex(s[:end], delimiter); end < 0 {
			return s
		}
		if n == -1 {
			return s[end+len(delimiter):]
		}
	}
	return nil
}

func overlay(unit kit.Unit) function.Overload {
	return kit.Text(func(dst []byte, args kit.Args, row int) []byte {
		s, replacement := args[0].Bytes(row), args[1].Bytes(row)
		start, _ := bounds(unit.Count(s), kit.Int(args[2], row), 0)
		length := kit.IntOr(args, 3, row, -1)
		if length < 0 {
			length = unit.Count(replacement)
		}
		dst = append(append(dst, s[:unit.Skip(s, start)]...), replacement...)
		return append(dst, s[unit.Skip(s, start+length):]...)
	})
}

func bindTrim(left, right bool) kit.Binder {
	return func(call *function.Call) (_ function.Overload, err error) {
		characters := " "
		if call.Has(1) {
			if characters, err = call.ConstantString(1); err != nil {
				return function.Overload{}, err
			}
		}
		var trimmed [256]bool
		for _, c := range []byte(characters) {
			trimmed[c] = true
		}
		return kit.Cut(func(s []byte) []byte {
			for left && len(s) > 0 && trimmed[s[0]] {
				s = s[1:]
			}
			for right && len(s) > 0 && trimmed[s[len(s)-1]] {
				s = s[:len(s)-1]
			}
			return s
		})(call)
	}
}
