package arithmetic

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

func init() {
	function.Register(function.Definition{Name: "negate", Category: category, Syntax: "x", Summary: "Gives -x.", Bind: bindNegate})
	function.Register(function.Definition{
		Name: "abs", CaseInsensitive: true, Category: category, Syntax: "x", Summary: "Gives x without its sign.", Bind: bindAbs,
	})
	function.Register(function.Definition{
		Name: "sqr", CaseInsensitive: true, Category: category, Syntax: "x", Summary: "Gives x times x.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return kit.Compose(kit.Apply(call, "multiply", kit.Argument(call, 0), kit.Argument(call, 0)))
		},
	})
	function.Register(function.Definition{
		Name: "sign", CaseInsensitive: true, Category: category, Syntax: "x", Summary: "Gives -1, 0 or 1 as x is negative, zero or positive.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return kit.Unary(column.Float64, column.Int8, func(x float64) int8 {
				return int8(column.Flag(x != 0)) - 2*int8(column.Flag(x < 0))
			}), kit.Numbers(call)
		},
	})
	for name, meaning := range map[string]string{"gcd": "greatest common divisor", "lcm": "least common multiple"} {
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: "a, b", Summary: "Gives the " + meaning + " of two integers, neither of them 0.", Bind: bindEuclid,
		})
	}
}

func bindNegate(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	switch {
	case t.Kind == column.KindTuple:
		return bindFields(call, len(t.Fields))
	case t.IsUnsigned():
		t = column.IntegerOf(doubled(t.Width()), true)
	case !t.IsNumber() && t.Kind != column.KindInterval:
		return function.Overload{}, call.IllegalType(0, "a number")
	}
	return signing(t, t, false), nil
}

func bindAbs(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	switch {
	case t.IsUnsigned():
		return kit.Identity(kit.AsNumber(t)), nil
	case t.IsSigned():
		return signing(t, column.IntegerOf(t.Width(), false), true), nil
	}
	return signing(t, t, true), kit.Numbers(call)
}

// signing returns the overload that negates a signed number, always or only if it is negative.
func signing(t, result *column.Type, absolute bool) function.Overload {
	return function.Overload{Result: result, Coerce: []*column.Type{t}, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, x := wide.Make(a, result, rows), args[0]
		switch t.Layout() {
		case column.I8:
			signIntegers[int8](out, x, absolute)
		case column.I16:
			signIntegers[int16](out, x, absolute)
		case column.I32:
			signIntegers[int32](out, x, absolute)
		case column.I64:
			signIntegers[int64](out, x, absolute)
		case column.F32:
			signFloats[uint32](out, x, 1<<31, absolute)
		case column.F64:
			signFloats[uint64](out, x, 1<<63, absolute)
		default:
			for i := range rows {
				value := wide.Load(x, i)
				if !absolute || wide.IsNegative(&value) {
					value.Neg(&value)
				}
				wide.Store(out, i, &value)
			}
		}
		return out, nil
	}}
}

func signIntegers[T int8 | int16 | int32 | int64](out, x *column.Vector, absolute bool) {
	dst, always := column.Values[T](out), -T(column.Flag(!absolute))
	for i, value := range column.Values[T](x) {
		flip := T(int64(value)>>63) | always
		dst[i] = value ^ flip - flip
	}
}

func signFloats[T uint32 | uint64](out, x *column.Vector, sign T, absolute bool) {
	dst, set := column.Values[T](out), sign*T(column.Flag(absolute))
	for i, value := range column.Values[T](x) {
		dst[i] = (value | set) ^ sign
	}
}

func bindEuclid(call *function.Call) (function.Overload, error) {
	if !both(call, (*column.Type).IsInteger) {
		return function.Overload{}, illegalTypes(call)
	}
	result, multiple := column.IntegerOf(doubled(widest(call)), either(call, (*column.Type).IsSigned)), call.Name == "lcm"
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out := wide.Make(a, result, rows)
		for i := range rows {
			x, y := magnitude(args[0], i), magnitude(args[1], i)
			if x.IsZero() || y.IsZero() {
				return nil, errDivisionByZero
			}
			divisor := x
			for rest := y; !rest.IsZero(); divisor, rest = rest, divisor {
				divisor.Mod(&divisor, &rest)
			}
			if multiple {
				divisor.Mul(x.Div(&x, &divisor), &y)
			}
			wide.Store(out, i, &divisor)
		}
		return out, nil
	}}, nil
}

func magnitude(v *column.Vector, row int) wide.Int {
	x := wide.Load(v, row)
	if v.Type.IsSigned() {
		x.Abs(&x)
	}
	return x
}
