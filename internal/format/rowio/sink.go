package rowio

import (
	"fmt"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
)

// Sink collects the rows of one chunk. A parser adds a value to each column, or omits it, and
// then counts the row. A column that gets nothing in the whole chunk is omitted from every row.
type Sink struct {
	Columns []*column.Builder
	Rows    int
	// Documents is the chunk's reader, if the options have one.
	Documents format.DocumentReader

	options *format.ReadOptions
	masks   []*column.Builder // nil where none was asked for; each reaches only to its last mark
}

func newSink(a *column.Arena, options *format.ReadOptions, rows int) *Sink {
	s := &Sink{
		Columns: column.NewBatchBuilder(a, options.Schema.Types(), rows).Columns,
		options: options, masks: make([]*column.Builder, len(options.Schema)),
	}
	if options.Documents != nil {
		s.Documents = options.Documents(a)
	}
	for _, i := range options.Masked {
		s.masks[i] = column.NewBuilder(a, column.UInt8, 0)
	}
	return s
}

// Omit gives a column its default, as a value that the input left out.
func (s *Sink) Omit(i int) { s.mark(i, format.Absent) }

// Null gives a column NULL or, if it is not Nullable, omits the value.
func (s *Sink) Null(i int) {
	if b := s.Columns[i]; b.Type().Nullable {
		b.AppendNull()
	} else {
		s.mark(i, s.options.NullMark())
	}
}

func (s *Sink) mark(i int, mark uint8) {
	if mask := s.masks[i]; mask != nil {
		pad(mask, s.Columns[i].Len())
		column.Append(mask, mark)
	}
	s.Columns[i].AppendDefault()
}

func pad(mask *column.Builder, rows int) { clear(mask.ExtendRaw(rows - mask.Len())) }

// Has reports whether a column has its value for the current row.
func (s *Sink) Has(i int) bool { return s.Columns[i].Len() > s.Rows }

// EndRow omits the values that the current row lacks, and counts it.
func (s *Sink) EndRow() {
	for i, b := range s.Columns {
		if b.Len() == s.Rows {
			s.Omit(i)
		}
	}
	s.Rows++
}

// Retract drops what a column was given for the current row.
func (s *Sink) Retract(i int) {
	s.Columns[i].Truncate(min(s.Rows, s.Columns[i].Len()))
	if mask := s.masks[i]; mask != nil {
		mask.Truncate(min(s.Rows, mask.Len()))
	}
}

func (s *Sink) batch() column.Batch {
	columns := make([]*column.Vector, len(s.Columns), len(s.Columns)+len(s.options.Masked))
	for i, b := range s.Columns {
		if columns[i] = b.Vector(); b.Len() < s.Rows {
			columns[i] = column.Default(b.Type(), s.Rows)
		}
	}
	for _, i := range s.options.Masked {
		switch mask := s.masks[i]; {
		case s.Columns[i].Len() < s.Rows:
			columns = append(columns, format.UniformMask(format.Absent, s.Rows))
		case mask.Len() == 0:
			columns = append(columns, format.UniformMask(0, s.Rows))
		default:
			pad(mask, s.Rows)
			columns = append(columns, mask.Vector())
		}
	}
	return column.Batch{Columns: columns, Rows: s.Rows}
}

// Fault is an error at a position in a chunk.
type Fault struct {
	At  int
	Err error
}

func (f *Fault) Error() string { return f.Err.Error() }

// Unwrap returns the cause.
func (f *Fault) Unwrap() error { return f.Err }

// BadValue returns the fault of a column's value, which stands at that position.
func (s *Sink) BadValue(i int, value []byte, at int, cause error) *Fault {
	field := s.options.Schema[i]
	return &Fault{at, fmt.Errorf("Cannot parse %s as %s for column %s: %w", Excerpt(value), field.Type, field.Name, cause)} //nolint:staticcheck // a sentence for users
}

// BadSyntax returns the fault of text that is malformed at that position.
func BadSyntax(text []byte, at int, cause error) *Fault {
	if at >= len(text) {
		return &Fault{len(text), fmt.Errorf("Cannot parse input at its end: %w", cause)} //nolint:staticcheck // a sentence for users
	}
	return &Fault{at, fmt.Errorf("Cannot parse input before %s: %w", Excerpt(text[at:]), cause)} //nolint:staticcheck // a sentence for users
}

// Excerpt quotes the start of some text for a message.
func Excerpt(text []byte) string {
	end := 60
	if len(text) <= end {
		return fmt.Sprintf("%q", text)
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%q…", text[:end])
}
