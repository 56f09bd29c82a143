package delimited

import (
	"bytes"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	csvFamily     = declareFamily("input_format_csv_", "CSV")
	csvCRLF       = settings.Bool("output_format_csv_crlf_end_of_line", false, "End the lines of CSV with CR LF.")
	csvEmptyOmits = settings.Bool("input_format_csv_empty_as_default", true, "Read an empty field of CSV with no quotes as omitted.")
	csvTrim       = settings.Bool("input_format_csv_trim_whitespaces", true, "Drop the spaces and tabs around a field of CSV.")
	csvQuotes     = settings.Bool("format_csv_allow_double_quotes", true, "Read double quotes in CSV as enclosing a field.")
	decimalComma  = settings.Bool("input_format_csv_decimal_comma", false, "Read numbers in CSV with a comma before the fraction.")
)

func commaSeparated(values settings.Values) (*dialect, error) {
	separator := textcodec.CSVDelimiter.Get(values)
	if len(separator) != 1 || strings.ContainsAny(separator, "\"\r\n") {
		return nil, fault.New(fault.BadArguments, "%s must be one character, and no quote or line end", textcodec.CSVDelimiter.Name())
	}
	d := &dialect{
		tokenizer: newCSV(separator[0], values), style: textcodec.CSV, codec: textcodec.FormatOptions(values), family: csvFamily,
		separator: separator, rowEnd: lineEnd(csvCRLF.Get(values)),
		emptyOmits: csvEmptyOmits.Get(values), decimalComma: decimalComma.Get(values),
	}
	if !textcodec.CSVDelimiter.IsSet(values) {
		d.others = []tokenizer{newCSV(';', values), newCSV('\t', values)}
	}
	return d, nil
}

type csv struct {
	separator    byte
	trim, quotes bool
}

func newCSV(separator byte, values settings.Values) *csv {
	return &csv{separator, csvTrim.Get(values), csvQuotes.Get(values)}
}

func (c *csv) isPadding(b byte) bool { return (b == ' ' || b == '\t') && b != c.separator && c.trim }

// closingQuote returns the position of the quote that closes the one at text[at], or -1.
func closingQuote(text []byte, at int) (end int, doubled bool) {
	for {
		i := bytes.IndexByte(text[at+1:], '"')
		if i < 0 {
			return -1, doubled
		}
		if at += i + 2; at == len(text) || text[at] != '"' {
			return at - 1, doubled
		}
		doubled = true
	}
}

// split goes from quote to quote. Only one at the start of a field opens anything.
func (c *csv) split(data []byte, final bool) (end, rows int, _ error) {
	if final {
		return len(data), 0, nil
	}
	for at := 0; ; at++ {
		gap := bytes.IndexByte(data[at:], '"')
		if gap < 0 || !c.quotes {
			gap = len(data) - at
		}
		if i := bytes.LastIndexByte(data[at:at+gap], '\n'); i >= 0 {
			end = at + i + 1
		}
		if at += gap; at < len(data) && c.startsField(data, at) {
			at, _ = closingQuote(data, at)
		}
		if at < 0 || at == len(data) {
			return end, 0, nil
		}
	}
}

func (c *csv) startsField(data []byte, at int) bool {
	for at > 0 && c.isPadding(data[at-1]) {
		at--
	}
	return at == 0 || data[at-1] == c.separator || data[at-1] == '\n'
}

var (
	errOpenQuote  = fault.New(fault.CannotParseQuotedString, "the quote is never closed")
	errAfterQuote = fault.New(fault.CannotParseInputAssertionFailed,
		"expected the separator after a closing quote; a quote within a field is written twice, and format_csv_delimiter sets the separator")
)

func (c *csv) row(fields []field, text []byte, at int) ([]field, int, *rowio.Fault) {
	var bad *rowio.Fault
	for {
		for at < len(text) && c.isPadding(text[at]) {
			at++
		}
		f := field{at: at}
		if at < len(text) && text[at] == '"' && c.quotes {
			if at, f.doubled = closingQuote(text, at); at < 0 {
				_, next := tsv{}.line(text, f.at)
				return fields, next, rowio.BadSyntax(text, f.at, errOpenQuote)
			}
			f.text, f.quoted = text[f.at+1:at], true
			at++
		}
		rest, end := c.bare(text, at)
		if !f.quoted {
			f.text = rest
		} else if len(rest) > 0 && bad == nil {
			bad = rowio.BadSyntax(text, f.at, errAfterQuote)
		}
		if fields, at = append(fields, f), end+1; end == len(text) || text[end] == '\n' {
			return fields, min(at, len(text)), bad
		}
	}
}

// bare returns the text up to the next separator or line end, and that one's position.
func (c *csv) bare(text []byte, at int) (value []byte, end int) {
	separator := c.separator
	for end = at; end < len(text) && text[end] != separator && text[end] != '\n'; {
		end++
	}
	last := end
	if last > at && text[last-1] == '\r' && (end == len(text) || text[end] == '\n') {
		last--
	}
	for last > at && c.isPadding(text[last-1]) {
		last--
	}
	return text[at:last], end
}
