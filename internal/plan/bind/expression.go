package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/sql"
)

// over binds an expression outside any SELECT, and numbers its columns by their place in the list.
func (s *scope) over(columns []Column, e sql.Expr) *expr.Expr {
	place := map[int]int{}
	inner := s.child()
	inner.block = nil
	inner.source = newSource(&sourceTable{}, columns, s.computedOr(columns, func(i int) *expr.Expr {
		slot := s.newSlot(columns[i].Type)
		place[slot.Index] = i
		return slot
	}))
	inner.declare(false, e)
	bound := inner.bind(e)
	inner.checkAliases()
	return bound.Renumber(func(slot int) int {
		i, ok := place[slot]
		if !ok {
			fail(fault.BadArguments, "The expression %s cannot use the query's columns here", sql.Format(e))
		}
		return i
	})
}

// bind returns an expression over slots.
func (s *scope) bind(e sql.Expr) *expr.Expr {
	a := s.aliases[e.Info().Alias]
	switch {
	case a == nil || a.active:
		return s.bindBare(e)
	case a.node == e:
		return a.get()
	}
	return a.bindIn(s, e)
}

func (s *scope) bindBare(e sql.Expr) *expr.Expr {
	if l, ok := e.(*sql.Literal); ok {
		return expr.Constant(literal(l))
	}
	s.descend()
	defer s.ascend()
	switch e := e.(type) {
	case *sql.Identifier:
		value := s.resolve(e)
		if value == nil {
			s.failUnknown(e)
		}
		return value
	case *sql.Parameter:
		return s.parameter(e)
	case *sql.Subquery:
		return s.scalarSubquery(e.Query)
	case *sql.Call:
		return s.bindCall(e)
	}
	fail(fault.BadArguments, "%s is not allowed where one value is expected", sql.Format(e))
	return nil
}

// bindAll binds a list in which * and its kin may stand.
func (s *scope) bindAll(list []sql.Expr) []*expr.Expr { return mapped(s.expand(list), s.bind) }

func (s *scope) bindCall(c *sql.Call) *expr.Expr {
	if c.Over != nil {
		return s.windowCall(c)
	}
	if lambda := s.namedLambda(c.Name); lambda != nil {
		return s.substitute(s.child(), c, lambda)
	}
	if value := s.specialForm(c); value != nil {
		return value
	}
	definition := function.Lookup(c.Name)
	if definition == nil {
		return s.otherCall(c)
	}
	if c.Params != nil {
		fail(fault.FunctionCannotHaveParameters, "Function %s cannot have parameters", c.Name)
	}
	if c.Distinct || c.Filter != nil || c.Nulls != sql.DefaultNulls {
		fail(fault.SyntaxError, "Function %s is not an aggregate function, so it takes no DISTINCT, FILTER or NULLS clause", c.Name)
	}
	if len(c.Args) > 0 {
		if lambda := s.asLambda(c.Args[0], definition, len(c.Args)-1); lambda != nil {
			return s.higherOrder(definition, lambda, s.arguments(c)[1:])
		}
	}
	if definition.Name == "if" && len(c.Args) == 3 {
		return s.conditional(c.Args)
	}
	args := mapped(s.arguments(c), s.bind)
	if definition.Name == "array" {
		signLiterals(c.Args, args)
	}
	return s.call(c.Name, args...)
}

// arguments returns a call's arguments with any matcher expanded.
func (s *scope) arguments(c *sql.Call) []sql.Expr {
	if !slices.ContainsFunc(c.Args, isExpandable) {
		return c.Args
	}
	expanded := *c
	expanded.Args = s.expand(c.Args)
	put[sql.Expr, sql.Expr](&s.spelled, c, &expanded)
	return expanded.Args
}

// specialForm binds the calls whose arguments are not just values. For others it returns nil.
func (s *scope) specialForm(c *sql.Call) *expr.Expr {
	if form, ok := inForms[c.Name]; ok {
		checkArity(c, "x, set")
		return s.in(form, c.Args[0], c.Args[1])
	}
	switch {
	case c.Name == "rowNumberInAllBlocks":
		checkArity(c, "")
		if s.block != nil && len(s.block.OrderBy) > 0 { // ClickHouse would number the rows after the sort
			fail(fault.NotImplemented, "Function %s cannot stand beside ORDER BY: sort in a subquery, or use row_number() OVER (ORDER BY …)", c.Name)
		}
		number := s.windowCall(&sql.Call{Name: "row_number", Over: &sql.Window{}})
		return s.call("toUInt64", s.call("minus", number, expr.Constant(column.Of[uint8](column.UInt8, 1))))
	case c.Name == "exists":
		checkArity(c, "subquery")
		return s.exists(c.Args[0])
	case c.Name == "arrayJoin" || strings.EqualFold(c.Name, "unnest"):
		checkArity(c, "array")
		return s.arrayJoinCall(s.bind(c.Args[0]))
	case c.Name == "arrayFold":
		checkArity(c, "func, array, ..., initial")
		return s.fold(c)
	case strings.EqualFold(c.Name, "grouping"):
		checkArity(c, "key, ...")
		return s.groupingCall(c)
	case c.Name == "untuple":
		fail(fault.UnsupportedMethod, "Function untuple gives several columns, so it can stand only in a list")
	case strings.HasPrefix(c.Name, "dict"):
		return s.dictionaryCall(c)
	}
	return nil
}

// Functions returns the names of the functions that the binder provides, which no registry has.
func Functions() []string {
	names := []string{"exists", "arrayJoin", "unnest", "arrayFold", "grouping", "untuple", "dictHas", "dictGet", "dictGetOrDefault", "dictGetOrNull"}
	return slices.Concat(names, []string{"rowNumberInAllBlocks"}, slices.Sorted(maps.Keys(inForms)), windowFunctions)
}

func checkArity(c *sql.Call, syntax string) { check(function.CheckArity(c.Name, syntax, len(c.Args))) }

// otherCall binds a call of anything but a scalar function.
func (s *scope) otherCall(c *sql.Call) *expr.Expr {
	name := aggregateName(c, s.settings())
	if aggregate.Exists(name) {
		return s.aggregateCall(c, name)
	}
	if windowFunction(c.Name) != "" {
		fail(fault.BadArguments, "The function '%s' can only be used as a window function, with OVER", c.Name)
	}
	if s.Environment != nil {
		if text, ok := s.Environment.Function(c.Name); ok {
			lambda, ok := must(sql.ParseExpression(text)).(*sql.Lambda)
			if !ok {
				fail(fault.BadArguments, "The definition of function %s is not a lambda", c.Name)
			}
			inner := s.child()
			inner.isMacro = true
			return s.substitute(inner, c, lambda)
		}
	}
	if instead, ok := deprecatedFunctions[c.Name]; ok {
		fail(fault.DeprecatedFunction, "Function %s is deprecated, since its result depends on how rows are batched: use %s with OVER", c.Name, instead)
	}
	known := slices.Concat(function.Names(), aggregate.Names(), Functions())
	fail(fault.UnknownFunction, "Function with name `%s` does not exist%s", name, fault.Suggest(c.Name, slices.Values(known)))
	return nil
}

// conditional binds if. As in ClickHouse, a branch that a constant condition rules out need not make sense.
func (s *scope) conditional(args []sql.Expr) *expr.Expr {
	condition := s.bind(args[0])
	if condition.Kind != expr.KindConstant || !condition.Type.IsInteger() {
		return s.call("if", condition, s.bind(args[1]), s.bind(args[2]))
	}
	live := 1 - int(condition.Value.Truth(nil)[0])
	var branches [2]*expr.Expr
	branches[live] = s.bind(args[1+live])
	if try(func() { branches[1-live] = s.bind(args[2-live]) }) != nil {
		return branches[live]
	}
	return s.call("if", condition, branches[0], branches[1])
}

// call returns a scalar function's result.
func (s *scope) call(name string, args ...*expr.Expr) *expr.Expr {
	result, err := expr.Call(s.session, name, args...)
	if err == nil {
		s.spendOnConstant(result)
		return result
	}
	// The function may need a constant, which a subquery's column is.
	if known := mapped(args, s.constantOf); !slices.Equal(known, args) {
		return must(expr.Call(s.session, name, known...))
	}
	panic(failure{err})
}

func (b *Binder) constantOf(e *expr.Expr) *expr.Expr {
	if e.Kind == expr.KindColumn && b.constants[e.Index] != nil {
		return b.constants[e.Index]
	}
	return e
}

func (s *scope) cast(e *expr.Expr, t *column.Type) *expr.Expr {
	return must(expr.Cast(s.session, e, t))
}

func commonType(types ...*column.Type) *column.Type {
	if !slices.ContainsFunc(types, func(t *column.Type) bool { return !t.Equal(types[0]) }) {
		return types[0]
	}
	return must(cast.CommonType(types...))
}

// nullable returns the type as Nullable, if it can be.
func nullable(t *column.Type) *column.Type { return t.WithNullable(t.Nullable || t.CanBeNullable()) }

// constant binds an expression whose value is needed now.
func (s *scope) constant(e sql.Expr, code fault.Code, what string) *column.Vector {
	bound := s.constantOf(s.bind(e))
	if len(expr.Columns(bound)) > 0 {
		fail(code, "%s must be a constant, and %s is not", what, sql.Format(e))
	}
	return evaluate(bound)
}

// evaluate computes an expression that reads no column.
func evaluate(e *expr.Expr) *column.Vector {
	if e.Kind == expr.KindConstant {
		return e.Value.WithType(e.Type)
	}
	return must(expr.Compute(e)).WithType(e.Type)
}

// condition binds a clause that keeps or drops rows. A nil one has no conditions.
func (s *scope) condition(e sql.Expr, clause string) []*expr.Expr {
	if e == nil {
		return nil
	}
	bound := s.bind(e)
	if t := bound.Type; !t.IsInteger() && !t.IsFloat() && t.Kind != column.KindNothing {
		fail(fault.IllegalTypeOfColumnForFilter, "Invalid type for filter in %s: %s", clause, t)
	}
	return expr.Conjuncts(bound)
}
