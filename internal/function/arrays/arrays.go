// Package arrays registers the functions that make, search, reshape and sum up arrays, those
// that take a lambda included. It exports nothing; package lists holds its machinery.
package arrays

import (
	"strings"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/lists"
)

// binder is a [function.Definition.Bind].
type binder = func(call *function.Call) (function.Overload, error)

// define registers a function. All here see NULLs, since an array cannot be one.
func define(name, syntax, summary string, bind binder, aliases ...string) {
	definition := function.Definition{
		Name: name, Aliases: aliases, Category: "Arrays", Syntax: syntax, Summary: summary, Bind: bind,
		SeesNulls: true, NeverLowCardinality: true,
	}
	if strings.HasPrefix(strings.TrimPrefix(syntax, "["), "func,") {
		definition.Lambda = overArrays
	}
	function.Register(definition)
}

// overArrays gives a lambda an element of each array.
func overArrays(rest []function.Argument) ([]*column.Type, error) {
	for i, argument := range rest {
		if !isArray(argument.Type) {
			return nil, fault.New(fault.IllegalTypeOfArgument, "Argument %d must be an array, as the first is a lambda, but it is %s", i+2, argument.Type)
		}
	}
	return function.OverElements(rest)
}

func isArray(t *column.Type) bool { return t.Kind == column.KindArray }

// isCount reports whether a type is that of a position or a size.
func isCount(t *column.Type) bool { return t.IsInteger() && t.Width() <= 8 }

func isCountOrNull(t *column.Type) bool { return isCount(t) || t.Kind == column.KindNothing }

func isPlainCount(t *column.Type) bool { return isCount(t) && !t.Nullable }

// allArrays returns the types of the elements of a call's arguments, which must all be arrays.
func allArrays(call *function.Call) ([]*column.Type, error) {
	elems := call.Types()
	for i, t := range elems {
		if !isArray(t) {
			return nil, call.IllegalType(i, "an array")
		}
		elems[i] = t.Elem
	}
	return elems, nil
}

// listKernel computes a result of type t from the rows of one flat array.
type listKernel func(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector

// ofArray binds a function of one array. Result gives its type from the array's.
func ofArray(result func(array *column.Type) *column.Type, run listKernel) binder {
	return lists.OrNull(func(call *function.Call) (function.Overload, error) {
		if _, err := allArrays(call); err != nil {
			return function.Overload{}, err
		}
		t := result(call.Type(0))
		return function.Overload{Result: t, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			return run(a, t, lists.Of(a, args[0]), rows), nil
		}}, nil
	})
}

func same(t *column.Type) *column.Type { return t }

func always(t *column.Type) func(*column.Type) *column.Type {
	return func(*column.Type) *column.Type { return t }
}

// numbers returns counts as a vector of an unsigned type. UInt8 says whether each is above zero.
func numbers(a *column.Arena, t *column.Type, counts []uint32) *column.Vector {
	if t != column.UInt8 {
		return cast.Numbers(a, column.FromValues(column.UInt32, counts), t)
	}
	result, flags := column.Make[uint8](a, t, len(counts))
	for i, count := range counts {
		flags[i] = column.Flag(count != 0)
	}
	return result
}
