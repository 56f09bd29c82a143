package column

import (
	"unsafe"

	"github.com/eskerdb/esker/internal/simd"
)

// AppendRow adds one row of v.
func (b *Builder) AppendRow(v *Vector, row int) {
	v, row = v.Resolve(row)
	b.appendFlat(v, row, row+1)
}

// AppendVector adds all of v.
func (b *Builder) AppendVector(v *Vector) { b.AppendRange(v, 0, v.rows) }

// AppendRange adds the rows of v from one up to another.
func (b *Builder) AppendRange(v *Vector, from, to int) {
	switch {
	case v.base == nil:
		b.appendFlat(v, from, to)
	case v.codes != nil:
		b.appendGathered(v.base, v.codes[from:to])
	default:
		for left := to - from; left > 0; left -= len(zeroRows) {
			b.appendGathered(v.base, zeroRows[:min(left, len(zeroRows))])
		}
	}
}

var zeroRows [BatchRows]uint32

// AppendRows adds those rows of v, in that order.
func (b *Builder) AppendRows(v *Vector, rows []uint32) {
	switch {
	case v.base == nil:
		b.appendGathered(v, rows)
	case v.codes == nil:
		b.AppendRange(v, 0, len(rows))
	default:
		var codes [1024]uint32
		for ; len(rows) > 0; rows = rows[min(len(rows), len(codes)):] {
			piece := rows[:min(len(rows), len(codes))]
			GatherValues(codes[:], v.codes, piece)
			b.appendGathered(v.base, codes[:len(piece)])
		}
	}
}

func (b *Builder) appendFlat(v *Vector, from, to int) {
	if v.nulls != nil && b.typ.Nullable {
		b.padNulls(b.rows)
		b.nulls = append(reserve(b.arena, b.nulls, to-from), v.nulls[from:to]...)
	}
	switch b.layout {
	case Bytes:
		text := v.data[v.offsets[from]:v.offsets[to]]
		b.appendOffsets(v.offsets[from:to+1], len(b.data))
		b.data = append(reserve(b.arena, b.data, len(text)), text...)
	case List:
		b.appendOffsets(v.offsets[from:to+1], b.children[0].rows)
		b.children[0].appendFlat(v.children[0], int(v.offsets[from]), int(v.offsets[to]))
	case Fields:
		for i, field := range b.children {
			field.appendFlat(v.children[i], from, to)
		}
		b.rows += to - from
	default:
		width := b.layout.Width()
		copy(b.ExtendRaw(to-from), v.data[from*width:to*width])
	}
}

func (b *Builder) appendOffsets(offsets []uint32, start int) {
	rows := len(offsets) - 1
	checkOffset(start + int(offsets[rows]-offsets[0]))
	b.offsets = appendShifted(reserve(b.arena, b.offsets, rows), offsets[1:], uint32(start)-offsets[0])
	b.rows += rows
}

// appendShifted needs dst to have the room.
func appendShifted(dst, offsets []uint32, shift uint32) []uint32 {
	added := dst[len(dst):][:len(offsets)]
	for i, offset := range offsets {
		added[i] = offset + shift
	}
	return dst[:len(dst)+len(offsets)]
}

func (b *Builder) appendGathered(v *Vector, rows []uint32) {
	if v.nulls != nil && b.typ.Nullable {
		b.padNulls(b.rows + len(rows))
		GatherValues(b.nulls[b.rows:], v.nulls, rows)
	}
	switch b.layout {
	case Bytes:
		b.gatherStrings(v, rows)
	case List:
		b.gatherLists(v, rows)
	case Fields:
		for i, field := range b.children {
			field.appendGathered(v.children[i], rows)
		}
		b.rows += len(rows)
	default:
		gatherRaw(b.ExtendRaw(len(rows)), v.data, rows, b.layout.Width())
	}
}

// gatherLists copies long lists one by one, and the elements of short ones together.
func (b *Builder) gatherLists(v *Vector, rows []uint32) {
	const short = 8
	var pending [1024]uint32
	elems, count, end := b.children[0], 0, b.children[0].rows
	b.offsets = reserve(b.arena, b.offsets, len(rows))
	for _, row := range rows {
		from, to := v.offsets[row], v.offsets[row+1]
		if count > 0 && (to-from > short || count+short > len(pending)) {
			elems.appendGathered(v.children[0], pending[:count])
			count = 0
		}
		if to-from > short {
			elems.appendFlat(v.children[0], int(from), int(to))
		} else {
			*(*[short]uint32)(pending[count:]) = [short]uint32{from, from + 1, from + 2, from + 3, from + 4, from + 5, from + 6, from + 7}
			count += int(to - from)
		}
		end += int(to - from)
		b.offsets = append(b.offsets, uint32(end))
	}
	checkOffset(end)
	elems.appendGathered(v.children[0], pending[:count])
	b.rows += len(rows)
}

func (b *Builder) gatherStrings(v *Vector, rows []uint32) {
	// Short strings move as one block of this size, which costs less than a call.
	const block = 32
	b.offsets = reserve(b.arena, b.offsets, len(rows))[:b.rows+1+len(rows)]
	ends, offsets, end := b.offsets[b.rows+1:][:len(rows)], v.offsets, len(b.data)
	for i, row := range rows {
		end += int(offsets[row+1] - offsets[row])
		ends[i] = uint32(end)
	}
	checkOffset(end)
	at := len(b.data)
	b.data = reserve(b.arena, b.data, end-at+block)[:end]
	dst, src := b.data[:end+block], v.data
	for i, row := range rows {
		if i%fetchedTogether == 0 && len(src) > cachedBytes {
			prefetchStrings(v, rows[min(i+fetchedTogether, len(rows)):])
		}
		from, size := int(offsets[row]), int(ends[i])-at
		if size <= block && from+block <= len(src) {
			moved := *(*[block]byte)(unsafe.Pointer(&src[from]))
			*(*[block]byte)(unsafe.Pointer(&dst[at])) = moved
		} else {
			copy(dst[at:], src[from:from+size])
		}
		at += size
	}
	b.rows += len(rows)
}

// Strings gathered from more than cachedBytes are asked for some rows ahead, so that their cache misses overlap.
const cachedBytes, fetchedTogether = 1 << 20, 16

func prefetchStrings(v *Vector, rows []uint32) {
	var starts [fetchedTogether]uint32
	rows = rows[:min(len(rows), len(starts))]
	GatherValues(starts[:], v.offsets, rows)
	simd.Prefetch(v.data, starts[:len(rows)])
}

func gatherRaw(dst, src []byte, rows []uint32, width int) {
	switch width {
	case 1:
		GatherValues(dst, src, rows)
	case 2:
		GatherValues(viewAs[uint16](dst), viewAs[uint16](src), rows)
	case 4:
		GatherValues(viewAs[uint32](dst), viewAs[uint32](src), rows)
	case 8:
		GatherValues(viewAs[uint64](dst), viewAs[uint64](src), rows)
	case 16:
		GatherValues(viewAs[Wide128](dst), viewAs[Wide128](src), rows)
	default:
		GatherValues(viewAs[Wide256](dst), viewAs[Wide256](src), rows)
	}
}

// GatherValues sets dst[i] to src[rows[i]].
func GatherValues[T Fixed](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Gather returns those rows of v, in that order. A constant or coded vector keeps its form.
func (v *Vector) Gather(a *Arena, rows []uint32) *Vector {
	switch {
	case v.base == nil:
		b := NewBuilder(a, v.Type, len(rows))
		b.appendGathered(v, rows)
		return b.Vector()
	case v.codes == nil:
		return v.Slice(0, len(rows))
	}
	codes := Alloc[uint32](a, len(rows))
	GatherValues(codes, v.codes, rows)
	return FromCodes(v.base, codes)
}

// Slice returns the rows from one up to another, without copying. A constant can be sliced to any length.
func (v *Vector) Slice(from, to int) *Vector {
	if from == 0 && to == v.rows {
		return v
	}
	slice := *v
	slice.rows, slice.identity = to-from, 0
	if v.nulls != nil {
		slice.nulls = v.nulls[from:to]
	}
	if v.coded != nil {
		slice.coded = v.coded.Slice(from, to)
	}
	switch {
	case v.codes != nil:
		slice.codes = v.codes[from:to]
	case v.base != nil:
	case v.offsets != nil:
		slice.offsets = v.offsets[from : to+1]
	case v.Type.Kind == KindTuple:
		slice.children = make([]*Vector, len(v.children))
		for i, field := range v.children {
			slice.children[i] = field.Slice(from, to)
		}
	default:
		width := v.Type.Width()
		slice.data = v.data[from*width : to*width]
	}
	return &slice
}

// Flatten returns v in flat form, copying only if it is not.
func (v *Vector) Flatten(a *Arena) *Vector {
	if v.base == nil {
		return v
	}
	if v.codes == nil && v.rows == 1 {
		return v.base
	}
	return v.Copy(a)
}

// Copy returns a flat vector that shares no memory with v.
func (v *Vector) Copy(a *Arena) *Vector {
	b := NewBuilder(a, v.Type, v.rows)
	b.AppendVector(v)
	return b.Vector()
}

// Keep returns v in memory that lasts as long as the arena's. It stays constant or coded where that is smaller.
func (v *Vector) Keep(a *Arena) *Vector {
	switch {
	case v.IsConstant():
		return v.WithBase(v.base.Copy(a))
	case v.base == nil || v.base.identity == 0 && v.base.rows > v.rows:
		return v.Copy(a)
	}
	base := v.base
	if base.identity == 0 {
		base = base.Copy(a)
	}
	return FromCodes(base, append(Alloc[uint32](a, v.rows)[:0], v.codes...))
}

// Concat returns the rows of the vectors, one after another, as a flat vector of the type.
func Concat(a *Arena, t *Type, vectors ...*Vector) *Vector {
	rows, text := 0, 0
	for _, v := range vectors {
		if rows += v.rows; v.base == nil && t.Layout() == Bytes {
			text += int(v.offsets[v.rows] - v.offsets[0])
		}
	}
	b := NewBuilder(a, t, rows)
	b.Reserve(text)
	for _, v := range vectors {
		b.AppendVector(v)
	}
	return b.Vector()
}
