package pattern

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

type opcode uint8

const (
	opAccept  opcode = iota
	opLiteral        // these bytes
	opOne            // one character of the class
	opRun            // as many characters of the class as let the rest match
	opSplit          // next, or failing that other
	opCapture        // note the position in a slot of the spans
	opAssert         // ^, $, \b and their kin
)

// endOfText stands after the 256 bytes in a step's first.
const endOfText = 256

// maxSteps bounds the memory and the time spent on compiling a pattern for backtracking.
const maxSteps = 500

// step is one instruction of a compiled pattern.
type step struct {
	op opcode
	// certain means that the step need never be undone. For opRun and opSplit, the next byte
	// settles the choice; for opCapture, every match passes through it.
	certain     bool
	assertion   syntax.EmptyOp
	slot        int
	literal     string
	class       *class
	next, other *step
	first       [endOfText + 1]bool // what a match from here can start with
}

// class is a set of characters.
type class struct {
	bytes  [256]bool // the ASCII members; and the other bytes, if all other characters are members
	ranges []rune    // if only some of those are: all the members, as pairs of first and last
}

func newClass(ranges []rune) *class {
	c := &class{}
	for pair := range slices.Chunk(ranges, 2) {
		last := min(pair[1], unicode.MaxASCII)
		if pair[0] <= utf8.RuneSelf && pair[1] == unicode.MaxRune {
			last = 0xff
		} else if pair[1] > unicode.MaxASCII {
			c.ranges = ranges
		}
		for b := pair[0]; b <= last; b++ {
			c.bytes[b] = true
		}
	}
	return c
}

// width returns the length of the member at the start of text, or 0.
func (c *class) width(text []byte) int {
	r, size := utf8.DecodeRune(text)
	if size == 0 || c.bytes[text[0]] {
		return size
	}
	if i, found := slices.BinarySearch(c.ranges, r); found || i%2 == 1 {
		return size
	}
	return 0
}

// classOf returns the class of a tree that matches exactly one character, or nil.
func classOf(tree *syntax.Regexp) *class {
	switch {
	case tree.Op == syntax.OpCharClass:
		return newClass(tree.Rune)
	case tree.Op == syntax.OpAnyChar:
		return newClass([]rune{0, unicode.MaxRune})
	case tree.Op == syntax.OpAnyCharNotNL:
		return newClass([]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune})
	case tree.Op == syntax.OpLiteral && len(tree.Rune) == 1:
		return classOfRune(tree.Rune[0], tree.Flags)
	}
	return nil
}

func classOfRune(r rune, flags syntax.Flags) *class {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); other != r && flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return newClass(ranges)
}

type compiler struct {
	steps       []*step
	unsupported bool
}

// compile returns the first step of a simplified tree, or nil if backtracking does not suit it.
func compile(tree *syntax.Regexp) *step {
	var c compiler
	start := c.emit(tree, c.add(step{op: opAccept}), true)
	if c.unsupported {
		return nil
	}
	for changed := true; changed; {
		changed = false
		for _, s := range c.steps {
			before := s.first
			s.findFirst()
			changed = changed || s.first != before
		}
	}
	for _, s := range c.steps {
		s.findCertain()
	}
	return start
}

func (c *compiler) add(s step) *step {
	c.steps = append(c.steps, &s)
	c.unsupported = c.unsupported || len(c.steps) > maxSteps
	return &s
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// emit returns steps that match the tree and go on to next. Always says that every match passes through them.
func (c *compiler) emit(tree *syntax.Regexp, next *step, always bool) *step {
	if c.unsupported {
		return next
	}
	switch tree.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, utf8.RuneError) {
			return c.add(step{op: opLiteral, literal: string(tree.Rune), next: next})
		}
		for _, r := range slices.Backward(tree.Rune) {
			next = c.add(step{op: opOne, class: classOfRune(r, tree.Flags), next: next})
		}
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return c.add(step{op: opOne, class: classOf(tree), next: next})
	case syntax.OpConcat:
		for _, sub := range slices.Backward(tree.Sub) {
			next = c.emit(sub, next, always)
		}
	case syntax.OpCapture:
		next = c.add(step{op: opCapture, slot: 2*tree.Cap + 1, certain: always, next: next})
		return c.add(step{op: opCapture, slot: 2 * tree.Cap, certain: always, next: c.emit(tree.Sub[0], next, always)})
	case syntax.OpAlternate:
		other := c.emit(tree.Sub[len(tree.Sub)-1], next, false)
		for _, sub := range slices.Backward(tree.Sub[:len(tree.Sub)-1]) {
			other = c.add(step{op: opSplit, next: c.emit(sub, next, false), other: other})
		}
		return other
	case syntax.OpQuest, syntax.OpStar, syntax.OpPlus:
		return c.emitRepeat(tree, next)
	default:
		assertion, ok := assertions[tree.Op]
		c.unsupported = !ok
		return c.add(step{op: opAssert, assertion: assertion, next: next})
	}
	return next
}

func (c *compiler) emitRepeat(tree *syntax.Regexp, next *step) *step {
	sub, greedy := tree.Sub[0], tree.Flags&syntax.NonGreedy == 0
	if members := classOf(sub); members != nil && greedy && tree.Op != syntax.OpQuest {
		run := c.add(step{op: opRun, class: members, next: next})
		if tree.Op == syntax.OpStar {
			return run
		}
		return c.add(step{op: opOne, class: members, next: run})
	}
	split := c.add(step{op: opSplit})
	after := next
	if tree.Op != syntax.OpQuest {
		after, c.unsupported = split, c.unsupported || mayBeEmpty(sub)
	}
	body := c.emit(sub, after, false)
	if split.next, split.other = body, next; !greedy {
		split.next, split.other = next, body
	}
	if tree.Op == syntax.OpPlus {
		return body
	}
	return split
}

func mayBeEmpty(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, mayBeEmpty)
	default:
		return true
	}
}

func (c *class) mayStartWith(b int) bool {
	return b != endOfText && (c.bytes[b] || b >= utf8.RuneSelf && c.ranges != nil)
}

func (s *step) findFirst() {
	for b := range s.first {
		switch s.op {
		case opAccept:
			s.first[b] = true
		case opLiteral:
			s.first[b] = b == int(s.literal[0])
		case opOne:
			s.first[b] = s.class.mayStartWith(b)
		case opRun:
			s.first[b] = s.class.mayStartWith(b) || s.next.first[b]
		case opSplit:
			s.first[b] = s.next.first[b] || s.other.first[b]
		case opCapture, opAssert:
			s.first[b] = s.next.first[b] && (s.assertion != syntax.EmptyEndText || b == endOfText)
		}
	}
}

func (s *step) findCertain() {
	if s.op != opRun && s.op != opSplit {
		return
	}
	for b, follows := range s.next.first {
		if follows && (s.op == opRun && s.class.mayStartWith(b) || s.op == opSplit && s.other.first[b]) {
			return
		}
	}
	s.certain = true
}
