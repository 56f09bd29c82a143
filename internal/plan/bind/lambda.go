package bind

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// namedLambda returns the lambda that has that alias, or nil.
func (s *scope) namedLambda(name string) *sql.Lambda {
	for at := s; at != nil; at = at.parent {
		if a := at.aliases[name]; a != nil {
			if lambda, ok := a.node.(*sql.Lambda); ok {
				s.note(lambda, nil)
				return lambda
			}
		}
	}
	return nil
}

// asLambda returns the lambda that a first argument is or names, or nil.
func (s *scope) asLambda(e sql.Expr, taker *function.Definition, lists int) *sql.Lambda {
	id, ok := e.(*sql.Identifier)
	if !ok || taker.Lambda == nil || len(id.Parts) > 1 {
		lambda, _ := e.(*sql.Lambda)
		return lambda
	}
	if lambda := s.namedLambda(id.Name()); lambda != nil {
		return lambda
	}
	if lists == 0 || function.Lookup(id.Name()) == nil || s.resolve(id) != nil {
		return nil
	}
	body := sql.NewCall(id.Name())
	lambda := &sql.Lambda{Body: body}
	for i := range lists {
		name := fmt.Sprint("__function_ref_arg_", i)
		lambda.Params, body.Args = append(lambda.Params, name), append(body.Args, sql.NewIdentifier(name))
	}
	put[sql.Expr, sql.Expr](&s.spelled, id, lambda)
	return lambda
}

// substitute binds a call of a SQL function or a named lambda, in the new scope inner.
func (s *scope) substitute(inner *scope, c *sql.Call, lambda *sql.Lambda) *expr.Expr {
	before := s.budget
	args := mapped(s.arguments(c), s.bind)
	if len(args) != len(lambda.Params) {
		fail(fault.BadArguments, "Function %s takes %d arguments, and was given %d", c.Name, len(lambda.Params), len(args))
	}
	size, uses := before-s.budget, 0
	sql.Walk(lambda.Body, func(e sql.Expr) bool {
		if id, ok := e.(*sql.Identifier); ok && slices.Contains(lambda.Params, id.Parts[0]) {
			uses++
		}
		return true
	})
	s.spend(size * max(uses-len(args), 0))
	return inner.body(lambda, args)
}

// body binds a lambda's body in s, a new scope.
func (s *scope) body(lambda *sql.Lambda, args []*expr.Expr) *expr.Expr {
	for i, name := range lambda.Params {
		put(&s.args, name, args[i])
	}
	s.declare(false, lambda.Body)
	return s.bind(lambda.Body)
}

func (s *scope) higherOrder(definition *function.Definition, lambda *sql.Lambda, nodes []sql.Expr) *expr.Expr {
	if definition.Lambda == nil {
		fail(fault.IllegalTypeOfArgument, "Function %s can't have a lambda as its argument", definition.Name)
	}
	rest := mapped(nodes, s.bind)
	types := must(definition.Lambda(mapped(rest, func(e *expr.Expr) function.Argument {
		argument := e.Argument()
		argument.Type = argument.Type.Plain()
		return argument
	})))
	lists := slices.DeleteFunc(slices.Clone(rest), func(e *expr.Expr) bool { return e.Type.Layout() != column.List })
	if len(lists) == 0 {
		fail(fault.IllegalTypeOfArgument, "Function %s needs an array or a map after its lambda", definition.Name)
	}
	params := mapped(types, s.newSlot)
	args := params
	if len(params) == 1 && len(lambda.Params) > 1 && types[0].Kind == column.KindTuple {
		args = s.fields(params[0])
	}
	checkLambda(definition.Name, lambda, len(args))
	body, captured := s.capture(s.child().body(lambda, args), params, nil)
	return s.call(definition.Name, append([]*expr.Expr{expr.Lambda(body, lists, captured)}, rest...)...)
}

func checkLambda(taker string, lambda *sql.Lambda, params int) {
	if len(lambda.Params) != params {
		fail(fault.IllegalTypeOfArgument, "The lambda of %s must take %d arguments here, not %d", taker, params, len(lambda.Params))
	}
}

func (s *scope) fold(c *sql.Call) *expr.Expr {
	lambda, _ := c.Args[0].(*sql.Lambda)
	if id, ok := c.Args[0].(*sql.Identifier); ok {
		lambda = s.namedLambda(id.Name())
	}
	if lambda == nil {
		fail(fault.IllegalTypeOfArgument, "The first argument of arrayFold must be a lambda")
	}
	lists := mapped(c.Args[1:len(c.Args)-1], s.bind)
	initial := s.bind(c.Args[len(c.Args)-1])
	initial = s.cast(initial, initial.Type.Plain())
	params := mapped(plan.TypesOf(lists), func(t *column.Type) *expr.Expr {
		if t.Kind != column.KindArray {
			fail(fault.IllegalTypeOfArgument, "Function arrayFold takes arrays, not %s", t)
		}
		return s.newSlot(t.Elem.Plain())
	})
	checkLambda(c.Name, lambda, len(params)+1)
	sofar := s.newSlot(initial.Type)
	body := s.child().body(lambda, append([]*expr.Expr{sofar}, params...))
	if !body.Type.Equal(initial.Type) {
		fail(fault.TypeMismatch, "The lambda of arrayFold returns %s, but its initial value is %s", body.Type, initial.Type)
	}
	body, captured := s.capture(body, params, sofar)
	return expr.Fold(body, lists, captured, initial)
}

// capture gives a lambda's body its own columns: the parameters, what it takes from outside, and
// last, if not nil. A key of GROUP BY is taken whole, for its parts are gone after aggregation.
func (s *scope) capture(body *expr.Expr, params []*expr.Expr, last *expr.Expr) (_ *expr.Expr, captured []*expr.Expr) {
	const lastColumn = -1 // renumbered once the count is known
	body = body.Replace(func(e *expr.Expr) *expr.Expr {
		if i := slices.IndexFunc(params, e.Equal); i >= 0 {
			return expr.Column(i, e.Type)
		}
		if e.Equal(last) {
			return expr.Column(lastColumn, e.Type)
		}
		isKey := s.block != nil && e.Kind != expr.KindConstant && slices.ContainsFunc(s.block.keys, e.Equal)
		if e.Kind != expr.KindColumn && !isKey {
			return nil
		}
		return expr.Column(len(params)+intern(&captured, e), e.Type)
	})
	if last == nil {
		return body, captured
	}
	return body.Renumber(func(i int) int {
		if i == lastColumn {
			return len(params) + len(captured)
		}
		return i
	}), captured
}

// intern returns the position of an expression in a list, adding it if it is absent.
func intern(list *[]*expr.Expr, e *expr.Expr) int {
	for i, known := range *list {
		if known.Hash() == e.Hash() && known.Equal(e) {
			return i
		}
	}
	*list = append(*list, e)
	return len(*list) - 1
}
