package column

import (
	"math"

	"github.com/eskerdb/esker/internal/fault"
)

// Builder makes a flat vector row by row, or from pieces of others. Those need only have its
// layout at every depth; their NULLs are kept if its type is Nullable there.
type Builder struct {
	typ      *Type
	layout   Layout
	arena    *Arena
	rows     int
	data     []byte
	offsets  []uint32
	nulls    []uint8 // reaches only as far as the last NULL
	children []*Builder
}

// NewBuilder returns an empty builder with room for that many rows.
func NewBuilder(a *Arena, t *Type, rows int) *Builder {
	b := &Builder{typ: t, layout: t.Layout(), arena: a}
	switch b.layout {
	case Fields:
		for _, field := range t.Fields {
			b.children = append(b.children, NewBuilder(a, field, rows))
		}
	case List:
		b.children = []*Builder{NewBuilder(a, t.Elem, rows)}
		fallthrough
	case Bytes:
		b.offsets = Alloc[uint32](a, rows+1)[:1]
		b.offsets[0] = 0
	default:
		b.Reserve(rows * b.layout.Width())
	}
	return b
}

// Type returns the type of the vector being built.
func (b *Builder) Type() *Type { return b.typ }

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.rows }

// Size returns the bytes that the builder holds.
func (b *Builder) Size() int {
	size := cap(b.data) + 4*cap(b.offsets) + cap(b.nulls)
	for _, child := range b.children {
		size += child.Size()
	}
	return size
}

// Reserve makes room for that many more bytes of values.
func (b *Builder) Reserve(bytes int) { b.data = reserve(b.arena, b.data, bytes) }

func reserve[T Fixed](a *Arena, values []T, more int) []T {
	if cap(values)-len(values) >= more {
		return values
	}
	return regrow(a, values, more)
}

func regrow[T Fixed](a *Arena, values []T, more int) []T {
	// Allocated as words, so that bytes are aligned for any view of them.
	words := Alloc[uint64](a, (max(2*cap(values), len(values)+more)*sizeOf[T]()+7)/8)
	return append(viewAs[T](AsBytes(words))[:0], values...)
}

// Append adds a value to a builder of a fixed-width layout.
func Append[T Fixed](b *Builder, value T) { Extend[T](b, 1)[0] = value }

// Extend adds rows to a builder of a fixed-width layout, and returns them for the caller to set.
func Extend[T Fixed](b *Builder, rows int) []T {
	return viewAs[T](b.extend(rows, rows*sizeOf[T]()))
}

// ExtendRaw is [Extend] as bytes.
func (b *Builder) ExtendRaw(rows int) []byte { return b.extend(rows, rows*b.layout.Width()) }

func (b *Builder) extend(rows, bytes int) []byte {
	start := len(b.data)
	b.data = reserve(b.arena, b.data, bytes)[:start+bytes]
	b.rows += rows
	return b.data[start:]
}

// AppendInt64 adds a number to a builder of any fixed-width layout, as Go would convert it.
func (b *Builder) AppendInt64(value int64) {
	switch b.layout {
	case F32:
		Append(b, float32(value))
	case F64:
		Append(b, float64(value))
	default:
		sign := value >> 63
		copy(b.ExtendRaw(1), AsBytes([]int64{value, sign, sign, sign}))
	}
}

// AppendBytes adds a row to a builder of layout [Bytes]. A FixedString must have its size.
func (b *Builder) AppendBytes(text []byte) {
	b.EndString(append(reserve(b.arena, b.data, len(text)), text...))
}

// AppendString is [Builder.AppendBytes] for a string.
func (b *Builder) AppendString(text string) {
	b.EndString(append(reserve(b.arena, b.data, len(text)), text...))
}

// Buffer returns the bytes of all the rows so far, with some room after them.
// Append the next row's to it, and pass the result to [Builder.EndString].
func (b *Builder) Buffer() []byte {
	const room = 256
	b.Reserve(room)
	return b.data
}

// EndString adds the row that was appended to [Builder.Buffer].
func (b *Builder) EndString(buffer []byte) {
	b.data = buffer
	b.endAt(len(buffer))
}

// Elems returns the builder of an Array's or Map's elements. Add a row's, then call [Builder.EndList].
func (b *Builder) Elems() *Builder { return b.children[0] }

// EndList adds a row of the elements that were added since the last.
func (b *Builder) EndList() { b.endAt(b.children[0].rows) }

func (b *Builder) endAt(offset int) {
	checkOffset(offset)
	b.offsets = append(reserve(b.arena, b.offsets, 1), uint32(offset))
	b.rows++
}

func checkOffset(offset int) {
	if offset > math.MaxUint32 {
		panic(errTooLarge)
	}
}

var errTooLarge = fault.New(fault.TooLargeStringSize, "One column of one batch may hold at most 4 GiB of text or 2^32 elements")

// Fields returns the builders of a Tuple's fields. Add a value to each, then call [Builder.EndTuple].
func (b *Builder) Fields() []*Builder { return b.children }

// EndTuple adds the row that the fields were given.
func (b *Builder) EndTuple() { b.rows++ }

// AppendDefault adds the type's default: NULL if it is Nullable, else zero or empty.
func (b *Builder) AppendDefault() {
	switch {
	case b.typ.IsEnum():
		b.AppendInt64(int64(b.typ.Enum[0].Number))
	case b.layout == Bytes:
		b.EndString(append(b.data, make([]byte, b.typ.Size)...))
	case b.layout == List:
		b.EndList()
	case b.layout == Fields:
		for _, field := range b.children {
			field.AppendDefault()
		}
		b.EndTuple()
	default:
		clear(b.ExtendRaw(1))
	}
	if b.typ.Nullable {
		b.padNulls(b.rows)
		b.nulls[b.rows-1] = 1
	}
}

// AppendNull adds a NULL, or the default if the type is not Nullable.
func (b *Builder) AppendNull() { b.AppendDefault() }

func (b *Builder) padNulls(rows int) {
	start := len(b.nulls)
	b.nulls = reserve(b.arena, b.nulls, rows-start)[:rows]
	clear(b.nulls[start:])
}

// Truncate drops the rows from that one on, and any row that was begun but not ended.
// Vectors that the builder returned earlier must no longer be read past that row.
func (b *Builder) Truncate(rows int) {
	b.rows, b.nulls = rows, b.nulls[:min(rows, len(b.nulls))]
	switch b.layout {
	case Bytes:
		b.offsets, b.data = b.offsets[:rows+1], b.data[:b.offsets[rows]]
	case List:
		b.offsets = b.offsets[:rows+1]
		b.children[0].Truncate(int(b.offsets[rows]))
	case Fields:
		for _, field := range b.children {
			field.Truncate(rows)
		}
	default:
		b.data = b.data[:rows*b.layout.Width()]
	}
}

// Vector returns the rows so far, without copying. The builder can go on after it.
func (b *Builder) Vector() *Vector {
	v := &Vector{Type: b.typ, rows: b.rows, data: b.data, offsets: b.offsets}
	if len(b.nulls) > 0 {
		b.padNulls(b.rows)
		v.nulls = b.nulls
	}
	for _, child := range b.children {
		v.children = append(v.children, child.Vector())
	}
	return v
}
