package bind

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/textcodec"
)

// literal returns a literal's value, in the narrowest type that holds it.
func literal(l *sql.Literal) *column.Vector {
	switch l.Kind {
	case sql.NullLiteral:
		return column.Default(column.Null, 1).Base()
	case sql.BoolLiteral:
		return column.Of(column.Bool, column.Flag(l.Bool))
	case sql.UintLiteral:
		return narrowUnsigned(l.Uint)
	case sql.IntLiteral:
		return narrowNegative(l.Int)
	case sql.FloatLiteral:
		return column.Of(column.Float64, l.Float)
	}
	return column.OfStrings(l.Text)
}

func narrowUnsigned(n uint64) *column.Vector {
	switch {
	case n <= math.MaxUint8:
		return column.Of(column.UInt8, uint8(n))
	case n <= math.MaxUint16:
		return column.Of(column.UInt16, uint16(n))
	case n <= math.MaxUint32:
		return column.Of(column.UInt32, uint32(n))
	}
	return column.Of(column.UInt64, n)
}

func narrowNegative(n int64) *column.Vector {
	switch {
	case n >= math.MinInt8:
		return column.Of(column.Int8, int8(n))
	case n >= math.MinInt16:
		return column.Of(column.Int16, int16(n))
	case n >= math.MinInt32:
		return column.Of(column.Int32, int32(n))
	}
	return column.Of(column.Int64, n)
}

func unsigned(n uint64) *expr.Expr { return expr.Constant(narrowUnsigned(n)) }

func defaultOf(t *column.Type) *expr.Expr { return expr.Constant(column.Default(t, 1)) }

// signLiterals makes Int64 the large literals of an array that has a signed element, so that
// [4294967296, -1] has a common type.
func signLiterals(nodes []sql.Expr, elements []*expr.Expr) {
	if len(nodes) != len(elements) || !slices.ContainsFunc(elements, func(e *expr.Expr) bool { return e.Type.IsSigned() }) {
		return
	}
	for i, node := range nodes {
		if l, ok := node.(*sql.Literal); ok && l.Kind == sql.UintLiteral && l.Uint > math.MaxUint32 && l.Uint <= math.MaxInt64 {
			elements[i] = expr.Constant(column.Of(column.Int64, int64(l.Uint)))
		}
	}
}

func (s *scope) parameter(p *sql.Parameter) *expr.Expr {
	t := must(column.ParseType(p.Type))
	if value := s.viewArgs[p.Name]; value != nil {
		s.note(nil, value)
		return s.cast(value, t)
	}
	text, ok := s.parameters[p.Name]
	if !ok {
		fail(fault.UnknownQueryParameter, "Substitution `%s` is not set", p.Name)
	}
	value := column.NewBuilder(nil, t, 1)
	options := textcodec.FormatOptions(s.settings())
	options.TSVNull = `\N`
	if err := textcodec.NewParser(t, textcodec.Escaped, options)(value, []byte(text)); err != nil {
		fail(fault.BadQueryParameter, "Value %s cannot be parsed as %s for query parameter '%s': %w", sql.QuoteString(text), t, p.Name, err)
	}
	return expr.Constant(value.Vector())
}

// ApplySettings returns the session's settings with those of a SETTINGS clause or a SET.
func (b *Binder) ApplySettings(changes []sql.Setting) (settings.Values, error) {
	return enter(b, func(s *scope) settings.Values { return s.changedSettings(changes) })
}

func (s *scope) changedSettings(changes []sql.Setting) settings.Values {
	values := s.settings()
	for _, change := range changes {
		switch value := change.Value.(type) {
		case nil:
			values = without(values, change.Name)
		case *sql.Literal:
			values = must(values.With(change.Name, value.Value()))
		case *sql.Parameter:
			values = must(values.With(change.Name, string(evaluate(s.call("toString", s.parameter(value))).Bytes(0))))
		default:
			values = must(values.With(change.Name, sql.Format(value)))
		}
	}
	if s.MaySet != nil && !s.inView && len(changes) > 0 {
		check(s.MaySet(s.settings(), values))
	}
	return values
}

func without(values settings.Values, name string) settings.Values {
	if _, err := values.With(name, ""); fault.Is(err, fault.UnknownSetting) {
		check(err)
	}
	rest := settings.Values{}
	for other, text := range values {
		if other != name {
			rest[other] = text
		}
	}
	return rest
}
