package column

import (
	"bytes"
	"encoding/binary"
	"math"
)

// EncodeKeys returns a String vector with one byte string per row, which order as the rows do
// under [Compare], column by column. Key indexes store them, so the form cannot change:
//
//	Nullable      0 and the value, or 1 for NULL
//	integers      big-endian, the sign bit flipped if signed
//	floats        as 8 bytes that order likewise; one form for both zeros, and one for NaN
//	text          each 0 byte as 0 255, and then 0 0
//	lists         1 before each element, and then 0
//	Tuple         the fields in turn
func EncodeKeys(a *Arena, columns []*Vector, rows int) *Vector {
	pieces := make([]*Vector, len(columns))
	for i, v := range columns {
		if v.base != nil && v.base.rows > rows {
			v = v.Flatten(a)
		}
		pieces[i] = v.WithBase(encodeKeyColumn(a, v.Base()))
	}
	return JoinStrings(a, pieces, rows)
}

func encodeKeyColumn(a *Arena, v *Vector) *Vector {
	width := v.Type.Width()
	if v.Type.Nullable || v.Type.Layout() > I64 {
		keys := NewBuilder(a, String, v.rows)
		keys.Reserve(v.Size())
		for row := range v.rows {
			keys.EndString(v.appendKey(keys.Buffer(), row))
		}
		return keys.Vector()
	}
	loaded, data := Alloc[uint64](a, v.rows), Alloc[byte](a, v.rows*width+8)
	offsets := Sequence(a, v.rows+1)
	words{SortKey{Values: v}, v}.load(loaded, offsets[:v.rows], 0)
	flip := uint64(Flag(v.Type.Layout().IsSigned() && width < 8)) << 63
	for row, word := range loaded {
		binary.BigEndian.PutUint64(data[row*width:], word<<(64-8*width)^flip)
		offsets[row+1] = uint32((row + 1) * width)
	}
	return FromStrings(String, offsets, data)
}

func (v *Vector) appendKey(dst []byte, row int) []byte {
	if v.Type.Nullable {
		if v.IsNull(row) {
			return append(dst, 1)
		}
		dst = append(dst, 0)
	}
	switch layout := v.Type.Layout(); layout {
	case F32, F64:
		if value := v.Float64(row); value == value {
			return binary.BigEndian.AppendUint64(dst, orderedBits(value))
		}
		return binary.BigEndian.AppendUint64(dst, math.MaxUint64)
	case Bytes:
		text := v.Bytes(row)
		for zero := bytes.IndexByte(text, 0); zero >= 0; zero = bytes.IndexByte(text, 0) {
			dst, text = append(append(dst, text[:zero]...), 0, 255), text[zero+1:]
		}
		return append(append(dst, text...), 0, 0)
	case List:
		elems, from, to := v.Elements(row)
		for i := from; i < to; i++ {
			dst = elems.appendKey(append(dst, 1), i)
		}
		return append(dst, 0)
	case Fields:
		for _, field := range v.children {
			dst = field.appendKey(dst, row)
		}
		return dst
	default:
		start, value := len(dst), v.rawRow(row)
		for i := len(value) - 1; i >= 0; i-- {
			dst = append(dst, value[i])
		}
		dst[start] ^= Flag(layout.IsSigned()) << 7
		return dst
	}
}
