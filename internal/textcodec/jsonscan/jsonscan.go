// Package jsonscan walks JSON text in place, without allocating. [Skip] passes over a value and
// checks it, [String] and [Unescape] read a string, and [First], [Next] and [Key] step through
// an array or an object:
//
//	at, more, err := jsonscan.First(text, at, '}')
//	for more && err == nil {
//		key, escaped, at, err = jsonscan.Key(text, at)
//		… read or skip the value at text[at], moving at past it …
//		at, more, err = jsonscan.Next(text, at, '}')
//	}
//
// Each function takes a position and returns the one after what it read or, with an error, that
// of the fault. As in ClickHouse's formats, a string may hold control bytes and invalid UTF-8.
package jsonscan

import (
	"bytes"

	"github.com/eskerdb/esker/internal/fault"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 256

// ErrCutShort means that the text ended inside a value.
var ErrCutShort = fault.New(fault.CannotReadAllData, "the JSON ends too soon")

var (
	errValue  = fault.New(fault.IncorrectData, "expected a JSON value")
	errNumber = fault.New(fault.IncorrectData, "a JSON number is malformed")
	errString = fault.New(fault.CannotParseQuotedString, "expected a JSON string in double quotes")
	errColon  = fault.New(fault.CannotParseInputAssertionFailed, "expected ':' after a JSON key")
	errComma  = fault.New(fault.CannotParseInputAssertionFailed, "expected ',' or the closing bracket")
	errDepth  = fault.New(fault.TooDeepRecursion, "the JSON nests deeper than %d levels", MaxDepth)
)

// Space returns the first position from at on that is not white space.
func Space(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r') {
		at++
	}
	return at
}

// Valid reports whether text is exactly one value, with no control byte in its strings.
func Valid(text []byte) bool {
	end, err := Skip(text, Space(text, 0))
	if err != nil || Space(text, end) != len(text) {
		return false
	}
	for i, inString := 0, false; i < end; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c < ' ' && inString:
			return false
		}
	}
	return true
}

// Skip passes over the value that starts at text[at].
func Skip(text []byte, at int) (end int, err error) { return skip(text, at, MaxDepth) }

func skip(text []byte, at, depth int) (end int, err error) {
	if at >= len(text) {
		return at, ErrCutShort
	}
	switch text[at] {
	case '"':
		_, _, end, err = String(text, at)
		return end, err
	case '{':
		return skipMembers(text, at, '}', depth)
	case '[':
		return skipMembers(text, at, ']', depth)
	case 't':
		return word(text, at, "true")
	case 'f':
		return word(text, at, "false")
	case 'n':
		return word(text, at, "null")
	}
	end, _, err = Number(text, at)
	return end, err
}

func skipMembers(text []byte, at int, closer byte, depth int) (int, error) {
	if depth == 0 {
		return at, errDepth
	}
	at, more, err := First(text, at, closer)
	for more {
		if closer == '}' {
			if _, _, at, err = Key(text, at); err != nil {
				break
			}
		}
		if at, err = skip(text, at, depth-1); err != nil {
			break
		}
		at, more, err = Next(text, at, closer)
	}
	return at, err
}

func word(text []byte, at int, want string) (int, error) {
	switch rest := text[at:]; {
	case len(rest) >= len(want) && string(rest[:len(want)]) == want:
		return at + len(want), nil
	case bytes.HasPrefix([]byte(want), rest):
		return len(text), ErrCutShort
	}
	return at, errValue
}

// IsNull reports whether null stands at text[at].
func IsNull(text []byte, at int) bool { return len(text)-at >= 4 && string(text[at:at+4]) == "null" }

// First enters the array or object whose bracket is at text[at]. If more is set, next is the
// start of its first member; otherwise it is empty, and next is past the closer.
func First(text []byte, at int, closer byte) (next int, more bool, err error) {
	switch at = Space(text, at+1); {
	case at >= len(text):
		return at, false, ErrCutShort
	case text[at] == closer:
		return at + 1, false, nil
	}
	return at, true, nil
}

// Next is [First] for the member after the one that ends at text[at].
func Next(text []byte, at int, closer byte) (next int, more bool, err error) {
	switch at = Space(text, at); {
	case at >= len(text):
		return at, false, ErrCutShort
	case text[at] == closer:
		return at + 1, false, nil
	case text[at] != ',':
		return at, false, errComma
	}
	if at = Space(text, at+1); at >= len(text) {
		return at, false, ErrCutShort
	}
	return at, true, nil
}

// Key is [String] for an object's key. It goes on past the colon, to the value's first byte.
func Key(text []byte, at int) (raw []byte, escaped bool, value int, err error) {
	if raw, escaped, at, err = String(text, at); err != nil {
		return nil, false, at, err
	}
	if at = Space(text, at); at < len(text) && text[at] != ':' {
		return nil, false, at, errColon
	}
	if at = Space(text, at+1); at >= len(text) {
		return nil, false, len(text), ErrCutShort
	}
	return raw, escaped, at, nil
}

// Number passes over the number at text[at]. It is an integer if it has no fraction or exponent.
func Number(text []byte, at int) (end int, integer bool, err error) {
	start := at
	if at < len(text) && text[at] == '-' {
		at++
	}
	if end = digits(text, at); end == start && end < len(text) {
		return at, false, errValue
	}
	if end > at+1 && text[at] == '0' {
		return at, false, errNumber
	}
	whole := end
	if end > at && end < len(text) && text[end] == '.' {
		at = end + 1
		end = digits(text, at)
	}
	if end > at && end < len(text) && text[end]|0x20 == 'e' {
		if at = end + 1; at < len(text) && (text[at] == '+' || text[at] == '-') {
			at++
		}
		end = digits(text, at)
	}
	switch {
	case end > at:
		return end, end == whole, nil
	case end == len(text):
		return end, false, ErrCutShort
	}
	return end, false, errNumber
}

func digits(text []byte, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}
