// Package native holds ClickHouse's binary formats: Native, by columns, and the RowBinary family.
// The native protocol uses Native block by block, through [Decoder] and [Encoder].
//
// A block is:
//
//	block info                 only for a revision above 0
//	uvarint columns, rows
//	for each column:
//	    string name, type
//	    byte 0                 from revision 54454: no custom serialization
//	    prefixes and values    unless there are no rows
package native

import (
	"bufio"
	"io"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/settings"
)

const (
	revisionWithCustomSerialization = 54454

	// LowCardinality starts with a version, and each dictionary with flags and the width of its codes.
	dictionaryVersion = 1
	sharedDictionary  = 1 << 8
	hasOwnKeys        = 1 << 9
	updatesDictionary = 1 << 10

	bufferSize = 64 << 10
)

func init() {
	format.Register(format.Format{
		Name: "Native", ContentType: format.Binary, ByName: true,
		Read: func(in format.Input, options format.ReadOptions) (column.Source, error) {
			decoder := NewDecoder(bufio.NewReaderSize(in.Reader, bufferSize), 0)
			decoder.maxString = format.MaxRowSize(options.Settings)
			return &source{decoder: decoder, options: options}, nil
		},
		Write: func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
			encoder, err := NewEncoder(schema, options.Revision)
			return &writer{out: out, encoder: encoder}, err
		},
		Infer: func(in format.Input, _ settings.Values) (column.Schema, error) {
			schema, _, err := NewDecoder(bufio.NewReaderSize(in.Reader, bufferSize), 0).Block(nil)
			if err == io.EOF { //nolint:errorlint // Block returns it bare
				return nil, nil
			}
			return schema, err
		},
	})
}

// checkType refuses the types whose bytes here would not be ClickHouse's.
func checkType(t *column.Type) error {
	if t.Kind == column.KindAggregateFunction {
		return fault.New(fault.NotImplemented, "Binary formats cannot carry %s; finish the states with -Merge or finalizeAggregation", t)
	}
	if t.Elem != nil {
		return checkType(t.Elem)
	}
	for _, field := range t.Fields {
		if err := checkType(field); err != nil {
			return err
		}
	}
	return nil
}

func checkSchema(schema column.Schema) error {
	return checkType(column.TupleOf(schema.Types()...))
}

// dictionaries counts the LowCardinality types within a type.
func dictionaries(t *column.Type) int {
	count := int(column.Flag(t.LowCardinality))
	if t.Elem != nil {
		count += dictionaries(t.Elem)
	}
	for _, field := range t.Fields {
		count += dictionaries(field)
	}
	return count
}

// source decodes under its lock, since only decoding finds a block's end, and casts outside it.
type source struct {
	options format.ReadOptions

	mutex    sync.Mutex
	decoder  *Decoder
	adapter  *format.Adapter
	sequence int
	err      error
}

func (s *source) Rows() int64 { return -1 }
func (s *source) Close()      {}

func (s *source) Cursor() column.Cursor {
	return func(a *column.Arena) (column.Batch, int, error) {
		batch, adapter, sequence, err := s.take(a)
		if err == nil {
			batch, err = adapter.Adapt(a, batch)
		}
		return batch, sequence, err
	}
}

func (s *source) take(a *column.Arena) (batch column.Batch, _ *format.Adapter, sequence int, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var schema column.Schema
	for s.err == nil && batch.Rows == 0 {
		schema, batch, s.err = s.decoder.Block(a)
	}
	if s.err == nil && (s.adapter == nil || !s.adapter.Fits(schema)) {
		s.adapter, s.err = format.NewAdapter(schema, s.options)
	}
	s.sequence++
	return batch, s.adapter, s.sequence - 1, s.err
}

type writer struct {
	out     io.Writer
	encoder *Encoder
	buffer  []byte
}

func (w *writer) Write(batch column.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	w.buffer = w.encoder.AppendBlock(w.buffer[:0], batch)
	_, err := w.out.Write(w.buffer)
	return err
}

func (w *writer) Totals(column.Batch) error     { return nil }
func (w *writer) Close(format.Statistics) error { return nil }
