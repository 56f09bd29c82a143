package delimited

import (
	"bytes"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	customFamily    = declareFamily("input_format_custom_", "CustomSeparated")
	customRule      = settings.Choice("format_custom_escaping_rule", "How CustomSeparated writes a value.", "Escaped", "Quoted", "CSV", "JSON", "Raw")
	customSeparator = settings.Text("format_custom_field_delimiter", "\t", "The text between the fields of CustomSeparated.")
	customRowStart  = settings.Text("format_custom_row_before_delimiter", "", "The text before each row of CustomSeparated.")
	customRowEnd    = settings.Text("format_custom_row_after_delimiter", "\n", "The text after each row of CustomSeparated.")
	customBetween   = settings.Text("format_custom_row_between_delimiter", "", "The text between the rows of CustomSeparated.")
	customBefore    = settings.Text("format_custom_result_before_delimiter", "", "The text before all the rows of CustomSeparated.")
	customAfter     = settings.Text("format_custom_result_after_delimiter", "", "The text after all the rows of CustomSeparated.")
)

var rules = map[string]textcodec.Style{
	"Escaped": textcodec.Escaped, "Quoted": textcodec.Quoted, "CSV": textcodec.CSV, "JSON": textcodec.JSON, "Raw": textcodec.Raw,
}

func customSeparated(values settings.Values) (*dialect, error) {
	d := &dialect{
		style: rules[customRule.Get(values)], codec: textcodec.FormatOptions(values), family: customFamily,
		before: customBefore.Get(values), rowStart: customRowStart.Get(values), separator: customSeparator.Get(values),
		rowEnd: customRowEnd.Get(values), between: customBetween.Get(values), after: customAfter.Get(values),
	}
	if d.emptyOmits = d.style == textcodec.CSV; len(d.separator) == 1 {
		d.codec.CSVDelimiter = d.separator[0]
	}
	d.tokenizer = &custom{d}
	return d, nil
}

type custom struct{ *dialect }

var (
	errNoDelimiters = fault.New(fault.BadArguments, "Reading CustomSeparated needs %s, and %s or %s",
		customSeparator.Name(), customRowEnd.Name(), customBetween.Name())
	errNoRowStart = fault.New(fault.CannotParseInputAssertionFailed, "expected the text of %s", customRowStart.Name())
	errNoEnd      = fault.New(fault.CannotReadAllData, "The input does not end with the text of %s", customAfter.Name())
)

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// split must read every row, since any text can be a delimiter.
func (c *custom) split(data []byte, final bool) (end, rows int, _ error) {
	if c.separator == "" || c.rowEnd+c.between == "" {
		return 0, 0, errNoDelimiters
	}
	if final {
		for _, text := range [][]byte{data, bytes.TrimRight(data, "\r\n")} {
			if bytes.HasSuffix(text, []byte(c.after)) {
				return len(text) - len(c.after), 0, nil
			}
		}
		return len(data), 0, errNoEnd
	}
	var fields []field
	for next := 0; next < len(data)-len(c.after)-len("\r\n"); fields, next, _ = c.row(fields[:0], data, end) {
		end = next
	}
	return end, 0, nil
}

func (c *custom) row(fields []field, text []byte, at int) (_ []field, _ int, bad *rowio.Fault) {
	if hasPrefix(text[at:], c.rowStart) {
		at += len(c.rowStart)
	} else {
		bad = rowio.BadSyntax(text, at, errNoRowStart)
	}
	for {
		end, last := c.fieldEnd(text, at)
		f := field{text: text[at:end], at: at}
		if n := len(f.text); c.style == textcodec.CSV && n >= 2 && f.text[0] == '"' && f.text[n-1] == '"' {
			f.text, f.quoted, f.doubled = f.text[1:n-1], true, true
		}
		if fields, at = append(fields, f), end+len(c.separator); last {
			return fields, min(end+len(c.rowEnd)+len(c.between), len(text)), bad
		}
	}
}

func (c *custom) fieldEnd(text []byte, at int) (end int, last bool) {
	nests := c.style == textcodec.Quoted || c.style == textcodec.JSON
	quote, quoted, depth := [...]byte{textcodec.Quoted: '\'', textcodec.CSV: '"', textcodec.JSON: '"'}[c.style], false, 0
	for end = at; end < len(text); end++ {
		if rest := text[end:]; !quoted && depth == 0 {
			if after := rest[min(len(c.rowEnd), len(rest)):]; hasPrefix(rest, c.rowEnd) && (len(after) == 0 || hasPrefix(after, c.between)) {
				return end, true
			}
			if hasPrefix(rest, c.separator) {
				return end, false
			}
		}
		switch b := text[end]; {
		case b == '\\' && (nests || c.style == textcodec.Escaped):
			end++
		case b == quote && quote != 0 && (nests || text[at] == quote):
			quoted = !quoted
		case nests && !quoted && (b == '(' || b == '[' || b == '{'):
			depth++
		case nests && !quoted && (b == ')' || b == ']' || b == '}'):
			depth--
		}
	}
	return len(text), true
}
