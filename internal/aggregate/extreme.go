package aggregate

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "min", CaseInsensitive: true, Syntax: "x", Summary: "Gives the least value.", bind: bindExtreme(least)})
	register(Definition{Name: "max", CaseInsensitive: true, Syntax: "x", Summary: "Gives the greatest value.", bind: bindExtreme(greatest)})
}

func bindExtreme(rule pickRule) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		t, nan := c.unchanged(0), math.NaN()
		var newStore func() store
		switch t.Layout() {
		case column.U8:
			newStore = extremesOf[uint8](t, rule, 0, math.MaxUint8)
		case column.U16:
			newStore = extremesOf[uint16](t, rule, 0, math.MaxUint16)
		case column.U32:
			newStore = extremesOf[uint32](t, rule, 0, math.MaxUint32)
		case column.U64:
			newStore = extremesOf[uint64](t, rule, 0, math.MaxUint64)
		case column.I8:
			newStore = extremesOf[int8](t, rule, math.MinInt8, math.MaxInt8)
		case column.I16:
			newStore = extremesOf[int16](t, rule, math.MinInt16, math.MaxInt16)
		case column.I32:
			newStore = extremesOf[int32](t, rule, math.MinInt32, math.MaxInt32)
		case column.I64:
			newStore = extremesOf[int64](t, rule, math.MinInt64, math.MaxInt64)
		case column.F32:
			newStore = extremesOf(t, rule, float32(nan), float32(nan))
		case column.F64:
			newStore = extremesOf(t, rule, nan, nan)
		default:
			return bindPick(rule)(c)
		}
		return &Function{Result: t, newStore: newStore}, nil
	}
}

// extremes keeps the least or greatest machine number. NaN loses to any other. Its state is a
// flag for whether there was a row and then, if so, the number.
type extremes[T column.Number] struct {
	of       []T
	seen     []uint8
	worst    T // what any value replaces
	greatest bool
	result   *column.Type
}

func extremesOf[T column.Number](t *column.Type, rule pickRule, lowest, highest T) func() store {
	if rule == greatest {
		return func() store { return &extremes[T]{worst: lowest, greatest: true, result: t} }
	}
	return func() store { return &extremes[T]{worst: highest, result: t} }
}

func (s *extremes[T]) reset()    { s.of, s.seen = s.of[:0], s.seen[:0] }
func (s *extremes[T]) size() int { return cap(s.of) * (s.result.Width() + 1) }

func (s *extremes[T]) grow(groups int) {
	old := len(s.of)
	s.of, s.seen = extended(s.of, groups), extended(s.seen, groups)
	for i := old; i < groups; i++ {
		s.of[i] = s.worst
	}
}

func (s *extremes[T]) add(a *column.Arena, to target, args []*column.Vector) error {
	markSeen(s.seen, to)
	v := args[0]
	if to.groups != nil {
		s.offer(to.groups, flat[T](a, v))
		return nil
	}
	if v.IsConstant() {
		v = v.Base()
	}
	if best := &s.of[to.group]; s.greatest {
		*best = greatestOf(*best, flat[T](a, v))
	} else {
		*best = leastOf(*best, flat[T](a, v))
	}
	return nil
}

// offer branches where it could select: a group's extreme soon stops changing, and then nothing is stored.
func (s *extremes[T]) offer(groups []uint32, values []T) {
	of, values := s.of, values[:len(groups)]
	if s.greatest {
		for i, group := range groups {
			if best := of[group]; values[i] > best || isNaN(best) {
				of[group] = values[i]
			}
		}
		return
	}
	for i, group := range groups {
		if best := of[group]; values[i] < best || isNaN(best) {
			of[group] = values[i]
		}
	}
}

func isNaN[T column.Number](x T) bool { return x != x } //nolint:gocritic // Only NaN differs from itself, and for integers this compiles to nothing.

func pastNaNs[T column.Number](best T, values []T) (T, []T) {
	for isNaN(best) && len(values) > 0 {
		best, values = values[0], values[1:]
	}
	return best, values
}

func greater[T column.Number](best, value T) T {
	if value > best {
		return value
	}
	return best
}

func lesser[T column.Number](best, value T) T {
	if value < best {
		return value
	}
	return best
}

func greatestOf[T column.Number](best T, values []T) T {
	best, values = pastNaNs(best, values)
	b, c, d := best, best, best
	for ; len(values) >= 4; values = values[4:] {
		best, b, c, d = greater(best, values[0]), greater(b, values[1]), greater(c, values[2]), greater(d, values[3])
	}
	for _, value := range values {
		best = greater(best, value)
	}
	return max(best, b, c, d)
}

func leastOf[T column.Number](best T, values []T) T {
	best, values = pastNaNs(best, values)
	b, c, d := best, best, best
	for ; len(values) >= 4; values = values[4:] {
		best, b, c, d = lesser(best, values[0]), lesser(b, values[1]), lesser(c, values[2]), lesser(d, values[3])
	}
	for _, value := range values {
		best = lesser(best, value)
	}
	return min(best, b, c, d)
}

func (s *extremes[T]) merge(into []uint32, other store, from int) {
	o := other.(*extremes[T])
	s.offer(into, o.of[from:])
	for i, group := range into {
		s.seen[group] |= o.seen[from+i]
	}
}

func (s *extremes[T]) encode(dst []byte, group uint32) []byte {
	if dst = append(dst, s.seen[group]); s.seen[group] == 0 {
		return dst
	}
	return appendNumber(dst, s.of[group])
}

func (s *extremes[T]) decode(group uint32, r *reader) {
	if r.flag() {
		s.seen[group] = 1
		s.offer([]uint32{group}, []T{readNumber[T](r)})
	}
}

func (s *extremes[T]) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	result, out := column.Make[T](a, s.result, to-from)
	var none T
	if s.result.IsEnum() {
		none = T(s.result.Enum[0].Number)
	}
	for i := range out {
		if out[i] = s.of[from+i]; s.seen[from+i] == 0 {
			out[i] = none
		}
	}
	return result, nil
}
