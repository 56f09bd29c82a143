package sql

import (
	"slices"
	"strconv"
	"strings"
)

// NewCall returns name(args...).
func NewCall(name string, args ...Expr) *Call { return &Call{Name: name, Args: args} }

// NewIdentifier returns the name made of parts.
func NewIdentifier(parts ...string) *Identifier { return &Identifier{Parts: parts} }

// NewString returns a string literal.
func NewString(s string) *Literal { return &Literal{Kind: StringLiteral, Text: s} }

// NewUint returns an integer literal.
func NewUint(n uint64) *Literal { return &Literal{Kind: UintLiteral, Uint: n} }

// Name returns the identifier's parts joined by dots.
func (id *Identifier) Name() string { return strings.Join(id.Parts, ".") }

// Value returns the literal as a setting's text: a string without quotes, a Bool as 1 or 0.
func (l *Literal) Value() string {
	switch l.Kind {
	case NullLiteral:
		return "NULL"
	case BoolLiteral:
		if l.Bool {
			return "1"
		}
		return "0"
	case UintLiteral:
		return strconv.FormatUint(l.Uint, 10)
	case IntLiteral:
		return strconv.FormatInt(l.Int, 10)
	case FloatLiteral:
		if l.Text == "" {
			return strconv.FormatFloat(l.Float, 'g', -1, 64)
		}
	}
	return l.Text
}

// Elements returns the arguments of a tuple, any other expression alone, and nothing for nil.
func Elements(e Expr) []Expr {
	if e == nil {
		return nil
	}
	if call, ok := e.(*Call); ok && call.Name == "tuple" {
		return call.Args
	}
	return []Expr{e}
}

// WithAlias returns a shallow copy of e that has the alias, or none if it is empty.
func WithAlias(e Expr, alias string) Expr {
	e = shallowCopy(e)
	e.Info().Alias = alias
	return e
}

// QuerySettings returns the settings that govern a whole statement, later ones winning:
// those of its last outermost SELECT, then its own.
func QuerySettings(s Statement) []Setting {
	var q Query
	switch s := s.(type) {
	case *SelectStatement:
		q = s.Query
	case *Insert:
		q = s.Query
	case *CreateTable:
		q = s.Query
	case *Explain:
		return slices.Concat(QuerySettings(s.Statement), s.Settings)
	}
	for {
		switch last := q.(type) {
		case *SetOperation:
			q = last.Right
		case *Select:
			return slices.Concat(last.Settings, s.Out().Settings)
		default:
			return s.Out().Settings
		}
	}
}
