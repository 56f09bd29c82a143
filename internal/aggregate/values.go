package aggregate

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/wide"
)

// words returns values of up to 64 bits as words: integers with their sign extended, floats as their bits.
func words(a *column.Arena, v *column.Vector) []uint64 {
	switch v.Type.Layout() {
	case column.U64, column.I64, column.F64:
		return flat[uint64](a, v)
	case column.F32:
		return convert[uint32, uint64](a, v)
	}
	return numbers[uint64](a, v)
}

// floats returns the values of numbers of any type. Times come as they are stored.
func floats(a *column.Arena, v *column.Vector) []float64 {
	if v.Type.Layout() == column.F64 {
		return flat[float64](a, v)
	}
	values := numbers[float64](a, v)
	if divisor := unit(v.Type); divisor != 1 {
		for i := range values {
			values[i] /= divisor
		}
	}
	return values
}

// numbers returns a copy of stored numbers, converted as Go does.
func numbers[To column.Number](a *column.Arena, v *column.Vector) []To {
	switch v.Type.Layout() {
	case column.U8:
		return convert[uint8, To](a, v)
	case column.U16:
		return convert[uint16, To](a, v)
	case column.U32:
		return convert[uint32, To](a, v)
	case column.U64:
		return convert[uint64, To](a, v)
	case column.I8:
		return convert[int8, To](a, v)
	case column.I16:
		return convert[int16, To](a, v)
	case column.I32:
		return convert[int32, To](a, v)
	case column.I64:
		return convert[int64, To](a, v)
	case column.F32:
		return convert[float32, To](a, v)
	}
	out := column.Alloc[To](a, v.Len())
	for i := range out {
		out[i] = To(v.Float64(i))
	}
	return out
}

func convert[From, To column.Number](a *column.Arena, v *column.Vector) []To {
	values := flat[From](a, v)
	out := column.Alloc[To](a, len(values))[:len(values)]
	for i, value := range values {
		out[i] = To(value)
	}
	return out
}

// isWord reports whether a type's values are machine numbers.
func isWord(t *column.Type) bool { return t.Width() > 0 && t.Width() <= 8 }

// packRow appends one row of each vector.
func packRow(dst []byte, args []*column.Vector, row int) []byte {
	for _, v := range args {
		dst = v.Pack(dst, row)
	}
	return dst
}

// unpack adds a value that was packed here, or checked when it was read.
func unpack(b *column.Builder, data []byte) (rest []byte) {
	rest, err := b.Unpack(data)
	if err != nil {
		panic(err)
	}
	return rest
}

// floatRank returns a word that orders as the float does, with one for both zeros.
func floatRank(value float64) uint64 {
	if value == 0 {
		return 1 << 63
	}
	word := math.Float64bits(value)
	return word ^ (uint64(int64(word)>>63) | 1<<63)
}

func floatOfRank(rank uint64) float64 {
	return math.Float64frombits(rank ^ (uint64(int64(^rank)>>63) | 1<<63))
}

// appendFloat adds a number to a builder of any fixed-width layout. An integer takes its whole part.
func appendFloat(out *column.Builder, value float64) {
	switch out.Type().Layout() {
	case column.F64:
		column.Append(out, value)
	case column.F32:
		column.Append(out, float32(value))
	default:
		var whole wide.Int
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			whole = wide.FromFloat(value)
		}
		copy(out.ExtendRaw(1), column.AsBytes(whole[:]))
	}
}

// appendFloats adds a tuple of numbers.
func appendFloats(out *column.Builder, values ...float64) {
	for i, field := range out.Fields() {
		appendFloat(field, values[i])
	}
	out.EndTuple()
}

// mix is MurmurHash3's finalizer. States hold its results, so it cannot change.
func mix(x uint64) uint64 {
	x = (x ^ x>>33) * 0xFF51AFD7ED558CCD
	x = (x ^ x>>33) * 0xC4CEB9FE1A85EC53
	return x ^ x>>33
}

func isPlainNumber(t *column.Type) bool  { return t.IsInteger() || t.IsFloat() }
func isNumberOrTime(t *column.Type) bool { return t.IsNumber() || isTime(t) }
func isWordInteger(t *column.Type) bool  { return t.IsInteger() && isWord(t) }
func isArray(t *column.Type) bool        { return t.Kind == column.KindArray }
