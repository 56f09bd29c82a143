package aggregate

import (
	"math"
	"math/bits"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/wide"
)

func init() {
	register(Definition{Name: "sum", CaseInsensitive: true, Syntax: "x", bind: bindSum,
		Summary: "Adds up numbers, in a type of at least 64 bits."})
	register(Definition{Name: "sumWithOverflow", Syntax: "x", Summary: "Adds up numbers in their own type, wrapping around.",
		bind: func(c *call) (*Function, error) {
			if _, err := bindSum(c); err != nil {
				return nil, err
			}
			if t := c.args[0]; t.Kind == column.KindDecimal {
				return sumAs(t, cast.DecimalOfWidth(t.Width(), t.Scale)), nil
			} else if t.Kind != column.KindBool && !t.IsEnum() {
				return sumAs(t, t), nil
			}
			return sumAs(c.args[0], column.IntegerOf(c.args[0].Width(), c.args[0].Layout().IsSigned())), nil
		}})
}

func bindSum(c *call) (*Function, error) {
	if t := c.args[0]; !t.IsNumber() && !t.IsEnum() {
		return nil, c.illegalType(0, "a number")
	}
	return sumAs(c.args[0], sumType(c.args[0])), nil
}

func sumType(t *column.Type) *column.Type {
	switch {
	case t.Kind == column.KindDecimal && t.Width() == 32:
		return column.DecimalOf(76, t.Scale)
	case t.Kind == column.KindDecimal || t.Kind == column.KindDateTime64:
		return column.DecimalOf(38, t.Scale)
	case t.IsFloat():
		return column.Float64
	}
	return column.IntegerOf(max(t.Width(), 8), t.Layout().IsSigned())
}

func sumAs(t, result *column.Type) *Function {
	f := &Function{Result: result}
	switch layout := t.Layout(); {
	case layout.IsWide() || result.Layout().IsWide():
		f.newStore = func() store { return &wideSums{result: result, limbs: result.Width() / 8} }
	default:
		f.newStore = func() store { return newSums[layout](result) }
	}
	return f
}

var newSums = [...]func(*column.Type) store{
	column.U8: sumsOf[uint8, uint64], column.U16: sumsOf[uint16, uint64],
	column.U32: sumsOf[uint32, uint64], column.U64: sumsOf[uint64, uint64],
	column.I8: sumsOf[int8, int64], column.I16: sumsOf[int16, int64],
	column.I32: sumsOf[int32, int64], column.I64: sumsOf[int64, int64],
	column.F32: sumsOf[float32, float64], column.F64: sumsOf[float64, float64],
}

// sums adds values of type T in the 64-bit type S. Its state is that number.
type sums[T, S column.Number] struct {
	of     []S
	result *column.Type
}

func sumsOf[T, S column.Number](result *column.Type) store { return &sums[T, S]{result: result} }

func (s *sums[T, S]) grow(groups int) { s.of = extended(s.of, groups) }
func (s *sums[T, S]) reset()          { s.of = s.of[:0] }
func (s *sums[T, S]) size() int       { return 8 * cap(s.of) }

func (s *sums[T, S]) add(a *column.Arena, to target, args []*column.Vector) error {
	if v := args[0]; v.IsConstant() && to.groups == nil && !s.result.IsFloat() {
		s.of[to.group] += S(column.Values[T](v.Base())[0]) * S(to.rows)
	} else {
		s.addValues(to, flat[T](a, v))
	}
	return nil
}

func (s *sums[T, S]) addValues(to target, values []T) {
	if !to.hasRuns() {
		sumByGroup(s.of, to.groups, values)
		return
	}
	for start, end := 0, 0; start < to.rows; start = end {
		end = to.runEnd(start)
		s.of[to.of(start)] += total[T, S](values[start:end])
	}
}

func (s *sums[T, S]) addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error {
	return s.add(a, to, []*column.Vector{zeroedUnless(a, args[0], keep)})
}

func sumByGroup[T, S column.Number](sums []S, groups []uint32, values []T) {
	values = values[:len(groups)]
	for i, group := range groups {
		sums[group] += S(values[i])
	}
}

func total[T, S column.Number](values []T) S {
	// A few floats are added in order, which is how a reader would round them.
	const fewValues = 16
	var s0, s1, s2, s3 S
	if len(values) >= fewValues {
		for ; len(values) >= 8; values = values[8:] {
			s0 += S(values[0]) + S(values[4])
			s1 += S(values[1]) + S(values[5])
			s2 += S(values[2]) + S(values[6])
			s3 += S(values[3]) + S(values[7])
		}
	}
	for _, value := range values {
		s0 += S(value)
	}
	return s0 + s1 + (s2 + s3)
}

// zeroedUnless returns numbers of up to 64 bits with zero wherever keep has none. It works on
// the bits, so a NaN in a skipped row does no harm.
func zeroedUnless(a *column.Arena, v *column.Vector, keep []uint8) *column.Vector {
	switch v.Type.Width() {
	case 1:
		return zeroed[uint8](a, v, keep)
	case 2:
		return zeroed[uint16](a, v, keep)
	case 4:
		return zeroed[uint32](a, v, keep)
	}
	return zeroed[uint64](a, v, keep)
}

func zeroed[T column.Integer](a *column.Arena, v *column.Vector, keep []uint8) *column.Vector {
	result, out := column.Make[T](a, v.Type, len(keep))
	out, values := out[:len(keep)], flat[T](a, v)[:len(keep)]
	for i, kept := range keep {
		out[i] = values[i] & -T(kept)
	}
	return result
}

func (s *sums[T, S]) merge(into []uint32, other store, from int) {
	sumByGroup(s.of, into, other.(*sums[T, S]).of[from:])
}

func (s *sums[T, S]) encode(dst []byte, group uint32) []byte { return appendNumber(dst, s.of[group]) }
func (s *sums[T, S]) decode(group uint32, r *reader)         { s.of[group] += readNumber[S](r) }

func (s *sums[T, S]) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	if s.result.Width() == 8 {
		return column.FromValues(s.result, s.of[from:to]), nil
	}
	result, out := column.Make[T](a, s.result, to-from)
	for i := range out {
		out[i] = T(s.of[from+i])
	}
	return result, nil
}

// wideSums adds integers and decimals in 128 or 256 bits. Its state is that number.
type wideSums struct {
	of     []uint64
	limbs  int // per group
	result *column.Type
}

func (s *wideSums) grow(groups int)          { s.of = extended(s.of, groups*s.limbs) }
func (s *wideSums) reset()                   { s.of = s.of[:0] }
func (s *wideSums) size() int                { return 8 * cap(s.of) }
func (s *wideSums) at(group uint32) []uint64 { return s.of[int(group)*s.limbs:][:s.limbs] }

func (s *wideSums) add(a *column.Arena, to target, args []*column.Vector) error {
	switch v := args[0]; v.Type.Layout() {
	case column.I32:
		sum128(s.of, to, flat[int32](a, v))
	case column.I64:
		sum128(s.of, to, flat[int64](a, v))
	default:
		limbs := column.Values[uint64](column.FromRaw(column.UInt64, v.Flatten(a).Raw()))
		for row := range to.rows {
			addLimbs(s.at(to.of(row)), limbs[row*s.limbs:])
		}
	}
	return nil
}

func sum128[T int32 | int64](sums []uint64, to target, values []T) {
	var low, high, carry uint64
	if to.groups == nil {
		for _, value := range values {
			low, carry = bits.Add64(low, uint64(value), 0)
			high += uint64(int64(value)>>63) + carry
		}
		addLimbs(sums[2*int(to.group):][:2], []uint64{low, high})
		return
	}
	for i, group := range to.groups {
		sum := sums[2*int(group):][:2]
		sum[0], carry = bits.Add64(sum[0], uint64(values[i]), 0)
		sum[1] += uint64(int64(values[i])>>63) + carry
	}
}

func addLimbs(sum, x []uint64) {
	var carry uint64
	for i := range sum {
		sum[i], carry = bits.Add64(sum[i], x[i], carry)
	}
}

func (s *wideSums) merge(into []uint32, other store, from int) {
	o := other.(*wideSums)
	for i, group := range into {
		addLimbs(s.at(group), o.at(uint32(from+i)))
	}
}

func (s *wideSums) encode(dst []byte, group uint32) []byte {
	return append(dst, column.AsBytes(s.at(group))...)
}

func (s *wideSums) decode(group uint32, r *reader) {
	var x wide.Int
	copy(column.AsBytes(x[:]), r.take(8*s.limbs))
	addLimbs(s.at(group), x[:])
}

func (s *wideSums) finish(_ *column.Arena, from, to int) (*column.Vector, error) {
	return column.FromRaw(s.result, column.AsBytes(s.of[from*s.limbs:to*s.limbs])), nil
}

// unit returns what a type's stored numbers are divided by to give their values.
func unit(t *column.Type) float64 {
	if t.Kind == column.KindDecimal {
		return math.Pow10(t.Scale)
	}
	return 1
}
