package arrow

import (
	"encoding/binary"
	"math"
	"slices"

	apache "github.com/apache/arrow-go/v18/arrow"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
)

// span is the rows of an array from one up to another.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// maxElements bounds the elements of one batch, since those of some types take no bytes.
const maxElements = 1 << 27

func decodeColumn(a *column.Arena, data apache.ArrayData, rows span, t *column.Type) (_ *column.Vector, err error) {
	defer blameData(&err)
	return decode(a, data, rows, t), nil
}

// buffer returns one of an array's buffers, with no capacity to slice into past its end.
func buffer(data apache.ArrayData, i int) []byte {
	if b := data.Buffers()[i]; b != nil {
		return slices.Clip(b.Bytes())
	}
	return nil
}

func fixed(data apache.ArrayData, rows span, width int) []byte {
	return buffer(data, 1)[rows.from*width : rows.to*width]
}

// decode returns some rows as a type that [typeOf] gave, perhaps with fewer fields. It panics if the data is unsound.
func decode(a *column.Arena, data apache.ArrayData, rows span, t *column.Type) *column.Vector {
	switch {
	case t.Kind == column.KindNothing && !t.Nullable:
		panic(fault.New(fault.UnknownType, "Cannot read the Arrow type %s", data.DataType()))
	case rows.from < 0 || rows.len() < 0 || rows.to > data.Len() || rows.len() > maxElements:
		panic(damaged("an array of %d values is asked for those from %d to %d", data.Len(), rows.from, rows.to))
	case rows.len() == 0 || t.Kind == column.KindNothing:
		return column.Default(t, rows.len()).Flatten(a)
	}
	rows = span{rows.from + data.Offset(), rows.to + data.Offset()}
	var nulls []uint8
	if validity := buffer(data, 0); len(validity) > 0 && data.NullN() != 0 {
		nulls = unpackBits(a, validity, rows, 1)
	}
	v := decodeValues(a, data, rows, t, nulls).WithType(t)
	switch {
	case !slices.Contains(nulls, 1):
		return v
	case t.Nullable && v.IsFlat() && v.Nulls() == nil:
		return v.WithNulls(nulls)
	}
	present := column.Unselected(a, nulls)
	return v.Gather(a, present).Spread(a, present, rows.len())
}

func unpackBits(a *column.Arena, packed []byte, rows span, flip uint8) []uint8 {
	_ = packed[(rows.to-1)/8]
	flags := column.Alloc[uint8](a, rows.len())
	for i := range flags {
		bit := uint(rows.from + i)
		flags[i] = packed[bit/8]>>(bit%8)&1 ^ flip
	}
	return flags
}

func decodeValues(a *column.Arena, data apache.ArrayData, rows span, t *column.Type, nulls []uint8) *column.Vector {
	switch id := data.DataType().ID(); id {
	case apache.BOOL:
		return column.FromValues(t, unpackBits(a, buffer(data, 1), rows, 0))
	case apache.STRING, apache.BINARY, apache.LARGE_STRING, apache.LARGE_BINARY:
		offsets, text := decodeOffsets(a, data, rows, id == apache.LARGE_STRING || id == apache.LARGE_BINARY)
		return column.FromStrings(t, offsets, buffer(data, 2)[text.from:text.to])
	case apache.STRING_VIEW, apache.BINARY_VIEW:
		return decodeViews(a, data, rows, nulls)
	case apache.LIST, apache.MAP, apache.LARGE_LIST, apache.FIXED_SIZE_LIST:
		offsets, elems := decodeOffsets(a, data, rows, id == apache.LARGE_LIST)
		return column.FromList(t, offsets, decodeElements(a, data, elems, t.Elem))
	case apache.STRUCT:
		return decodeFields(a, data, rows, t, format.Header(schemaOf(data.DataType().(apache.NestedType).Fields()))) //nolint:forcetypeassert // as its id says
	case apache.DICTIONARY:
		return decodeCodes(a, data, rows, t, nulls)
	case apache.FLOAT16:
		return columnar.FromHalves(a, fixed(data, rows, 2))
	case apache.DATE64:
		result, seconds := column.Make[uint32](a, t, rows.len())
		for i, milliseconds := range column.Values[int64](column.FromRaw(column.Int64, fixed(data, rows, 8))) {
			seconds[i] = uint32(max(0, min(milliseconds/1000, math.MaxUint32)))
		}
		return result
	}
	width := widthOf(data.DataType())
	switch raw := fixed(data, rows, width); {
	case t.Kind == column.KindFixedString:
		return columnar.FixedStrings(a, t, raw)
	case t.Kind == column.KindUUID:
		return columnar.FromBytes(a, columnar.FixedStrings(a, column.FixedStringOf(width), raw), t)
	case width == t.Width():
		return column.FromRaw(t, raw)
	default:
		return cast.Numbers(a, column.FromRaw(column.IntegerOf(width, true), raw), t)
	}
}

func widthOf(t apache.DataType) int { return t.Layout().Buffers[1].ByteWidth }

// decodeOffsets returns offsets that start at 0, and the bytes or elements that they cover.
func decodeOffsets(a *column.Arena, data apache.ArrayData, rows span, large bool) ([]uint32, span) {
	var stored []int64
	if list, ok := data.DataType().(*apache.FixedSizeListType); ok {
		stored = column.Alloc[int64](a, rows.len()+1)
		for i := range stored {
			stored[i] = int64(rows.from+i) * int64(list.Len())
		}
	} else {
		word := column.IntegerOf(4<<column.Flag(large), true)
		stored = column.Values[int64](cast.Numbers(a, column.FromRaw(word, fixed(data, span{rows.from, rows.to + 1}, word.Width())), column.Int64))
	}
	first, last := stored[0], stored[rows.len()]
	if first < 0 || last-first > math.MaxUint32 || !slices.IsSorted(stored) {
		panic(damaged("an array's offsets are out of order, or span more than 4 GiB"))
	}
	offsets := column.Alloc[uint32](a, len(stored))
	for i, offset := range stored {
		offsets[i] = uint32(offset - first)
	}
	return offsets, span{int(first), int(last)}
}

func decodeElements(a *column.Arena, list apache.ArrayData, elems span, t *column.Type) *column.Vector {
	child := list.Children()[0]
	if list.DataType().ID() == apache.MAP {
		return decodeFields(a, child, elems, t, []string{"keys", "values"})
	}
	return decode(a, child, elems, t).Flatten(a)
}

func decodeFields(a *column.Arena, data apache.ArrayData, rows span, t *column.Type, names []string) *column.Vector {
	fields := make([]*column.Vector, len(t.Fields))
	for i, name := range t.Names {
		fields[i] = decode(a, data.Children()[slices.Index(names, name)], rows, t.Fields[i]).Flatten(a)
	}
	return column.FromFields(t, rows.len(), fields)
}

func decodeViews(a *column.Arena, data apache.ArrayData, rows span, nulls []uint8) *column.Vector {
	const viewSize, longestInline = 16, 12
	views := fixed(data, rows, viewSize)
	b := column.NewBuilder(a, column.String, rows.len())
	for row := range rows.len() {
		view := views[row*viewSize:]
		switch size := int(binary.LittleEndian.Uint32(view)); {
		case nulls != nil && nulls[row] != 0:
			b.AppendDefault()
		case size <= longestInline:
			b.AppendBytes(view[4 : 4+size])
		default:
			b.AppendBytes(buffer(data, 2+int(binary.LittleEndian.Uint32(view[8:])))[binary.LittleEndian.Uint32(view[12:]):][:size])
		}
	}
	return b.Vector()
}

func decodeCodes(a *column.Arena, data apache.ArrayData, rows span, t *column.Type, nulls []uint8) *column.Vector {
	width := widthOf(data.DataType())
	indexes := cast.Numbers(a, column.FromRaw(column.IntegerOf(width, false), fixed(data, rows, width)), column.UInt64)
	dictionary := decode(a, data.Dictionary(), span{0, data.Dictionary().Len()}, t).Flatten(a)
	codes := column.Alloc[uint32](a, rows.len())
	for row, index := range column.Values[uint64](indexes) {
		if nulls != nil && nulls[row] != 0 {
			index = 0
		} else if index >= uint64(dictionary.Len()) {
			panic(damaged("a value is entry %d of a dictionary of %d", index, dictionary.Len()))
		}
		codes[row] = uint32(index)
	}
	if dictionary.Len() == 0 {
		return column.Default(t, rows.len())
	}
	return column.FromCodes(dictionary, codes)
}
