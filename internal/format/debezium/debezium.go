// Package debezium reads the format Debezium: JSON change events, with or without their schema
// envelope, as upserts and tombstones. It rewrites each event as a row of JSONEachRow, on the same
// line, and leaves the rest to that format. [For] points it at a table's version and is_deleted.
package debezium

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	_ "github.com/eskerdb/esker/internal/format/json" // reads the rewritten rows
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// Name is the format's.
const Name = "Debezium"

var (
	versionColumn = settings.Text("input_format_debezium_version_column", "_version",
		"The column that takes an event's place in the source's log; in an INSERT, by default the table's version.")
	deletedColumn = settings.Text("input_format_debezium_deleted_column", "_deleted",
		"The column that is 1 for a delete event; in an INSERT, by default the table's is_deleted.")
	decimalMode = settings.Choice("input_format_debezium_decimals",
		"The connector's decimal.handling.mode, for events without a schema.", "auto", "precise", "string")
)

func init() {
	format.Register(format.Format{Name: Name, ContentType: format.PlainText, ByName: true, Read: read, Infer: inferSchema})
}

// For returns settings under which events fill the columns named, unless the settings name others. Either may be empty.
func For(values settings.Values, version, deleted string) settings.Values {
	named := settings.Values{versionColumn.Name(): version, deletedColumn.Name(): deleted}
	maps.DeleteFunc(named, func(_, column string) bool { return column == "" })
	maps.Copy(named, values)
	return named
}

func read(in format.Input, options format.ReadOptions) (column.Source, error) {
	rows, err := format.Lookup("JSONEachRow")
	if err != nil {
		return nil, err
	}
	events := newRewriter(in.Reader, options)
	if options.Settings, err = options.Settings.With(format.SkipUnknownFields.Name(), "1"); err != nil {
		return nil, err
	}
	return rows.NewReader(format.Input{Reader: events}, options)
}

func inferSchema(in format.Input, values settings.Values) (column.Schema, error) {
	rows, err := format.Lookup("JSONEachRow")
	if err != nil {
		return nil, err
	}
	events := newRewriter(in.Reader, format.ReadOptions{Settings: values})
	schema, err := rows.Infer(format.Input{Reader: events}, values)
	for i, field := range schema {
		switch declared := events.declared[field.Name].columnType(); {
		case field.Name == events.version:
			schema[i].Type = column.UInt64
		case field.Name == events.deleted:
			schema[i].Type = column.UInt8
		case declared != nil:
			schema[i].Type = declared.WithNullable(true)
		}
	}
	return schema, err
}

// rewriter turns events into rows as they are read.
type rewriter struct {
	in      *bufio.Reader
	skipRow func(format.BadRow) error
	// types is empty while the columns are being inferred.
	types                      map[string]*column.Type
	version, deleted, decimals string

	maxRow      int
	line        int64
	event, rows []byte
	unread      []byte
	err         error

	// declared describes the fields of the latest envelope, whose text is schema.
	declared map[string]*field
	schema   []byte
}

func newRewriter(in io.Reader, options format.ReadOptions) *rewriter {
	r := &rewriter{
		in: bufio.NewReaderSize(in, 64<<10), skipRow: options.SkipRow, types: map[string]*column.Type{}, maxRow: format.MaxRowSize(options.Settings),
		version: versionColumn.Get(options.Settings), deleted: deletedColumn.Get(options.Settings), decimals: decimalMode.Get(options.Settings),
	}
	for _, fields := range []column.Schema{options.Schema, options.Unread} {
		for _, field := range fields {
			r.types[field.Name] = field.Type
		}
	}
	return r
}

func (r *rewriter) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		for r.rows = r.rows[:0]; len(r.rows) < len(p) && r.err == nil; {
			r.err = r.rewriteNext()
		}
		r.unread = r.rows
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// rewriteNext adds the next event's row, and as many newlines as the event had.
func (r *rewriter) rewriteNext() error {
	first := r.line + 1
	ended := r.readEvent()
	if ended != nil && ended != io.EOF { //nolint:errorlint // only the bare value means the end
		return ended
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(r.event, []byte("\ufeff")))
	if rows, err := r.appendRow(r.rows, text); err == nil {
		r.rows = rows
	} else if err = fmt.Errorf("%w (at line %d)", err, first); r.skipRow == nil {
		return err
	} else if err := r.skipRow(format.BadRow{Line: first, Raw: text, Err: err}); err != nil {
		return err
	}
	for range r.line - first + 1 {
		r.rows = append(r.rows, '\n')
	}
	return ended
}

// readEvent reads a line, or all those of an event that is indented over several.
func (r *rewriter) readEvent() error {
	r.event = r.event[:0]
	for indented := false; ; {
		piece, err := r.in.ReadSlice('\n')
		if r.event = append(r.event, piece...); len(r.event) > r.maxRow {
			return fault.New(fault.IncorrectData, "The event at line %d is over the %d bytes of %s", r.line+1, r.maxRow, format.RowSize.Name())
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		r.line++
		indented = indented || string(bytes.TrimSpace(r.event)) == "{"
		if err != nil || !indented {
			return err
		}
		if bytes.HasSuffix(bytes.TrimSpace(piece), []byte("}")) {
			if _, err := jsonscan.Skip(r.event, jsonscan.Space(r.event, 0)); !errors.Is(err, jsonscan.ErrCutShort) {
				return nil
			}
		}
	}
}
