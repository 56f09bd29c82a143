package compare

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/eskerdb/esker/internal/column"
)

// compareAlike compares two vectors of one type.
func compareAlike(dst []uint8, r relation, x, y *column.Vector) {
	switch x.Type.Layout() {
	case column.U8:
		compareIntegers[uint8](dst, r, x, y, 0, math.MaxUint8)
	case column.U16:
		compareIntegers[uint16](dst, r, x, y, 0, math.MaxUint16)
	case column.U32:
		compareIntegers[uint32](dst, r, x, y, 0, math.MaxUint32)
	case column.U64:
		compareIntegers[uint64](dst, r, x, y, 0, math.MaxUint64)
	case column.I8:
		compareIntegers[int8](dst, r, x, y, math.MinInt8, math.MaxInt8)
	case column.I16:
		compareIntegers[int16](dst, r, x, y, math.MinInt16, math.MaxInt16)
	case column.I32:
		compareIntegers[int32](dst, r, x, y, math.MinInt32, math.MaxInt32)
	case column.I64:
		compareIntegers[int64](dst, r, x, y, math.MinInt64, math.MaxInt64)
	case column.F32:
		compareFloats(dst, r, x, y, math.Nextafter32)
	case column.F64:
		compareFloats(dst, r, x, y, math.Nextafter)
	case column.U128, column.I128:
		compare128(dst, r, x, y)
	case column.Bytes:
		compareStrings(dst, r, x, y)
	default:
		for i := range dst {
			dst[i] = r.holds(column.Compare(x, i, y, i))
		}
	}
}

// compareIntegers turns every comparison with a constant into a test of a range, so that one loop serves.
func compareIntegers[T column.Integer](dst []uint8, r relation, x, y *column.Vector, least, greatest T) {
	if y.IsFlat() {
		comparePairs(dst, r, column.Values[T](x), column.Values[T](y))
		return
	}
	value := column.Values[T](y.Base())[0]
	from, to, flip := value, value, column.Flag(r&same == 0)
	switch r {
	case below | same, above:
		from = least
	case above | same, below:
		to = greatest
	}
	within(dst, x, uint64(from), uint64(to-from), flip)
}

// within sets dst[i] to whether x[i]-from is at most span, unsigned in x's width, or to the opposite if flip is 1.
func within(dst []uint8, x *column.Vector, from, span uint64, flip uint8) {
	done := withinFast(dst, x.Raw(), x.Type.Width(), from, span, flip)
	switch dst = dst[done:]; x.Type.Width() {
	case 1:
		withinPlain(dst, column.Values[uint8](x)[done:], uint8(from), uint8(span), flip)
	case 2:
		withinPlain(dst, column.Values[uint16](x)[done:], uint16(from), uint16(span), flip)
	case 4:
		withinPlain(dst, column.Values[uint32](x)[done:], uint32(from), uint32(span), flip)
	default:
		withinPlain(dst, column.Values[uint64](x)[done:], from, span, flip)
	}
}

func withinPlain[T uint8 | uint16 | uint32 | uint64](dst []uint8, xs []T, from, span T, flip uint8) {
	dst = dst[:len(xs)]
	for i, x := range xs {
		dst[i] = column.Flag(x-from <= span) ^ flip
	}
}

func compareFloats[T column.Float](dst []uint8, r relation, x, y *column.Vector, next func(from, toward T) T) {
	xs := column.Values[T](x)
	if y.IsFlat() {
		comparePairs(dst, r, xs, column.Values[T](y))
		return
	}
	value, infinity := column.Values[T](y.Base())[0], T(math.Inf(1))
	from, to, flip := value, value, column.Flag(r == differs)
	switch {
	case r == below && value == -infinity, r == above && value == infinity:
		from, to = infinity, -infinity
	case r == below:
		from, to = -infinity, next(value, -infinity)
	case r == above:
		from, to = next(value, infinity), infinity
	case r == below|same:
		from = -infinity
	case r == above|same:
		to = infinity
	}
	dst = dst[:len(xs)]
	for i, x := range xs {
		dst[i] = column.Flag(x >= from)&column.Flag(to >= x) ^ flip
	}
}

func comparePairs[T column.Number](dst []uint8, r relation, xs, ys []T) {
	if r&(below|above) == above {
		r, xs, ys = r.mirrored(), ys, xs
	}
	xs, ys = xs[:len(dst)], ys[:len(dst)]
	switch r {
	case below:
		for i := range dst {
			dst[i] = column.Flag(xs[i] < ys[i])
		}
	case below | same:
		for i := range dst {
			dst[i] = column.Flag(xs[i] <= ys[i])
		}
	default:
		flip := column.Flag(r == differs)
		for i := range dst {
			dst[i] = column.Flag(xs[i] == ys[i]) ^ flip
		}
	}
}

func compare128(dst []uint8, r relation, x, y *column.Vector) {
	ys, step := column.Values[column.Wide128](y.Base()), int(column.Flag(y.IsFlat()))
	sign := uint64(column.Flag(x.Type.Layout().IsSigned())) << 63
	for i, p := range column.Values[column.Wide128](x) {
		q := ys[i*step]
		tie := column.Flag(p[1] == q[1])
		less := column.Flag(p[1]^sign < q[1]^sign) | tie&column.Flag(p[0] < q[0])
		equal := tie & column.Flag(p[0] == q[0])
		dst[i] = r.holds(1 - int(equal) - 2*int(less))
	}
}

func compareStrings(dst []uint8, r relation, x, y *column.Vector) {
	if x.Type.Size != y.Type.Size { // the padding of a FixedString does not count
		for i := range dst {
			dst[i] = r.holds(bytes.Compare(bytes.TrimRight(x.Bytes(i), "\x00"), bytes.TrimRight(y.Bytes(i), "\x00")))
		}
		return
	}
	offsets, data := x.Strings()
	starts, ends := offsets[:len(dst)], offsets[1:][:len(dst)]
	equality, flip := r == same || r == differs, column.Flag(r == differs)
	if y.IsFlat() {
		others, text := y.Strings()
		for i := range dst {
			if p, q := data[starts[i]:ends[i]], text[others[i]:others[i+1]]; equality {
				dst[i] = column.Flag(string(p) == string(q)) ^ flip
			} else {
				dst[i] = r.holds(bytes.Compare(p, q))
			}
		}
		return
	}
	switch value := y.Bytes(0); {
	case !equality:
		for i := range dst {
			dst[i] = r.holds(bytes.Compare(data[starts[i]:ends[i]], value))
		}
	case len(value) == 0:
		comparePairs(dst, r, starts, ends)
	default:
		equalStrings(dst, starts, ends, data, value, flip)
	}
}

// equalStrings settles most rows by their length and first eight bytes, without a branch.
func equalStrings(dst []uint8, starts, ends []uint32, data, value []byte, flip uint8) {
	var padded [8]byte
	mask := ^uint64(0) >> (64 - 8*copy(padded[:], value))
	prefix, size := binary.LittleEndian.Uint64(padded[:]), uint32(len(value))
	starts, ends = starts[:len(dst)], ends[:len(dst)]
	for i, start := range starts {
		equal, settled := column.Flag(ends[i]-start == size), false
		if rest := data[start:]; len(rest) >= 8 {
			equal, settled = equal&column.Flag(binary.LittleEndian.Uint64(rest)&mask == prefix), size <= 8
		}
		if !settled && equal == 1 {
			equal = column.Flag(string(data[start:ends[i]]) == string(value))
		}
		dst[i] = equal ^ flip
	}
}
