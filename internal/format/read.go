package format

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
)

// RowSize is the setting behind [MaxRowSize].
var RowSize = settings.Int("input_format_max_row_bytes", 64<<20, "The most bytes in one row of input, from 64 KiB to 1 GiB.")

// LargestRow is as far as [RowSize] goes.
const LargestRow = 1 << 30

// MaxRowSize returns the most bytes that one row of input may take.
func MaxRowSize(values settings.Values) int {
	const least = 64 << 10 // readers look this far ahead for a header
	return int(max(least, min(cmp.Or(RowSize.Get(values), LargestRow), LargestRow)))
}

// The settings that readers of several families obey.
var (
	SkipUnknownFields = settings.Bool("input_format_skip_unknown_fields", true, "Skip input columns and JSON keys that the table lacks.")
	UseHeader         = settings.Bool("input_format_with_names_use_header", true, "Match a header's columns by name, not by position.")
)

// Input is bytes to read, already decompressed. Only [io.EOF] itself ends them.
type Input struct {
	Reader io.Reader
	// At reads the same Size bytes in any order, for formats that seek. It may be nil.
	At   io.ReaderAt
	Size int64
	// Budget is that of the [ReadOptions], or nil while a schema is inferred.
	Budget *memory.Budget
}

// ReadOptions say what to make of an input.
type ReadOptions struct {
	Schema   column.Schema
	Settings settings.Values
	// Budget is charged for the reader's own large buffers, until it is closed.
	Budget *memory.Budget

	// Unread lists more columns that the input is known to have, for a format that reads by name.
	// They are skipped, but a header that names only them is no mistake.
	Unread column.Schema

	// Masked lists columns, by position. A value that the input omits becomes its type's default;
	// each of these columns also gets a UInt8 mask, in this order after the schema's columns,
	// which is 0 where a value was given and else [Absent]. A mask may be in any form.
	Masked []int
	// NullsApart marks a NULL given for a column that is not Nullable as [Cleared], not [Absent].
	NullsApart bool

	// Evaluate returns the one-row value of a SQL expression in Values, of any type.
	// It is never called concurrently. If it is nil, only literals are read.
	Evaluate func(expression string) (*column.Vector, error)
	// Document names a String column that takes the whole text of each row that is a JSON object.
	Document string
	// Documents, for a format whose [Format.Documents] is set, reads each row's object in place of the
	// format, which then fills only the Document. It is asked for a reader once for each batch, with
	// the arena that the batch is made in.
	Documents func(a *column.Arena) DocumentReader
	// SkipRow is told of each row of a text format that cannot be read, perhaps concurrently and
	// out of order. The row is left out unless it returns an error. If it is nil, the settings
	// input_format_allow_errors_num and input_format_allow_errors_ratio decide.
	SkipRow func(BadRow) error
}

// DocumentReader reads JSON objects; see [ReadOptions.Documents].
type DocumentReader interface {
	// ReadDocument reads the value at text[at] as a row of the batch. It returns where that ends,
	// or where the fault is.
	ReadDocument(text []byte, at, row int) (end int, err error)
}

// The marks of an omitted value; see [ReadOptions.Masked].
const (
	Absent  uint8 = 1
	Cleared uint8 = 2
)

// NullMark returns the mark of a NULL in a column that is not Nullable.
func (o *ReadOptions) NullMark() uint8 {
	if o.NullsApart {
		return Cleared
	}
	return Absent
}

// BatchSchema returns the columns of a reader's batches: the schema's, then the masks.
func (o *ReadOptions) BatchSchema() column.Schema {
	schema := slices.Clone(o.Schema)
	for _, i := range o.Masked {
		schema = append(schema, column.Field{Name: "omitted(" + o.Schema[i].Name + ")", Type: column.UInt8})
	}
	return schema
}

// BadRow is a row that could not be read.
type BadRow struct {
	Line int64
	Raw  []byte // valid only during the call
	Err  error
}

// ReadFailure returns the error for an input that failed before its end. It never matches [io.EOF].
func ReadFailure(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fault.New(fault.CannotReadAllData, "Cannot read all data: the input was cut short")
	}
	if _, coded := errors.AsType[*fault.Error](cause); coded || errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return fault.New(fault.CannotReadAllData, "Cannot read all data: %w", cause)
}

// UnknownField returns the error for an input column that the schema lacks.
func UnknownField(name string) error {
	return fault.New(fault.IncorrectData, "Unknown field %q; %s = 1 skips it", name, SkipUnknownFields.Name())
}

// StringColumn returns the column that takes the rows of a format which reads each as one string:
// the Document, or else the only column.
func (o *ReadOptions) StringColumn(formatName string) (int, error) {
	if i := o.Schema.Index(o.Document); o.Document != "" && i >= 0 {
		return i, nil
	}
	if len(o.Schema) != 1 || o.Schema[0].Type.Kind != column.KindString {
		return 0, fault.New(fault.BadArguments, "Format %s reads into exactly one column, of type String", formatName)
	}
	return 0, nil
}

// OneString returns the Infer function of a format which reads each row as one string.
func OneString(name string) func(Input, settings.Values) (column.Schema, error) {
	return func(Input, settings.Values) (column.Schema, error) {
		return column.Schema{{Name: name, Type: column.String}}, nil
	}
}
