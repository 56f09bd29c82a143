package part

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/storage"
)

// Column is a stored column, or a field of one. It is safe for concurrent use.
type Column struct {
	Type *column.Type // as it was written

	reader *Reader
	id     uint32
	fields []*Column // of a Tuple, which has no stream of its own

	marks
	packedBounds []byte
	bounds       lazy[Bounds]
	decoded      []lazy[*column.Vector] // the dictionaries

	// runs is nil unless the column is folded, and missing is then the value of the other rows.
	runs    []run
	missing *column.Vector
}

func (r *Reader) parseColumn(in *input, id uint32, t *column.Type) *Column {
	c := &Column{Type: t, reader: r, id: id}
	if t.Kind == column.KindTuple {
		for _, field := range t.Fields {
			c.fields = append(c.fields, r.parseColumn(in, id, field))
		}
		return c
	}
	c.parse(&input{in.counted()}, r.Granules(), r.dataBytes)
	c.packedBounds, c.decoded = in.counted(), make([]lazy[*column.Vector], len(c.dictionaries))
	return c
}

// Field returns the field at a path of positions in nested Tuples, or nil if there is none.
// Reading it reads nothing of the other fields.
func (c *Column) Field(path ...int) *Column {
	for _, position := range path {
		if position >= len(c.fields) {
			return nil
		}
		c = c.fields[position]
	}
	return c
}

// Bounds returns the bounds of each granule, or false if the type has none. It does no I/O.
func (c *Column) Bounds() (Bounds, bool, error) {
	if !HasBounds(c.Type) {
		return Bounds{}, false, nil
	}
	bounds, err := c.bounds.get(func() (Bounds, error) {
		b := NewBoundsBuilder(c.Type)
		if err := b.Parse(c.packedBounds, len(c.blocks)); err != nil {
			return Bounds{}, err
		}
		if c.IsFolded() {
			return c.granuleBounds(b), nil
		}
		return b.Bounds(), nil
	})
	if err != nil {
		return Bounds{}, false, damaged(c.reader.object, err, "the bounds of column %d", c.id)
	}
	return bounds, true, nil
}

// StoredBytes returns the size of a granule's blocks.
func (c *Column) StoredBytes(granule int) (size int) {
	if c.IsFolded() {
		return c.foldedBytes(granule)
	}
	if c.Type.Kind != column.KindTuple {
		return c.blocks[granule].length
	}
	for _, field := range c.fields {
		size += field.StoredBytes(granule)
	}
	return size
}

// AppendRanges adds the bytes that reading the granules from one up to another will need.
func (c *Column) AppendRanges(ranges []storage.Range, from, to int) []storage.Range {
	if c.IsFolded() {
		return c.appendFoldedRanges(ranges, from, to)
	}
	for _, field := range c.fields {
		ranges = field.AppendRanges(ranges, from, to)
	}
	if c.Type.Kind == column.KindTuple || from == to {
		return ranges
	}
	for _, block := range c.blocks[from:to] {
		ranges = appendRange(ranges, block)
	}
	for i := max(0, c.dictionaryOf(from)); i <= c.dictionaryOf(to-1); i++ {
		if !c.decoded[i].ready.Load() {
			ranges = appendRange(ranges, c.dictionaries[i])
		}
	}
	return ranges
}

func appendRange(ranges []storage.Range, e extent) []storage.Range {
	if n := len(ranges); n > 0 && ranges[n-1].Offset+ranges[n-1].Length == e.offset {
		ranges[n-1].Length += int64(e.length)
		return ranges
	}
	return append(ranges, storage.Range{Offset: e.offset, Length: int64(e.length)})
}

// Read returns a granule's values, in any form, in the arena's memory. If rows is not nil it
// returns only those, which are counted from the granule's first and must rise strictly.
func (c *Column) Read(ctx context.Context, a *column.Arena, granule int, rows []uint32) (*column.Vector, error) {
	count := c.reader.RowsIn(granule)
	if len(rows) == count {
		rows = nil
	}
	if c.Type.Kind == column.KindTuple {
		return c.readFields(ctx, a, granule, rows)
	}
	if c.IsFolded() {
		return c.readFolded(ctx, a, granule, rows)
	}
	d, err := c.readBlock(ctx, a, c.blocks[granule])
	if err != nil {
		return nil, err
	}
	if i := c.dictionaryOf(granule); i >= 0 && d.usesSharedDictionary() {
		if d.shared, err = c.decoded[i].get(func() (*column.Vector, error) { return c.readDictionary(ctx, i) }); err != nil {
			return nil, err
		}
	}
	var v *column.Vector
	if err := parse(func() { v = d.vector(c.Type, count, rows) }); err != nil {
		return nil, damaged(c.reader.object, err, "granule %d of column %d", granule, c.id)
	}
	return v, nil
}

func (c *Column) readFields(ctx context.Context, a *column.Arena, granule int, rows []uint32) (*column.Vector, error) {
	fields := make([]*column.Vector, len(c.fields))
	for i, field := range c.fields {
		v, err := field.Read(ctx, a, granule, rows)
		if err != nil {
			return nil, err
		}
		fields[i] = v.Flatten(a)
	}
	if rows == nil {
		return column.FromFields(c.Type, c.reader.RowsIn(granule), fields), nil
	}
	return column.FromFields(c.Type, len(rows), fields), nil
}

// readBlock returns a decoder at the start of a block's values.
func (c *Column) readBlock(ctx context.Context, a *column.Arena, e extent) (decoder, error) {
	object, data := c.reader.object, column.Alloc[byte](a, e.length)
	if err := readChecked(ctx, object, data, e.offset, func() bool { return xxh3.Hash(data) == e.checksum }); err != nil {
		return decoder{}, err
	}
	d := decoder{input: input{data}, arena: a, largest: c.largest}
	if err := parse(d.unframe); err != nil {
		return decoder{}, damaged(object, err, "the block at offset %d", e.offset)
	}
	return d, nil
}

func (c *Column) readDictionary(ctx context.Context, i int) (*column.Vector, error) {
	d, err := c.readBlock(ctx, nil, c.dictionaries[i])
	if err != nil {
		return nil, err
	}
	var entries *column.Vector
	if err := parse(func() { entries = d.entries(c.Type) }); err != nil {
		return nil, damaged(c.reader.object, err, "dictionary %d of column %d", i, c.id)
	}
	c.reader.grow(entries.Size())
	return entries.Share(), nil
}
