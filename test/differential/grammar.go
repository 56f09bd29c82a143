package main

import (
	"embed"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// The grammar's files are lists of rules. A rule is a [name] and then its forms, one to a line:
//
//	[int]
//	= {1|i32|u8}                 a leaf: what ends an expression that is deep enough
//	{plus|minus}($int, $int)     a choice, and two uses of a rule
//	3* length($str)              a weight; by default, the size of the choice that starts the line
//
// Choices nest, and a backslash makes the next of {|}$ plain. A rule's first form and a choice's
// first branch are the simplest, which is where shrinking leads.
//
//go:embed grammar/*.txt
var grammarFiles embed.FS

// rule is a named rule, or a choice inside a form.
type rule struct {
	leaves, forms []*form
}

// form is text with a hole between each two pieces.
type form struct {
	weight int
	text   []string
	holes  []*rule
}

type grammar map[string]*rule

var (
	linePrefix = regexp.MustCompile(`^(= )?(?:(\d+)\* )?`)
	ruleName   = regexp.MustCompile(`^\[([a-zA-Z]+)\]$`)
	ruleUse    = regexp.MustCompile(`^\$([a-zA-Z]+)`)
)

func loadGrammar() (grammar, error) {
	g := grammar{}
	names, err := fs.Glob(grammarFiles, "grammar/*.txt")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := grammarFiles.ReadFile(name)
		if err == nil {
			err = g.read(string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for name, r := range g {
		if len(r.leaves)+len(r.forms) == 0 {
			return nil, fmt.Errorf("the grammar uses $%s and does not define it", name)
		}
	}
	return g, nil
}

func (g grammar) rule(name string) *rule {
	if g[name] == nil {
		g[name] = &rule{}
	}
	return g[name]
}

func (g grammar) read(text string) error {
	var current *rule
	for number, line := range strings.Split(text, "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if name := ruleName.FindStringSubmatch(line); name != nil {
			current = g.rule(name[1])
			continue
		}
		prefix := linePrefix.FindStringSubmatch(line)
		f, rest := g.readForm(line[len(prefix[0]):] + "\n")
		if rest != "\n" || current == nil {
			return fmt.Errorf("line %d has unbalanced braces, or no rule above it", number+1)
		}
		if weight, err := strconv.Atoi(prefix[2]); err == nil {
			f.weight = weight
		} else if line[len(prefix[0])] == '{' {
			f.weight = len(f.holes[0].forms)
		}
		if prefix[1] != "" {
			current.leaves = append(current.leaves, f)
		} else {
			current.forms = append(current.forms, f)
		}
	}
	return nil
}

// readForm reads up to the end of a branch or of the line, and returns the text from there.
func (g grammar) readForm(s string) (f *form, rest string) {
	f = &form{weight: 1, text: []string{""}}
	addHole := func(r *rule) { f.holes, f.text = append(f.holes, r), append(f.text, "") }
	for s != "" && !strings.ContainsAny(s[:1], "|}\n") {
		switch use := ruleUse.FindString(s); {
		case use != "":
			addHole(g.rule(use[1:]))
			s = s[len(use):]
		case s[0] == '{':
			choice := &rule{}
			for more := true; more; more = strings.HasPrefix(s, "|") {
				var branch *form
				branch, s = g.readForm(s[1:])
				choice.forms = append(choice.forms, branch)
			}
			addHole(choice)
			s = s[min(1, len(s)):]
		default:
			if s[0] == '\\' && strings.ContainsAny(s[1:2], "{|}$") {
				s = s[1:]
			}
			f.text[len(f.text)-1] += s[:1]
			s = s[1:]
		}
	}
	return f, s
}

// node is a piece of a statement: one form of a rule, with its holes filled. It never changes.
type node struct {
	rule     *rule
	form     *form
	children []*node
}

// statement returns the statement of that number in a seed's sequence.
func (g grammar) statement(start string, seed uint64, number int) *node {
	return g[start].generate(rand.New(rand.NewPCG(seed, uint64(number))), 0)
}

// leafChance is how often a rule gives a leaf, by how deep in an expression it is.
var leafChance = [...]float64{0, 0.75, 0.85, 1}

func (r *rule) generate(random *rand.Rand, depth int) *node {
	forms := r.forms
	if len(r.leaves) > 0 {
		if len(forms) == 0 || random.Float64() < leafChance[min(depth, len(leafChance)-1)] {
			forms = r.leaves
		}
		depth++
	}
	total := 0
	for _, f := range forms {
		total += f.weight
	}
	n := &node{rule: r}
	for i, ticket := 0, random.IntN(total); ticket >= 0; i++ {
		n.form, ticket = forms[i], ticket-forms[i].weight
	}
	for _, hole := range n.form.holes {
		n.children = append(n.children, hole.generate(random, depth))
	}
	return n
}

func (n *node) String() string {
	var text strings.Builder
	text.WriteString(n.form.text[0])
	for i, child := range n.children {
		text.WriteString(child.String() + n.form.text[i+1])
	}
	return text.String()
}
