package delimited

import (
	"bytes"

	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	tsvFamily     = declareFamily("input_format_tsv_", "TabSeparated")
	tsvCRLF       = settings.Bool("output_format_tsv_crlf_end_of_line", false, "End the lines of TabSeparated with CR LF.")
	tsvEmptyOmits = settings.Bool("input_format_tsv_empty_as_default", false, "Read an empty String of TabSeparated as omitted.")
)

func init() {
	// These allow what is always allowed here.
	settings.Inert("input_format_tsv_crlf_end_of_line", "input_format_tsv_skip_trailing_empty_lines",
		"input_format_csv_skip_trailing_empty_lines", "input_format_custom_skip_trailing_empty_lines",
		"input_format_csv_allow_cr_end_of_line", "input_format_csv_allow_whitespace_or_tab_as_delimiter",
		"input_format_parallel_parsing", "output_format_parallel_formatting")
}

func lineEnd(crlf bool) string {
	if crlf {
		return "\r\n"
	}
	return "\n"
}

func tabSeparated(style textcodec.Style) newDialect {
	return func(values settings.Values) (*dialect, error) {
		escapes := style == textcodec.Escaped
		return &dialect{
			tokenizer: tsv{'\t', escapes}, style: style, codec: textcodec.FormatOptions(values), family: tsvFamily,
			separator: "\t", rowEnd: lineEnd(tsvCRLF.Get(values)), emptyOmits: tsvEmptyOmits.Get(values),
			others: []tokenizer{tsv{';', escapes}},
		}, nil
	}
}

type tsv struct {
	separator byte
	escapes   bool // a backslash takes the next byte into the field
}

func (t tsv) isEscaped(text []byte, at int) bool {
	return t.escapes && at > 0 && text[at-1] == '\\' && (at-len(bytes.TrimRight(text[:at], `\`)))%2 == 1
}

// index returns the first position of c that is not escaped, or the end.
func (t tsv) index(text []byte, at int, c byte) int {
	for {
		i := bytes.IndexByte(text[at:], c)
		if i < 0 {
			return len(text)
		}
		if at += i + 1; !t.isEscaped(text, at-1) {
			return at - 1
		}
	}
}

func (t tsv) split(data []byte, final bool) (end, rows int, _ error) {
	if final {
		return len(data), 0, nil
	}
	for end = len(data); ; {
		if end = bytes.LastIndexByte(data[:end], '\n'); !t.isEscaped(data, end) {
			return end + 1, 0, nil
		}
	}
}

// line returns where the line at text[at] ends, before any CR LF, and where the next starts.
func (t tsv) line(text []byte, at int) (end, next int) {
	end = t.index(text, at, '\n')
	if next = min(end+1, len(text)); end > at && text[end-1] == '\r' && !t.isEscaped(text, end-1) {
		end--
	}
	return end, next
}

func (t tsv) row(fields []field, text []byte, at int) ([]field, int, *rowio.Fault) {
	end, next := t.line(text, at)
	for text = text[:end]; at <= len(text); at = end + 1 {
		end = t.index(text, at, t.separator)
		fields = append(fields, field{text: text[at:end], at: at})
	}
	return fields, next, nil
}
