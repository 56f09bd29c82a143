package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

// input is a stream that is being read in a dialect.
type input struct {
	*dialect
	stream *rowio.Stream
	values settings.Values
}

// openInput reads past all that comes before the first row.
func openInput(open newDialect, in format.Input, values settings.Values) (*input, error) {
	d, err := open(values)
	if err != nil {
		return nil, err
	}
	stream, err := rowio.OpenText(in, values)
	if err != nil {
		return nil, err
	}
	if _, isCustom := d.tokenizer.(*custom); !isCustom && !rowio.KeepsBytes(values) {
		if err := stream.AcceptCarriageReturns(); err != nil {
			return nil, err
		}
	}
	for range d.skipLines.Get(values) {
		text, err := stream.Head(tsv{}.split, rowio.HeadSize)
		if err != nil {
			return nil, err
		}
		if len(text) == 0 {
			break
		}
		_, next := tsv{}.line(text, 0)
		stream.Skip(next)
	}
	opened := &input{d, stream, values}
	return opened, opened.skipPreamble()
}

func (in *input) skipPreamble() error {
	const declaration = "sep=" // a spreadsheet's way to name its separator
	start, err := in.stream.Peek(max(len(in.before), len(declaration+";\r\n")))
	if err != nil {
		return err
	}
	if !hasPrefix(start, in.before) {
		return fault.New(fault.CannotParseInputAssertionFailed, "The input does not start with the text of %s", customBefore.Name())
	}
	in.stream.Skip(len(in.before))
	if _, isCSV := in.tokenizer.(*csv); isCSV && hasPrefix(start, declaration) {
		if end, next := (tsv{}).line(start, 0); end == len(declaration)+1 && bytes.IndexByte([]byte(",;\t|"), start[end-1]) >= 0 {
			in.tokenizer, in.others = newCSV(start[end-1], in.values), nil
			in.stream.Skip(next)
		}
	}
	return nil
}

// peekRow returns the next row's fields as text, or nil, and how many bytes reach to its end.
func (in *input) peekRow(t tokenizer, skipEmpty bool) (texts []string, size int, err error) {
	text, err := in.stream.Head(t.split, rowio.HeadSize)
	for err == nil && size < len(text) {
		fields, next, bad := t.row(nil, text, size)
		if bad != nil {
			return nil, 0, in.stream.Locate(bad.At, bad.Err)
		}
		if size = next; !skipEmpty || !allEmpty(fields) {
			return in.texts(fields), size, nil
		}
	}
	return nil, 0, err
}

func allEmpty(fields []field) bool {
	for i := range fields {
		if text := fields[i].text; fields[i].quoted || len(text) > 0 && (text[0] != ' ' || len(bytes.TrimLeft(text, " ")) > 0) {
			return false
		}
	}
	return true
}

func (d *dialect) texts(fields []field) []string {
	parse, texts := textcodec.NewParser(column.String, d.style, d.codec), make([]string, len(fields))
	for i, f := range fields {
		if f.doubled {
			f.text = textcodec.UnquoteCSV(nil, f.text, '"')
		}
		texts[i] = string(f.text)
		if b := column.NewBuilder(nil, column.String, 1); parse(b, f.text) == nil {
			texts[i] = string(b.Vector().Bytes(0))
		}
	}
	return texts
}

// bestTokenizer returns the one under which the first row scores highest; the dialect's own wins a tie.
func (in *input) bestTokenizer(score func(texts []string) int) (best tokenizer, texts []string, size int, err error) {
	best = in.tokenizer
	texts, size, err = in.peekRow(best, true)
	for _, other := range in.others {
		if otherTexts, otherSize, _ := in.peekRow(other, true); score(otherTexts) > score(texts) {
			best, texts, size, err = other, otherTexts, otherSize, nil
		}
	}
	return best, texts, size, err
}

// skipTypes consumes the row of types under a header, if there must be one or there seems to be.
func (in *input) skipTypes(names []string, heading format.Heading) (column.Schema, error) {
	if heading == format.WithNames {
		return nil, nil
	}
	types, size, err := in.peekRow(in.tokenizer, true)
	if err != nil || types == nil {
		return nil, nil //nolint:nilerr // the rows' reader meets the error again
	}
	schema, err := format.ParseHeading(names, types)
	if err == nil {
		in.stream.Skip(size)
	} else if heading == format.WithNamesAndTypes {
		return nil, in.stream.Locate(0, err)
	}
	return schema, nil
}

// known lists all that a header may name: the columns, then the fields of those that spread.
func (d *dialect) known(schema column.Schema) column.Schema {
	spreading := slices.DeleteFunc(slices.Clone(schema), func(f column.Field) bool { return !d.spreads(f.Type) })
	return slices.Concat(schema, d.leaves(spreading))
}

// readHeader consumes the header, if there is one, and returns its names.
func (in *input) readHeader(heading format.Heading, schema column.Schema) ([]string, error) {
	if heading == format.NoHeading && !in.detectHeader.Get(in.values) {
		return nil, nil
	}
	known := in.known(schema)
	matches := func(names []string) int {
		targets := slices.DeleteFunc(format.MatchNames(names, known), func(i int) bool { return i < 0 })
		slices.Sort(targets)
		return len(slices.Compact(targets))
	}
	best, names, size, err := in.bestTokenizer(matches)
	switch matched := matches(names); {
	case heading == format.NoHeading && (matched == 0 || matched < len(names) && matched < len(schema)):
		return nil, nil
	case err != nil || names == nil:
		return nil, err
	case matched == 0 && len(schema) > 0 && format.UseHeader.Get(in.values):
		_, err := format.MatchHeader(names, format.ReadOptions{Schema: schema})
		if in.style != textcodec.CSV && strings.ContainsAny(names[0], `",`) {
			err = fmt.Errorf("%w; commas and quotes need the format CSVWithNames, which reads tabs too", err)
		}
		return nil, in.stream.Locate(size-1, fmt.Errorf("%w; %s skips a title above the header, and %s = 0 takes the columns in order",
			err, in.skipLines.Name(), format.UseHeader.Name()))
	}
	in.tokenizer = best
	in.stream.Skip(size)
	_, err = in.skipTypes(names, heading)
	return names, err
}
