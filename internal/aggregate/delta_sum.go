package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "deltaSum", Syntax: "x", nulls: defaultIfNone, ordered: true,
		Summary: "Adds up the rises from each value to the next, and ignores the falls.",
		bind: func(c *call) (*Function, error) {
			switch t := c.args[0]; {
			case t.IsFloat():
				return modelled(t, deltaModel[float64]{}), nil
			case isWordInteger(t) && t.IsSigned():
				return modelled(t, deltaModel[int64]{}), nil
			case isWordInteger(t):
				return modelled(column.IntegerOf(t.Width(), false), deltaModel[uint64]{}), nil
			}
			return nil, c.illegalType(0, "a float or an integer of up to 64 bits")
		}})
}

// deltaModel's state is a flag for whether there was a row, and then the sum and the first and last values, in 64 bits.
type deltaModel[T int64 | uint64 | float64] struct{}

type rises[T int64 | uint64 | float64] struct {
	seen             bool
	sum, first, last T
}

func (deltaModel[T]) Size(*rises[T]) int { return 0 }

func (m deltaModel[T]) Add(a *column.Arena, states []rises[T], groups []uint32, args []*column.Vector) {
	for row, value := range numbers[T](a, args[0]) {
		m.Merge(&states[groups[row]], &rises[T]{true, 0, value, value})
	}
}

func (deltaModel[T]) Merge(s, later *rises[T]) {
	switch {
	case !s.seen:
		*s = *later
	case later.seen:
		if later.first > s.last {
			s.sum += later.first - s.last
		}
		s.sum, s.last = s.sum+later.sum, later.last
	}
}

func (deltaModel[T]) Encode(dst []byte, s *rises[T]) []byte {
	return appendNumber(appendNumber(appendNumber(append(dst, column.Flag(s.seen)), s.sum), s.first), s.last)
}

func (deltaModel[T]) Decode(s *rises[T], r *reader) {
	*s = rises[T]{r.flag(), readNumber[T](r), readNumber[T](r), readNumber[T](r)}
}

func (deltaModel[T]) Finish(_ *column.Arena, s *rises[T], out *column.Builder) {
	if out.Type().IsFloat() {
		appendFloat(out, float64(s.sum))
	} else {
		out.AppendInt64(int64(s.sum))
	}
}
