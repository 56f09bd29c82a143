package simd

import (
	"encoding/binary"
	"slices"
)

// Unsigned is an integer that packed values decode to.
type Unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// Packed is numbers stored as Width bits each, from the lowest bit of Data up.
// Each stands for Base + Step × the number, wrapping around.
type Packed struct {
	Data       []byte
	Width      int // up to [MaxPackedWidth], or 64
	Base, Step uint64
}

// MaxPackedWidth is the widest number that one 8-byte load covers wherever it starts.
const MaxPackedWidth = 56

// PackedSize returns the bytes that count numbers of a width take.
func PackedSize(count, width int) int { return (count*width + 7) / 8 }

// AppendPacked appends each value less base, which must fit in width bits.
func AppendPacked(dst []byte, values []int64, base int64, width int) []byte {
	start, size := len(dst), PackedSize(len(values), width)
	dst = slices.Grow(dst, size+8)
	out := dst[start : start+size+8]
	if width == 64 {
		for i, value := range values {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(value-base))
		}
		return dst[:start+size]
	}
	// Each step stores a whole word and moves on by whole bytes, so nothing branches on the data.
	var pending uint64
	var held, at uint
	put := func(number uint64, bits uint) {
		pending |= number << (held & 63)
		binary.LittleEndian.PutUint64(out[at:at+8], pending)
		held += bits
		pending, at, held = pending>>(held&56), at+held/8, held%8
	}
	w := uint(width) & 63
	for ; 4*w <= MaxPackedWidth && len(values) >= 4; values = values[4:] {
		put(uint64((values[0]-base)|(values[1]-base)<<w|((values[2]-base)|(values[3]-base)<<w)<<(2*w&63)), 4*w)
	}
	for ; 2*w <= MaxPackedWidth && len(values) >= 2; values = values[2:] {
		put(uint64((values[0]-base)|(values[1]-base)<<w), 2*w)
	}
	for _, value := range values {
		put(uint64(value-base), w)
	}
	return dst[:start+size]
}

// Unpack fills dst with the first values of p.
func Unpack[T Unsigned](dst []T, p Packed) {
	_ = p.Data[:PackedSize(len(dst), p.Width):len(p.Data)]
	unpackFrom(dst, p, unpackVectors(dst, p))
}

// unpackFrom is the plain twin of the vector code, for the values from one on.
func unpackFrom[T Unsigned](dst []T, p Packed, from int) {
	width, mask := uint(p.Width), uint64(1)<<p.Width-1
	bit := uint(from) * width
	for i := from; i < len(dst); i, bit = i+1, bit+width {
		dst[i] = T(p.Base + p.Step*(wordAt(p.Data, bit/8)>>(bit%8)&mask))
	}
}

// UnpackRows sets dst[i] to value rows[i] of p.
func UnpackRows[T Unsigned](dst []T, p Packed, rows []uint32) {
	dst = dst[:len(rows)]
	width, mask := uint(p.Width), uint64(1)<<p.Width-1
	for i, row := range rows {
		bit := uint(row) * width
		dst[i] = T(p.Base + p.Step*(wordAt(p.Data, bit/8)>>(bit%8)&mask))
	}
}

// wordAt reads eight bytes, with zeros past the end.
func wordAt(data []byte, at uint) uint64 {
	if at+8 <= uint(len(data)) {
		return binary.LittleEndian.Uint64(data[at : at+8])
	}
	var last [8]byte
	copy(last[:], data[at:])
	return binary.LittleEndian.Uint64(last[:])
}

// Max returns the largest value, or 0 if there are none.
func Max(values []uint32) uint32 {
	most, done := maxVectors(values)
	for _, value := range values[done:] {
		most = max(most, value)
	}
	return most
}

// MaxScaled bounds the magnitude of the numbers that [Divide] takes.
const MaxScaled = 1<<51 - 1

// Divide sets dst[i] to the signed number src[i] over a divisor. The two may share memory.
func Divide(dst []float64, src []uint64, divisor float64) {
	dst = dst[:len(src)]
	for i := divideVectors(dst, src, divisor); i < len(src); i++ {
		dst[i] = float64(int64(src[i])) / divisor
	}
}

// Survey returns the least and the greatest of some values, and how many differ from the one before.
func Survey(values []int64) (least, most int64, changes int) {
	least, most, changes, done := surveyVectors(values)
	last := values[done-1]
	for _, value := range values[done:] {
		if least, most = min(least, value), max(most, value); value != last {
			changes++
		}
		last = value
	}
	return least, most, changes
}
