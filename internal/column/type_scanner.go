package column

import (
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// typeScanner reads the tokens of a type's name. After the first error it reads nothing more.
type typeScanner struct {
	text, rest string
	err        error
}

func (s *typeScanner) fail(code fault.Code, format string, args ...any) {
	if s.err == nil {
		s.err, s.rest = fault.New(code, format, args...), ""
	}
}

func (s *typeScanner) expected(what string) {
	s.fail(fault.SyntaxError, "Syntax error in data type %.200q at position %d: expected %s",
		s.text, len(s.text)-len(s.rest)+1, what)
}

// peek returns the next byte that is not a space, or 0 at the end.
func (s *typeScanner) peek() byte {
	if s.rest = strings.TrimLeft(s.rest, " \t\r\n"); s.rest == "" {
		return 0
	}
	return s.rest[0]
}

func (s *typeScanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *typeScanner) expect(c byte) {
	if !s.accept(c) {
		s.expected(strconv.QuoteRune(rune(c)))
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func wordLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(text)
}

func (s *typeScanner) word() string {
	s.peek()
	word := s.rest[:wordLength(s.rest)]
	s.rest = s.rest[len(word):]
	return word
}

func (s *typeScanner) number() int {
	negative := s.accept('-')
	n, err := strconv.Atoi(s.word())
	if err != nil {
		s.expected("a number")
	}
	if negative {
		return -n
	}
	return n
}

func (s *typeScanner) bounded(what string, low, high int) int {
	n := s.number()
	if n < low || n > high {
		s.fail(fault.ArgumentOutOfBound, "%s is %d in %.200q; it must be from %d to %d", what, n, s.text, low, high)
	}
	return n
}

func (s *typeScanner) quoted(mark byte) string {
	s.expect(mark)
	var text []byte
	for i := 0; i < len(s.rest); i++ {
		c, more := s.rest[i], i+1 < len(s.rest)
		switch {
		case c == '\\' && more:
			i++
			c = s.rest[i]
			if escape := strings.IndexByte(escapeLetters, c); escape >= 0 {
				c = escapedBytes[escape]
			}
		case c == mark && more && s.rest[i+1] == mark:
			i++
		case c == mark:
			s.rest = s.rest[i+1:]
			return string(text)
		}
		text = append(text, c)
	}
	s.expected("a closing quote")
	return ""
}

// function reads an aggregate function's name and its literal parameters, spaced canonically.
func (s *typeScanner) function() string {
	text := s.word()
	if text == "" {
		s.expected("the name of an aggregate function")
	}
	for depth := 0; s.err == nil && (depth > 0 || s.peek() == '('); {
		switch c := s.peek(); c {
		case 0:
			s.expected("')'")
		case '\'':
			text += quote(s.quoted(c), c)
		default:
			text += s.rest[:1]
			s.rest = s.rest[1:]
			switch c {
			case '(':
				depth++
			case ')':
				depth--
			case ',':
				text += " "
			}
		}
	}
	return text
}
