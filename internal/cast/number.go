package cast

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/wide"
)

// toNumber converts from any type that is kept as a number.
func (p policy) toNumber(from, to *column.Type) step {
	switch {
	case to.Kind == column.KindBool:
		return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
			return column.FromValues(to, v.Truth(a)), nil
		}
	case isScaled(from) || isScaled(to):
		return p.rescale(from, to)
	case from.Layout() == to.Layout() || !p.accurate && from.Width() == to.Width() && !from.IsFloat() && !to.IsFloat():
		return nil
	}
	check := p.accurate && !Holds(to, from)
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out := Numbers(a, v, to)
		switch {
		case check:
			return p.outOfRange(fault.CannotConvertType, v, out, changed(a, v, out))
		case from.IsFloat() && !to.IsFloat():
			return p.outOfRange(fault.CannotConvertType, v, out, notFinite(a, v))
		}
		return out, nil
	}
}

// Holds reports whether the layout of one type has every value of another's. Both must be numbers.
func Holds(to, from *column.Type) bool {
	switch source, target := from.Layout(), to.Layout(); {
	case source == target:
		return true
	case from.IsFloat() && !to.IsFloat():
		return false
	case source.IsSigned() && !target.IsSigned() && !to.IsFloat():
		return false
	}
	return to.Width() > from.Width()
}

func notFinite(a *column.Arena, v *column.Vector) []uint8 {
	failed := column.Alloc[uint8](a, v.Len())
	for i, value := range floats(a, v) {
		failed[i] = column.Flag(!(math.Abs(value) <= math.MaxFloat64))
	}
	return failed
}

// changed marks the rows whose value differs between two vectors of numbers.
func changed(a *column.Arena, v, out *column.Vector) []uint8 {
	failed, back := column.Alloc[uint8](a, v.Len()), Numbers(a, out, v.Type)
	before, after := floats(a, v), floats(a, out)
	for i := range failed {
		failed[i] = column.Flag(column.Compare(v, i, back, i) != 0 || (before[i] < 0) != (after[i] < 0))
	}
	return failed
}

func floats(a *column.Arena, v *column.Vector) []float64 {
	return column.Values[float64](Numbers(a, v, column.Float64))
}

func integers(a *column.Arena, v *column.Vector) []int64 {
	return column.Values[int64](Numbers(a, v, column.Int64))
}

// Numbers converts a flat or constant vector between two fixed-width layouts as a processor
// would: integers wrap around, floats are cut toward zero, and no scale or NULL is looked at.
func Numbers(a *column.Arena, v *column.Vector, to *column.Type) *column.Vector {
	if !v.IsFlat() {
		return v.WithBase(Numbers(a, v.Base(), to))
	}
	from := v.Type.Layout()
	if from == to.Layout() || from.Width() == to.Width() && !v.Type.IsFloat() && !to.IsFloat() {
		return column.FromRaw(to, v.Raw())
	}
	out := wide.Make(a, to, v.Len())
	switch from {
	case column.U8:
		fromIntegers(out, column.Values[uint8](v))
	case column.U16:
		fromIntegers(out, column.Values[uint16](v))
	case column.U32:
		fromIntegers(out, column.Values[uint32](v))
	case column.U64:
		fromIntegers(out, column.Values[uint64](v))
	case column.I8:
		fromIntegers(out, column.Values[int8](v))
	case column.I16:
		fromIntegers(out, column.Values[int16](v))
	case column.I32:
		fromIntegers(out, column.Values[int32](v))
	case column.I64:
		fromIntegers(out, column.Values[int64](v))
	case column.F32:
		fromFloats(out, column.Values[float32](v))
	case column.F64:
		fromFloats(out, column.Values[float64](v))
	default:
		fromWide(out, v)
	}
	return out
}

func convert[To, From column.Number](dst []To, src []From) {
	dst = dst[:len(src)]
	for ; len(src) >= 4 && len(dst) >= 4; dst, src = dst[4:], src[4:] {
		dst[0], dst[1], dst[2], dst[3] = To(src[0]), To(src[1]), To(src[2]), To(src[3])
	}
	for i, value := range src {
		dst[i] = To(value)
	}
}

func fromIntegers[T column.Integer](out *column.Vector, src []T) {
	switch out.Type.Layout() {
	case column.U8, column.I8:
		convert(column.Values[uint8](out), src)
	case column.U16, column.I16:
		convert(column.Values[uint16](out), src)
	case column.U32, column.I32:
		convert(column.Values[uint32](out), src)
	case column.U64, column.I64:
		convert(column.Values[uint64](out), src)
	case column.F32:
		convert(column.Values[float32](out), src)
	case column.F64:
		convert(column.Values[float64](out), src)
	case column.U128, column.I128:
		dst := column.Values[column.Wide128](out)[:len(src)]
		for i, value := range src {
			dst[i] = column.Wide128{uint64(value), -uint64(column.Flag(value < 0))}
		}
	default:
		dst := column.Values[column.Wide256](out)[:len(src)]
		for i, value := range src {
			sign := -uint64(column.Flag(value < 0))
			dst[i] = column.Wide256{uint64(value), sign, sign, sign}
		}
	}
}

// Go leaves a float that is out of range to the processor. These give what ClickHouse does on x86 everywhere.
func truncate32(f float64) int32 {
	if math.Abs(f) < 1<<31 {
		return int32(f)
	}
	return math.MinInt32
}

func truncate64(f float64) int64 {
	if math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

func truncateUnsigned(f float64) uint64 {
	if f >= 1<<63 && f < 1<<64 {
		return uint64(f)
	}
	return uint64(truncate64(f))
}

func truncateNarrow[To column.Integer, From column.Float](dst []To, src []From) {
	for i, value := range src {
		dst[i] = To(truncate32(float64(value)))
	}
}

func truncateWord[To column.Integer, From column.Float](dst []To, src []From) {
	for i, value := range src {
		dst[i] = To(truncate64(float64(value)))
	}
}

func fromFloats[T column.Float](out *column.Vector, src []T) {
	switch out.Type.Layout() {
	case column.U8, column.I8:
		truncateNarrow(column.Values[uint8](out), src)
	case column.U16, column.I16:
		truncateNarrow(column.Values[uint16](out), src)
	case column.I32:
		truncateNarrow(column.Values[int32](out), src)
	case column.U32:
		truncateWord(column.Values[uint32](out), src)
	case column.I64:
		truncateWord(column.Values[int64](out), src)
	case column.U64:
		dst := column.Values[uint64](out)
		for i, value := range src {
			dst[i] = truncateUnsigned(float64(value))
		}
	case column.F32:
		convert(column.Values[float32](out), src)
	case column.F64:
		convert(column.Values[float64](out), src)
	default:
		for i, value := range src {
			var x wide.Int
			if math.Abs(float64(value)) <= math.MaxFloat64 {
				x = wide.FromFloat(float64(value))
			}
			wide.Store(out, i, &x)
		}
	}
}

func fromWide(out, v *column.Vector) {
	if v.Type.Width() == 16 && out.Type.Layout() == column.I64 { // the way of small values of a Decimal128
		dst := column.Values[uint64](out)
		for i, value := range column.Values[column.Wide128](v) {
			dst[i] = value[0]
		}
		return
	}
	for i := range v.Len() {
		switch out.Type.Layout() {
		case column.F32:
			column.Values[float32](out)[i] = float32(v.Float64(i))
		case column.F64:
			column.Values[float64](out)[i] = v.Float64(i)
		default:
			x := wide.Load(v, i)
			wide.Store(out, i, &x)
		}
	}
}
