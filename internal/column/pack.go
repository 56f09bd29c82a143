package column

import (
	"encoding/binary"

	"github.com/eskerdb/esker/internal/fault"
)

// Pack appends one row in a compact form that [Builder.Unpack] reads back. Rows of one type pack
// to the same bytes exactly when they hold the same bits, so the form serves as a hash key.
// Aggregate states store it, so it cannot change:
//
//	Nullable      a byte, 1 for NULL; then the value unless NULL
//	fixed-width   the value, little-endian
//	text, lists   a uvarint count, then the bytes or elements
//	Tuple         the fields in turn
func (v *Vector) Pack(dst []byte, row int) []byte {
	v, row = v.Resolve(row)
	if v.Type.Nullable {
		if v.IsNull(row) {
			return append(dst, 1)
		}
		dst = append(dst, 0)
	}
	switch v.Type.Layout() {
	case Bytes:
		text := v.Bytes(row)
		return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	case List:
		elems, from, to := v.Elements(row)
		dst = binary.AppendUvarint(dst, uint64(to-from))
		for i := from; i < to; i++ {
			dst = elems.Pack(dst, i)
		}
		return dst
	case Fields:
		for _, field := range v.children {
			dst = field.Pack(dst, row)
		}
		return dst
	}
	return append(dst, v.rawRow(row)...)
}

// PackAll returns a String vector, in the same form, of each row as [Vector.Pack] has it.
func (v *Vector) PackAll(a *Arena) *Vector {
	base := v.Base()
	if width := v.Type.Width(); width > 0 && !v.Type.Nullable {
		offsets := Alloc[uint32](a, base.rows+1)
		for row := range offsets {
			offsets[row] = uint32(row * width)
		}
		return v.WithBase(FromStrings(String, offsets, base.data))
	}
	packed := NewBuilder(a, String, base.rows)
	packed.Reserve(base.Size() + base.rows)
	if v.Type.Layout() == Bytes && !v.Type.Nullable {
		for row, end := range base.offsets[1:] {
			text := base.data[base.offsets[row]:end]
			packed.EndString(append(binary.AppendUvarint(packed.data, uint64(len(text))), text...))
		}
	}
	for row := packed.rows; row < base.rows; row++ {
		packed.EndString(base.Pack(packed.Buffer(), row))
	}
	return v.WithBase(packed.Vector())
}

var errCutShort = fault.New(fault.CannotReadAllData, "A packed value is cut short")

// Unpack adds the row that [Vector.Pack] wrote at the front of data, and returns what follows it.
// After an error the builder holds part of a row; see [Builder.Truncate].
func (b *Builder) Unpack(data []byte) (rest []byte, err error) {
	if b.typ.Nullable {
		if len(data) == 0 {
			return nil, errCutShort
		}
		null := data[0] != 0
		if data = data[1:]; null {
			b.AppendNull()
			return data, nil
		}
	}
	switch b.layout {
	case Bytes, List:
		return b.unpackCounted(data)
	case Fields:
		for _, field := range b.children {
			if data, err = field.Unpack(data); err != nil {
				return nil, err
			}
		}
		b.EndTuple()
		return data, nil
	}
	if len(data) < b.layout.Width() {
		return nil, errCutShort
	}
	return data[copy(b.ExtendRaw(1), data):], nil
}

func (b *Builder) unpackCounted(data []byte) (rest []byte, err error) {
	// An empty tuple takes no bytes, so a list may claim some more elements than there are bytes.
	const emptyElements = 1 << 16
	count, n := binary.Uvarint(data)
	if n <= 0 || count > uint64(len(data)-n)+emptyElements {
		return nil, errCutShort
	}
	if data = data[n:]; b.layout == Bytes {
		if count > uint64(len(data)) {
			return nil, errCutShort
		}
		b.AppendBytes(data[:count])
		return data[count:], nil
	}
	for range count {
		if data, err = b.children[0].Unpack(data); err != nil {
			return nil, err
		}
	}
	b.EndList()
	return data, nil
}
