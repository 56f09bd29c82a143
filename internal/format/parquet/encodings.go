package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format/columnar"
)

// The library has decoders too, but they take a page whole and allocate for whatever count it claims.

var errShortPage = damaged("a page has fewer values than it claims")

// hybrid decodes runs of repeated and of bit-packed numbers, a few at a time. Its data needs padding.
type hybrid struct {
	data  []byte
	width uint

	repeats int
	value   uint32
	packed  int       // groups of eight that are left in this run
	group   [8]uint32 // one that was begun
	unread  int       // at its end
}

func (h *hybrid) read(dst []uint32) error {
	for len(dst) > 0 {
		done := 0
		switch {
		case h.unread > 0:
			done = copy(dst, h.group[8-h.unread:])
			h.unread -= done
		case h.repeats > 0:
			done = min(h.repeats, len(dst))
			for i := range dst[:done] {
				dst[i] = h.value
			}
			h.repeats -= done
		case h.packed > 0 && len(dst) >= 8:
			done = 8 * min(h.packed, len(dst)/8)
			h.unpack(dst[:done])
		case h.packed > 0:
			h.unpack(h.group[:])
			h.unread = 8
		case !h.nextRun():
			return errShortPage
		}
		dst = dst[done:]
	}
	return nil
}

func (h *hybrid) unpack(dst []uint32) {
	bitpack.Unpack(dst, h.data, h.width)
	h.data, h.packed = h.data[min(len(h.data), len(dst)/8*int(h.width)):], h.packed-len(dst)/8
}

func (h *hybrid) nextRun() bool {
	header, size := binary.Uvarint(h.data)
	if size <= 0 || h.width > 32 {
		return false
	}
	count, width := int(min(header>>1, math.MaxInt32)), int(h.width)
	switch h.data = h.data[size:]; {
	case header&1 == 0:
		if size = (width + 7) / 8; size > len(h.data) {
			return false
		}
		var value [4]byte
		copy(value[:], h.data[:size])
		h.repeats, h.value, h.data = count, binary.LittleEndian.Uint32(value[:]), h.data[size:]
	case width == 0:
		h.repeats, h.value = 8*count, 0
	default: // some writers cut the last group short
		h.packed = min(count, (len(h.data)+width-1)/width)
	}
	return true
}

// maxEncodedValues bounds a page whose few bytes could stand for any number of values.
const maxEncodedValues = 1 << 25

// decodeDeltas reads at most that many delta-packed integers, and returns what follows them.
func decodeDeltas(data []byte, most int) (values []int64, rest []byte, err error) {
	failed := false
	uvarint := func() uint64 {
		value, size := binary.Uvarint(data)
		data, failed = data[max(size, 0):], failed || size <= 0
		return value
	}
	varint := func() int64 { u := uvarint(); return int64(u>>1) ^ -int64(u&1) }
	block, parts, count, last := uvarint(), uvarint(), uvarint(), varint()
	if failed || count > uint64(min(most, maxEncodedValues)) || parts == 0 || block > maxEncodedValues || block < parts || block/parts%8 != 0 {
		return nil, nil, damaged("a page of deltas has a bad header")
	}
	values = append(make([]int64, 0, count+1), last)[:min(count, 1)]
	for uint64(len(values)) < count {
		least := varint()
		if failed || parts > uint64(len(data)) {
			return nil, nil, errShortPage
		}
		widths := data[:parts]
		data = data[parts:]
		for _, width := range widths {
			part := values[len(values):min(count, uint64(len(values))+block/parts)]
			if len(part) == 0 {
				break
			}
			if width > 64 || (len(part)*int(width)+7)/8 > len(data) {
				return nil, nil, errShortPage
			}
			if width > 0 {
				bitpack.Unpack(part, data, uint(width))
			}
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			values, data = values[:len(values)+len(part)], data[min(len(data), int(block/parts)/8*int(width)):]
		}
	}
	return values, data, nil
}

// decodeValues returns a page's values, of which there are at most count, as a vector of the
// stored type. It may overwrite data, and share it.
func decodeValues(t *column.Type, encoding meta.Encoding, data []byte, count int) (*column.Vector, error) {
	switch {
	case encoding == meta.Plain && t.Kind == column.KindString:
		return plainStrings(data, count)
	case encoding == meta.Plain && t.Kind == column.KindBool:
		result, flags := column.Make[uint8](nil, t, min(count, 8*len(data)))
		for i := range flags {
			flags[i] = data[i/8] >> (i % 8) & 1
		}
		return result, nil
	case encoding == meta.Plain:
		return fixedValues(t, data), nil
	case encoding == meta.ByteStreamSplit && t.Kind != column.KindString:
		return fixedValues(t, joinStreams(data, t.Width()+t.Size)), nil
	case encoding == meta.DeltaBinaryPacked && t.IsSigned():
		values, _, err := decodeDeltas(data, count)
		return cast.Numbers(nil, column.FromValues(column.Int64, values), t), err
	case encoding == meta.DeltaLengthByteArray && t.Kind == column.KindString:
		return deltaStrings(data, count)
	case encoding == meta.DeltaByteArray && t.IsString():
		return prefixedStrings(t, data, count)
	}
	return nil, unsupported("the encoding %s for values of %s", encoding, t)
}

func fixedValues(t *column.Type, data []byte) *column.Vector {
	data = data[:len(data)-len(data)%(t.Width()+t.Size)]
	if t.Kind == column.KindFixedString {
		return columnar.FixedStrings(nil, t, data)
	}
	return column.FromRaw(t, data)
}

func joinStreams(data []byte, width int) []byte {
	count := len(data) / width
	joined := make([]byte, count*width)
	for stream := range width {
		for i, b := range data[stream*count:][:count] {
			joined[i*width+stream] = b
		}
	}
	return joined
}

// plainStrings moves each string over the lengths before it.
func plainStrings(data []byte, count int) (*column.Vector, error) {
	offsets, end := make([]uint32, 1, min(count, len(data)/4)+1), 0
	for rest := data; len(rest) >= 4 && len(offsets) <= count; {
		size := int(binary.LittleEndian.Uint32(rest))
		if rest = rest[4:]; size > len(rest) {
			return nil, errShortPage
		}
		end += copy(data[end:], rest[:size])
		offsets, rest = append(offsets, uint32(end)), rest[size:]
	}
	return column.FromStrings(column.String, offsets, data), nil
}

func deltaStrings(data []byte, count int) (*column.Vector, error) {
	sizes, data, err := decodeDeltas(data, count)
	if err != nil {
		return nil, err
	}
	offsets := make([]uint32, len(sizes)+1)
	for i, size := range sizes {
		if uint32(size) > uint32(len(data))-offsets[i] {
			return nil, errShortPage
		}
		offsets[i+1] = offsets[i] + uint32(size)
	}
	return column.FromStrings(column.String, offsets, data), nil
}

// prefixedStrings reads strings that each begin with a part of the one before.
func prefixedStrings(t *column.Type, data []byte, count int) (*column.Vector, error) {
	shared, data, err := decodeDeltas(data, count)
	if err != nil {
		return nil, err
	}
	suffixes, err := deltaStrings(data, len(shared))
	if err != nil {
		return nil, err
	}
	offsets, previous := make([]uint32, suffixes.Len()+1), 0
	for i := range suffixes.Len() {
		size := int(uint32(shared[i])) + len(suffixes.Bytes(i))
		if int(uint32(shared[i])) > previous || int(offsets[i])+size > maxPageSize || t.Kind == column.KindFixedString && size != t.Size {
			return nil, damaged("a page of strings with shared prefixes has a bad length")
		}
		offsets[i+1], previous = offsets[i]+uint32(size), size
	}
	text := make([]byte, 0, offsets[suffixes.Len()])
	for i := range suffixes.Len() {
		text = append(append(text, text[offsets[max(i-1, 0)]:][:uint32(shared[i])]...), suffixes.Bytes(i)...)
	}
	return column.FromStrings(t, offsets, text), nil
}

// readLevels is [hybrid.read] for numbers that fit in a byte.
func (h *hybrid) readLevels(a *column.Arena, dst []uint8) error {
	if h.repeats+h.packed+h.unread == 0 && !h.nextRun() {
		return errShortPage
	}
	if h.repeats >= len(dst) { // as in a column that may hold NULL but never does
		h.repeats -= len(dst)
		for filled := copy(dst, []uint8{uint8(h.value)}); filled < len(dst); filled *= 2 {
			copy(dst[filled:], dst[:filled])
		}
		return nil
	}
	defer a.Rewind(a.Mark())
	wide := column.Alloc[uint32](a, len(dst))
	err := h.read(wide)
	for i, level := range wide {
		dst[i] = uint8(level)
	}
	return err
}
