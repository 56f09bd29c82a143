package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

// A search may take this many steps, and nest this deep, before package regexp takes over.
// More would let costly patterns waste longer; fewer would hand over harmless ones.
const (
	baseBudget    = 1000
	budgetPerByte = 32
	maxDepth      = 2000
)

// machine is the state of one backtracking search.
type machine struct {
	text   []byte
	spans  Spans
	budget int
}

func (m *machine) peek(at int) int {
	if uint(at) < uint(len(m.text)) {
		return int(m.text[at])
	}
	return endOfText
}

// width returns the length of the character at a place before the end.
func (m *machine) width(at int) int {
	if m.text[at] < utf8.RuneSelf {
		return 1
	}
	_, size := utf8.DecodeRune(m.text[at:])
	return size
}

// run returns where a match of the steps from a place ends, or -1.
func (m *machine) run(s *step, at, depth int) int {
	if depth > maxDepth {
		m.budget = -1
	}
	for text := m.text; m.budget >= 0; s = s.next {
		m.budget--
	dispatch:
		switch s.op {
		case opAccept:
			return at
		case opLiteral:
			end := at + len(s.literal)
			if end > len(text) || !startsWith(text[at:end], s.literal) {
				return -1
			}
			at = end
		case opOne:
			if at < len(text) && text[at] < utf8.RuneSelf && s.class.bytes[text[at]] {
				at++
			} else if size := s.class.width(text[at:]); size > 0 {
				at += size
			} else {
				return -1
			}
		case opRun:
			end := s.class.skip(text, at)
			if m.budget -= end - at; !s.certain {
				return m.giveBack(s.next, at, end, depth)
			}
			at = end
		case opSplit:
			if s.next.first[m.peek(at)] {
				if s.certain {
					continue
				}
				if end := m.run(s.next, at, depth+1); end >= 0 {
					return end
				}
			}
			s = s.other
			goto dispatch
		case opCapture:
			if s.slot < len(m.spans) {
				if !s.certain {
					return m.tryCapture(s, at, depth)
				}
				m.spans[s.slot] = at
			}
		case opAssert:
			if (at != 0 || s.assertion != syntax.EmptyBeginText) && m.context(at)&s.assertion == 0 {
				return -1
			}
		}
	}
	return -1
}

// startsWith compares in line: literals are mostly too short to repay a call.
func startsWith(text []byte, literal string) bool {
	text = text[:len(literal)]
	for i, c := range text {
		if c != literal[i] {
			return false
		}
	}
	return true
}

// skip returns the end of the run of members that starts at a place.
func (c *class) skip(text []byte, at int) int {
	for {
		for uint(at) < uint(len(text)) && c.bytes[text[at]] {
			at++
		}
		if c.ranges == nil {
			return at
		}
		size := c.width(text[at:])
		if at += size; size == 0 {
			return at
		}
	}
}

// giveBack tries the rest of the pattern after ever less of a run.
func (m *machine) giveBack(rest *step, start, end, depth int) int {
	for m.budget >= 0 {
		if rest.first[m.peek(end)] {
			if matched := m.run(rest, end, depth+1); matched >= 0 {
				return matched
			}
		}
		if end == start {
			break
		}
		size := 1
		if m.text[end-1] >= utf8.RuneSelf {
			_, size = utf8.DecodeLastRune(m.text[start:end])
		}
		end -= size
	}
	return -1
}

func (m *machine) tryCapture(s *step, at, depth int) int {
	before := m.spans[s.slot]
	m.spans[s.slot] = at
	end := m.run(s.next, at, depth+1)
	if end < 0 {
		m.spans[s.slot] = before
	}
	return end
}

// context returns the assertions that hold at a place. They look only at ASCII, so bytes do for runes.
func (m *machine) context(at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(m.text[at-1])
	}
	if at < len(m.text) {
		after = rune(m.text[at])
	}
	return syntax.EmptyOpContext(before, after)
}
