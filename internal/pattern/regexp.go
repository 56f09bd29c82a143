package pattern

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/simd"
)

// Regexp is a regular expression in RE2's syntax, where a dot matches a newline too.
//
// It runs by backtracking, which on everyday patterns is many times quicker than package regexp.
// A search that takes more than its share of steps is handed to that package, so that time stays
// linear in the text.
type Regexp struct {
	start    *step // nil if only package regexp can run the pattern
	anchored bool  // it can match only at the start
	required simd.Finder
	prefix   simd.Finder // what every match starts with
	linear   *regexp.Regexp
	// resumed is the pattern as group 1, after one character of context: package regexp
	// cannot start in the middle of a text.
	resumed func() (*regexp.Regexp, error)
}

// CompileRegexp parses a regular expression.
func CompileRegexp(pattern string) (*Regexp, error) {
	linear, err := regexp.Compile("(?s)" + pattern)
	if err != nil {
		return nil, fault.New(fault.CannotCompileRegexp, "Cannot compile the regular expression %s: %s",
			pattern, strings.Replace(err.Error(), "(?s)", "", 1))
	}
	tree, err := syntax.Parse(pattern, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, fault.New(fault.CannotCompileRegexp, "Cannot compile the regular expression %s: %w", pattern, err)
	}
	r := &Regexp{linear: linear, start: compile(tree.Simplify())}
	r.resumed = sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile("(?s:.)(" + tree.String() + ")") })
	first := r.start
	for first != nil && first.op == opCapture {
		first = first.next
	}
	if r.anchored = first != nil && first.op == opAssert && first.assertion == syntax.EmptyBeginText; !r.anchored {
		r.required = requiredLiteral(tree)
	}
	// Searching for the start also says where to try, which makes up for a few bytes less.
	const telling = 3
	if first != nil && first.op == opLiteral {
		if r.prefix = simd.NewFinder([]byte(first.literal), false); r.prefix.Len() >= telling {
			r.required = r.prefix
		}
	}
	return r, nil
}

// requiredLiteral returns the longest string that is plainly in every match.
func requiredLiteral(tree *syntax.Regexp) (longest simd.Finder) {
	switch tree.Op {
	case syntax.OpLiteral:
		text, fold := string(tree.Rune), tree.Flags&syntax.FoldCase != 0
		// K and S have cases outside ASCII, and the replacement character stands for any invalid byte.
		if !strings.ContainsRune(text, utf8.RuneError) && (!fold || IsASCII([]byte(text)) && !strings.ContainsAny(text, "KSks")) {
			return simd.NewFinder([]byte(text), fold)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range tree.Sub {
			if literal := requiredLiteral(sub); literal.Len() > longest.Len() {
				longest = literal
			}
		}
	default:
	}
	return longest
}

// Groups returns the number of capturing groups.
func (r *Regexp) Groups() int { return r.linear.NumSubexp() }

// Match reports whether text holds a match.
func (r *Regexp) Match(text []byte) bool { return r.Find(text, 0, nil) }

// MatchRows implements [Matcher].
func (r *Regexp) MatchRows(offsets []uint32, data []byte, out []uint8) {
	matchRows(r.required, r.Match, offsets, data, out)
}

// Spans is where a match and its groups start and end, in pairs; -1 for a group that took no part.
type Spans []int

// NewSpans returns room for a match and that many of its groups.
func NewSpans(groups int) Spans { return make(Spans, 2*groups+2) }

// Group returns the text of a group; group 0 is the whole match.
func (s Spans) Group(text []byte, group int) []byte {
	if s[2*group] < 0 {
		return nil
	}
	return text[s[2*group]:s[2*group+1]]
}

// Find looks for the first match that starts at or after from, and fills spans, which may be nil.
func (r *Regexp) Find(text []byte, from int, spans Spans) bool {
	if r.anchored && from > 0 || r.required.Len() > max(1, r.prefix.Len()) && r.required.Index(text[from:]) < 0 {
		return false
	}
	if r.start == nil {
		return r.findLinear(text, from, spans)
	}
	for i := range spans {
		spans[i] = -1
	}
	m := machine{text: text, spans: spans, budget: baseBudget + budgetPerByte*(len(text)-from)}
	for at := from; ; {
		if r.prefix.Len() > 0 {
			skipped := r.prefix.Index(text[at:])
			if at += skipped; skipped < 0 {
				return false
			}
		}
		for !r.anchored && at < len(text) && text[at] < utf8.RuneSelf && !r.start.first[text[at]] {
			at++
		}
		if r.anchored || r.start.first[m.peek(at)] {
			end := m.run(r.start, at, 0)
			if m.budget < 0 {
				return r.findLinear(text, from, spans)
			}
			if end >= 0 {
				if spans != nil {
					spans[0], spans[1] = at, end
				}
				return true
			}
		}
		if r.anchored || at == len(text) {
			return false
		}
		at += m.width(at)
	}
}

func (r *Regexp) findLinear(text []byte, from int, spans Spans) bool {
	if from == 0 {
		if spans == nil {
			return r.linear.Match(text)
		}
		found := r.linear.FindSubmatchIndex(text)
		copy(spans, found)
		return found != nil
	}
	resumed, err := r.resumed()
	if err != nil {
		panic(fault.New(fault.CannotCompileRegexp, "The regular expression is too large: %w", err))
	}
	_, context := utf8.DecodeLastRune(text[:from])
	found := resumed.FindSubmatchIndex(text[from-context:])
	for i := 0; found != nil && i < len(spans); i++ {
		if spans[i] = found[i+2]; spans[i] >= 0 {
			spans[i] += from - context
		}
	}
	return found != nil
}
