package kit

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Unary returns the overload that casts its argument to a type and applies f to each value.
func Unary[T, R column.Fixed](argument, result *column.Type, f func(T) R) function.Overload {
	return function.Overload{
		Result: result, Coerce: []*column.Type{argument},
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			out, dst := column.Make[R](a, result, rows)
			for i, x := range column.Values[T](args[0]) {
				dst[i] = f(x)
			}
			return out, nil
		},
	}
}

// Binary returns the overload that casts both its arguments to a type and applies f to each pair.
func Binary[T, R column.Fixed](arguments, result *column.Type, f func(x, y T) R) function.Overload {
	return function.Overload{
		Result: result, Coerce: []*column.Type{arguments, arguments},
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			out, dst := column.Make[R](a, result, rows)
			ys := column.Values[T](args[1])
			for i, x := range column.Values[T](args[0]) {
				dst[i] = f(x, ys[i])
			}
			return out, nil
		},
	}
}

// Identity returns the overload whose result is its first argument, cast to a type.
func Identity(result *column.Type) function.Overload {
	return function.Overload{
		Result: result, Coerce: []*column.Type{result}, KeepsForms: true,
		Kernel: func(_ *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) { return args[0], nil },
	}
}

// Constant returns the overload whose result is a vector's one row.
func Constant(value *column.Vector) (function.Overload, error) {
	return function.Overload{Constant: value}, nil
}

// Numbers returns an error unless each argument is a number.
func Numbers(call *function.Call) error {
	for i, t := range call.Types() {
		if !t.IsNumber() {
			return call.IllegalType(i, "a number")
		}
	}
	return nil
}

// IsWord reports whether a type is an integer or a float of at most 64 bits.
func IsWord(t *column.Type) bool { return (t.IsInteger() || t.IsFloat()) && t.Width() <= 8 }

// View makes a call see an argument as another type of the same layout.
func View(call *function.Call, i int, t *column.Type) {
	argument := &call.Arguments[i]
	if argument.Type = t; argument.Constant != nil {
		argument.Constant = argument.Constant.WithType(t)
	}
}

// AsNumber returns the number that a type with a fixed-width layout is kept as.
func AsNumber(t *column.Type) *column.Type {
	switch {
	case t.Kind == column.KindDateTime64:
		return column.DecimalOf(18, t.Scale)
	case t.IsFloat() || t.Kind == column.KindDecimal:
		return t
	}
	return column.IntegerOf(t.Width(), t.Layout().IsSigned())
}

// IsCondition reports whether a type can be read as true or false.
func IsCondition(t *column.Type) bool { return IsWord(t) || t.Kind == column.KindNothing }
