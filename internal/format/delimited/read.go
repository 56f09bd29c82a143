package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/textcodec"
)

// cell says how one column's value is read from a row's fields.
type cell struct {
	column int
	first  int // its first field
	typ    *column.Type
	parse  textcodec.Parser
	parts  []cell // of a Tuple that spreads
	// emptyIsText is set if an empty field is a value of the type, and checked if it must be UTF-8.
	emptyIsText, checked bool
}

// plan says how rows are read. It is shared by all cursors.
type plan struct {
	*dialect
	schema           column.Schema
	cells            []cell
	width            int
	hasHeader        bool
	variable         bool
	keepsBytes       bool
	null             string
	emptyLinesAreRow bool
}

func read(open newDialect, heading format.Heading, source format.Input, options format.ReadOptions) (column.Source, error) {
	in, err := openInput(open, source, options.Settings)
	if err != nil {
		return nil, err
	}
	names, err := in.readHeader(heading, slices.Concat(options.Schema, options.Unread))
	if err != nil {
		return nil, err
	}
	p := &plan{
		dialect: in.dialect, schema: options.Schema, hasHeader: names != nil, null: in.codec.NullText(in.style),
		variable: in.variableFields.Get(options.Settings), keepsBytes: rowio.KeepsBytes(options.Settings),
	}
	if names == nil || !format.UseHeader.Get(options.Settings) {
		p.planInOrder()
	} else if err := p.planByName(names, options); err != nil {
		return nil, fmt.Errorf("%w (in the header)", err)
	}
	// Where writing gives an empty row for empty strings, reading must give them back.
	p.emptyLinesAreRow = !p.hasHeader || p.style != textcodec.CSV && len(p.cells) > 0 &&
		!slices.ContainsFunc(p.cells, func(c cell) bool { return !c.emptyIsText })
	return rowio.NewSource(in.stream, in.split, func() rowio.RowParser { return (&parser{plan: p}).parseRow }, options), nil
}

func (p *plan) planInOrder() {
	for i, field := range p.schema {
		p.cells = append(p.cells, p.newCell(i, field.Type, true))
	}
}

func (p *plan) planByName(names []string, options format.ReadOptions) error {
	// The fields of a Tuple that spreads stand together, and count as its name.
	var joined []string
	var spread []bool
	for len(names) > 0 {
		name, width := names[0], 0
		for _, field := range p.schema {
			if !p.spreads(field.Type) {
				continue
			}
			if parts := format.Header(p.leaves(column.Schema{field})); slices.Equal(parts, names[:min(len(parts), len(names))]) {
				name, width = field.Name, len(parts)
			}
		}
		joined, spread, names = append(joined, name), append(spread, width > 0), names[max(width, 1):]
	}
	targets, err := format.MatchHeader(joined, options)
	for at, i := range targets {
		if i < 0 {
			p.width++
		} else {
			p.cells = append(p.cells, p.newCell(i, p.schema[i].Type, spread[at]))
		}
	}
	return err
}

func (p *plan) newCell(i int, t *column.Type, spread bool) cell {
	c := cell{column: i, first: p.width, typ: t}
	if spread && p.spreads(t) {
		for _, field := range t.Fields {
			c.parts = append(c.parts, p.newCell(i, field, true))
		}
		return c
	}
	p.width++
	_, hasEmptyName := t.EnumNumber(nil)
	c.parse, c.emptyIsText = textcodec.NewParser(t, p.style, p.codec), t.Layout() == column.Bytes || hasEmptyName
	c.checked = t.Kind == column.KindString && !p.keepsBytes
	return c
}

// parser reads rows for one cursor.
type parser struct {
	*plan
	fields  []field
	scratch []byte
	// suspect is set if the chunk is not valid UTF-8, so that its strings need checking.
	suspect bool
}

func (p *parser) parseRow(s *rowio.Sink, text []byte, at int) (next int, bad *rowio.Fault) {
	if at == 0 {
		p.suspect = !utf8.Valid(text)
	}
	if p.fields, next, bad = p.row(p.fields[:0], text, at); bad != nil {
		return next, bad
	}
	if (len(p.fields) != p.width || !p.emptyLinesAreRow) && allEmpty(p.fields) {
		return next, nil
	}
	if len(p.fields) != p.width && !p.variable && !p.hasTrailingSeparators() {
		return next, &rowio.Fault{At: at, Err: p.widthError(text[at:next])}
	}
	for i := range p.cells {
		c := &p.cells[i]
		if failed, err := p.parseCell(s, s.Columns[c.column], c); err != nil {
			return next, s.BadValue(c.column, failed.text, failed.at, p.explain(c, failed, err))
		}
	}
	s.Rows++
	return next, nil
}

func (p *parser) hasTrailingSeparators() bool {
	return len(p.fields) > p.width && (p.hasHeader || p.style == textcodec.CSV) && allEmpty(p.fields[p.width:])
}

func (p *parser) widthError(row []byte) error {
	cause, code := "a field that holds the separator must be quoted or escaped", fault.IncorrectData
	if len(p.fields) < p.width {
		cause, code = "the row ends too soon", fault.CannotParseInputAssertionFailed
		if i := slices.IndexFunc(p.cells, func(c cell) bool { return c.first >= len(p.fields) }); i >= 0 {
			cause = "there is no value for column " + p.schema[p.cells[i].column].Name
		}
	}
	hint := p.variableFields.Name() + " = 1 allows that"
	switch {
	case len(p.fields) == 1 && bytes.ContainsAny(p.fields[0].text, ",;\t|"):
		hint += ", and for another separator use CSV with " + textcodec.CSVDelimiter.Name()
	case len(p.fields) == 1:
		hint += ", and " + p.skipLines.Name() + " skips a title"
	}
	return fault.New(code, "Expected %d fields and found %d in %s: %s; %s",
		p.width, len(p.fields), rowio.Excerpt(bytes.TrimRight(row, "\r\n")), cause, hint)
}

// parseCell takes a nil sink for the parts of a Tuple, which have no masks.
func (p *parser) parseCell(s *rowio.Sink, b *column.Builder, c *cell) (*field, error) {
	if c.parts != nil {
		for i := range c.parts {
			if failed, err := p.parseCell(nil, b.Fields()[i], &c.parts[i]); err != nil {
				return failed, err
			}
		}
		b.EndTuple()
		return nil, nil
	}
	omitted, null := c.first >= len(p.fields), false
	if !omitted {
		f := &p.fields[c.first]
		omitted = len(f.text) == 0 && (!c.emptyIsText || p.emptyOmits && !f.quoted)
		null = !f.quoted && string(f.text) == p.null && (c.typ.Nullable || p.codec.NullAsDefault)
		if !omitted && !null {
			return f, p.parseValue(b, c, f)
		}
	}
	switch {
	case s == nil:
		b.AppendDefault()
	case null:
		s.Null(c.column)
	default:
		s.Omit(c.column)
	}
	return nil, nil
}

var errPoint = fault.New(fault.CannotParseNumber, "it has a point, and %s is on", decimalComma.Name())

func hasFraction(t *column.Type) bool { return t.IsFloat() || t.Kind == column.KindDecimal }

func (p *parser) parseValue(b *column.Builder, c *cell, f *field) error {
	text := f.text
	switch {
	case p.suspect && c.checked && !utf8.Valid(text):
		return rowio.ErrEncoding
	case f.doubled:
		p.scratch = textcodec.UnquoteCSV(p.scratch[:0], text, '"')
		text = p.scratch
	}
	if p.decimalComma && hasFraction(c.typ) {
		if bytes.IndexByte(text, '.') >= 0 {
			return errPoint
		}
		if i := bytes.IndexByte(text, ','); i >= 0 {
			p.scratch = append(p.scratch[:0], text...)
			p.scratch[i], text = '.', p.scratch
		}
	}
	return c.parse(b, text)
}

// explain adds the setting that would make sense of a field.
func (p *parser) explain(c *cell, f *field, err error) error {
	switch {
	case hasFraction(c.typ) && bytes.IndexByte(f.text, ',') >= 0 && !p.decimalComma:
		return fmt.Errorf("%w; for a decimal comma in CSV set %s = 1, and write no separator of thousands", err, decimalComma.Name())
	case p.style == textcodec.CSV && slices.Contains([]string{"NULL", "null", "NA", "N/A", "n/a", "None", "-"}, string(f.text)):
		return fmt.Errorf("%w; if it means no value, set format_csv_null_representation = '%s'", err, f.text)
	}
	return err
}
