// Package text registers the functions that measure, cut, join and reshape strings.
package text

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

var family = kit.Family{Category: "Strings"}

func init() {
	family.AnyCase().Add("length OCTET_LENGTH CARDINALITY", "x", "Returns the bytes of a string, or the elements of an array or a map.", bindLength)
	family.AnyCase().Add("lengthUTF8 CHAR_LENGTH CHARACTER_LENGTH", "s", "Returns the characters of a string.",
		kit.Measure(column.UInt64, func(s []byte) uint64 { return uint64(kit.Characters.Count(s)) }))
	family.Add("empty", "x", "Tests whether a string, array or map is empty, or a UUID or address is zero.", bindEmpty(0))
	family.Add("notEmpty", "x", "Is the opposite of empty.", bindEmpty(1))
	family.Add("isValidUTF8", "s", "Tests whether a string is valid UTF-8.", kit.Test(utf8.Valid))
	family.Add("isValidASCII isASCII", "s", "Tests whether every byte is ASCII.", kit.Test(func(s []byte) bool {
		return !slices.ContainsFunc(s, func(c byte) bool { return c >= utf8.RuneSelf })
	}))
	family.AnyCase().Add("ascii", "s", "Returns the first byte.", kit.Measure(column.Int32, func(s []byte) int32 {
		if len(s) == 0 {
			return 0
		}
		return int32(s[0])
	}))
	addAffix("startsWith", "starts", bytes.HasPrefix, func(a, b []byte) bool { return bytes.EqualFold(a[:min(len(a), len(b))], b) })
	addAffix("endsWith", "ends", bytes.HasSuffix, func(a, b []byte) bool { return bytes.EqualFold(a[max(len(a)-len(b), 0):], b) })
}

// offsetsOf returns the offsets of a flat string, array or map vector.
func offsetsOf(v *column.Vector) (offsets []uint32) {
	if v.Type.IsString() {
		offsets, _ = v.Strings()
	} else {
		offsets, _ = v.List()
	}
	return offsets
}

func hasLength(t *column.Type) bool { return t.IsString() || t.Layout() == column.List }

func bindLength(call *function.Call) (function.Overload, error) {
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		offsets := offsetsOf(args[0])
		result, lengths := column.Make[uint64](a, column.UInt64, rows)
		for i, end := range offsets[1 : rows+1] {
			lengths[i] = uint64(end - offsets[i])
		}
		return result, nil
	}
	return function.Overload{Result: column.UInt64, Kernel: kernel}, call.Require(hasLength, "a string, an array or a map", 0)
}

func bindEmpty(negate uint8) kit.Binder {
	zero := func(bytesOf func(v *column.Vector, row int) []byte) (function.Overload, error) {
		return kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 {
			return column.Flag(len(bytes.TrimLeft(bytesOf(args[0], row), "\x00")) == 0) ^ negate
		}), nil
	}
	return func(call *function.Call) (function.Overload, error) {
		switch call.Type(0).Kind {
		case column.KindFixedString:
			return zero((*column.Vector).Bytes)
		case column.KindUUID, column.KindIPv4, column.KindIPv6:
			width := call.Type(0).Width()
			return zero(func(v *column.Vector, row int) []byte { return v.Raw()[row*width:][:width] })
		default:
		}
		kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
			offsets := offsetsOf(args[0])
			result, flags := column.Make[uint8](a, column.UInt8, rows)
			for i, end := range offsets[1 : rows+1] {
				flags[i] = column.Flag(end == offsets[i]) ^ negate
			}
			return result, nil
		}
		return function.Overload{Result: column.UInt8, Kernel: kernel}, call.Require(hasLength, "a string, an array or a map", 0)
	}
}

func addAffix(name, verb string, has, hasFolded func(s, affix []byte) bool) {
	bind := func(test func(s, affix []byte) bool) kit.Binder {
		return kit.Fixed("s", kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 {
			return column.Flag(test(args[0].Bytes(row), args[1].Bytes(row)))
		}))
	}
	family.Add(name, "s, affix", "Tests whether a string or an array "+verb+" with another.", func(call *function.Call) (function.Overload, error) {
		if call.Type(0).Kind == column.KindArray {
			return bindArrayAffix(call, verb == "ends")
		}
		return bind(has)(call)
	})
	family.Add(name+"UTF8", "s, affix", "Is "+name+" for strings.", bind(has))
	family.Add(name+"CaseInsensitiveUTF8", "s, affix", "Is "+name+" in any case.", bind(hasFolded))
	family.Add(name+"CaseInsensitive", "s, affix", "Is "+name+" in any ASCII case.", bind(func(s, affix []byte) bool {
		if verb == "ends" {
			s = s[max(len(s)-len(affix), 0):]
		}
		return kit.EqualFoldASCII(s[:min(len(s), len(affix))], affix)
	}))
}

// bindArrayAffix cuts each array to the affix's length, and leaves the comparison to equals.
func bindArrayAffix(call *function.Call, atEnd bool) (function.Overload, error) {
	if call.Type(1).Kind != column.KindArray {
		return function.Overload{}, call.IllegalType(1, "an array")
	}
	equals, err := function.Bind(call.Session, "equals", function.Argument{Type: call.Type(0)}, function.Argument{Type: call.Type(1)})
	cut := kit.Build(call.Type(0), func(out *column.Builder, args kit.Args, row int) error {
		elems, from, to := args[0].Elements(row)
		_, start, end := args[1].Elements(row)
		if atEnd {
			from = max(from, to-(end-start))
		}
		out.Elems().AppendRange(elems, from, min(to, from+end-start))
		out.EndList()
		return nil
	}).Kernel
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		ends, err := cut(a, args, rows)
		if err != nil {
			return nil, err
		}
		return equals.Run(a, kit.Args{ends, args[1]}, rows)
	}
	return function.Overload{Result: column.UInt8, Kernel: kernel, KeepsConstants: true}, err
}
