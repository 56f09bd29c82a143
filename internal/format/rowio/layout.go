package rowio

import (
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/textcodec"
)

// RowPrinter appends one row of a batch.
type RowPrinter func(dst []byte, batch column.Batch, row int) []byte

// Printers returns a printer for each column.
func Printers(schema column.Schema, style textcodec.Style, o *textcodec.Options) []textcodec.Printer {
	printers := make([]textcodec.Printer, len(schema))
	for i, field := range schema {
		printers[i] = textcodec.NewPrinter(field.Type, style, o)
	}
	return printers
}

// Join returns the printer of rows that have a separator between their values. Labels, unless
// nil, stand before each value.
func Join(opener string, labels []string, values []textcodec.Printer, separator, closer string) RowPrinter {
	prefixes := make([]string, len(values))
	for i := range prefixes {
		if i > 0 {
			prefixes[i] = separator
		}
		if labels != nil {
			prefixes[i] += labels[i]
		}
	}
	return func(dst []byte, batch column.Batch, row int) []byte {
		dst = append(dst, opener...)
		for i, value := range values {
			dst = value(append(dst, prefixes[i]...), batch.Columns[i], row)
		}
		return append(dst, closer...)
	}
}

// JoinText appends texts as one row, each written by appendText.
func JoinText(dst []byte, texts []string, appendText func(dst, text []byte) []byte, separator string) []byte {
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = appendText(dst, []byte(text))
	}
	return dst
}

// Layout describes a result that is written row by row. Only Row is required.
type Layout struct {
	Header  string
	Row     RowPrinter
	Between string // rows
	// AfterRows comes before the totals, and Footer after them.
	AfterRows string
	Totals    RowPrinter
	Footer    func(dst []byte, rows int64, statistics format.Statistics) []byte
}

// Writer returns the writer of one result.
func (l Layout) Writer(out io.Writer) format.Writer {
	return &writer{layout: l, out: out, buffer: []byte(l.Header)}
}

type writer struct {
	layout Layout
	out    io.Writer
	buffer []byte
	totals []byte
	rows   int64
}

func (w *writer) Write(batch column.Batch) error {
	const flushSize = 256 << 10
	for row := range batch.Rows {
		if w.rows++; w.rows > 1 {
			w.buffer = append(w.buffer, w.layout.Between...)
		}
		if w.buffer = w.layout.Row(w.buffer, batch, row); len(w.buffer) >= flushSize || row == batch.Rows-1 {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) Totals(row column.Batch) error {
	if w.layout.Totals != nil && row.Rows > 0 {
		w.totals = w.layout.Totals(nil, row, 0)
	}
	return nil
}

func (w *writer) Close(statistics format.Statistics) error {
	w.buffer = append(append(w.buffer, w.layout.AfterRows...), w.totals...)
	if w.layout.Footer != nil {
		w.buffer = w.layout.Footer(w.buffer, w.rows, statistics)
	}
	return w.flush()
}

func (w *writer) flush() (err error) {
	if len(w.buffer) > 0 {
		_, err = w.out.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return err
}

// Around returns the printer with text before and after each row.
func (p RowPrinter) Around(before, after string) RowPrinter {
	return func(dst []byte, batch column.Batch, row int) []byte {
		return append(p(append(dst, before...), batch, row), after...)
	}
}
