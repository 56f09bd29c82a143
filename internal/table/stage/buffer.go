package stage

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
)

// buffer collects a block's rows. Text that repeats is kept as codes, so that sorting, gathering
// and encoding it move four bytes a row and stay in cache.
type buffer struct {
	Rows    int
	columns []buffered
}

// buffered is one column. Its rows are in flat, unless it has a dictionary.
type buffered struct {
	flat       *column.Builder
	dictionary *hashtable.Index
	codes      []uint32
	text       int // the bytes that the codes stand for, which must fit if they are given up
}

const (
	// fewestCodedRows is the smallest first batch that suggests a block large enough to be worth coding.
	fewestCodedRows = 1024
	// mostEntries is about the largest dictionary that stays in cache.
	mostEntries = 1 << 17
)

func newBuffer(types []*column.Type, rows int) *buffer {
	b := &buffer{columns: make([]buffered, len(types))}
	for i, t := range types {
		b.columns[i].flat = column.NewBuilder(nil, t, rows)
	}
	return b
}

// append adds rows, and returns roughly the bytes that all the rows take. The columns from flatFrom on are never coded.
func (b *buffer) append(a *column.Arena, batch column.Batch, flatFrom int) (size int) {
	defer a.Rewind(a.Mark())
	for i := range b.columns {
		c := &b.columns[i]
		if t := c.flat.Type(); b.Rows == 0 && batch.Rows >= fewestCodedRows && i < flatFrom && t.Layout() == column.Bytes {
			c.dictionary, c.text = hashtable.NewIndex([]*column.Type{t}), 0
		}
		size += c.append(a, batch.Columns[i])
	}
	b.Rows += batch.Rows
	return size
}

func (c *buffered) append(a *column.Arena, v *column.Vector) (size int) {
	if c.dictionary == nil {
		c.flat.AppendVector(v)
		return c.flat.Vector().Size()
	}
	c.codes = append(c.codes, c.dictionary.Insert(a, []*column.Vector{v}, v.Len())...)
	c.text += v.TextSize()
	if entries := c.dictionary.Len(); entries > mostEntries || v.IsFlat() && entries > len(c.codes)/2 {
		c.flat.AppendVector(c.vector(a))
		c.dictionary, c.codes = nil, c.codes[:0]
		return c.flat.Vector().Size()
	}
	return c.text + 4*len(c.codes)
}

func (c *buffered) vector(a *column.Arena) *column.Vector {
	if c.dictionary == nil {
		return c.flat.Vector()
	}
	entries, err := c.dictionary.Decode(a, c.dictionary.Keys())
	if err != nil {
		panic(err) // it packed them itself
	}
	return column.FromCodes(entries[0], c.codes)
}

// batch returns the rows, valid until the buffer changes.
func (b *buffer) batch(a *column.Arena) column.Batch {
	columns := make([]*column.Vector, len(b.columns))
	for i := range columns {
		columns[i] = b.columns[i].vector(a)
	}
	return column.Batch{Columns: columns, Rows: b.Rows}
}

// truncate drops the rows from that one on, and keeps their memory.
func (b *buffer) truncate(rows int) {
	for i := range b.columns {
		c := &b.columns[i]
		if c.dictionary == nil {
			c.flat.Truncate(rows)
		} else if c.codes = c.codes[:rows]; rows == 0 {
			c.dictionary = nil
		}
	}
	b.Rows = rows
}

// held returns the bytes that an empty buffer keeps.
func (b *buffer) held() (size int) {
	for _, c := range b.columns {
		size += c.flat.Size() + 4*cap(c.codes)
	}
	return size
}
