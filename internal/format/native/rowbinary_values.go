package native

import (
	"encoding/binary"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
)

func appendValue(dst []byte, t *column.Type, v *column.Vector, row int) []byte {
	if v, row = v.Resolve(row); t.Nullable {
		if v.IsNull(row) || t.Kind == column.KindNothing {
			return append(dst, 1)
		}
		dst = append(dst, 0)
	}
	switch t.Kind {
	case column.KindString:
		return appendString(dst, v.Bytes(row))
	case column.KindFixedString:
		return append(dst, v.Bytes(row)...)
	case column.KindArray, column.KindMap:
		elems, from, to := v.Elements(row)
		dst = binary.AppendUvarint(dst, uint64(to-from))
		for i := from; i < to; i++ {
			dst = appendValue(dst, t.Elem, elems, i)
		}
		return dst
	case column.KindTuple:
		for i, field := range v.Fields() {
			dst = appendValue(dst, t.Fields[i], field, row)
		}
		return dst
	}
	width := t.Width()
	if dst = append(dst, v.Raw()[row*width:][:width]...); t.Kind == column.KindIPv6 {
		swapIPv6(dst[len(dst)-width:])
	}
	return dst
}

var (
	errCutShort = fault.New(fault.CannotReadAllData, "the data ends too soon")
	errLength   = fault.New(fault.TooLargeStringSize, "it claims a length over the limit of %d MiB for a row", format.LargestRow>>20)
)

// readCount reads a number of things that follow, each of at least a byte.
func readCount(data []byte, at int) (count, end int, err error) {
	value, size := binary.Uvarint(data[at:])
	switch {
	case size < 0 || value > format.LargestRow:
		return 0, at, errLength
	case size == 0 || int(value) > len(data)-at-size:
		return 0, at, errCutShort
	}
	return int(value), at + size, nil
}

// readValue only passes over the value if the builder is nil.
func readValue(b *column.Builder, t *column.Type, data []byte, at int) (end int, err error) {
	if t.Nullable {
		if at == len(data) {
			return at, errCutShort
		}
		if at++; data[at-1] != 0 {
			if b != nil {
				b.AppendNull()
			}
			return at, nil
		}
	}
	layout := t.Layout()
	size := layout.Width() + t.Size
	switch {
	case layout == column.List:
		return readList(b, t, data, at)
	case layout == column.Fields:
		return readFields(b, t, data, at)
	case t.Kind == column.KindString:
		if size, at, err = readCount(data, at); err != nil {
			return at, err
		}
	}
	switch end = at + size; {
	case end > len(data):
		return at, errCutShort
	case b == nil:
	case layout == column.Bytes:
		b.AppendBytes(data[at:end])
	default:
		value := b.ExtendRaw(1)
		copy(value, data[at:end])
		err = normalize(t, value, nil)
	}
	return end, err
}

func readList(b *column.Builder, t *column.Type, data []byte, at int) (int, error) {
	var elems *column.Builder
	if b != nil {
		elems = b.Elems()
	}
	count, at, err := readCount(data, at)
	for ; count > 0 && err == nil; count-- {
		at, err = readValue(elems, t.Elem, data, at)
	}
	if b != nil && err == nil {
		b.EndList()
	}
	return at, err
}

func readFields(b *column.Builder, t *column.Type, data []byte, at int) (_ int, err error) {
	for i, fieldType := range t.Fields {
		var field *column.Builder
		if b != nil {
			field = b.Fields()[i]
		}
		if at, err = readValue(field, fieldType, data, at); err != nil {
			return at, err
		}
	}
	if b != nil {
		b.EndTuple()
	}
	return at, nil
}
