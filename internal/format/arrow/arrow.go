// Package arrow reads and writes Apache Arrow's IPC formats, Arrow (a file) and ArrowStream.
// It registers them and exports nothing. The library handles the messages; their buffers are
// checked here and then used as vectors, mostly without a copy.
package arrow

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"sync"

	apache "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/settings"
)

func init() {
	format.Register(format.Format{
		Name: "Arrow", Extensions: []string{"arrow", "feather"}, ContentType: format.Binary, ByName: true, Read: read, Infer: inferSchema, Write: newWriter(true),
	})
	format.Register(format.Format{
		Name: "ArrowStream", Extensions: []string{"arrows"}, ContentType: format.Binary, ByName: true, Read: read, Infer: inferSchema, Write: newWriter(false),
	})
}

func damaged(cause string, args ...any) error {
	return fault.New(fault.IncorrectData, "The Arrow data is damaged: "+cause, args...)
}

// blameData turns a panic into an error. Slicing a buffer panics if it is shorter than its metadata says.
func blameData(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *fault.Error:
		*err = cause
	default:
		*err = damaged("%v", cause)
	}
}

// open reads an input's schema. The reader is nil if the input is empty.
func open(in format.Input) (_ *ipc.Reader, _ *messages, err error) {
	defer blameData(&err)
	m := &messages{in: bufio.NewReader(in.Reader)}
	if _, err := m.in.Peek(1); err == io.EOF {
		return nil, m, nil
	}
	reader, err := ipc.NewReader(m, ipc.WithAllocator(&m.budget), ipc.WithBodySizeLimit(maxBodySize))
	return reader, m, m.explain(err)
}

func schemaOf(fields []apache.Field) (schema column.Schema) {
	for _, field := range fields {
		schema = append(schema, column.Field{Name: field.Name, Type: typeOf(field)})
	}
	return schema
}

func inferSchema(in format.Input, values settings.Values) (column.Schema, error) {
	reader, _, err := open(in)
	if err != nil || reader == nil {
		return nil, err
	}
	schema := schemaOf(reader.Schema().Fields())
	for i, field := range schema {
		if isUnknown(field.Type) {
			return nil, fault.New(fault.UnknownType, "Cannot read column %s, of the Arrow type %s", field.Name, reader.Schema().Field(i).Type)
		}
	}
	return infer.Declared(schema, values)
}

func read(in format.Input, options format.ReadOptions) (column.Source, error) {
	reader, m, err := open(in)
	if err != nil {
		return nil, err
	}
	if reader == nil {
		return column.SourceOf(), nil
	}
	projection, err := columnar.NewProjection(schemaOf(reader.Schema().Fields()), options)
	if err != nil {
		return nil, err
	}
	m.budget.held.Budget = options.Budget
	return &source{projection: projection, reader: reader, messages: m}, nil
}

// source reads record batches under its lock, and converts slices of them outside it.
type source struct {
	projection *columnar.Projection

	mutex    sync.Mutex
	reader   *ipc.Reader
	messages *messages
	record   apache.RecordBatch
	taken    int
	sequence int
	err      error
}

func (s *source) Rows() int64 { return -1 }
func (s *source) Close()      { s.messages.budget.held.Release() }

func (s *source) Cursor() column.Cursor {
	return func(a *column.Arena) (column.Batch, int, error) {
		record, rows, sequence, err := s.take()
		if err != nil {
			return column.Batch{}, sequence, err
		}
		picked := make([]*column.Vector, len(s.projection.Picks))
		for i, pick := range s.projection.Picks {
			if picked[i], err = decodeColumn(a, record.Column(pick.Column).Data(), rows, pick.Type); err != nil {
				return column.Batch{}, sequence, fmt.Errorf("column %s: %w", record.ColumnName(pick.Column), err)
			}
		}
		batch, err := s.projection.Apply(a, picked, rows.len())
		return batch, sequence, err
	}
}

func (s *source) take() (_ apache.RecordBatch, _ span, sequence int, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.err == nil && (s.record == nil || int64(s.taken) >= s.record.NumRows()) {
		s.err = s.nextRecord()
	}
	if s.sequence++; s.err != nil {
		return nil, span{}, s.sequence - 1, s.err
	}
	rows := span{s.taken, min(s.taken+column.BatchRows, int(s.record.NumRows()))}
	s.taken = rows.to
	return s.record, rows, s.sequence - 1, nil
}

func (s *source) nextRecord() (err error) {
	defer blameData(&err)
	if !s.reader.Next() {
		return cmp.Or(s.messages.explain(s.reader.Err()), io.EOF)
	}
	s.record, s.taken = s.reader.RecordBatch(), 0
	s.record.Retain() // and never released: batches share its memory, which the collector frees
	if rows := s.record.NumRows(); rows < 0 || rows > math.MaxInt32 {
		return damaged("a record batch claims %d rows", rows)
	}
	return nil
}
