package cast

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/wide"
)

// isScaled reports whether values are kept as a count of some fraction.
func isScaled(t *column.Type) bool {
	return t.Kind == column.KindDecimal || t.Kind == column.KindDateTime64
}

// rescale converts to or from a scaled type. As in ClickHouse, extra digits are cut off, and a
// value overflows only when its layout cannot hold it.
func (p policy) rescale(from, to *column.Type) step {
	digits := to.Scale - from.Scale
	var convert func(a *column.Arena, v *column.Vector, to *column.Type, digits int) (*column.Vector, []uint8)
	switch {
	case to.IsFloat():
		convert = scaledToFloat
	case from.IsFloat():
		convert = floatToScaled
	case digits == 0 && from.Layout() == to.Layout():
		return nil
	case digits == 0 && Holds(to, from):
		return func(a *column.Arena, v *column.Vector) (*column.Vector, error) { return Numbers(a, v, to), nil }
	case Holds(column.Int64, from) && Holds(column.Int64, to):
		convert = rescaleWords
	default:
		convert = rescaleWide
	}
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, failed := convert(a, v, to, digits)
		return p.outOfRange(fault.DecimalOverflow, v, out, failed)
	}
}

func scaledToFloat(a *column.Arena, v *column.Vector, to *column.Type, digits int) (*column.Vector, []uint8) {
	out, dst := column.Make[float64](a, column.Float64, v.Len())
	divisor := math.Pow10(-digits)
	for i, value := range floats(a, v) {
		dst[i] = value / divisor
	}
	return Numbers(a, out, to), nil
}

func floatToScaled(a *column.Arena, v *column.Vector, to *column.Type, digits int) (*column.Vector, []uint8) {
	out, dst := column.Make[float64](a, column.Float64, v.Len())
	failed := column.Alloc[uint8](a, v.Len())
	factor, limit, single := math.Pow10(digits), math.Ldexp(1, 8*to.Width()-1), v.Type.Kind == column.KindFloat32
	for i, value := range floats(a, v) {
		if dst[i] = value * factor; single {
			dst[i] = float64(float32(value) * float32(factor))
		}
		failed[i] = column.Flag(!(math.Abs(dst[i]) < limit))
	}
	return Numbers(a, out, to), failed
}

// Range returns the least and greatest values of an integer layout, as far as an int64 reaches.
func Range(layout column.Layout) (least, greatest int64) {
	bits := min(8*layout.Width(), 64)
	if layout.IsSigned() {
		return -1 << (bits - 1), math.MaxInt64 >> (64 - bits)
	}
	return 0, math.MaxInt64 >> max(63-bits, 0)
}

func rescaleWords(a *column.Arena, v *column.Vector, to *column.Type, digits int) (*column.Vector, []uint8) {
	out, dst := column.Make[int64](a, column.Int64, v.Len())
	failed := column.Alloc[uint8](a, v.Len())
	least, greatest := Range(to.Layout())
	if factor := wide.SmallPow10(max(digits, -digits)); digits >= 0 {
		least, greatest = least/factor, greatest/factor
		for i, value := range integers(a, v) {
			dst[i], failed[i] = value*factor, column.Flag(value < least)|column.Flag(value > greatest)
		}
	} else {
		for i, value := range integers(a, v) {
			value /= factor
			dst[i], failed[i] = value, column.Flag(value < least)|column.Flag(value > greatest)
		}
	}
	return Numbers(a, out, to), failed
}

func rescaleWide(a *column.Arena, v *column.Vector, to *column.Type, digits int) (*column.Vector, []uint8) {
	out, failed := wide.Make(a, to, v.Len()), column.Alloc[uint8](a, v.Len())
	unsigned, layout := !v.Type.Layout().IsSigned(), to.Layout()
	for i := range failed {
		x := wide.Load(v, i)
		failed[i] = column.Flag(unsigned && wide.IsNegative(&x) || !wide.Scale(&x, digits) || !wide.Fits(&x, layout))
		wide.Store(out, i, &x)
	}
	return out, failed
}
