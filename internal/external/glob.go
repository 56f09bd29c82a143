package external

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	globCharacters = "*?{"
	// mostChoices bounds the texts that one pair of braces stands for.
	mostChoices = 100_000
)

// Glob matches paths. In its pattern * is any text without a slash, ** any text, ? one character
// other than a slash, {a,b} one of some texts, and {01..10} one of some numbers.
type Glob struct {
	// Prefix starts every path that matches.
	Prefix string

	matcher *regexp.Regexp // nil if only the Prefix itself matches
	slashes int            // the most that a match holds, or -1 for any number
}

// CompileGlob returns the glob of a pattern.
func CompileGlob(pattern string) (*Glob, error) {
	first := strings.IndexAny(pattern, globCharacters)
	if first < 0 {
		return &Glob{Prefix: pattern}, nil
	}
	if !utf8.ValidString(pattern) {
		return nil, fault.New(fault.BadArguments, "A pattern with globs must be UTF-8")
	}
	g := &Glob{Prefix: pattern[:first], slashes: strings.Count(pattern, "/")}
	if strings.Contains(pattern, "**") {
		g.slashes = -1
	}
	groups, err := splitBraces(pattern)
	if err != nil {
		return nil, err
	}
	var expression strings.Builder
	for _, choices := range groups {
		for i, choice := range choices {
			choices[i] = strings.TrimPrefix(wildcards.Replace(regexp.QuoteMeta(startMark(&expression)+choice)), startMark(&expression))
		}
		expression.WriteString("(?:" + strings.Join(choices, "|") + ")")
	}
	if g.matcher, err = regexp.Compile("(?s)^" + expression.String() + "$"); err != nil {
		return nil, fault.New(fault.BadArguments, "The pattern's globs are too large")
	}
	return g, nil
}

// startMark returns the slash that lets a leading **/ match no folder, as one further in does.
func startMark(written *strings.Builder) string {
	if written.Len() == 0 {
		return "/"
	}
	return ""
}

var wildcards = strings.NewReplacer(`/\*\*/`, `/(?:.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`)

// IsLiteral reports whether the pattern holds no glob.
func (g *Glob) IsLiteral() bool { return g.matcher == nil }

// Match reports whether a whole path matches.
func (g *Glob) Match(path string) bool {
	return g.IsLiteral() && path == g.Prefix || !g.IsLiteral() && g.matcher.MatchString(path)
}

// mayEnter reports whether a path under the folder could match.
func (g *Glob) mayEnter(folder string) bool {
	folder += "/"
	return (g.slashes < 0 || strings.Count(folder, "/") <= g.slashes) &&
		(strings.HasPrefix(folder, g.Prefix) || strings.HasPrefix(g.Prefix, folder))
}

var (
	braces      = regexp.MustCompile(`\{[^{}]*\}`)
	numberRange = regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})$`)
)

// splitBraces cuts a pattern into pieces, each a list of the texts that may stand there.
func splitBraces(pattern string) (groups [][]string, err error) {
	at, total := 0, 0
	for _, span := range braces.FindAllStringIndex(pattern, -1) {
		choices, err := choicesOf(pattern[span[0]+1 : span[1]-1])
		if total += len(choices); err != nil || total > mostChoices {
			return nil, errTooManyChoices
		}
		groups, at = append(groups, []string{pattern[at:span[0]]}, choices), span[1]
	}
	return append(groups, []string{pattern[at:]}), nil
}

var errTooManyChoices = fault.New(fault.BadArguments, "The pattern's braces stand for more than %d texts", mostChoices)

func choicesOf(inside string) (choices []string, _ error) {
	ends := numberRange.FindStringSubmatch(inside)
	if ends == nil {
		return strings.Split(inside, ","), nil
	}
	first, _ := strconv.ParseInt(ends[1], 10, 64) // 18 digits fit
	last, _ := strconv.ParseInt(ends[2], 10, 64)
	if max(first, last)-min(first, last) >= mostChoices {
		return nil, errTooManyChoices
	}
	width := 0
	for _, end := range ends[1:] {
		if len(end) > 1 && end[0] == '0' {
			width = max(len(ends[1]), len(ends[2]))
		}
	}
	for n := min(first, last); n <= max(first, last); n++ {
		choices = append(choices, fmt.Sprintf("%0*d", width, n))
	}
	return choices, nil
}

// expandBraces returns every text that a pattern's braces stand for, in order.
func expandBraces(pattern string, limit int64) ([]string, error) {
	groups, err := splitBraces(pattern)
	texts := []string{""}
	for _, choices := range groups {
		if int64(len(texts))*int64(len(choices)) > limit {
			return nil, fault.New(fault.BadArguments, "The pattern stands for more than %d addresses, which is %s", limit, mostAddresses.Name())
		}
		var longer []string
		for _, text := range texts {
			for _, choice := range choices {
				longer = append(longer, text+choice)
			}
		}
		texts = longer
	}
	return texts, err
}
