package pattern

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/simd"
)

// LikeLiterals returns the literal text of a LIKE pattern: it is split at each %, and each of
// those segments at each _. So a_b% gives [[a b] [""]].
func LikeLiterals(pattern string) ([][]string, error) {
	var segments [][]string
	var segment []string
	var literal []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '%':
			segments, segment, literal = append(segments, append(segment, string(literal))), nil, nil
		case c == '_':
			segment, literal = append(segment, string(literal)), nil
		case c == '\\' && i+1 == len(pattern):
			return nil, fault.New(fault.CannotParseEscapeSequence, "Invalid escape sequence at the end of LIKE pattern '%s'", pattern)
		case c == '\\' && strings.IndexByte(`%_\`, pattern[i+1]) >= 0:
			i++
			fallthrough
		default:
			literal = append(literal, pattern[i])
		}
	}
	return append(segments, append(segment, string(literal))), nil
}

// CompileLike returns the matcher of a LIKE pattern, or with fold of an ILIKE pattern.
func CompileLike(pattern string, fold bool) (Matcher, error) {
	literals, err := LikeLiterals(pattern)
	if err != nil {
		return nil, err
	}
	if fold && !IsASCII([]byte(pattern)) {
		return CompileRegexp("(?i)" + likeAsRegexp(literals))
	}
	l := &like{}
	for i, texts := range literals {
		var s segment
		for j, text := range texts {
			finder := simd.NewFinder([]byte(text), fold)
			s = append(s, finder)
			// A prefix is quicker to compare than to search for.
			if finder.Len() > l.required.Len() && i+j > 0 {
				l.required = finder
			}
		}
		l.segments = append(l.segments, s)
	}
	if l.segments[0][0].Len() > 0 {
		l.required = simd.Finder{}
	}
	l.onlyRequired = len(literals) == 3 && l.segments[0].isEmpty() && len(literals[1]) == 1 && l.segments[2].isEmpty()
	return l, nil
}

func likeAsRegexp(literals [][]string) string {
	segments := make([]string, len(literals))
	for i, texts := range literals {
		quoted := make([]string, len(texts))
		for j, text := range texts {
			quoted[j] = regexp.QuoteMeta(text)
		}
		segments[i] = strings.Join(quoted, ".")
	}
	return "^" + strings.Join(segments, ".*") + "$"
}

// IsASCII reports whether every byte of text is below 0x80.
func IsASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}

type like struct {
	segments     []segment // with a % between each two
	required     simd.Finder
	onlyRequired bool // the pattern is %required%
}

// segment is literals with one character of any kind between each two.
type segment []simd.Finder

func (s segment) isEmpty() bool { return len(s) == 1 && s[0].Len() == 0 }

// cutPrefix returns what follows the segment at the start of text.
func (s segment) cutPrefix(text []byte) (rest []byte, ok bool) {
	for i, literal := range s {
		if i > 0 {
			_, size := utf8.DecodeRune(text)
			if text = text[size:]; size == 0 {
				return nil, false
			}
		}
		if len(text) < literal.Len() || !literal.Equal(text[:literal.Len()]) {
			return nil, false
		}
		text = text[literal.Len():]
	}
	return text, true
}

// cutSuffix returns what precedes the segment at the end of text.
func (s segment) cutSuffix(text []byte) (rest []byte, ok bool) {
	for i := len(s) - 1; ; i-- {
		start := len(text) - s[i].Len()
		if start < 0 || !s[i].Equal(text[start:]) {
			return nil, false
		}
		if text = text[:start]; i == 0 {
			return text, true
		}
		_, size := utf8.DecodeLastRune(text)
		if text = text[:start-size]; size == 0 {
			return nil, false
		}
	}
}

// cutFirst returns what follows the segment's first match in text.
func (s segment) cutFirst(text []byte) (rest []byte, ok bool) {
	for {
		found := s[0].Index(text)
		if found < 0 {
			return nil, false
		}
		if rest, ok = s.cutPrefix(text[found:]); ok || found == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRune(text[found:])
		text = text[found+size:]
	}
}

func (l *like) Match(text []byte) bool {
	text, ok := l.segments[0].cutPrefix(text)
	last := len(l.segments) - 1
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	text, ok = l.segments[last].cutSuffix(text)
	for i := 1; ok && i < last; i++ {
		text, ok = l.segments[i].cutFirst(text)
	}
	return ok
}

func (l *like) MatchRows(offsets []uint32, data []byte, out []uint8) {
	switch prefix := l.segments[0][0]; {
	case l.onlyRequired:
		matchRows(l.required, nil, offsets, data, out)
	case prefix.Len() > 0:
		for row := range out {
			text := data[offsets[row]:offsets[row+1]]
			if out[row] = 0; prefix.MayStart(text) && l.Match(text) {
				out[row] = 1
			}
		}
	default:
		matchRows(l.required, l.Match, offsets, data, out)
	}
}
