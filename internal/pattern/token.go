// Package pattern matches text: [CompileLike] for LIKE patterns, [CompileRegexp] for regular
// expressions, and [NextToken] for the words that hasToken and token indexes agree on.
// Matching allocates nothing, and a [Matcher] marks a whole column of strings at once.
package pattern

import "github.com/eskerdb/esker/internal/simd"

// Matcher tests strings. It is safe for concurrent use.
type Matcher interface {
	Match(text []byte) bool
	// MatchRows sets out[i] to 1 if data[offsets[i]:offsets[i+1]] matches, and else to 0.
	MatchRows(offsets []uint32, data []byte, out []uint8)
}

// matchRows tries only the rows that hold a string that every match must; nil accepts them all.
func matchRows(required simd.Finder, match func([]byte) bool, offsets []uint32, data []byte, out []uint8) {
	clear(out)
	for row := 0; row < len(out); row++ {
		if required.Len() > 0 {
			if row, _ = required.NextRow(offsets, data, row); row == len(out) {
				return
			}
		}
		if match == nil || match(data[offsets[row]:offsets[row+1]]) {
			out[row] = 1
		}
	}
}

// IsTokenByte reports whether a byte can be in a token: an ASCII letter or digit, or not ASCII.
func IsTokenByte(c byte) bool { return c >= 0x80 || c-'0' <= 9 || c|0x20-'a' < 26 }

// NextToken returns the first token of text and what follows it. The token is empty if there is none.
func NextToken(text []byte) (token, rest []byte) {
	start := 0
	for start < len(text) && !IsTokenByte(text[start]) {
		start++
	}
	end := start
	for end < len(text) && IsTokenByte(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}

// Token matches the strings that have one token.
type Token struct{ finder simd.Finder }

// NewToken returns a matcher of a token, in either ASCII case with fold. An empty token matches nothing.
func NewToken(token []byte, fold bool) Token { return Token{simd.NewFinder(token, fold)} }

// Match reports whether text has the token.
func (t Token) Match(text []byte) bool {
	for at := 0; t.finder.Len() > 0; {
		found := t.finder.Index(text[at:])
		if found < 0 {
			break
		}
		start := at + found
		at = start + t.finder.Len()
		if (start == 0 || !IsTokenByte(text[start-1])) && (at == len(text) || !IsTokenByte(text[at])) {
			return true
		}
	}
	return false
}

// MatchRows implements [Matcher].
func (t Token) MatchRows(offsets []uint32, data []byte, out []uint8) {
	matchRows(t.finder, t.Match, offsets, data, out)
}
