// Package arithmetic registers the operators on numbers, and the functions on their bits.
//
// Result types are ClickHouse's: a sum or a product is twice as wide as its wider operand, up to
// 64 bits, where it wraps around. Decimals fail in place of wrapping.
package arithmetic

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

const category = "Arithmetic"

type operator uint8

const (
	plus operator = iota
	minus
	multiply
	divide
)

func init() {
	define := func(name, summary string, op operator) {
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: "a, b", Summary: summary,
			Bind: func(call *function.Call) (function.Overload, error) { return bindOperator(call, op) },
		})
	}
	define("plus", "Adds numbers, or moves a date or a time forward.", plus)
	define("minus", "Subtracts numbers, dates or times, or moves a date or a time back.", minus)
	define("multiply", "Multiplies numbers.", multiply)
	define("divide", "Divides numbers; the result is a float unless one is a Decimal.", divide)
}

func illegalTypes(call *function.Call) error {
	return fault.New(fault.IllegalTypeOfArgument, "Illegal types %s and %s of arguments of function %s", call.Type(0), call.Type(1), call.Name)
}

func either(call *function.Call, is func(*column.Type) bool) bool {
	return is(call.Type(0)) || is(call.Type(1))
}

func both(call *function.Call, is func(*column.Type) bool) bool {
	return is(call.Type(0)) && is(call.Type(1))
}

func isDecimal(t *column.Type) bool { return t.Kind == column.KindDecimal }

func isWideInteger(t *column.Type) bool { return t.IsInteger() && t.Layout().IsWide() }

func widest(call *function.Call) int { return max(call.Type(0).Width(), call.Type(1).Width()) }

// doubled returns the width that holds a sum or a product.
func doubled(width int) int {
	if width < 8 {
		return 2 * width
	}
	return width
}

func viewAddresses(call *function.Call) {
	for i, t := range call.Types() {
		if t.Kind == column.KindIPv4 || t.Kind == column.KindIPv6 {
			kit.View(call, i, kit.AsNumber(t))
		}
	}
}

func bindOperator(call *function.Call, op operator) (function.Overload, error) {
	viewAddresses(call)
	switch {
	case op <= minus && either(call, isTemporal):
		return bindTemporal(call, op)
	case either(call, isNested):
		return bindNested(call, op <= minus)
	case !both(call, (*column.Type).IsNumber):
		return function.Overload{}, illegalTypes(call)
	case either(call, isDecimal) && !either(call, (*column.Type).IsFloat):
		return bindDecimal(call, op)
	case op != divide && either(call, isWideInteger) && either(call, (*column.Type).IsFloat):
		return function.Overload{}, illegalTypes(call)
	}
	result := column.Float64
	if op != divide && both(call, (*column.Type).IsInteger) {
		result = column.IntegerOf(doubled(widest(call)), op == minus || either(call, (*column.Type).IsSigned))
	}
	overload := wrapping(op, result, result)
	overload.Monotonic = (result.IsFloat() || result.Width() > widest(call)) && rises(call, op)
	return overload, nil
}

// rises reports whether the result, if it does not wrap around, rises with the one argument that varies.
func rises(call *function.Call, op operator) bool {
	constant := call.Arguments[1].Constant
	if constant == nil && (op == plus || op == multiply) {
		constant = call.Arguments[0].Constant
	}
	if constant == nil {
		return false
	}
	value := constant.Float64(0)
	return value-value == 0 && (op <= minus || value > 0)
}

// wrapping returns the overload that casts both operands to a type, and computes in the result's layout, which is as wide.
func wrapping(op operator, operands, result *column.Type) function.Overload {
	return function.Overload{
		Result: result, Coerce: []*column.Type{operands, operands}, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			return compute(a, op, result, args[0], args[1]), nil
		},
	}
}

// compute needs one operand at least to be flat.
func compute(a *column.Arena, op operator, t *column.Type, x, y *column.Vector) *column.Vector {
	out := wide.Make(a, t, x.Len())
	switch t.Layout() {
	case column.U16, column.I16:
		computeWords[uint16](op, out, x, y)
	case column.U32, column.I32:
		computeWords[uint32](op, out, x, y)
	case column.U64, column.I64:
		computeWords[uint64](op, out, x, y)
	case column.F64:
		computeWords[float64](op, out, x, y)
	default:
		for i := range out.Len() {
			p, q := wide.Load(x, i), wide.Load(y, i)
			switch op {
			case plus:
				p.Add(&p, &q)
			case minus:
				p.Sub(&p, &q)
			default:
				p.Mul(&p, &q)
			}
			wide.Store(out, i, &p)
		}
	}
	return out
}

func computeWords[T column.Number](op operator, out, x, y *column.Vector) {
	dst, xs, ys := column.Values[T](out), column.Values[T](x.Base()), column.Values[T](y.Base())
	switch {
	case y.IsConstant():
		withRight(op, dst, xs, ys[0])
	case !x.IsConstant():
		pairwise(op, dst, xs, ys)
	case op == plus || op == multiply:
		withRight(op, dst, ys, xs[0])
	default:
		withLeft(op, dst, xs[0], ys)
	}
}

func pairwise[T column.Number](op operator, dst, xs, ys []T) {
	xs, ys = xs[:len(dst)], ys[:len(dst)]
	switch op {
	case plus:
		for i := range dst {
			dst[i] = xs[i] + ys[i]
		}
	case minus:
		for i := range dst {
			dst[i] = xs[i] - ys[i]
		}
	case multiply:
		for i := range dst {
			dst[i] = xs[i] * ys[i]
		}
	case divide:
		for i := range dst {
			dst[i] = xs[i] / ys[i]
		}
	}
}

func withRight[T column.Number](op operator, dst, xs []T, y T) {
	xs = xs[:len(dst)]
	switch op {
	case minus:
		y = -y
		fallthrough
	case plus:
		for i := range dst {
			dst[i] = xs[i] + y
		}
	case multiply:
		for i := range dst {
			dst[i] = xs[i] * y
		}
	case divide:
		for i := range dst {
			dst[i] = xs[i] / y
		}
	}
}

func withLeft[T column.Number](op operator, dst []T, x T, ys []T) {
	ys = ys[:len(dst)]
	if op == minus {
		for i := range dst {
			dst[i] = x - ys[i]
		}
		return
	}
	for i := range dst {
		dst[i] = x / ys[i]
	}
}
