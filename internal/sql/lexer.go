package sql

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	quotedToken           // a name in quotes
	numberToken
	stringToken
	symbolToken
	badToken // an error only if the parser needs it, since it may be an INSERT's data
)

type token struct {
	kind     tokenKind
	pos, end int
	text     string // without quotes and escapes; for a badToken, what is wrong
}

// is reports whether the token is the keyword or symbol.
func (t token) is(s string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && len(t.text) == len(s) && strings.EqualFold(t.text, s)
}

func (t token) isAny(list ...string) bool {
	for _, s := range list {
		if t.is(s) {
			return true
		}
	}
	return false
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

// keyword returns a word in upper case or a symbol, and nothing for other tokens.
func (t token) keyword() string {
	if t.kind != wordToken && t.kind != symbolToken {
		return ""
	}
	return strings.ToUpper(t.text)
}

// symbols lists longer ones before their prefixes.
var symbols = []string{
	",", "(", ")", "<=>", "<=", ">=", "<>", "!=", "==", "->", "::", "||",
	"[", "]", "{", "}", ";", ".", "*", "+", "-", "/", "%", "=", "<", ">", "?", ":",
}

// scan returns the first token at or after pos. It keeps no state, so looking ahead and going
// back are both just another call.
func scan(text string, pos int) token {
	pos, ok := skipBlank(text, pos)
	if !ok {
		return token{badToken, pos, len(text), "the comment is not closed"}
	}
	if pos == len(text) {
		return token{endToken, pos, pos, ""}
	}
	switch c, rest := text[pos], text[pos:]; {
	case isDigit(c), c == '.' && isDigit(byteAt(text, pos+1)) && !endsOperand(byteAt(text, pos-1)):
		return scanNumber(text, pos)
	case c == '\'':
		return scanQuoted(text, pos, stringToken)
	case c == '`', c == '"':
		return scanQuoted(text, pos, quotedToken)
	case (c|0x20 == 'x' || c|0x20 == 'b') && byteAt(text, pos+1) == '\'':
		return scanBytes(text, pos)
	case c == '$':
		return scanHeredoc(text, pos)
	case isWordByte(c):
		return scanWord(text, pos)
	case strings.HasPrefix(rest, "‘"):
		return scanBetween(text, pos, "‘", "’", stringToken)
	case strings.HasPrefix(rest, "“"):
		return scanBetween(text, pos, "“", "”", quotedToken)
	}
	for _, s := range symbols {
		if strings.HasPrefix(text[pos:], s) {
			return token{symbolToken, pos, pos + len(s), s}
		}
	}
	r, size := utf8.DecodeRuneInString(text[pos:])
	return token{badToken, pos, pos + size, "the character " + strconv.QuoteRune(r) + " is not allowed outside quotes"}
}

// skipBlank passes spaces and comments. It fails at a comment that is not closed.
func skipBlank(text string, pos int) (int, bool) {
	for pos < len(text) {
		c, next := text[pos], byteAt(text, pos+1)
		switch {
		case c == '-' && next == '-', c == '/' && next == '/', c == '#' && (next == ' ' || next == '!'):
			pos = lineEnd(text, pos)
		case c == '/' && next == '*':
			end := commentEnd(text, pos)
			if end < 0 {
				return pos, false
			}
			pos = end
		default:
			r, size := utf8.DecodeRuneInString(text[pos:])
			if !unicode.IsSpace(r) && r != '\ufeff' && r != '\u200b' {
				return pos, true
			}
			pos += size
		}
	}
	return pos, true
}

func lineEnd(text string, pos int) int {
	if n := strings.IndexByte(text[pos:], '\n'); n >= 0 {
		return pos + n
	}
	return len(text)
}

// commentEnd returns the end of a block comment, which may hold others, or -1.
func commentEnd(text string, pos int) int {
	for depth := 0; pos+1 < len(text); {
		switch text[pos : pos+2] {
		case "/*":
			depth, pos = depth+1, pos+2
		case "*/":
			if depth, pos = depth-1, pos+2; depth == 0 {
				return pos
			}
		default:
			pos++
		}
	}
	return -1
}

func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isBit(c byte) bool       { return c == '0' || c == '1' }
func isHexDigit(c byte) bool  { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isWordByte(c byte) bool  { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func endsOperand(c byte) bool { return isWordByte(c) || strings.IndexByte(")]}`\"", c) >= 0 }

func scanWord(text string, pos int) token {
	end := pos
	for end < len(text) && (isWordByte(text[end]) || text[end] == '$') {
		end++
	}
	return token{wordToken, pos, end, text[pos:end]}
}

// skipDigits passes digits with single underscores between them.
func skipDigits(text string, pos int, digit func(byte) bool) int {
	for digit(byteAt(text, pos)) {
		if pos++; byteAt(text, pos) == '_' && digit(byteAt(text, pos+1)) {
			pos++
		}
	}
	return pos
}

func scanNumber(text string, pos int) token {
	var end int
	zero, base, first := text[pos] == '0', byteAt(text, pos+1)|0x20, byteAt(text, pos+2)
	switch {
	case byteAt(text, pos-1) == '.' && text[pos] != '.': // the 1 of t.1.2
		end = skipDigits(text, pos, isDigit)
	case zero && base == 'b' && isBit(first):
		end = skipDigits(text, pos+2, isBit)
	case zero && base == 'x' && isHexDigit(first):
		end = skipReal(text, pos+2, isHexDigit, 'p')
	default:
		end = skipReal(text, pos, isDigit, 'e')
	}
	if !isWordByte(byteAt(text, end)) {
		return token{numberToken, pos, end, strings.ReplaceAll(text[pos:end], "_", "")}
	}
	if word := scanWord(text, pos); word.end > end { // a name such as 1st
		return word
	}
	return token{badToken, pos, scanWord(text, end).end, "the number is malformed"}
}

func skipReal(text string, pos int, digit func(byte) bool, exponent byte) int {
	if pos = skipDigits(text, pos, digit); byteAt(text, pos) == '.' {
		pos = skipDigits(text, pos+1, digit)
	}
	if byteAt(text, pos)|0x20 != exponent {
		return pos
	}
	start := pos + 1
	if c := byteAt(text, start); c == '+' || c == '-' {
		start++
	}
	if end := skipDigits(text, start, isDigit); end > start {
		return end
	}
	return pos
}

func scanQuoted(text string, pos int, kind tokenKind) token {
	quote, plain := text[pos], true
	for i := pos + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\', c == quote && byteAt(text, i+1) == quote:
			plain = false
			i++
		case c == quote && plain:
			return checked(token{kind, pos, i + 1, text[pos+1 : i]})
		case c == quote:
			return checked(token{kind, pos, i + 1, unescape(text[pos+1:i], quote)})
		}
	}
	return token{badToken, pos, len(text), "the quote " + string(quote) + " is not closed"}
}

func checked(t token) token {
	if t.kind == quotedToken && !validName(t.text) {
		t.kind, t.text = badToken, "a name cannot be empty or hold a zero byte"
	}
	return t
}

func validName(name string) bool { return name != "" && !strings.Contains(name, placeholderMark) }

// unescape decodes the inside of quotes. An unknown escape keeps its backslash, so that
// patterns such as '\d' and '\%' can be written plainly.
func unescape(s string, quote byte) string {
	const letters, values = "abefnrtv0\\'\"`/=", "\a\b\x1b\f\n\r\t\v\x00\\'\"`/="
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] != '\\' && s[i] != quote {
			out = append(out, s[i])
			continue
		}
		i++
		switch known := strings.IndexByte(letters, s[i]); {
		case known >= 0:
			out = append(out, values[known])
		case s[i] == 'x' && isHexDigit(byteAt(s, i+1)) && isHexDigit(byteAt(s, i+2)):
			out, _ = hex.AppendDecode(out, []byte(s[i+1:i+3]))
			i += 2
		case s[i] == 'N':
		case s[i] < ' ':
			out = append(out, s[i])
		default:
			out = append(out, '\\', s[i])
		}
	}
	return string(out)
}

func scanBetween(text string, pos int, opening, closing string, kind tokenKind) token {
	inside, _, found := strings.Cut(text[pos+len(opening):], closing)
	if !found {
		return token{badToken, pos, len(text), "the quote " + opening + " is not closed"}
	}
	return checked(token{kind, pos, pos + len(opening) + len(inside) + len(closing), inside})
}

// scanHeredoc reads $tag$text$tag$, or else a name that starts with a dollar.
func scanHeredoc(text string, pos int) token {
	end := pos + 1
	for isWordByte(byteAt(text, end)) {
		end++
	}
	if byteAt(text, end) != '$' {
		return scanWord(text, pos)
	}
	return scanBetween(text, pos, text[pos:end+1], text[pos:end+1], stringToken)
}

// scanBytes reads x'4142' or b'01000001'.
func scanBytes(text string, pos int) token {
	t := scanBetween(text, pos, text[pos:pos+2], "'", stringToken)
	if t.kind == badToken {
		return t
	}
	base, width := 16, 2
	if text[pos]|0x20 == 'b' {
		base, width = 2, 8
	}
	digits := strings.Repeat("0", (width-len(t.text)%width)%width) + t.text
	value := make([]byte, 0, len(digits)/width)
	for ; digits != ""; digits = digits[width:] {
		n, err := strconv.ParseUint(digits[:width], base, 8)
		if err != nil {
			return token{badToken, pos, t.end, "the string holds a digit that is not of base " + strconv.Itoa(base)}
		}
		value = append(value, byte(n))
	}
	t.text = string(value)
	return t
}
