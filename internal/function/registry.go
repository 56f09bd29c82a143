package function

import (
	"maps"
	"math"
	"slices"
	"strings"
)

var (
	definitions []*Definition
	byName      = map[string]*Definition{}
	byLowerName = map[string]*Definition{}
)

// Register adds a function. Call it from an init function.
func Register(definition Definition) {
	definitions = append(definitions, &definition)
	for _, name := range append([]string{definition.Name}, definition.Aliases...) {
		if byName[name] != nil {
			panic("function: " + name + " is registered twice")
		}
		byName[name] = &definition
		if definition.CaseInsensitive {
			byLowerName[strings.ToLower(name)] = &definition
		}
	}
}

// Lookup returns the function with that name or alias, or nil.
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

// Names returns every name and alias, in no order.
func Names() []string { return slices.Collect(maps.Keys(byName)) }

// Arity returns the fewest and most arguments that a syntax such as "s, offset[, length]" allows.
func Arity(syntax string) (fewest, most int) {
	depth, inName := 0, false
	for _, c := range syntax {
		isName := !strings.ContainsRune("[], .", c)
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case isName && !inName:
			if most++; depth == 0 {
				fewest++
			}
		}
		inName = isName
	}
	if strings.Contains(syntax, "...") {
		most = math.MaxInt
	}
	return fewest, most
}
