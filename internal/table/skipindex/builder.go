package skipindex

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/part"
)

// Builder makes one part's index in memory. It serves one goroutine.
type Builder struct {
	index     *Index
	blockRows int
	partial   *column.BatchBuilder // the rows of a block that is not yet full
	summary   []byte
	data      []byte
}

// Builder returns a builder for a part with that many rows in a granule (0 for the default).
func (x *Index) Builder(granuleRows int) *Builder {
	if granuleRows <= 0 {
		granuleRows = part.DefaultGranuleRows
	}
	return &Builder{index: x, blockRows: min(granuleRows, part.MaxRows) * x.granularity, partial: column.NewBatchBuilder(nil, x.types(), 0)}
}

// Add takes the part's next rows: a vector of any form for each of [Index.Exprs].
func (b *Builder) Add(values []*column.Vector) {
	if len(values) > 0 {
		b.add(values, nil, values[0].Len())
	}
}

// AddRows is [Builder.Add] for those rows of the vectors, in that order.
func (b *Builder) AddRows(values []*column.Vector, rows []uint32) { b.add(values, rows, len(rows)) }

func (b *Builder) add(values []*column.Vector, rows []uint32, count int) {
	arena := new(column.Arena)
	defer arena.Free()
	batch := column.Batch{Rows: -1}
	for i, v := range values {
		batch.Columns = append(batch.Columns, v.WithType(b.index.Exprs[i].Type))
	}
	for from := 0; from < count; arena.Rewind(column.Mark{}) {
		to := min(count, from+b.blockRows-b.partial.Rows)
		var piece column.Batch
		if rows == nil {
			piece = batch.Slice(from, to)
		} else {
			piece = batch.Gather(arena, rows[from:to])
		}
		if from = to; piece.Rows == b.blockRows {
			b.endBlock(arena, piece)
		} else if b.partial.Append(piece); b.partial.Rows == b.blockRows {
			b.endBlock(arena, b.partial.Batch())
		}
	}
}

func (b *Builder) endBlock(a *column.Arena, block column.Batch) {
	b.summary = b.index.method.summarize(a, b.summary[:0], block.Columns)
	b.data = appendCounted(b.data, b.summary)
	b.partial.Reset()
}

// Write adds the index to the part, which stores the table's column at each position under that id.
// An index without expressions, or one that repeats another's definition, adds nothing.
func (b *Builder) Write(w *part.Writer, storedID func(position int) uint32) error {
	section := b.index.Section(storedID)
	if len(b.index.Exprs) == 0 || w.HasSection(section) {
		return nil
	}
	if b.partial.Rows > 0 {
		b.endBlock(nil, b.partial.Batch())
	}
	return w.WriteSection(section, b.data)
}
