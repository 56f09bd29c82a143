package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

func inferSchema(open newDialect, heading format.Heading, source format.Input, values settings.Values) (column.Schema, error) {
	in, err := openInput(open, source, values)
	if err != nil {
		return nil, err
	}
	table := infer.New(values, in.style == textcodec.JSON)
	own := in.tokenizer
	if heading == format.NoHeading && in.style != textcodec.CSV {
		in.others = nil
	}
	best, names, size, err := in.bestTokenizer(func(texts []string) int { return min(len(texts), 2) })
	if err != nil || names == nil {
		return nil, err
	}
	isText := func(name string) bool { return infer.IsText(table.Field([]byte(name), false)) }
	if heading == format.NoHeading && (!in.detectHeader.Get(values) || slices.ContainsFunc(names, func(name string) bool { return !isText(name) })) {
		return in.sample(table, 0, surveyed{})
	}
	top := surveyed{line: in.stream.Line(size - 1)}
	for _, name := range names {
		top.cells = append(top.cells, surveyedCell{text: name, null: strings.TrimSpace(name) == ""})
	}
	in.tokenizer = best
	in.stream.Skip(size)
	if declared, err := in.skipTypes(names, heading); declared != nil || err != nil {
		return declared, err
	}
	// A separator that ends every line adds no column.
	if first, _, _ := in.peekRow(best, true); len(names) > 1 && len(first) == len(names) && names[len(names)-1]+first[len(first)-1] == "" {
		names = names[:len(names)-1]
	}
	if _, err := in.sample(table, len(names), top); err != nil {
		return nil, err
	}
	// A first row of text is a header only if some column below it is not text.
	switch {
	case heading > format.NoHeading || !table.AllText():
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
		table.SetNames(names)
	case best != own:
		return nil, fault.New(fault.CannotExtractTableStructure, "Cannot tell whether line 1 is a header, or what separates its fields; "+
			"use CSVWithNames, or set %s", textcodec.CSVDelimiter.Name())
	default:
		table.Add(len(names)-1, column.String)
	}
	return table.Schema()
}

// sample guesses from the rows that are left. A width of 0 takes the first row's. Top is any row that was taken as a header.
func (in *input) sample(table *infer.Table, width int, top surveyed) (column.Schema, error) {
	var fields []field
	var guesses []*column.Type
	seen, whole, line, counted := survey{input: in}, true, int64(0), 0
	err := in.stream.Sample(in.split, func(text []byte, at int) (next int, more bool, bad *rowio.Fault) {
		if at == 0 {
			line, counted = in.stream.Line(0), 0
		}
		line, counted = line+int64(bytes.Count(text[counted:at], []byte{'\n'})), at
		if fields, next, bad = in.row(fields[:0], text, at); bad != nil || allEmpty(fields) {
			return next, true, bad
		}
		if width == 0 {
			width = len(fields)
		}
		if len(fields) > width && allEmpty(fields[width:]) {
			fields = fields[:width]
		}
		if len(fields) != width && !in.variableFields.Get(in.values) {
			return next, false, &rowio.Fault{At: at, Err: fault.New(fault.CannotExtractTableStructure,
				"Cannot infer the columns: a row has %d fields, and the first has %d; %s skips a title, and %s = 1 allows rows to differ",
				len(fields), width, in.skipLines.Name(), in.variableFields.Name())}
		}
		guesses = guesses[:0]
		for i, f := range fields {
			guesses = append(guesses, in.guess(table, f))
			table.Add(i, guesses[i])
		}
		seen.add(line, fields, guesses)
		whole = table.EndRow(next - at)
		return next, whole, nil
	})
	if err == nil {
		err = seen.check(top, whole)
	}
	if err != nil {
		return nil, err
	}
	return table.Schema()
}

func (d *dialect) guess(table *infer.Table, f field) *column.Type {
	switch {
	case !f.quoted && (string(f.text) == d.codec.NullText(d.style) || len(f.text) == 0 && d.emptyOmits):
		return column.Null
	case d.style == textcodec.Quoted:
		if guess, end := table.Literal(f.text, 0); guess != nil && end == len(f.text) {
			return guess
		}
	case d.decimalComma && strings.Count(string(f.text), ",") == 1:
		if table.Field([]byte(strings.Replace(string(f.text), ",", ".", 1)), false).IsFloat() {
			return column.Float64
		}
	}
	// In CSV a Tuple would have to spread over several fields.
	if guess := table.Field(f.text, f.quoted); !d.spreads(guess) {
		return guess
	}
	return column.String
}
