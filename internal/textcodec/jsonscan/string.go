package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/fault"
)

var (
	errEscape    = fault.New(fault.CannotParseEscapeSequence, "a JSON string has an unknown escape sequence")
	errSurrogate = fault.New(fault.CannotParseEscapeSequence, "a JSON string has half of a surrogate pair")
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// String reads the string at text[at]. Raw is what stands between its quotes: the value itself
// unless escaped is set, when it needs [Unescape].
func String(text []byte, at int) (raw []byte, escaped bool, end int, err error) {
	if at < len(text) && text[at] != '"' {
		return nil, false, at, errString
	}
	for i := at + 1; ; i += 2 {
		switch i = quoteOrBackslash(text, i); {
		case i < len(text) && text[i] == '"':
			return text[at+1 : i], escaped, i + 1, nil
		case i+1 >= len(text) || text[i+1] == 'u' && i+6 > len(text):
			return nil, false, len(text), ErrCutShort
		case unescaped[text[i+1]] == 0 && codeUnit(text[i:]) < 0:
			return nil, false, i, errEscape
		}
		escaped = true
	}
}

func quoteOrBackslash(text []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		quote, backslash := word^(ones*'"'), word^(ones*'\\')
		if found := ((quote-ones)&^quote | (backslash-ones)&^backslash) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// codeUnit reads the \uXXXX at the front of text, or returns -1.
func codeUnit(text []byte) rune {
	var unit [2]byte
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// Unescape appends the value of a string that [String] returned as raw.
func Unescape(dst, raw []byte) ([]byte, error) {
	for {
		i := bytes.IndexByte(raw, '\\')
		if i < 0 {
			return append(dst, raw...), nil
		}
		dst, raw = append(dst, raw[:i]...), raw[i:]
		if len(raw) > 1 && unescaped[raw[1]] != 0 {
			dst, raw = append(dst, unescaped[raw[1]]), raw[2:]
			continue
		}
		r := codeUnit(raw)
		if r < 0 {
			return dst, errEscape
		}
		if raw = raw[6:]; utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, codeUnit(raw)); r == utf8.RuneError {
				return dst, errSurrogate
			}
			raw = raw[6:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}
