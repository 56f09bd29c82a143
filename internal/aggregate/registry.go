package aggregate

import (
	"maps"
	"slices"
	"strings"
)

// Definition describes one aggregate function, without combinators.
type Definition struct {
	Name            string
	Aliases         []string
	CaseInsensitive bool // of the name and the aliases
	// Parameters and Syntax list what goes in the first and second parentheses of
	// quantile(level)(x). Names in brackets are optional, and an ellipsis allows any number more.
	Parameters string
	Syntax     string
	Summary    string // one sentence

	nulls   nullRule
	ordered bool
	bind    func(c *call) (*Function, error)
}

// nullRule is what a function does with Nullable arguments.
type nullRule uint8

const (
	nullIfNone    nullRule = iota // skips rows with a NULL, and gives NULL if that is all of them
	defaultIfNone                 // skips them, and the result is never NULL
	seesNulls                     // takes them as they are
)

var (
	definitions []*Definition
	byName      = map[string]*Definition{}
	byLowerName = map[string]*Definition{}
)

func register(definition Definition) {
	definitions = append(definitions, &definition)
	for _, name := range append([]string{definition.Name}, definition.Aliases...) {
		if byName[name] != nil {
			panic("aggregate: " + name + " is registered twice")
		}
		byName[name] = &definition
		if definition.CaseInsensitive {
			byLowerName[strings.ToLower(name)] = &definition
		}
	}
}

// Lookup returns the function with that name or alias, without combinators, or nil.
func Lookup(name string) *Definition {
	if definition := byName[name]; definition != nil {
		return definition
	}
	return byLowerName[strings.ToLower(name)]
}

// All returns every function, by name.
func All() []*Definition {
	return slices.SortedFunc(slices.Values(definitions), func(a, b *Definition) int { return strings.Compare(a.Name, b.Name) })
}

// Names returns every name and alias, without combinators, sorted.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }

// Combinator is a suffix that changes what a function takes or gives, as If does in sumIf.
type Combinator struct {
	Suffix  string
	Summary string // one sentence

	// bind resolves the call, whose name without the suffix is inner.
	bind func(c *call, inner string) (*Function, error)
}

var combinators []*Combinator

func registerCombinator(combinator Combinator) {
	combinators = append(combinators, &combinator)
	slices.SortFunc(combinators, func(a, b *Combinator) int { return strings.Compare(a.Suffix, b.Suffix) })
}

// Combinators returns every combinator, by suffix.
func Combinators() []*Combinator { return slices.Clone(combinators) }

// cutCombinator returns the longest combinator that ends the name, or nil, and the rest of the name.
func cutCombinator(name string) (found *Combinator, inner string) {
	inner = name
	for _, combinator := range combinators {
		if rest, ok := strings.CutSuffix(name, combinator.Suffix); ok && len(rest) < len(inner) {
			found, inner = combinator, rest
		}
	}
	return found, inner
}
