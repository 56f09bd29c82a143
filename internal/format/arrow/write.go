package arrow

import (
	"bytes"
	"fmt"
	"io"
	"math"

	apache "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
	"github.com/eskerdb/esker/internal/settings"
)

var (
	compressionMethod = settings.Choice("output_format_arrow_compression_method", "How Arrow output is compressed.", "lz4_frame", "zstd", "none")
	stringAsString    = settings.Bool("output_format_arrow_string_as_string", true, "Write String to Arrow as text, not as binary.")
)

// records is what the library's writers of files and of streams share.
type records interface {
	Write(apache.RecordBatch) error
	Close() error
}

type writer struct {
	records records
	types   []*column.Type
	schema  *apache.Schema
	arena   column.Arena
}

func newWriter(isFile bool) func(io.Writer, column.Schema, format.WriteOptions) (format.Writer, error) {
	return func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
		text := apache.BinaryTypes.Binary
		if stringAsString.Get(options.Settings) {
			text = apache.BinaryTypes.String
		}
		fields, err := fieldsOf(format.Header(schema), schema.Types(), text)
		if err != nil {
			return nil, err
		}
		w := &writer{types: schema.Types(), schema: apache.NewSchema(fields, nil)}
		choices := []ipc.Option{ipc.WithSchema(w.schema)}
		switch compressionMethod.Get(options.Settings) {
		case "lz4_frame":
			choices = append(choices, ipc.WithLZ4())
		case "zstd":
			choices = append(choices, ipc.WithZstd())
		}
		if isFile {
			w.records, err = ipc.NewFileWriter(out, choices...)
		} else {
			w.records = ipc.NewWriter(out, choices...)
		}
		return w, err
	}
}

func (w *writer) Write(batch column.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	defer w.arena.Rewind(column.Mark{})
	columns := make([]apache.Array, len(batch.Columns))
	for i, v := range batch.Columns {
		// A copy has offsets that start at 0, as Arrow prefers.
		data, err := encode(&w.arena, column.Concat(&w.arena, w.types[i], v), w.schema.Field(i).Type)
		if err != nil {
			return fmt.Errorf("column %s: %w", w.schema.Field(i).Name, err)
		}
		columns[i] = array.MakeFromData(data)
	}
	return w.records.Write(array.NewRecordBatch(w.schema, columns, int64(batch.Rows)))
}

func (w *writer) Totals(column.Batch) error { return nil }

func (w *writer) Close(format.Statistics) error {
	defer w.arena.Free()
	return w.records.Close()
}

func packBits(a *column.Arena, flags []uint8, flip uint8) []byte {
	packed := column.AllocZeroed[byte](a, (len(flags)+7)/8)
	for i, flag := range flags {
		packed[i/8] |= (flag ^ flip) << (i % 8)
	}
	return packed
}

func encode(a *column.Arena, v *column.Vector, t apache.DataType) (apache.ArrayData, error) {
	buffers, nulls := []*memory.Buffer{nil}, bytes.Count(v.Nulls(), []byte{1})
	if v.Type.Kind == column.KindNothing {
		return array.NewData(t, v.Len(), buffers, nil, v.Len(), 0), nil
	}
	if nulls > 0 {
		buffers[0] = memory.NewBufferBytes(packBits(a, v.Nulls(), 1))
	}
	parts, nested, err := partsOf(a, v, t)
	for _, part := range parts {
		buffers = append(buffers, memory.NewBufferBytes(part))
	}
	children := make([]apache.ArrayData, len(nested))
	for i := 0; i < len(nested) && err == nil; i++ {
		children[i], err = encode(a, nested[i], t.(apache.NestedType).Fields()[i].Type) //nolint:forcetypeassert // only those have children
	}
	if err != nil {
		return nil, err
	}
	return array.NewData(t, v.Len(), buffers, children, nulls, 0), nil
}

// partsOf returns a vector's buffers after the first, and its children.
func partsOf(a *column.Arena, v *column.Vector, t apache.DataType) (parts [][]byte, nested []*column.Vector, err error) {
	switch {
	case v.Type.Kind == column.KindTuple:
		return nil, v.Fields(), nil
	case v.Type.Layout() == column.List:
		offsets, elems := v.List()
		return [][]byte{column.AsBytes(offsets)}, []*column.Vector{elems}, checkOffset(elems.Len())
	case v.Type.Kind == column.KindString:
		offsets, text := v.Strings()
		return [][]byte{column.AsBytes(offsets), text}, nil, checkOffset(len(text))
	case v.Type.Kind == column.KindBool:
		return [][]byte{packBits(a, v.Truth(a), 0)}, nil, nil
	case t.ID() == apache.FIXED_SIZE_BINARY:
		return [][]byte{columnar.ToBytes(a, v)}, nil, nil
	case v.Type.Kind == column.KindDateTime64:
		if v, err = columnar.Ticks(a, v, columnar.TimeScale(v.Type.Scale)); err != nil {
			return nil, nil, err
		}
	case widthOf(t) != v.Type.Width():
		v = cast.Numbers(a, v, column.IntegerOf(widthOf(t), true))
	}
	return [][]byte{v.Raw()}, nil, nil
}

func checkOffset(offset int) error {
	if offset > math.MaxInt32 {
		return fault.New(fault.TooLargeStringSize, "One column of one batch of Arrow output may hold at most 2 GiB of text or 2^31 elements")
	}
	return nil
}
