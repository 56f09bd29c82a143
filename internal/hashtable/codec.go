package hashtable

import (
	"github.com/eskerdb/esker/internal/column"
)

// Codec packs the key columns of each row into one key, and back. It is safe for concurrent use.
// Columns that fit are laid side by side in one or two words, a Nullable one with a byte for its
// flag; a lone string is its own key; anything else is [column.Vector.Pack] of each column in turn.
type Codec struct {
	types []*column.Type
	key   *column.Type
	plain bool // the one column is the key as it is
}

// NewCodec returns the codec for columns of these types.
func NewCodec(types []*column.Type) *Codec {
	c, size := &Codec{types: types, key: column.String}, 0
	for _, t := range types {
		if size += t.Width() + int(column.Flag(t.Nullable)); t.Width() == 0 {
			size += 17
		}
	}
	switch {
	case size <= 8:
		c.key = column.UInt64
	case size <= 16:
		c.key = column.UInt128
	}
	c.plain = len(types) == 1 && !types[0].Nullable && (types[0].Layout() == column.Bytes || size == c.key.Width())
	return c
}

// KeyType returns the type of the packed keys.
func (c *Codec) KeyType() *column.Type { return c.key }

// Encode returns the rows' keys as a flat vector. The columns need only the layouts of the codec's
// types, and may hold NULLs only where those are Nullable.
func (c *Codec) Encode(a *column.Arena, columns []*column.Vector, rows int) *column.Vector {
	switch {
	case c.plain:
		return columns[0].Flatten(a).WithType(c.key)
	case c.key.Width() > 0:
		return c.encodeFixed(a, columns, rows)
	}
	pieces := make([]*column.Vector, len(columns))
	for i, v := range columns {
		if v = v.WithType(c.types[i]); v.Base().Len() > rows {
			v = v.Flatten(a)
		}
		pieces[i] = v.PackAll(a)
	}
	return column.JoinStrings(a, pieces, rows)
}

func (c *Codec) encodeFixed(a *column.Arena, columns []*column.Vector, rows int) *column.Vector {
	stride := c.key.Width() / 8
	words, at := column.Alloc[uint64](a, rows*stride), 0
	if len(columns) == 0 || stride > 1 {
		clear(words)
	}
	for i, v := range columns {
		v = v.Flatten(a)
		width := v.Type.Width()
		switch width {
		case 1:
			place(words, stride, at, column.Values[uint8](v))
		case 2:
			place(words, stride, at, column.Values[uint16](v))
		case 4:
			place(words, stride, at, column.Values[uint32](v))
		default:
			place(words, stride, at, column.Values[uint64](v))
		}
		if c.types[i].Nullable {
			keys := column.AsBytes(words)
			for _, row := range column.Selected(a, v.Nulls()) {
				field := keys[int(row)*stride*8+at:][:width+1]
				clear(field)
				field[width] = 1
			}
			at++
		}
		at += width
	}
	return column.FromRaw(c.key, column.AsBytes(words))
}

// place puts each value at a byte position in its key, which is stride words long.
func place[T uint8 | uint16 | uint32 | uint64](words []uint64, stride, at int, values []T) {
	if at == 0 && stride == 1 {
		words = words[:len(values)]
		for i, value := range values {
			words[i] = uint64(value)
		}
		return
	}
	word, shift := at/8, uint(at%8*8)
	for i, value := range values {
		words[i*stride+word] |= uint64(value) << (shift & 63)
	}
	if shift > 0 && word+1 < stride {
		for i, value := range values {
			words[i*stride+word+1] |= uint64(value) >> ((64 - shift) & 63)
		}
	}
}

func extract[T uint8 | uint16 | uint32 | uint64](a *column.Arena, words []uint64, stride, at int) []byte {
	values := column.Alloc[T](a, len(words)/stride)
	word, shift := at/8, uint(at%8*8)
	for i := range values {
		values[i] = T(words[i*stride+word] >> (shift & 63))
	}
	if shift > 0 && word+1 < stride {
		for i := range values {
			values[i] |= T(words[i*stride+word+1] << ((64 - shift) & 63))
		}
	}
	return column.AsBytes(values)
}

// Decode returns the columns that keys were packed from. They may share the keys' memory.
func (c *Codec) Decode(a *column.Arena, keys *column.Vector) ([]*column.Vector, error) {
	switch {
	case c.plain:
		return []*column.Vector{keys.WithType(c.types[0])}, nil
	case c.key.Width() > 0:
		return c.decodeFixed(a, keys), nil
	}
	builder := column.NewBatchBuilder(a, c.types, keys.Len())
	for row := range keys.Len() {
		rest := keys.Bytes(row)
		for _, b := range builder.Columns {
			var err error
			if rest, err = b.Unpack(rest); err != nil {
				return nil, err
			}
		}
	}
	return builder.Batch().Columns, nil
}

func (c *Codec) decodeFixed(a *column.Arena, keys *column.Vector) []*column.Vector {
	columns, stride, at := make([]*column.Vector, len(c.types)), c.key.Width()/8, 0
	words := column.Values[uint64](column.FromRaw(column.UInt64, keys.Raw()))
	for i, t := range c.types {
		read := extract[uint64]
		switch t.Width() {
		case 1:
			read = extract[uint8]
		case 2:
			read = extract[uint16]
		case 4:
			read = extract[uint32]
		}
		columns[i] = column.FromRaw(t, read(a, words, stride, at))
		if at += t.Width(); t.Nullable {
			columns[i] = columns[i].WithNulls(extract[uint8](a, words, stride, at))
			at++
		}
	}
	return columns
}
