package aggregate

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "avg", CaseInsensitive: true, Syntax: "x", Summary: "Gives the arithmetic mean.",
		bind: func(c *call) (*Function, error) {
			t, result := c.args[0], column.Float64
			if isTime(t) {
				result = t
			} else if !t.IsNumber() {
				return nil, c.illegalType(0, "a number, a date or a time")
			}
			return countedSum(sumAs(t, sumType(t)), result), nil
		}})
	register(Definition{Name: "sumCount", Syntax: "x", nulls: defaultIfNone, Summary: "Gives a tuple of the sum and the count.",
		bind: func(c *call) (*Function, error) {
			f, err := bindSum(c)
			if err != nil {
				return nil, err
			}
			return countedSum(f, column.TupleOf(f.Result, column.UInt64)), nil
		}})
}

func isTime(t *column.Type) bool { return t.IsDate() || t.IsDateTime() }

func countedSum(sum *Function, result *column.Type) *Function {
	return sum.with(result, func(s store) store { return &means{sums: s, result: result} })
}

// means keeps a sum and a count. Its state is theirs, in that order.
type means struct {
	sums   store
	counts counts
	result *column.Type
}

func (s *means) grow(groups int) { s.sums.grow(groups); s.counts.grow(groups) }
func (s *means) reset()          { s.sums.reset(); s.counts.reset() }
func (s *means) size() int       { return s.sums.size() + s.counts.size() }

func (s *means) add(a *column.Arena, to target, args []*column.Vector) error {
	return s.addMasked(a, to, args, nil)
}

func (s *means) addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error {
	if err := addWhere(a, &s.counts, to, nil, keep); err != nil {
		return err
	}
	return addWhere(a, s.sums, to, args, keep)
}

func (s *means) merge(into []uint32, other store, from int) {
	o := other.(*means)
	s.sums.merge(into, o.sums, from)
	s.counts.merge(into, &o.counts, from)
}

func (s *means) encode(dst []byte, group uint32) []byte {
	return s.counts.encode(s.sums.encode(dst, group), group)
}

func (s *means) decode(group uint32, r *reader) { s.sums.decode(group, r); s.counts.decode(group, r) }

func (s *means) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	sums, err := s.sums.finish(a, from, to)
	if err != nil {
		return nil, err
	}
	counts := s.counts.of[from:to]
	if s.result.Kind == column.KindTuple {
		return column.FromFields(s.result, to-from, []*column.Vector{sums, column.FromValues(column.UInt64, counts)}), nil
	}
	if isTime(s.result) {
		out := column.NewBuilder(a, s.result, to-from)
		for i, count := range counts {
			out.AppendInt64(int64(math.RoundToEven(sums.Float64(i) / float64(max(count, 1)))))
		}
		return out.Vector(), nil
	}
	result, out := column.Make[float64](a, s.result, to-from)
	divisor := unit(sums.Type)
	for i, count := range counts {
		out[i] = sums.Float64(i) / divisor / float64(count)
	}
	return result, nil
}
