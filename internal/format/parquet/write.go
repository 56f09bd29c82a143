package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/settings"
)

var (
	compressionMethod = settings.Choice("output_format_parquet_compression_method", "How Parquet output is compressed.",
		"zstd", "snappy", "lz4", "gzip", "brotli", "none")
	groupRows  = settings.Int("output_format_parquet_row_group_size", 1_000_000, "The most rows in a row group of Parquet output.")
	groupBytes = settings.Int("output_format_parquet_row_group_size_bytes", 512<<20, "About the most bytes in a row group of Parquet output, before compression.")
)

// Rows are gathered up to one of these sizes, and then become a page of each leaf.
const (
	pageRows  = 1 << 16
	pageBytes = 4 << 20
)

type writer struct {
	out                   io.Writer
	written               int64
	footer                meta.FileMetaData
	chunks                []*chunkWriter
	types                 []*column.Type
	pending               *column.BatchBuilder
	arena                 column.Arena
	rows, bytes           int64 // of the row group so far, with the pending rows
	groupRows, groupBytes int64
}

func newWriter(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	w := &writer{
		out: out, types: schema.Types(), pending: column.NewBatchBuilder(nil, schema.Types(), 0),
		groupRows: max(1, groupRows.Get(options.Settings)), groupBytes: groupBytes.Get(options.Settings),
	}
	d := describer{codec: map[string]meta.CompressionCodec{
		"zstd": meta.Zstd, "snappy": meta.Snappy, "lz4": meta.Lz4Raw, "gzip": meta.Gzip, "brotli": meta.Brotli,
	}[compressionMethod.Get(options.Settings)]}
	d.elements = []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(schema)))}}
	for _, field := range schema {
		if err := d.describe([]string{field.Name}, field.Type.Plain(), levels{}); err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	w.chunks, w.footer = d.chunks, meta.FileMetaData{Version: 2, Schema: d.elements, RowGroups: []meta.RowGroup{}, CreatedBy: "Esker"}
	return w, nil
}

func (w *writer) Write(batch column.Batch) error {
	for batch.Rows > 0 {
		rows, before := int(min(int64(batch.Rows), w.groupRows-w.rows, column.BatchRows)), w.pending.Batch().Size()
		w.pending.Append(batch.Slice(0, rows))
		size := w.pending.Batch().Size()
		batch, w.rows, w.bytes = batch.Slice(rows, batch.Rows), w.rows+int64(rows), w.bytes+int64(size-before)
		var err error
		if w.rows == w.groupRows || w.bytes >= w.groupBytes {
			err = w.endGroup()
		} else if w.pending.Rows >= pageRows || size >= pageBytes {
			err = w.endPage()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) endPage() error {
	if w.pending.Rows == 0 {
		return nil
	}
	defer w.pending.Reset()
	s := shredder{arena: &w.arena, chunks: w.chunks}
	for _, v := range w.pending.Batch().Columns {
		w.arena.Rewind(column.Mark{})
		zeros := column.AllocZeroed[uint8](&w.arena, v.Len())
		if err := s.shred(v, entries{zeros, zeros}, levels{}); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) emit(pieces ...[]byte) error {
	if w.written == 0 {
		pieces = slices.Insert(pieces, 0, []byte(magic))
	}
	for _, piece := range pieces {
		if _, err := w.out.Write(piece); err != nil {
			return err
		}
		w.written += int64(len(piece))
	}
	return nil
}

func (w *writer) endGroup() error {
	if err := w.endPage(); err != nil || w.rows == 0 {
		return err
	}
	group := meta.RowGroup{NumRows: w.rows, FileOffset: max(w.written, int64(len(magic))), Ordinal: int16(min(len(w.footer.RowGroups), math.MaxInt16))}
	for _, chunk := range w.chunks {
		described, pieces, err := chunk.finish(&w.arena, group.FileOffset+group.TotalCompressedSize)
		if err == nil {
			err = w.emit(pieces...)
		}
		if err != nil {
			return err
		}
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: described})
		group.TotalByteSize += described.TotalUncompressedSize
		group.TotalCompressedSize += described.TotalCompressedSize
	}
	w.footer.RowGroups, w.footer.NumRows = append(w.footer.RowGroups, group), w.footer.NumRows+w.rows
	w.rows, w.bytes = 0, 0
	return nil
}

func (w *writer) Held() int {
	held := w.pending.Size() + w.arena.Size()
	for _, chunk := range w.chunks {
		held += cap(chunk.pages) + cap(chunk.scratch)
	}
	return held
}

func (w *writer) Flush() error {
	err := w.endGroup()
	w.pending = column.NewBatchBuilder(nil, w.types, 0)
	w.arena.Free()
	for _, chunk := range w.chunks {
		chunk.pages, chunk.scratch = nil, nil
	}
	return err
}

func (w *writer) Totals(column.Batch) error { return nil }

func (w *writer) Close(format.Statistics) error {
	defer w.arena.Free()
	if err := w.endGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(&thrift.CompactProtocol{}, &w.footer)
	if err != nil {
		return err
	}
	return w.emit(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

// entries are the levels of a node. Those that reach its definition level stand for its rows, in order.
type entries struct{ definitions, repetitions []uint8 }

// shredder takes vectors apart into a page for each leaf, in the schema's order.
type shredder struct {
	arena  *column.Arena
	chunks []*chunkWriter
}

func (s *shredder) shred(v *column.Vector, e entries, at levels) error {
	switch v.Type.Layout() {
	case column.List:
		offsets, elems := v.TightList(s.arena)
		return s.shred(elems, s.expand(e, offsets, at), levels{at.definition + 1, at.repetition + 1})
	case column.Fields:
		for _, field := range v.Fields() {
			if err := s.shred(field, e, at); err != nil {
				return err
			}
		}
		return nil
	}
	chunk := s.chunks[0]
	if s.chunks = s.chunks[1:]; chunk.levels != at {
		definitions, row := column.Alloc[uint8](s.arena, len(e.definitions)), 0
		for i, definition := range e.definitions {
			if definitions[i] = definition; definition == at.definition {
				definitions[i] += column.Flag(!v.IsNull(row))
				row++
			}
		}
		if e.definitions = definitions; v.Nulls() != nil {
			v = v.Gather(s.arena, column.Unselected(s.arena, v.Nulls()))
		}
	}
	return chunk.addPage(s.arena, v.WithType(v.Type.Base()), e)
}

// expand returns the entries of a list's elements.
func (s *shredder) expand(e entries, offsets []uint32, at levels) entries {
	most := len(e.definitions) + int(offsets[len(offsets)-1])
	definitions, repetitions := column.Alloc[uint8](s.arena, most)[:0], column.Alloc[uint8](s.arena, most)[:0]
	for i, definition := range e.definitions {
		size := uint32(0)
		if definition == at.definition {
			size, offsets = offsets[1]-offsets[0], offsets[1:]
		}
		definitions, repetitions = append(definitions, definition+column.Flag(size > 0)), append(repetitions, e.repetitions[i])
		for ; size > 1; size-- {
			definitions, repetitions = append(definitions, definition+1), append(repetitions, at.repetition+1)
		}
	}
	return entries{definitions, repetitions}
}
