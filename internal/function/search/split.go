package search

import (
	"bytes"
	"cmp"
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
	"github.com/eskerdb/esker/internal/settings"
)

var keepsRemainder = settings.Bool("splitby_max_substrings_includes_remaining_string", false,
	"When a splitBy function reaches its limit, the last piece holds the rest of the string.")

func init() {
	splitting := kit.Family{Category: "Splitting strings"}
	const bySeparator = "separator, s[, limit]"
	splitting.Add("splitByChar", bySeparator, "Splits at a byte.", bindSplitByChar)
	splitting.Add("splitByString", bySeparator, "Splits at a substring; an empty one splits into bytes.", bindSplitByString)
	splitting.Add("splitByRegexp", bySeparator, "Splits at the matches of a regular expression.", bindSplitByRegexp)
	isSpace := func(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }
	splitting.Add("splitByWhitespace", "s[, limit]", "Returns the runs between white space.", bindRuns(func(c byte) bool { return !isSpace(c) }))
	splitting.Add("splitByNonAlpha", "s[, limit]", "Returns the runs between white space and punctuation.", bindRuns(func(c byte) bool {
		return pattern.IsTokenByte(c) || c == 0x7f || c < ' ' && !isSpace(c)
	}))
	splitting.Add("alphaTokens splitByAlpha", "s[, limit]", "Returns the runs of ASCII letters.", bindRuns(func(c byte) bool { return c|0x20-'a' < 26 }))
	splitting.Add("tokens", "s", "Returns the words that hasToken finds.", bindRuns(pattern.IsTokenByte))
	splitting.Add("ngrams", "s, n", "Returns every run of n characters.", kit.Fixed("si", kit.Build(kit.Strings, ngrams)))
}

// limit is the most pieces to make.
type limit struct {
	pieces    int
	remainder bool
}

func limitOf(call *function.Call, i int) (limit, error) {
	l := limit{math.MaxInt, keepsRemainder.Get(call.Session.Settings)}
	if !call.Has(i) {
		return l, nil
	}
	pieces, err := call.ConstantInt(i)
	if pieces > 0 {
		l.pieces = int(pieces)
	}
	return l, err
}

// add adds the nth piece, which is the start of rest, and reports whether more are wanted.
func (l limit) add(out *column.Builder, n int, rest []byte, length int) bool {
	if n == l.pieces && l.remainder {
		length = len(rest)
	}
	out.Elems().AppendBytes(rest[:length])
	return n < l.pieces
}

func bindSplitByChar(call *function.Call) (function.Overload, error) {
	separator, err := call.ConstantString(0)
	if err == nil && len(separator) != 1 {
		err = fault.New(fault.BadArguments, "The separator of function splitByChar must be exactly one byte")
	}
	if err != nil || call.Has(2) {
		overload, limitErr := bindSplitByString(call)
		return overload, cmp.Or(err, limitErr)
	}
	kernel := func(a *column.Arena, args kit.Args, _ int) (*column.Vector, error) {
		return splitAtByte(a, args[1].Flatten(a), separator[0]), nil
	}
	return function.Overload{Result: kit.Strings, Kernel: kernel, KeepsConstants: true}, kit.Check(call, "s")
}

// splitAtByte has no branch on the text: each byte is stored, and kept or not by how the cursors move.
func splitAtByte(a *column.Arena, v *column.Vector, separator byte) *column.Vector {
	offsets, data := v.Strings()
	all := data[offsets[0]:offsets[v.Len()]]
	ends := column.Alloc[uint32](a, bytes.Count(all, []byte{separator})+v.Len()+1)
	rows, out := column.Alloc[uint32](a, len(offsets)), column.Alloc[byte](a, len(all))
	rows[0], ends[0] = 0, 0
	var size, pieces uint32
	for row, end := range offsets[1:] {
		for _, c := range data[offsets[row]:end] {
			splits := uint32(column.Flag(c == separator))
			out[size], ends[pieces+1] = c, size
			size, pieces = size+1-splits, pieces+splits
		}
		pieces++
		ends[pieces], rows[row+1] = size, pieces
	}
	return column.FromList(kit.Strings, rows, column.FromStrings(column.String, ends, out[:size]))
}

func bindSplitByString(call *function.Call) (function.Overload, error) {
	l, err := limitOf(call, 2)
	return kit.Build(kit.Strings, func(out *column.Builder, args kit.Args, row int) error {
		l.split(out, args[1].Bytes(row), args[0].Bytes(row))
		return nil
	}), cmp.Or(kit.Check(call, "ssi"), err)
}

func (l limit) split(out *column.Builder, s, separator []byte) {
	for n := 1; len(separator) > 0 || len(s) > 0; n++ {
		length := 1
		if len(separator) > 0 {
			length = bytes.Index(s, separator)
		}
		if length < 0 {
			l.add(out, n, s, len(s))
			break
		}
		if !l.add(out, n, s, length) {
			break
		}
		s = s[length+len(separator):]
	}
	out.EndList()
}

func bindSplitByRegexp(call *function.Call) (function.Overload, error) {
	l, limitErr := limitOf(call, 2)
	overload, err := scanning(call, 1, 0, kit.Strings, pattern.CompileRegexp, func(out *column.Builder, s *scan, args kit.Args, row int) error {
		if len(args[0].Bytes(row)) == 0 {
			l.split(out, s.text, nil)
			return nil
		}
		for n, more := 1, true; more; n++ {
			start, end := s.at, len(s.text)
			if more = s.next() && !s.isEmpty(); more {
				end = s.spans[0]
			}
			more = l.add(out, n, s.text[start:], end-start) && more
		}
		out.EndList()
		return nil
	})
	return overload, cmp.Or(kit.Check(call, "ssi"), limitErr, err)
}

func bindRuns(belongs func(byte) bool) kit.Binder {
	var inRun [256]bool
	for c := range inRun {
		inRun[c] = belongs(byte(c))
	}
	return func(call *function.Call) (function.Overload, error) {
		l, err := limitOf(call, 1)
		return kit.Build(kit.Strings, func(out *column.Builder, args kit.Args, row int) error {
			for s, n := args[0].Bytes(row), 0; len(s) > 0; {
				length := 0
				for length < len(s) && inRun[s[length]] {
					length++
				}
				if length > 0 {
					if n++; !l.add(out, n, s, length) {
						break
					}
				}
				s = s[max(length, 1):]
			}
			out.EndList()
			return nil
		}), cmp.Or(kit.Check(call, "si"), err)
	}
}

func ngrams(out *column.Builder, args kit.Args, row int) error {
	s, n := args[0].Bytes(row), kit.Int(args[1], row)
	if n < 1 {
		return fault.New(fault.BadArguments, "Function ngrams needs a length of 1 or more")
	}
	for range kit.Characters.Count(s) - n + 1 {
		out.Elems().AppendBytes(s[:kit.Characters.Skip(s, n)])
		s = s[kit.Characters.Skip(s, 1):]
	}
	out.EndList()
	return nil
}
