package text

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	for _, unit := range kit.Units {
		for anyCase, infix := range map[bool]string{false: "", true: "CaseInsensitive"} {
			g := grams{unit, anyCase}
			what := map[kit.Unit]string{kit.Bytes: "runs of four bytes", kit.Characters: "runs of three characters"}[unit] +
				map[bool]string{true: ", in any case,"}[anyCase]
			family.Add("ngramDistance"+infix+unit.Suffix(), "a, b", "Returns the share of both strings' "+what+" that the other lacks.",
				g.bind(func(a, b, common int) float32 { return float32(a+b-2*common) / float32(max(a+b, 1)) }))
			family.Add("ngramSearch"+infix+unit.Suffix(), "s, needle", "Returns the share of the needle's "+what+" that s has.",
				g.bind(func(_, b, common int) float32 { return 1 - float32(b-common)/float32(max(b, 1)) }))
		}
	}
}

// grams is a way to cut text into overlapping runs.
type grams struct {
	unit    kit.Unit
	anyCase bool
}

// bind makes a function of the counts of two strings' runs, and of those that they share.
func (g grams) bind(score func(a, b, common int) float32) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		return kit.BuildWith(column.Float32, func() kit.Row {
			var a, b []uint64
			return func(out *column.Builder, args kit.Args, row int) error {
				a, b = g.sorted(a[:0], args[0].Bytes(row)), g.sorted(b[:0], args[1].Bytes(row))
				column.Append(out, score(len(a), len(b), countCommon(a, b)))
				return nil
			}
		}), kit.Check(call, "s")
	}
}

// sorted appends each run of s, packed into a word.
func (g grams) sorted(dst []uint64, s []byte) []uint64 {
	length, bits := 4, 8
	if g.unit == kit.Characters {
		length, bits = 3, 21
	}
	for seen, run := 1, uint64(0); len(s) > 0; seen++ {
		r, size := rune(s[0]), 1
		if g.unit == kit.Characters {
			r, size = utf8.DecodeRune(s)
		}
		if g.anyCase && (r < utf8.RuneSelf || g.unit == kit.Characters) {
			r = unicode.ToLower(r)
		}
		if s, run = s[size:], (run<<bits|uint64(r))&(1<<(length*bits)-1); seen >= length {
			dst = append(dst, run)
		}
	}
	slices.Sort(dst)
	return dst
}

func countCommon(a, b []uint64) (common int) {
	for len(a) > 0 && len(b) > 0 {
		x, y := a[0], b[0]
		a, b = a[column.Flag(x <= y):], b[column.Flag(y <= x):]
		common += int(column.Flag(x == y))
	}
	return common
}
