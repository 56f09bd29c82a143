package search

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
	"github.com/eskerdb/esker/internal/simd"
)

// variant is a way to compare and to count positions. Most functions here come in all four.
type variant struct {
	fold bool
	unit kit.Unit
}

func init() {
	for suffix, v := range map[string]variant{
		"": {false, kit.Bytes}, "CaseInsensitive": {true, kit.Bytes},
		"UTF8": {false, kit.Characters}, "CaseInsensitiveUTF8": {true, kit.Characters},
	} {
		how := map[bool]string{false: ".", true: ", in any case."}[v.fold]
		alias := map[string]string{"CaseInsensitive": " instr"}[suffix]
		family.AnyCase().Add("position"+suffix+alias, "s, needle[, start]",
			"Returns where a substring is, in "+v.unit.String()+" from 1, or 0"+how, kit.Fixed("ssi", v.positions(0, 1)))
		if suffix != "UTF8" {
			family.AnyCase().Add("countSubstrings"+suffix, "s, needle[, start]", "Counts a substring, without overlaps"+how,
				kit.Fixed("ssi", kit.Compute(column.UInt64, v.count)))
		}
		family.AnyCase().Add("hasSubsequence"+suffix, "s, needle", "Tests whether a needle's "+v.unit.String()+" occur in order"+how,
			kit.Fixed("s", kit.Compute(column.UInt8, v.hasSubsequence)))
		family.Add("multiSearchAny"+suffix, "s, needles", "Tests for any of some substrings"+how, withNeedles(v.any()))
		family.Add("multiSearchFirstIndex"+suffix, "s, needles", "Returns the number of the first needle that occurs, or 0"+how,
			withNeedles(kit.Compute(column.UInt64, v.firstIndex)))
		family.Add("multiSearchFirstPosition"+suffix, "s, needles", "Returns the least position of any needle, or 0"+how,
			withNeedles(kit.Compute(column.UInt64, v.firstPosition)))
		family.Add("multiSearchAllPositions"+suffix, "s, needles", "Returns the position of each needle"+how,
			withNeedles(kit.Build(column.ArrayOf(column.UInt64), v.allPositions)))
	}
	family.AnyCase().Add("locate", "needle, s[, start]", "Is position with the needle first.", kit.Fixed("ssi", variant{}.positions(1, 0)))
}

// foldsUnicode reports whether a needle needs more than a [simd.Finder].
func (v variant) foldsUnicode(needle []byte) bool {
	return v.fold && v.unit == kit.Characters && !pattern.IsASCII(needle)
}

// find returns the bytes at which the first match starts and ends, or -1.
func (v variant) find(s, needle []byte) (start, end int) {
	if !v.foldsUnicode(needle) {
		start = simd.NewFinder(needle, v.fold).Index(s)
		return start, start + len(needle)
	}
	for start := range column.AsString(s) {
		rest, wanted := s[start:], needle
		for len(rest) > 0 && len(wanted) > 0 {
			r, size := utf8.DecodeRune(rest)
			w, wantedSize := utf8.DecodeRune(wanted)
			if unicode.ToLower(r) != unicode.ToLower(w) {
				break
			}
			rest, wanted = rest[size:], wanted[wantedSize:]
		}
		if len(wanted) == 0 {
			return start, len(s) - len(rest)
		}
	}
	return -1, -1
}

func (v variant) position(s, needle []byte, from int) uint64 {
	if from > 1 && from > v.unit.Count(s)+1 {
		return 0
	}
	skipped := v.unit.Skip(s, from-1)
	start, _ := v.find(s[skipped:], needle)
	if start < 0 {
		return 0
	}
	return uint64(v.unit.Count(s[:skipped+start]) + 1)
}

func (v variant) positions(haystack, needle int) function.Overload {
	overload := kit.Compute(column.UInt64, func(args kit.Args, row int) uint64 {
		return v.position(args[haystack].Bytes(row), args[needle].Bytes(row), kit.IntOr(args, 2, row, 1))
	})
	byRow := overload.Kernel
	overload.Kernel = func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		if len(args) > 2 || !args[needle].IsConstant() || v.foldsUnicode(args[needle].Bytes(0)) {
			return byRow(a, args, rows)
		}
		offsets, data := args[haystack].Strings()
		finder, positions := simd.NewFinder(args[needle].Bytes(0), v.fold), column.AllocZeroed[uint64](a, rows)
		for row, place := finder.NextRow(offsets, data, 0); row < rows; row, place = finder.NextRow(offsets, data, row+1) {
			positions[row] = uint64(v.unit.Count(data[offsets[row]:][:place]) + 1)
		}
		return column.FromValues(column.UInt64, positions), nil
	}
	return overload
}

func (v variant) count(args kit.Args, row int) (count uint64) {
	s, needle := args[0].Bytes(row), args[1].Bytes(row)
	for s = s[v.unit.Skip(s, kit.IntOr(args, 2, row, 1)-1):]; len(needle) > 0; count++ {
		start, end := v.find(s, needle)
		if start < 0 {
			break
		}
		s = s[end:]
	}
	return count
}

func (v variant) hasSubsequence(args kit.Args, row int) uint8 {
	for s, needle := args[0].Bytes(row), args[1].Bytes(row); len(needle) > 0; {
		size := v.unit.Skip(needle, 1)
		start, end := v.find(s, needle[:size])
		if start < 0 {
			return 0
		}
		s, needle = s[end:], needle[size:]
	}
	return 1
}

func checkNeedles(call *function.Call) error {
	if !isStrings(call.Type(1)) {
		return call.IllegalType(1, "an array of strings")
	}
	return kit.Check(call, "s.")
}

func withNeedles(overload function.Overload) kit.Binder {
	return func(call *function.Call) (function.Overload, error) { return overload, checkNeedles(call) }
}

func (v variant) any() function.Overload {
	overload := kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 { return column.Flag(v.firstIndex(args, row) > 0) })
	byRow := overload.Kernel
	overload.Kernel = func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		needles, from, to := args[1].Elements(0)
		if _, all := needles.Strings(); !args[1].IsConstant() || v.foldsUnicode(all) {
			return byRow(a, args, rows)
		}
		offsets, data := args[0].Strings()
		flags := column.AllocZeroed[uint8](a, rows)
		for i := from; i < to; i++ {
			finder := simd.NewFinder(needles.Bytes(i), v.fold)
			for row, _ := finder.NextRow(offsets, data, 0); row < rows; row, _ = finder.NextRow(offsets, data, row+1) {
				flags[row] = 1
			}
		}
		return column.FromValues(column.UInt8, flags), nil
	}
	return overload
}

func (v variant) firstIndex(args kit.Args, row int) uint64 {
	needles, from, to := args[1].Elements(row)
	for i := from; i < to; i++ {
		if start, _ := v.find(args[0].Bytes(row), needles.Bytes(i)); start >= 0 {
			return uint64(i - from + 1)
		}
	}
	return 0
}

func (v variant) firstPosition(args kit.Args, row int) (least uint64) {
	for needles, i, end := args[1].Elements(row); i < end; i++ {
		// Less one, a miss wraps around to the greatest number.
		least = min(least-1, v.position(args[0].Bytes(row), needles.Bytes(i), 1)-1) + 1
	}
	return least
}

func (v variant) allPositions(out *column.Builder, args kit.Args, row int) error {
	for needles, i, end := args[1].Elements(row); i < end; i++ {
		column.Append(out.Elems(), v.position(args[0].Bytes(row), needles.Bytes(i), 1))
	}
	out.EndList()
	return nil
}

func init() {
	addMultiMatch("multiMatchAny", "Tests for any of some regular expressions.", column.UInt8, func(out *column.Builder, matched []uint64) {
		column.Append(out, column.Flag(len(matched) > 0))
	})
	addMultiMatch("multiMatchAnyIndex", "Returns the number of a regular expression that matches, or 0.", column.UInt64, func(out *column.Builder, matched []uint64) {
		column.Append(out, append(matched, 0)[0])
	})
	addMultiMatch("multiMatchAllIndices", "Returns the numbers of the regular expressions that match.", column.ArrayOf(column.UInt64), func(out *column.Builder, matched []uint64) {
		copy(column.Extend[uint64](out.Elems(), len(matched)), matched)
		out.EndList()
	})
}

// regexps is the compiled elements of an array argument.
type regexps []compiled[*pattern.Regexp]

// match appends the numbers of the patterns that match.
func (r *regexps) match(matched []uint64, s []byte, patterns *column.Vector, row int) ([]uint64, error) {
	texts, from, to := patterns.Elements(row)
	for i := range to - from {
		if i == len(*r) {
			*r = append(*r, compiled[*pattern.Regexp]{compile: pattern.CompileRegexp})
		}
		re, err := (*r)[i].of(texts.Bytes(from + i))
		if err != nil {
			return nil, err
		}
		if re.Match(s) {
			matched = append(matched, uint64(i+1))
		}
	}
	return matched, nil
}

func addMultiMatch(name, summary string, result *column.Type, report func(out *column.Builder, matched []uint64)) {
	family.Add(name, "s, patterns", summary, func(call *function.Call) (_ function.Overload, err error) {
		var prepared regexps
		if err = checkNeedles(call); err == nil && kit.AllConstant(call, 1) {
			_, err = prepared.match(nil, nil, call.Arguments[1].Constant, 0)
		}
		return kit.BuildWith(result, func() kit.Row {
			patterns, matched := slices.Clone(prepared), make([]uint64, 0, 8)
			return func(out *column.Builder, args kit.Args, row int) (err error) {
				matched, err = patterns.match(matched[:0], args[0].Bytes(row), args[1], row)
				report(out, matched)
				return err
			}
		}), err
	})
}
