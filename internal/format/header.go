package format

import (
	"slices"
	"strings"
	"unicode"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Header returns the names of a schema's columns.
func Header(schema column.Schema) []string {
	names := make([]string, len(schema))
	for i, field := range schema {
		names[i] = field.Name
	}
	return names
}

// TypeNames returns the names of a schema's types.
func TypeNames(schema column.Schema) []string {
	names := make([]string, len(schema))
	for i, field := range schema {
		names[i] = field.Type.String()
	}
	return names
}

// MatchNames returns the column that each name means, or -1. A name that is no column's takes
// one that nothing else names, if the two differ only in case, spaces and underscores.
func MatchNames(names []string, schema column.Schema) []int {
	exact := make(map[string]int, len(schema))
	for i, field := range schema {
		exact[field.Name] = i + 1
	}
	targets, taken := make([]int, len(names)), make([]bool, len(schema))
	for at, name := range names {
		if targets[at] = exact[name] - 1; targets[at] >= 0 {
			taken[targets[at]] = true
		}
	}
	if !slices.Contains(targets, -1) {
		return targets
	}
	loose := make(map[string]int, len(schema))
	for i, field := range schema {
		if key := fold(field.Name); !taken[i] && key != "" && loose[key] == 0 {
			loose[key] = i + 1
		}
	}
	for at, name := range names {
		if targets[at] < 0 {
			targets[at] = loose[fold(name)] - 1
		}
	}
	return targets
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '\uFEFF' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// MatchHeader is [MatchNames] that refuses a header which names no column, or one twice.
func MatchHeader(names []string, options ReadOptions) ([]int, error) {
	known := slices.Concat(options.Schema, options.Unread)
	targets, seen := MatchNames(names, known), make([]bool, len(known))
	for at, i := range targets {
		switch {
		case i < 0 && names[at] != "" && !SkipUnknownFields.Get(options.Settings):
			return nil, UnknownField(names[at])
		case i < 0:
		case seen[i]:
			return nil, fault.New(fault.IncorrectData, "The input names the column %q twice", known[i].Name)
		default:
			if seen[i] = true; i >= len(options.Schema) {
				targets[at] = -1
			}
		}
	}
	if len(seen) > 0 && !slices.Contains(seen, true) && (len(names) > 0 || options.Unread == nil) {
		const shown = 8
		return nil, fault.New(fault.IncorrectData, "The input's header %.40q matches none of the columns %q",
			names[:min(len(names), shown)], Header(known[:min(len(seen), shown)]))
	}
	return targets, nil
}

// MatchOptionalHeader is [MatchHeader], unless the settings say to take the columns in order.
func MatchOptionalHeader(names []string, options ReadOptions) ([]int, error) {
	if names == nil || !UseHeader.Get(options.Settings) {
		names = Header(options.Schema)
		targets := make([]int, len(names))
		for i := range targets {
			targets[i] = i
		}
		return targets, nil
	}
	return MatchHeader(names, options)
}

// Heading says which rows stand above a format's data.
type Heading int

// The headings; each one's number is its count of rows.
const (
	NoHeading Heading = iota
	WithNames
	WithNamesAndTypes
)

// Headings lists them all.
var Headings = []Heading{NoHeading, WithNames, WithNamesAndTypes}

// String returns the suffix of a format's name.
func (h Heading) String() string { return [...]string{"", "WithNames", "WithNamesAndTypes"}[h] }

// Rows returns the heading of a schema.
func (h Heading) Rows(schema column.Schema) [][]string {
	return [][]string{Header(schema), TypeNames(schema)}[:h]
}

// ParseHeading returns the schema that a row of names and a row of types declare.
func ParseHeading(names, types []string) (column.Schema, error) {
	if len(names) != len(types) {
		return nil, fault.New(fault.IncorrectData, "The header has %d names and %d types", len(names), len(types))
	}
	schema := make(column.Schema, len(names))
	for i, name := range names {
		t, err := column.ParseType(types[i])
		if err != nil {
			return nil, fault.New(fault.CodeOf(err), "The header's type for column %q: %w", name, err)
		}
		schema[i] = column.Field{Name: name, Type: t}
	}
	return schema, nil
}
