package json

import (
	"bytes"
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// columnar is one format that has an array for each column. It holds all its data in memory.
type columnar struct {
	compact  bool // the columns are in an array, without names
	metadata bool // they are under "data" in a document
}

func (c columnar) register(name string) {
	format.Register(format.Format{
		Name: name, ContentType: documentType, ByName: !c.compact, Read: c.read, Infer: c.inferSchema,
		Write: func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
			return &columnWriter{c, newOutput(schema, options.Settings, false, c.metadata), out, make([][]byte, len(schema)), nil, 0}, nil
		},
	})
}

type columnWriter struct {
	columnar
	output
	out     io.Writer
	columns [][]byte
	totals  []byte
	rows    int64
}

func (w *columnWriter) Write(batch column.Batch) error {
	const mostBytes = 1 << 30
	size := 0
	for i, text := range w.columns {
		for row := range batch.Rows {
			text = append(w.fields[i](text, batch.Columns[i], row), ", "...)
		}
		w.columns[i], size = text, size+len(text)
	}
	if w.rows += int64(batch.Rows); size > mostBytes {
		return fault.New(fault.TooManyRowsOrBytes, "A result in JSON columns may take at most 1 GiB; use JSONEachRow")
	}
	return nil
}

func (w *columnWriter) Totals(row column.Batch) error {
	if row.Rows > 0 {
		w.totals = w.documentTotals()(nil, row, 0)
	}
	return nil
}

func (w *columnWriter) Close(statistics format.Statistics) error {
	var text []byte
	indent, brackets := "", "{}"
	if w.metadata {
		text, indent = []byte(w.documentStart()), "\t"
	}
	labels := w.labels("", ": ")
	if w.compact {
		labels, brackets = make([]string, len(labels)), "[]"
	}
	text = append(text, indent+brackets[:1]...)
	for i, values := range w.columns {
		text = append(append(text, "\n\t"+indent+labels[i]+"["...), bytes.TrimSuffix(values, []byte(", "))...)
		text = append(text, "],"...)
	}
	if text = append(bytes.TrimSuffix(text, []byte(",")), "\n"+indent+brackets[1:]...); w.metadata {
		text = w.documentEnd(append(text, w.totals...), w.rows, statistics)
	} else {
		text = append(text, '\n')
	}
	_, err := w.out.Write(text)
	return err
}

var errNotColumns = fault.New(fault.IncorrectData, "expected a JSON array of values for each column, all of one length")

// unwrap checks a whole input, and returns its columns and any metadata.
func (c columnar) unwrap(text []byte) (data, meta []byte, bad *rowio.Fault) {
	start := jsonscan.Space(text, 0)
	end, bad := skipValue(text, start)
	if bad != nil {
		return nil, nil, bad
	}
	if gap(text, end) < len(text) {
		return nil, nil, rowio.BadSyntax(text, end, errTrailing)
	}
	if data = text[start:end]; c.metadata {
		data = nil
		for key, member := range jsonscan.Members(text[start:end]) {
			switch string(key) {
			case "data":
				data = member
			case "meta":
				meta = member
			}
		}
	}
	if len(data) == 0 || data[0] != '{' && !c.compact || data[0] != '[' && c.compact {
		return nil, nil, rowio.BadSyntax(text, start, errNotColumns)
	}
	return data, meta, nil
}

func (c columnar) read(source format.Input, options format.ReadOptions) (column.Source, error) {
	stream, err := rowio.OpenText(source, options.Settings)
	if err != nil {
		return nil, err
	}
	reader := newValueReader(options, false)
	parse := func(s *rowio.Sink, text []byte, _ int) (int, *rowio.Fault) {
		data, _, bad := c.unwrap(text)
		if bad == nil {
			bad = c.parseColumns(s, &reader, text, data, options)
		}
		return len(text), bad
	}
	return rowio.NewSource(stream, rowio.Whole, func() rowio.RowParser { return parse }, options), nil
}

func (c columnar) parseColumns(s *rowio.Sink, reader *valueReader, text, data []byte, options format.ReadOptions) *rowio.Fault {
	position := func(part []byte) int { return cap(text) - cap(part) }
	var names []string
	var columns [][]byte
	for key, values := range jsonscan.Members(data) {
		if columns = append(columns, values); !c.compact {
			names = append(names, string(key))
		}
	}
	targets, err := format.MatchOptionalHeader(names, options)
	if err != nil {
		return &rowio.Fault{Err: err}
	}
	rows := -1
	for place, values := range columns {
		if place >= len(targets) || values[0] != '[' {
			return rowio.BadSyntax(text, position(values), errNotColumns)
		}
		i := targets[place]
		if i < 0 {
			continue
		}
		for _, value := range jsonscan.Members(values) {
			if _, bad := reader.readValue(s, i, text, position(value)); bad != nil {
				return bad
			}
		}
		if rows >= 0 && rows != s.Columns[i].Len() {
			return rowio.BadSyntax(text, position(values), errNotColumns)
		}
		rows = s.Columns[i].Len()
	}
	s.Rows = max(rows, 0)
	return nil
}

func (c columnar) inferSchema(source format.Input, values settings.Values) (column.Schema, error) {
	stream, err := rowio.OpenText(source, values)
	if err != nil {
		return nil, err
	}
	text, err := stream.Head(rowio.Whole, rowio.HeadSize)
	if err != nil {
		return nil, err
	}
	data, meta, bad := c.unwrap(text)
	if bad != nil {
		return nil, stream.Locate(bad.At, bad)
	}
	if meta != nil {
		return parseMeta(meta)
	}
	table := infer.New(values, true)
	addMembers(table, data, func(values []byte) *column.Type {
		if guess := table.JSON(values); guess.Elem != nil {
			return guess.Elem
		}
		return column.Nothing
	})
	return table.Schema()
}
