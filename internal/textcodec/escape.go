package textcodec

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/fault"
)

var escapeLetters = [256]byte{0: '0', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\\': '\\', '\'': '\''}

// AppendEscaped appends text as a field of TabSeparated.
func AppendEscaped(dst, text []byte) []byte {
	done := 0
	for i, c := range text {
		if letter := escapeLetters[c]; letter != 0 {
			dst, done = append(append(dst, text[done:i]...), '\\', letter), i+1
		}
	}
	return append(dst, text[done:]...)
}

// AppendQuoted appends text as a SQL string literal.
func AppendQuoted(dst, text []byte) []byte {
	return append(AppendEscaped(append(dst, '\''), text), '\'')
}

// AppendCSV appends text as a field of CSV, in double quotes.
func (o *Options) AppendCSV(dst, text []byte) []byte {
	dst = append(dst, '"')
	if o.guardFormulas && looksLikeFormula(text) {
		dst = append(dst, '\'')
	}
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
}

func looksLikeFormula(text []byte) bool {
	text = bytes.TrimLeft(text, " ")
	return len(text) > 0 && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}

var jsonLetters = [256]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\\': '\\', '"': '"', '/': '/'}

var plainInJSON = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = jsonLetters[c] == 0
	}
	return plain
}()

// AppendJSON appends text as a JSON string.
func (o *Options) AppendJSON(dst, text []byte) []byte {
	const digits = "0123456789ABCDEF"
	dst = append(dst, '"')
	for len(text) > 0 {
		i := 0
		for i < len(text) && plainInJSON[text[i]] {
			i++
		}
		if dst, text = append(dst, text[:i]...), text[i:]; len(text) == 0 {
			break
		}
		switch r, size := utf8.DecodeRune(text); {
		case r == '/' && !o.EscapeSlashes:
			dst, text = append(dst, '/'), text[1:]
		case jsonLetters[text[0]] != 0:
			dst, text = append(dst, '\\', jsonLetters[text[0]]), text[1:]
		case r < ' ' || r == '\u2028' || r == '\u2029':
			dst, text = append(dst, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15]), text[size:]
		case size == 1 && o.validateUTF8:
			if text = text[1:]; !bytes.HasSuffix(dst, []byte("\uFFFD")) {
				dst = append(dst, "\uFFFD"...)
			}
		default:
			dst, text = append(dst, text[:size]...), text[size:]
		}
	}
	return append(dst, '"')
}

var (
	errEscape   = fault.New(fault.CannotParseEscapeSequence, "an escape sequence is cut short")
	errNoQuote  = fault.New(fault.CannotParseQuotedString, "expected a string in single quotes")
	errUnclosed = fault.New(fault.CannotParseQuotedString, "a quote is never closed")
)

// Unescape appends the value of a field of TabSeparated.
func Unescape(dst, text []byte) ([]byte, error) {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...), nil
		}
		var size int
		if dst, size = appendEscapeSequence(append(dst, text[:i]...), text[i:]); size == 0 {
			return dst, errEscape
		}
		text = text[i+size:]
	}
}

// appendEscapeSequence decodes the backslash at the front of text. A size of 0 means it is malformed.
func appendEscapeSequence(dst, text []byte) (_ []byte, size int) {
	const letters, values = "0abefnrtv", "\x00\a\b\x1b\f\n\r\t\v"
	if len(text) < 2 {
		return dst, 0
	}
	switch c := text[1]; {
	case c == 'x':
		decoded, err := hex.AppendDecode(dst, text[2:min(4, len(text))])
		if err != nil || len(text) < 4 {
			return dst, 0
		}
		return decoded, 4
	case c == 'N':
		return dst, 2
	case strings.IndexByte(letters, c) >= 0:
		return append(dst, values[strings.IndexByte(letters, c)]), 2
	case c < ' ' || strings.IndexByte("\\'\"`/=", c) >= 0:
		return append(dst, c), 2
	}
	return append(dst, text[:2]...), 2
}

// quotedString reads the literal at text[at]. Raw needs [unquote] if escaped is set.
func quotedString(text []byte, at int) (raw []byte, escaped bool, end int, err error) {
	if at >= len(text) || text[at] != '\'' {
		return nil, false, at, errNoQuote
	}
	for i := at + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' || c == '\'' && i+1 < len(text) && text[i+1] == '\'':
			i, escaped = i+1, true
		case c == '\'':
			return text[at+1 : i], escaped, i + 1, nil
		}
	}
	return nil, false, len(text), errUnclosed
}

func unquote(dst, raw []byte) ([]byte, error) {
	for i, size := 0, 0; i < len(raw); i += size {
		switch raw[i] {
		case '\\':
			if dst, size = appendEscapeSequence(dst, raw[i:]); size == 0 {
				return dst, errEscape
			}
		case '\'':
			dst, size = append(dst, '\''), 2
		default:
			dst, size = append(dst, raw[i]), 1
		}
	}
	return dst, nil
}

// UnquoteCSV appends the value of what stands between the quotes of a CSV field.
func UnquoteCSV(dst, raw []byte, quote byte) []byte {
	for {
		i := bytes.IndexByte(raw, quote)
		if i < 0 {
			return append(dst, raw...)
		}
		dst, raw = append(dst, raw[:i+1]...), raw[min(i+2, len(raw)):]
	}
}

// QuotedEnd returns the position after the SQL string literal at text[at], or -1 if it is not closed.
func QuotedEnd(text []byte, at int) int {
	if _, _, end, err := quotedString(text, at); err == nil {
		return end
	}
	return -1
}
