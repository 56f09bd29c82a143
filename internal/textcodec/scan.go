package textcodec

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// Scanner adds to a builder the value that starts at text[at], and returns the position after
// it or, with an error, that of the fault. Errors are as for a [Parser].
type Scanner func(b *column.Builder, text []byte, at int) (end int, err error)

var (
	errTrailing = fault.New(fault.CannotParseText, "more text follows the value")
	errNull     = fault.New(fault.TypeMismatch, "it is NULL, and the type is not Nullable")
	errNotNull  = fault.New(fault.CannotParseText, "the type Nothing has no values")
	errNotText  = fault.New(fault.CannotParseQuotedString, "expected text in quotes")
)

// NewScanner returns the scanner of a type in the style Quoted or JSON.
func NewScanner(t *column.Type, style Style, o *Options) Scanner {
	value := o.valueScanner(t, style)
	return func(b *column.Builder, text []byte, at int) (int, error) {
		switch {
		case !IsNull(text, at):
			return value(b, text, at)
		case !t.Nullable && !o.NullAsDefault:
			return at, errNull
		}
		b.AppendNull()
		return at + len("NULL"), nil
	}
}

// IsNull reports whether the word NULL, in any case, stands at text[at].
func IsNull(text []byte, at int) bool {
	return len(text)-at >= 4 && text[at]|0x20 == 'n' && bytes.EqualFold(text[at:at+4], []byte("null")) && wordEnd(text, at) == at+4
}

var endsWord = [256]bool{',': true, ')': true, ']': true, '}': true, ':': true, ' ': true, '\t': true, '\n': true, '\r': true}

func wordEnd(text []byte, at int) int {
	for at < len(text) && !endsWord[text[at]] {
		at++
	}
	return at
}

func whole(scan Scanner) Parser {
	return func(b *column.Builder, text []byte) error {
		rows := b.Len()
		end, err := scan(b, text, jsonscan.Space(text, 0))
		if err == nil && jsonscan.Space(text, end) < len(text) {
			b.Truncate(rows)
			return errTrailing
		}
		return err
	}
}

func (o *Options) valueScanner(t *column.Type, style Style) Scanner {
	switch {
	case t.Kind == column.KindNothing:
		return func(_ *column.Builder, _ []byte, at int) (int, error) { return at, errNotNull }
	case t.Layout() > column.Bytes:
		return o.compositeScanner(t, style)
	}
	plain := o.plainParser(t)
	mark, readString, decode := byte('\''), quotedString, decoding(t, plain, unquote)
	if style == JSON {
		mark, readString, decode = '"', jsonscan.String, decoding(t, plain, jsonscan.Unescape)
	}
	bare := o.bareScanner(t, style, plain)
	return func(b *column.Builder, text []byte, at int) (int, error) {
		if at >= len(text) || text[at] != mark {
			return bare(b, text, at)
		}
		raw, escaped, end, err := readString(text, at)
		switch {
		case err != nil:
			return end, err
		case escaped:
			err = decode(b, raw)
		case len(raw) == 0 && style == JSON && t.IsNumber():
			b.AppendDefault()
		default:
			err = plain(b, raw)
		}
		return endOrFault(at, end, err)
	}
}

func endOrFault(at, end int, err error) (int, error) {
	if err != nil {
		return at, err
	}
	return end, nil
}

var zero, one = []byte("0"), []byte("1")

// bareScanner reads a value that has no quotes.
func (o *Options) bareScanner(t *column.Type, style Style, plain Parser) Scanner {
	switch {
	case t.Layout() == column.Bytes && style == JSON:
		return func(b *column.Builder, text []byte, at int) (int, error) {
			end, err := jsonscan.Skip(text, at)
			if err != nil {
				return end, err
			}
			return endOrFault(at, end, plain(b, text[at:end]))
		}
	case t.IsDateTime(), t.IsDate() && style == JSON:
		plain = o.timestampParser(t)
	case !t.IsNumber() && !t.IsEnum() && t.Kind != column.KindInterval:
		return func(_ *column.Builder, _ []byte, at int) (int, error) { return at, errNotText }
	}
	return func(b *column.Builder, text []byte, at int) (int, error) {
		end := wordEnd(text, at)
		word := text[at:end]
		if string(word) == "true" && t.IsNumber() {
			word = one
		} else if string(word) == "false" && t.IsNumber() {
			word = zero
		}
		return endOrFault(at, end, plain(b, word))
	}
}
