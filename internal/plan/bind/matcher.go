package bind

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// match is a column that a matcher found.
type match struct {
	name string // what EXCEPT and REPLACE call it
	node func() sql.Expr
}

func isExpandable(e sql.Expr) bool {
	switch e := e.(type) {
	case *sql.Matcher:
		return true
	case *sql.Call:
		return e.Name == "untuple"
	}
	return false
}

// expand replaces each matcher and each untuple in a list by the columns that it stands for.
func (s *scope) expand(list []sql.Expr) []sql.Expr {
	if !slices.ContainsFunc(list, isExpandable) {
		return list
	}
	var expanded []sql.Expr
	for _, e := range list {
		if matcher, ok := e.(*sql.Matcher); ok {
			expanded = append(expanded, s.expandMatcher(matcher)...)
		} else if isExpandable(e) {
			expanded = append(expanded, s.untuple(e.(*sql.Call))...)
		} else {
			expanded = append(expanded, e)
		}
	}
	s.spend(len(expanded))
	return expanded
}

func (s *scope) untuple(c *sql.Call) (columns []sql.Expr) {
	checkArity(c, "tuple")
	tuple := s.bind(c.Args[0])
	if tuple.Type.Kind != column.KindTuple {
		fail(fault.UnsupportedMethod, "Function untuple takes a Tuple, not %s", tuple.Type)
	}
	for i, value := range s.fields(tuple) {
		name := c.Alias + "." + fieldName(tuple.Type, i)
		if c.Alias == "" {
			name = fmt.Sprintf("tupleElement(%s, %s)", s.columnName(c.Args[0], new(sql.ColumnNamer)), sql.QuoteString(fieldName(tuple.Type, i)))
		}
		columns = append(columns, s.pin(name, value))
	}
	return columns
}

func fieldName(tuple *column.Type, i int) string {
	if tuple.Names != nil {
		return tuple.Names[i]
	}
	return strconv.Itoa(i + 1)
}

func (s *scope) expandMatcher(m *sql.Matcher) []sql.Expr {
	at := s
	for at.source == nil && at.parent != nil && at.parent.block == s.block {
		at = at.parent
	}
	if at.source == nil {
		fail(fault.UnsupportedMethod, "%s has no table to take columns from", sql.Format(m))
	}
	matches := at.matches(m)
	if m.HasPattern {
		pattern := compile(m.Pattern)
		matches = slices.DeleteFunc(matches, func(c match) bool { return !pattern.MatchString(c.name) })
	}
	for _, transformer := range m.Transformers {
		matches = transform(matches, transformer)
	}
	return mapped(matches, func(c match) sql.Expr { return c.node() })
}

func compile(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		fail(fault.CannotCompileRegexp, "Cannot compile the pattern %s: %w", sql.QuoteString(pattern), err)
	}
	return compiled
}

func (s *scope) matches(m *sql.Matcher) []match {
	if m.Columns != nil {
		return mapped(m.Columns, func(e sql.Expr) match {
			return match{sql.ColumnName(e), func() sql.Expr { return e }}
		})
	}
	if m.Qualifier == nil {
		return s.matchColumns(s.source.columns, "", m.HasPattern)
	}
	// The qualifier is a table, the path of some dotted columns, both of those, or a tuple.
	prefix := func(parts []string) string { return strings.Join(append(slices.Clone(parts), ""), ".") }
	for _, table := range s.source.tables {
		if n := table.qualifies(m.Qualifier); n > 0 {
			if found := s.matchColumns(table.columns, prefix(m.Qualifier[n:]), m.HasPattern); found != nil {
				return found
			}
		}
	}
	if found := s.matchColumns(s.source.columns, prefix(m.Qualifier), m.HasPattern); found != nil {
		return found
	}
	id := sql.NewIdentifier(m.Qualifier...)
	tuple := s.resolve(id)
	if tuple == nil || tuple.Type.Kind != column.KindTuple {
		fail(fault.UnknownIdentifier, "The matcher %s finds no table, tuple or path named `%s`", sql.Format(m), id.Name())
	}
	var found []match
	for i, value := range s.fields(tuple) {
		name := fieldName(tuple.Type, i)
		found = append(found, match{name, func() sql.Expr { return s.pin(id.Name()+"."+name, value) }})
	}
	return found
}

func (s *scope) matchColumns(columns []*sourceColumn, prefix string, byPattern bool) (found []match) {
	withMaterialized := byPattern || asteriskMaterialized.Get(s.settings())
	withAlias := byPattern || asteriskAlias.Get(s.settings())
	for _, c := range columns {
		if c.kind == Hidden || c.kind == Materialized && !withMaterialized || c.computed && !withAlias || !strings.HasPrefix(c.name, prefix) {
			continue
		}
		found = append(found, match{c.name, func() sql.Expr { return s.pin(s.shortName(c), c.get()) }})
	}
	return found
}

func transform(matches []match, t sql.Transformer) []match {
	position := func(name string) int {
		at := slices.IndexFunc(matches, func(c match) bool { return c.name == name })
		if at < 0 && t.Strict {
			fail(fault.BadArguments, "%s STRICT names the column %s, which is not among those matched", t.Kind, name)
		}
		return at
	}
	switch t.Kind {
	case sql.ExceptColumns:
		for _, name := range t.Names {
			position(name)
		}
		isExcepted := func(name string) bool { return slices.Contains(t.Names, name) }
		if t.Names == nil {
			isExcepted = compile(t.Pattern).MatchString
		}
		return slices.DeleteFunc(matches, func(c match) bool { return isExcepted(c.name) })
	case sql.ReplaceColumns:
		for _, replacement := range t.Replacements {
			if at := position(replacement.Info().Alias); at >= 0 {
				matches[at].node = func() sql.Expr { return replacement }
			}
		}
		return matches
	}
	return mapped(matches, func(c match) match {
		return match{c.name, func() sql.Expr { return apply(t.Function, c.node()) }}
	})
}

// apply returns the expression that APPLY makes of one column.
func apply(function, argument sql.Expr) sql.Expr {
	lambda, ok := function.(*sql.Lambda)
	if !ok {
		call := *function.(*sql.Call)
		call.Args = []sql.Expr{argument}
		return &call
	}
	if len(lambda.Params) != 1 {
		fail(fault.BadArguments, "The lambda of APPLY must take one argument")
	}
	return sql.Rewriter{Before: func(e sql.Expr) sql.Expr {
		switch e := e.(type) {
		case *sql.Identifier:
			if e.Name() == lambda.Params[0] {
				return argument
			}
		case *sql.Lambda:
			if slices.Contains(e.Params, lambda.Params[0]) {
				return e
			}
		}
		return nil
	}}.Expr(lambda.Body)
}

// columnName returns the name of a selected expression that has been bound.
func (b *Binder) columnName(e sql.Expr, namer *sql.ColumnNamer) string {
	if e.Info().Alias != "" || b.spelled == nil {
		return namer.Name(e)
	}
	var respell sql.Rewriter
	respell = sql.Rewriter{SkipSubqueries: true, Before: func(e sql.Expr) sql.Expr { return respell.Expr(b.spelled[e]) }}
	return namer.Name(respell.Expr(e))
}
