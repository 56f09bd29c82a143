package text

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// maxCompared bounds a comparison, whose time is the product of the two lengths.
const maxCompared = 1 << 16

func init() {
	for _, unit := range kit.Units {
		suffix := unit.Suffix()
		addComparison("editDistance"+suffix+" levenshteinDistance"+suffix, "Counts the "+unit.String()+" to insert, delete or change.",
			unit, column.UInt64, func(p *pair) uint64 { return p.edits(false) })
		addComparison("stringJaccardIndex"+suffix, "Returns the share of the distinct "+unit.String()+" that both strings have.", unit, column.Float64, (*pair).jaccard)
	}
	addComparison("damerauLevenshteinDistance", "Is editDistance where swapping two neighbours is one edit.",
		kit.Bytes, column.UInt64, func(p *pair) uint64 { return p.edits(true) })
	addComparison("byteHammingDistance mismatches", "Counts the positions whose bytes differ.", kit.Bytes, column.UInt64, (*pair).hamming)
	addComparison("jaroSimilarity", "Returns Jaro's similarity.", kit.Bytes, column.Float64, (*pair).jaro)
	addComparison("jaroWinklerSimilarity", "Returns Jaro's similarity, raised for a common prefix.", kit.Bytes, column.Float64, (*pair).jaroWinkler)
}

// pair is two strings as units, and memory that is kept from row to row.
type pair struct {
	a, b    []rune
	scratch []int32
}

func addComparison[T uint64 | float64](names, summary string, unit kit.Unit, result *column.Type, compare func(*pair) T) {
	family.Add(names, "a, b", summary, func(call *function.Call) (function.Overload, error) {
		return kit.BuildWith(result, func() kit.Row {
			var p pair
			return func(out *column.Builder, args kit.Args, row int) error {
				a, b := args[0].Bytes(row), args[1].Bytes(row)
				if max(len(a), len(b)) > maxCompared {
					return fault.New(fault.TooLargeStringSize, "Function %s takes strings of at most %d bytes", call.Name, maxCompared)
				}
				p.a, p.b = unitsOf(p.a[:0], a, unit), unitsOf(p.b[:0], b, unit)
				column.Append(out, compare(&p))
				return nil
			}
		}), kit.Check(call, "s")
	})
}

func unitsOf(dst []rune, s []byte, unit kit.Unit) []rune {
	if unit == kit.Characters {
		for _, r := range column.AsString(s) {
			dst = append(dst, r)
		}
		return dst
	}
	for _, c := range s {
		dst = append(dst, rune(c))
	}
	return dst
}

func (p *pair) zeros(n int) []int32 {
	p.scratch = append(p.scratch[:0], make([]int32, n)...)
	return p.scratch
}

func (p *pair) edits(swaps bool) uint64 {
	width := len(p.b) + 1
	rows := p.zeros(3 * width)
	older, last, next := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range last {
		last[j] = int32(j)
	}
	for i, x := range p.a {
		next[0] = int32(i + 1)
		for j, y := range p.b {
			next[j+1] = min(last[j+1]+1, next[j]+1, last[j]+int32(column.Flag(x != y)))
			if swaps && i > 0 && j > 0 && x == p.b[j-1] && y == p.a[i-1] {
				next[j+1] = min(next[j+1], older[j-1]+1)
			}
		}
		older, last, next = last, next, older
	}
	return uint64(last[len(p.b)])
}

func (p *pair) hamming() uint64 {
	count := max(len(p.a), len(p.b))
	for i := range min(len(p.a), len(p.b)) {
		count -= int(column.Flag(p.a[i] == p.b[i]))
	}
	return uint64(count)
}

func (p *pair) jaccard() float64 {
	slices.Sort(p.a)
	slices.Sort(p.b)
	a, b, common := slices.Compact(p.a), slices.Compact(p.b), 0
	for _, r := range a {
		if _, found := slices.BinarySearch(b, r); found {
			common++
		}
	}
	return float64(common) / float64(max(len(a)+len(b)-common, 1))
}

func (p *pair) jaro() float64 {
	if len(p.a) == 0 || len(p.b) == 0 {
		return float64(len(p.a) + len(p.b)) // ClickHouse's answer
	}
	scratch := p.zeros(len(p.a) + len(p.b))
	taken, matched := scratch[:len(p.b)], scratch[len(p.b):len(p.b)]
	reach := max(max(len(p.a), len(p.b))/2-1, 0)
	for i, x := range p.a {
		for j := max(i-reach, 0); j <= i+reach && j < len(p.b); j++ {
			if taken[j] == 0 && p.b[j] == x {
				taken[j], matched = 1, append(matched, x)
				break
			}
		}
	}
	m, transposed := float64(len(matched)), 0.0
	if m == 0 {
		return 0
	}
	for j, y := range p.b {
		if taken[j] != 0 {
			transposed += 0.5 * float64(column.Flag(matched[0] != y))
			matched = matched[1:]
		}
	}
	return 1.0 / 3.0 * (m/float64(len(p.a)) + m/float64(len(p.b)) + (m-transposed)/m)
}

func (p *pair) jaroWinkler() float64 {
	similarity, prefix := p.jaro(), 0
	for similarity > 0.7 && prefix < min(4, len(p.a), len(p.b)) && p.a[prefix] == p.b[prefix] {
		prefix++
	}
	return similarity + float64(prefix)*0.1*(1-similarity)
}
