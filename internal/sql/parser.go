package sql

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	// DefaultDepth bounds the height of a tree, and so the recursion of all that walk one.
	DefaultDepth = 1000
	// maxRepeated bounds the tokens that BETWEEN may repeat, which nesting would double each time.
	maxRepeated = 1 << 20
	// placeholderMark starts the name that stands for an Identifier parameter. No real name has it.
	placeholderMark = "\x00"
)

// parser is a recursive-descent parser. Its rules panic with a *syntaxError or a refusal, which
// [run] returns as an error.
type parser struct {
	text string
	cursor
	expected       []string     // what was looked for in vain at tok
	furthest       *syntaxError // the best failure among abandoned attempts
	failedAttempts map[int]bool // by position, so that none is made twice
	parameters     map[string]string
	needParameters bool
	maxDepth       int
}

// cursor is the state that an abandoned attempt restores.
type cursor struct {
	tok      token
	consumed int // the end of the token before tok
	depth    int // tree levels above the node being parsed
	deepest  int // the lowest level of the subtree being parsed
	groups   int // open parentheses that only group
	size     int // tokens so far, with repeats
	repeated int
}

type syntaxError struct {
	at      token
	problem string
	options []string
}

// refusal is a failure that no other reading of the text could avoid.
type refusal struct{ err error }

func newParser(text string) *parser {
	return &parser{text: text, cursor: cursor{tok: scan(text, 0)}, maxDepth: DefaultDepth}
}

func run[T any](p *parser, rule func(*parser) T) (result T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *syntaxError:
			if p.furthest != nil && p.furthest.at.pos > cause.at.pos {
				cause = p.furthest
			}
			err = fault.New(fault.SyntaxError, "Syntax error %s: %s", p.place(cause.at), cause.describe())
		case refusal:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	return rule(p), nil
}

func (e *syntaxError) describe() string {
	if e.at.kind == badToken {
		return e.at.text
	}
	if e.problem != "" {
		return e.problem
	}
	var options []string
	for _, option := range e.options {
		if !isWordByte(option[0]) {
			option = "'" + option + "'"
		}
		if !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	if len(options) == 1 {
		return "expected " + options[0]
	}
	return "expected one of: " + strings.Join(options, ", ")
}

func (p *parser) place(t token) string {
	before := p.text[:t.pos]
	line, column := strings.Count(before, "\n")+1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])+1
	where := "at line " + strconv.Itoa(line) + ", column " + strconv.Itoa(column)
	if t.kind == endToken {
		return where + ", at the end of the query"
	}
	// The error is logged, so it must quote no secret.
	shown := WithoutSecrets(p.text[:min(t.pos+4096, len(p.text))])
	shown = shown[min(len(WithoutSecrets(before)), len(shown)):]
	near, _, _ := strings.Cut(shown[:min(40, len(shown))], "\n")
	return where + ", near «" + strings.ToValidUTF8(strings.TrimSpace(near), "") + "»"
}

// fail reports that the current token is none of the things looked for.
func (p *parser) fail(expected ...string) {
	panic(&syntaxError{at: p.tok, options: slices.Concat(p.expected, expected)})
}

func (p *parser) failAt(t token, problem string) { panic(&syntaxError{at: t, problem: problem}) }

func (p *parser) refuse(code fault.Code, problem string) {
	panic(refusal{fault.New(code, "%s (%s)", problem, p.place(p.tok))})
}

// unsupported refuses by name any of the phrases, which are valid in ClickHouse.
func (p *parser) unsupported(prefix string, phrases ...string) {
	for _, phrase := range phrases {
		if p.at(phrase) {
			p.refuse(fault.NotImplemented, prefix+phrase+" is not supported")
		}
	}
}

// try runs a rule, and goes back if it meets a syntax error.
func (p *parser) try(rule func()) bool {
	start := p.cursor
	if p.failedAttempts[start.tok.pos] {
		return false
	}
	switch failure := catch(rule).(type) {
	case nil:
		return true
	case *syntaxError:
		if p.furthest == nil || failure.at.pos > p.furthest.at.pos {
			p.furthest = failure
		}
		if p.failedAttempts == nil {
			p.failedAttempts = map[int]bool{}
		}
		p.failedAttempts[start.tok.pos], p.cursor, p.expected = true, start, nil
		return false
	default:
		panic(failure) // only now that the stack is unwound: nested panics take quadratic time
	}
}

func catch(rule func()) (cause any) {
	defer func() { cause = recover() }()
	rule()
	return nil
}

// descend starts a subtree one level down. Its result goes to ascend.
func (p *parser) descend() (outer int) {
	outer, p.deepest = p.deepest, p.depth
	p.depth++
	p.grow()
	return outer
}

func (p *parser) ascend(outer int) { p.depth, p.deepest = p.depth-1, max(p.deepest, outer) }

// grow notes that the subtree so far has become the child of a new node.
func (p *parser) grow() {
	p.deepest++
	p.checkDepth(p.deepest)
}

func (p *parser) checkDepth(depth int) {
	if depth > p.maxDepth {
		p.refuse(fault.TooDeepRecursion, "Maximum parse depth ("+strconv.Itoa(p.maxDepth)+") exceeded: the query is nested too deeply; see max_parser_depth")
	}
}

func (p *parser) seek(pos int) {
	p.tok, p.consumed, p.expected = scan(p.text, pos), pos, p.expected[:0]
}

func (p *parser) advance() token {
	t := p.tok
	p.seek(t.end)
	p.size++
	return t
}

func (p *parser) after(t token) token { return scan(p.text, t.end) }
func (p *parser) peek() token         { return p.after(p.tok) }

// match returns the last token of a phrase of keywords and symbols, if the text goes on with it.
func (p *parser) match(phrase string) (token, bool) {
	for t := p.tok; ; t = p.after(t) {
		word, rest, more := strings.Cut(phrase, " ")
		if ok := t.is(word); !ok || !more {
			return t, ok
		}
		phrase = rest
	}
}

func (p *parser) at(phrase string) bool {
	_, ok := p.match(phrase)
	return ok
}

// skip passes a phrase if it is there, and does not offer it in error messages.
func (p *parser) skip(phrase string) bool {
	last, ok := p.match(phrase)
	if ok {
		p.tok = last
		p.advance()
	}
	return ok
}

func (p *parser) accept(phrase string) bool {
	if p.skip(phrase) {
		return true
	}
	p.expected = append(p.expected, phrase)
	return false
}

func (p *parser) expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if !p.accept(word) {
			p.fail()
		}
	}
}

// acceptOne passes and returns the first of the phrases that is there, if any.
func acceptOne[S ~string](p *parser, phrases ...S) S {
	for _, phrase := range phrases {
		if p.accept(string(phrase)) {
			return phrase
		}
	}
	return ""
}

func expectOne[S ~string](p *parser, phrases ...S) S {
	phrase := acceptOne(p, phrases...)
	if phrase == "" {
		p.fail()
	}
	return phrase
}

// clause returns what rule reads after the phrase, or nothing if the phrase is absent.
func clause[T any](p *parser, phrase string, rule func() T) (result T) {
	if p.accept(phrase) {
		return rule()
	}
	return result
}

// list reads one or more items separated by commas.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// listWhile is list, but leaves a comma if the token after it does not continue the list.
func listWhile[T any](p *parser, item func() T, continues func(token) bool) []T {
	items := []T{item()}
	for p.tok.is(",") && continues(p.peek()) {
		p.advance()
		items = append(items, item())
	}
	return items
}

// listUntil reads any number of items and the closing bracket. A last comma is allowed.
func listUntil[T any](p *parser, closing string, item func() T) (items []T) {
	for !p.accept(closing) {
		if items = append(items, item()); !p.accept(",") {
			p.expect(closing)
			break
		}
	}
	return items
}

func inParentheses[T any](p *parser, rule func() T) T {
	p.expect("(")
	result := rule()
	p.expect(")")
	return result
}

func parenthesizedList[T any](p *parser, item func() T) []T {
	return inParentheses(p, func() []T { return list(p, item) })
}

// oneOrMore reads one item, or a list of them in parentheses.
func oneOrMore[T any](p *parser, item func() T) []T {
	if p.tok.is("(") {
		return parenthesizedList(p, item)
	}
	return []T{item()}
}

func (p *parser) finish() {
	ended := false
	for p.skip(";") {
		ended = true
	}
	switch {
	case p.tok.kind == endToken:
	case ended:
		p.failAt(p.tok, "only one statement is allowed at a time")
	default:
		p.fail("the end of the query")
	}
}
