package values

import (
	"bytes"
	"sync"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/textcodec"
)

type reader struct {
	options       format.ReadOptions
	nullAsDefault bool
	scanners      []textcodec.Scanner
	evaluating    sync.Mutex
}

func read(in format.Input, options format.ReadOptions) (column.Source, error) {
	stream, err := rowio.OpenText(in, options.Settings)
	if err != nil {
		return nil, err
	}
	codec := textcodec.FormatOptions(options.Settings)
	codec.Exact = false // these are SQL literals, which convert as CAST does
	r := &reader{options: options, nullAsDefault: codec.NullAsDefault}
	for _, field := range options.Schema {
		r.scanners = append(r.scanners, textcodec.NewScanner(field.Type, textcodec.Quoted, codec))
	}
	return rowio.NewSource(stream, split, func() rowio.RowParser { return r.parseRow }, options), nil
}

var (
	errNoBracket = fault.New(fault.CannotParseInputAssertionFailed, "expected '(' at the start of a row")
	errUnclosed  = fault.New(fault.SyntaxError, "the row has no closing ')'")
	errNoValue   = fault.New(fault.SyntaxError, "the value is missing")
	errTrailing  = fault.New(fault.SyntaxError, "it is not a literal")
	errNull      = fault.New(fault.TypeMismatch, "the column is not Nullable")
)

func (r *reader) parseRow(s *rowio.Sink, text []byte, start int) (int, *rowio.Fault) {
	if at := gap(text, start); at > start {
		return at, nil
	}
	end, bad := r.parseValues(s, text, start)
	if bad == nil {
		s.Rows++
	} else if end = rowEnd(text, start); end < 0 {
		end = len(text)
	}
	return end, bad
}

func (r *reader) parseValues(s *rowio.Sink, text []byte, at int) (int, *rowio.Fault) {
	if text[at] != '(' {
		return at, rowio.BadSyntax(text, at, errNoBracket)
	}
	start := at
	for i := range r.scanners {
		if text[at] != ',' && i > 0 {
			return at, rowio.BadSyntax(text, start, fault.New(fault.SyntaxError,
				"the row has %d of %d values, and none for column %s", i, len(r.scanners), r.options.Schema[i].Name))
		}
		from := blank(text, at+1)
		var err error
		if at, err = r.parseValue(s, i, text, from); at == len(text) {
			return at, rowio.BadSyntax(text, start, errUnclosed)
		} else if err != nil {
			return at, s.BadValue(i, text[from:at], from, err)
		}
	}
	if text[at] == ',' {
		at = blank(text, at+1)
	}
	if at == len(text) || text[at] != ')' {
		return at, rowio.BadSyntax(text, start, fault.New(fault.SyntaxError, "expected ')' after %d values", len(r.scanners)))
	}
	return at + 1, nil
}

// parseValue returns the position of the comma or bracket after the value.
func (r *reader) parseValue(s *rowio.Sink, i int, text []byte, from int) (int, error) {
	literalErr := errTrailing
	if !textcodec.IsNull(text, from) {
		end, err := r.scanners[i](s.Columns[i], text, from)
		if err != nil {
			literalErr = err
		} else if end = blank(text, end); end < len(text) && (text[end] == ',' || text[end] == ')') {
			return end, nil
		}
		s.Retract(i)
	}
	end := expressionEnd(text, from)
	switch expression := bytes.TrimSpace(text[from:end]); {
	case len(expression) == 0 || end == len(text):
		return end, errNoValue
	case bytes.EqualFold(expression, []byte("NULL")):
		return end, r.null(s, i)
	case bytes.EqualFold(expression, []byte("DEFAULT")):
		s.Omit(i)
		return end, nil
	case r.options.Evaluate == nil || isPlainString(expression) && s.Columns[i].Type().CanBeNullable():
		return end, literalErr
	default:
		return end, r.evaluate(s, i, string(expression))
	}
}

// isPlainString reports whether text is one string literal, which evaluating would not help to parse.
func isPlainString(text []byte) bool {
	return text[0] == '\'' && bytes.IndexByte(text[1:], '\'') == len(text)-2
}

func (r *reader) null(s *rowio.Sink, i int) error {
	if !r.nullAsDefault && !s.Columns[i].Type().Nullable {
		return errNull
	}
	s.Null(i)
	return nil
}

func (r *reader) evaluate(s *rowio.Sink, i int, expression string) error {
	r.evaluating.Lock()
	defer r.evaluating.Unlock()
	value, err := r.options.Evaluate(expression)
	if err != nil {
		return err
	}
	if value.IsNull(0) {
		return r.null(s, i)
	}
	value = value.WithType(value.Type.WithNullable(false))
	convert, err := cast.New(value.Type, s.Columns[i].Type().WithNullable(false), r.options.Settings)
	if err != nil {
		return err
	}
	if value, err = convert(nil, value); err == nil {
		s.Columns[i].AppendRow(value, 0)
	}
	return err
}
