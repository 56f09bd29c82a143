package column

import (
	"encoding/binary"
	"math"
)

// SortKey is a column and the way it sorts.
type SortKey struct {
	Values *Vector
	Order
}

// words reads a sort key as a sequence of unsigned numbers per row, one for each depth, that order
// as the values do. Sorting and top-N filtering then need only one kind of comparison.
type words struct {
	SortKey
	base *Vector
}

// textPerWord bytes of a string fill a word's high end; the low byte says how many, or one more if the string goes on.
const textPerWord = 7

// load sets dst to the rows' words. Depth -1 is whether the row is NULL.
func (w words) load(dst []uint64, rows []uint32, depth int) {
	dst = dst[:len(rows)]
	if w.Values.IsConstant() {
		for i := range dst {
			dst[i] = 0
		}
	} else if codes := w.Values.codes; codes != nil {
		for i, row := range rows {
			dst[i] = uint64(codes[row])
		}
	} else {
		for i, row := range rows {
			dst[i] = uint64(row)
		}
	}
	if depth < 0 {
		for i, row := range dst {
			dst[i] = uint64(Flag((w.base.nulls != nil && w.base.nulls[row] != 0) != w.NullsFirst))
		}
		return
	}
	w.loadValues(dst, depth)
	if w.Descending {
		for i := range dst {
			dst[i] = ^dst[i]
		}
	}
}

// loadValues replaces each row number of the base vector with its word.
func (w words) loadValues(dst []uint64, depth int) {
	const sign = 1 << 63
	data := w.base.data
	switch layout := w.base.Type.Layout(); layout {
	case U8:
		integerWords(dst, data, 0)
	case U16:
		integerWords(dst, viewAs[uint16](data), 0)
	case U32:
		integerWords(dst, viewAs[uint32](data), 0)
	case U64:
		integerWords(dst, viewAs[uint64](data), 0)
	case I8:
		integerWords(dst, viewAs[int8](data), sign)
	case I16:
		integerWords(dst, viewAs[int16](data), sign)
	case I32:
		integerWords(dst, viewAs[int32](data), sign)
	case I64:
		integerWords(dst, viewAs[int64](data), sign)
	case F32:
		floatWords(dst, viewAs[float32](data), w.Order)
	case F64:
		floatWords(dst, viewAs[float64](data), w.Order)
	case Bytes:
		textWords(dst, w.base.offsets, data, uint32(depth*textPerWord))
	default:
		limbs, count := viewAs[uint64](data), uint64(layout.Width()/8)
		flip := uint64(Flag(depth == 0 && layout.IsSigned())) << 63
		for i, row := range dst {
			dst[i] = limbs[(row+1)*count-1-uint64(depth)] ^ flip
		}
	}
}

// continues reports whether rows that share this word can still differ at the next depth.
func (w words) continues(word uint64, depth int) bool {
	switch layout := w.base.Type.Layout(); {
	case depth < 0:
		return (word == 0) != w.NullsFirst
	case layout == Bytes:
		if w.Descending {
			word = ^word
		}
		return uint8(word) > textPerWord
	default:
		return depth+1 < layout.Width()/8
	}
}

func integerWords[T Integer](dst []uint64, values []T, flip uint64) {
	for i, row := range dst {
		dst[i] = uint64(values[row]) ^ flip
	}
}

func floatWords[T Float](dst []uint64, values []T, order Order) {
	nan := uint64(math.MaxUint64)
	if order.NullsFirst != order.Descending {
		nan = 0
	}
	for i, row := range dst {
		value := float64(values[row])
		if dst[i] = orderedBits(value); value != value {
			dst[i] = nan
		}
	}
}

// orderedBits maps floats to numbers in the same order, with both zeros to one.
func orderedBits(value float64) uint64 {
	if value == 0 {
		value = 0
	}
	bits := math.Float64bits(value)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func textWords(dst []uint64, offsets []uint32, data []byte, skip uint32) {
	for i, row := range dst {
		from := offsets[row] + skip
		size := min(offsets[row+1]-from, textPerWord+1)
		var word uint64
		if int(from)+8 <= len(data) {
			word = binary.BigEndian.Uint64(data[from:])
		} else {
			var padded [8]byte
			copy(padded[:], data[from:])
			word = binary.BigEndian.Uint64(padded[:])
		}
		dst[i] = word&^(math.MaxUint64>>(8*min(size, textPerWord))) | uint64(size)
	}
}
