package native

import (
	"encoding/binary"
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func (d *Decoder) vector(t *column.Type, rows int) *column.Vector {
	switch {
	case rows == 0:
		return column.NewBuilder(d.arena, t, 0).Vector()
	case t.LowCardinality:
		return d.dictionary(t, rows)
	case !t.Nullable:
		return d.values(t, rows, nil)
	}
	nulls := d.bytes(rows)
	normalizeFlags(nulls)
	return d.values(t, rows, nulls).WithNulls(nulls)
}

func normalizeFlags(flags []uint8) {
	for i, flag := range flags {
		flags[i] = min(flag, 1)
	}
}

func (d *Decoder) values(t *column.Type, rows int, nulls []uint8) *column.Vector {
	switch t.Kind {
	case column.KindString:
		return d.strings(t, rows)
	case column.KindFixedString:
		data, offsets := d.bytes(rows*t.Size), column.Alloc[uint32](d.arena, rows+1)
		for i := range offsets {
			offsets[i] = uint32(i * t.Size)
		}
		return column.FromStrings(t, offsets, data)
	case column.KindArray, column.KindMap:
		offsets := d.offsets(rows)
		return column.FromList(t, offsets, d.vector(t.Elem, int(offsets[rows])).Flatten(d.arena))
	case column.KindTuple:
		fields := make([]*column.Vector, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = d.vector(field, rows).Flatten(d.arena)
		}
		if len(fields) == 0 {
			d.bytes(rows)
		}
		return column.FromFields(t, rows, fields)
	}
	data := d.bytes(rows * t.Width())
	check(normalize(t, data, nulls))
	return column.FromRaw(t, data)
}

// normalize turns fixed-width values from their form on the wire into a vector's, in place.
func normalize(t *column.Type, data []byte, nulls []uint8) error {
	switch t.Kind {
	case column.KindIPv6:
		swapIPv6(data)
	case column.KindBool:
		normalizeFlags(data)
	case column.KindNothing:
		clear(data)
	case column.KindEnum8, column.KindEnum16:
		return checkEnum(t, data, nulls)
	}
	return nil
}

func checkEnum(t *column.Type, data []byte, nulls []uint8) error {
	width, first, last := t.Width(), t.Enum[0].Number, t.Enum[len(t.Enum)-1].Number
	dense := int(last)-int(first) == len(t.Enum)-1
	for row := range len(data) / width {
		value := data[row*width:][:width]
		number := int16(int8(value[0]))
		if width == 2 {
			number = int16(binary.LittleEndian.Uint16(value))
		}
		if dense && number >= first && number <= last {
			continue
		}
		if _, ok := t.EnumName(number); ok {
			continue
		}
		if nulls == nil || nulls[row] == 0 {
			return fault.New(fault.UnknownElementOfEnum, "%d is not an element of %s", number, t)
		}
		copy(value, []byte{byte(first), byte(first >> 8)})
	}
	return nil
}

func (d *Decoder) offsets(rows int) []uint32 {
	ends := column.Values[uint64](column.FromRaw(column.UInt64, d.bytes(8*rows)))
	offsets := column.Alloc[uint32](d.arena, rows+1)
	offsets[0] = 0
	for i, end := range ends {
		if end < uint64(offsets[i]) {
			fail(fault.IncorrectData, "The offsets of an Array go backwards")
		}
		offsets[i+1] = uint32(bounded(end, maxRows, "elements"))
	}
	return offsets
}

// strings copies out of the reader's buffer all the strings that lie whole in it, and reads
// the one that straddles its end by itself.
func (d *Decoder) strings(t *column.Type, rows int) *column.Vector {
	const guessedLength = 16
	offsets := column.Alloc[uint32](d.arena, min(rows, trustedSize/4)+1)[:1]
	offsets[0] = 0
	data := d.aligned(min(rows*guessedLength, bufferSize))[:0]
	for len(offsets) <= rows {
		window, _ := d.in.Peek(d.in.Buffered())
		used := 0
		offsets, data, used = copyStrings(offsets, data, window, rows)
		_, _ = d.in.Discard(used) // they are buffered
		if d.spend(used); len(offsets) > rows {
			break
		}
		size := d.count(d.maxString, "bytes in a string (see input_format_max_row_bytes)")
		if d.spend(size + 1); cap(data)-len(data) < size+wideCopy {
			// Grow to what the rows so far predict, within a multiple of what really arrived.
			predicted := (len(data)/len(offsets) + 1) * (rows + rows/8)
			grown := max(min(predicted, max(trustedSize, 4*len(data))), 2*len(data), len(data)+size+wideCopy)
			data = append(d.aligned(grown)[:0], data...)
		}
		_, err := io.ReadFull(d.in, data[len(data):][:size])
		check(err)
		data = data[:len(data)+size]
		offsets = append(offsets, uint32(len(data)))
	}
	return column.FromStrings(t, offsets, data)
}

// Short strings move as one block of this size, which costs less than a call.
const wideCopy = 32

// copyStrings stops short of the end of the window, and of data's capacity.
func copyStrings(offsets []uint32, data, window []byte, rows int) (_ []uint32, _ []byte, used int) {
	end := len(data)
	for data = data[:cap(data)]; len(offsets) <= rows && used+2 < len(window); {
		size, from := int(window[used]), used+1
		if size >= 0x80 {
			if window[from] >= 0x80 {
				break
			}
			size, from = size&0x7f|int(window[from])<<7, from+1
		}
		if from+size+wideCopy > len(window) || end+size+wideCopy > len(data) {
			break
		}
		if size <= wideCopy {
			block := [wideCopy]byte(window[from:])
			*(*[wideCopy]byte)(data[end:]) = block
		} else {
			copy(data[end:], window[from:from+size])
		}
		used, end = from+size, end+size
		offsets = append(offsets, uint32(end))
	}
	return offsets, data[:end], used
}

func (d *Decoder) dictionary(t *column.Type, rows int) *column.Vector {
	flags := d.word()
	if flags&sharedDictionary != 0 || flags&hasOwnKeys == 0 || flags&0xff > 3 {
		fail(fault.IncorrectData, "Unsupported LowCardinality flags %#x", flags)
	}
	keys := d.vector(t.Base(), bounded(d.word(), maxRows, "dictionary entries"))
	if count := d.word(); count != uint64(rows) || keys.Len() == 0 {
		fail(fault.IncorrectData, "A LowCardinality column of %d rows has %d codes and %d entries", rows, count, keys.Len())
	}
	width := 1 << (flags & 0xff)
	packed := column.FromRaw(column.IntegerOf(width, false), d.bytes(rows*width))
	codes := column.Alloc[uint32](d.arena, rows)
	var largest uint64
	switch width {
	case 1:
		largest = widen(codes, column.Values[uint8](packed))
	case 2:
		largest = widen(codes, column.Values[uint16](packed))
	case 4:
		largest = widen(codes, column.Values[uint32](packed))
	default:
		largest = widen(codes, column.Values[uint64](packed))
	}
	if largest >= uint64(keys.Len()) {
		fail(fault.IncorrectData, "A LowCardinality code is %d, and the dictionary has %d entries", largest, keys.Len())
	}
	if t.Nullable {
		nulls := column.AllocZeroed[uint8](d.arena, keys.Len())
		nulls[0] = 1
		keys = keys.WithNulls(nulls)
	}
	return column.FromCodes(keys.WithType(t), codes)
}

func widen[T column.Integer](codes []uint32, packed []T) uint64 {
	var largest T
	for i, code := range packed[:len(codes)] {
		codes[i], largest = uint32(code), max(largest, code)
	}
	return uint64(largest)
}
