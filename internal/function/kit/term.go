package kit

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Term is a value computed from the arguments of a call. Terms let one function be defined by others.
// A term that could not be bound carries the error, and passes it to those built on it.
type Term struct {
	function.Argument
	run       function.Kernel
	monotonic bool
	err       error
}

// Argument returns the term for one of a call's arguments.
func Argument(call *function.Call, i int) Term {
	return Term{
		Argument: call.Arguments[i], monotonic: true,
		run: func(_ *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) { return args[i], nil },
	}
}

// Literal returns the term for a vector's one row.
func Literal(value *column.Vector) Term {
	return Term{
		Argument: function.Argument{Type: value.Type, Constant: value}, monotonic: true,
		run: func(_ *column.Arena, _ []*column.Vector, rows int) (*column.Vector, error) {
			return value.Repeat(0, rows), nil
		},
	}
}

// Field returns the term for a field of a Tuple.
func (t Term) Field(i int) Term {
	field := Term{Argument: function.Argument{Type: t.Type.Fields[i]}}
	if t.Constant != nil {
		field.Constant = t.Constant.Fields()[i]
	}
	field.run = func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		tuple, err := t.run(a, args, rows)
		if err != nil {
			return nil, err
		}
		return tuple.WithBase(tuple.Base().Fields()[i]), nil
	}
	return field
}

// Apply returns the term for a function of others.
func Apply(call *function.Call, name string, terms ...Term) Term {
	arguments, monotonic := make([]function.Argument, len(terms)), true
	for i, term := range terms {
		if term.err != nil {
			return term
		}
		arguments[i], monotonic = term.Argument, monotonic && (term.monotonic || term.Constant != nil)
	}
	bound, err := function.Bind(call.Session, name, arguments...)
	if err != nil {
		return Term{err: err}
	}
	run := func(a *column.Arena, args []*column.Vector, rows int) (_ *column.Vector, err error) {
		values := make([]*column.Vector, len(terms))
		for i, term := range terms {
			if values[i], err = term.run(a, args, rows); err != nil {
				return nil, err
			}
		}
		return bound.Run(a, values, rows)
	}
	return Term{Argument: function.Argument{Type: bound.Result}, run: run, monotonic: monotonic && bound.Monotonic}
}

// Compose returns the overload that computes a term.
func Compose(term Term) (function.Overload, error) {
	return function.Overload{Result: term.Type, Kernel: term.run, KeepsForms: true, Monotonic: term.monotonic}, term.err
}

// Delegate returns the overload that calls another function on the same arguments.
func Delegate(call *function.Call, name string) (function.Overload, error) {
	terms := make([]Term, len(call.Arguments))
	for i := range terms {
		terms[i] = Argument(call, i)
	}
	return Compose(Apply(call, name, terms...))
}
