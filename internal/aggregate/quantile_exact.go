package aggregate

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// placing returns which of some sorted values, from 0, stands at a level.
type placing func(level float64, count uint64) uint64

func placeAbove(level float64, count uint64) uint64 {
	return min(uint64(level*float64(count)), count-1)
}

func placeBelow(level float64, count uint64) uint64 {
	return min(max(uint64(math.Ceil(level*float64(count))), 1), count) - 1
}

func placeLowMedian(level float64, count uint64) uint64 {
	if level == 0.5 {
		return (count - 1) / 2
	}
	return placeAbove(level, count)
}

func init() {
	registerExact("Exact", "exactly, as one of the values.", placeAbove)
	registerExact("ExactLow", "exactly; the median of an even number of values is the lower one.", placeLowMedian)
	registerExact("ExactHigh", "exactly; the median of an even number of values is the higher one.", placeAbove)
	registerInterpolated("ExactInclusive", "exactly, as a spreadsheet's PERCENTILE.INC does.", false)
	registerInterpolated("ExactExclusive", "exactly, as a spreadsheet's PERCENTILE.EXC does.", true)
}

func registerExact(suffix, summary string, place placing) {
	registerQuantile(quantileKind{suffix, "x", summary, sameType, func(c *call, q quantiles) (*Function, error) {
		t := c.args[0]
		if !isWord(t) {
			return weighing{q: q, key: t, place: place}.function(), nil
		}
		m := exactModel{q: q, arg: t}
		m.at = func(r ranking[uint64], level float64, out *column.Builder) {
			if word := r.nth(int(place(level, uint64(len(r.values))))); t.IsFloat() {
				appendFloat(out, floatOfRank(word))
			} else {
				out.AppendInt64(int64(word ^ m.signBit()))
			}
		}
		return modelled(q.result, m), nil
	}})
}

func registerInterpolated(suffix, summary string, exclusive bool) {
	always := func(*column.Type) *column.Type { return column.Float64 }
	registerQuantile(quantileKind{suffix, "x", summary, always, func(c *call, q quantiles) (*Function, error) {
		if exclusive && (slices.Contains(q.levels, 0) || slices.Contains(q.levels, 1)) {
			return nil, fault.New(fault.BadArguments, "The levels of %s cannot be 0 or 1", c.name)
		}
		at := func(r ranking[uint64], level float64, out *column.Builder) {
			count := float64(len(r.values))
			place := level*(count-1) + 1
			if exclusive {
				place = min(max(level*(count+1), 1), count)
			}
			n := int(place)
			value := floatOfRank(r.nth(n - 1))
			if n < len(r.values) {
				value += (place - float64(n)) * (floatOfRank(r.nth(n)) - value)
			}
			column.Append(out, value)
		}
		return modelled(q.result, exactModel{q, column.Float64, at}), nil
	}})
}

// exactModel keeps every value but NaN, as a word that orders as it does: floatRank's, or an
// integer with any sign flipped. Its state is those words as appendRising has them.
type exactModel struct {
	q   quantiles
	arg *column.Type
	at  func(r ranking[uint64], level float64, out *column.Builder)
}

func (m exactModel) signBit() uint64               { return uint64(column.Flag(m.arg.Layout().IsSigned())) << 63 }
func (m exactModel) Size(s *[]uint64) int          { return 8 * cap(*s) }
func (m exactModel) Merge(s, later *[]uint64)      { *s = joined(*s, *later) }
func (m exactModel) Decode(s *[]uint64, r *reader) { *s = readRising[uint64](r) }

func (m exactModel) Encode(dst []byte, s *[]uint64) []byte {
	slices.Sort(*s)
	return appendRising(dst, *s)
}

func (m exactModel) Add(a *column.Arena, states [][]uint64, groups []uint32, args []*column.Vector) {
	if m.arg.IsFloat() {
		for row, value := range floats(a, args[0]) {
			if !math.IsNaN(value) {
				push(&states[groups[row]], floatRank(value))
			}
		}
		return
	}
	flip := m.signBit()
	for row, word := range words(a, args[0]) {
		push(&states[groups[row]], word^flip)
	}
}

// push appends, doubling a full slice: append alone grows a long one by a quarter, and copies it five times over.
func push[T any](s *[]T, value T) {
	if len(*s) == cap(*s) {
		*s = slices.Grow(*s, len(*s)+2)
	}
	*s = append(*s, value)
}

func (m exactModel) Finish(_ *column.Arena, s *[]uint64, out *column.Builder) {
	r := rank(*s, m.q)
	m.q.emit(out, len(*s) == 0, func(level float64, out *column.Builder) { m.at(r, level, out) })
}
