package arithmetic

import (
	"bytes"
	"math/bits"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/wide"
)

func hasZero(a *column.Arena, v *column.Vector) bool {
	return bytes.IndexByte(v.Base().Truth(a), 0) >= 0
}

// minusOnes returns the rows of a flat vector of 64 bits or more that hold -1.
func minusOnes(v *column.Vector) (rows []int) {
	if v.Type.Width() == 8 {
		for row, x := range column.Values[int64](v) {
			if x == -1 {
				rows = append(rows, row)
			}
		}
		return rows
	}
	for row := range v.Len() {
		if wide.Load(v, row) == wide.Of(-1) {
			rows = append(rows, row)
		}
	}
	return rows
}

// divider divides by one number with a multiplication, by Granlund and Montgomery's method.
type divider struct {
	magic         uint64
	first, second uint8 // shifts
}

func newDivider(d uint64) divider {
	length := uint8(bits.Len64(d - 1))
	magic, _ := bits.Div64(1<<length-d, 0, d)
	return divider{magic + 1, min(length, 1), max(length, 1) - 1}
}

func (d divider) divide(x uint64) uint64 {
	high, _ := bits.Mul64(d.magic, x)
	return ((x-high)>>(d.first&63) + high) >> (d.second & 63)
}

// divideWords divides a flat vector of 64-bit integers by a flat or constant one without zeros.
func divideWords(a *column.Arena, o outcome, x, y *column.Vector) *column.Vector {
	out := wide.Make(a, x.Type, x.Len())
	switch signed := x.Type.IsSigned(); {
	case y.IsFlat() && signed:
		dividePairs(o, column.Values[int64](out), column.Values[int64](x), column.Values[int64](y))
	case y.IsFlat():
		dividePairs(o, column.Values[uint64](out), column.Values[uint64](x), column.Values[uint64](y))
	case signed:
		divideSigned(o, column.Values[int64](out), column.Values[int64](x), y.Int64(0))
	default:
		divideUnsigned(o, column.Values[uint64](out), column.Values[uint64](x), y.Uint64(0))
	}
	return out
}

func dividePairs[T int64 | uint64](o outcome, dst, xs, ys []T) {
	xs, ys = xs[:len(dst)], ys[:len(dst)]
	if o == quotient {
		for i := range dst {
			dst[i] = xs[i] / ys[i]
		}
		return
	}
	for i := range dst {
		if dst[i] = xs[i] % ys[i]; o == positiveRemainder && dst[i] < 0 {
			dst[i] += max(ys[i], -ys[i])
		}
	}
}

func divideUnsigned(o outcome, dst, xs []uint64, y uint64) {
	dst, d := dst[:len(xs)], newDivider(y)
	switch {
	case o == quotient:
		for i, x := range xs {
			dst[i] = d.divide(x)
		}
	case y&(y-1) == 0:
		for i, x := range xs {
			dst[i] = x & (y - 1)
		}
	default:
		for i, x := range xs {
			dst[i] = x - d.divide(x)*y
		}
	}
}

func divideSigned(o outcome, dst, xs []int64, y int64) {
	ySign := y >> 63
	magnitude := y ^ ySign - ySign
	dst, d := dst[:len(xs)], newDivider(uint64(magnitude))
	if o == quotient {
		for i, x := range xs {
			sign := x >> 63
			q := int64(d.divide(uint64(x ^ sign - sign)))
			dst[i] = q ^ (sign ^ ySign) - (sign ^ ySign)
		}
		return
	}
	lift := magnitude * int64(column.Flag(o == positiveRemainder))
	for i, x := range xs {
		sign := x >> 63
		q := int64(d.divide(uint64(x ^ sign - sign)))
		rest := x - (q^sign-sign)*magnitude
		dst[i] = rest + lift&(rest>>63)
	}
}

func divideWide(a *column.Arena, o outcome, x, y *column.Vector) *column.Vector {
	out, signed := wide.Make(a, x.Type, x.Len()), x.Type.Layout().IsSigned()
	for i := range out.Len() {
		p, q := wide.Load(x, i), wide.Load(y, i)
		switch {
		case o == quotient && signed:
			p.SDiv(&p, &q)
		case o == quotient:
			p.Div(&p, &q)
		case !signed:
			p.Mod(&p, &q)
		default:
			if p.SMod(&p, &q); o == positiveRemainder && wide.IsNegative(&p) {
				p.Add(&p, q.Abs(&q))
			}
		}
		wide.Store(out, i, &p)
	}
	return out
}
