// Package mathematics registers the functions of real numbers, rounding, and random values.
package mathematics

import (
	"math"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

type binder = func(*function.Call) (function.Overload, error)

func define(name, syntax, summary string, bind binder, aliases ...string) {
	function.Register(function.Definition{
		Name: name, Aliases: aliases, CaseInsensitive: true, Category: "Mathematics", Syntax: syntax, Summary: summary, Bind: bind,
	})
}

func unary(name, what string, f func(float64) float64, aliases ...string) {
	define(name, "x", "Gives "+what+".", func(call *function.Call) (function.Overload, error) {
		return kit.Unary(column.Float64, column.Float64, f), kit.Numbers(call)
	}, aliases...)
}

func binary(name, what string, f func(x, y float64) float64, aliases ...string) {
	define(name, "x, y", "Gives "+what+".", func(call *function.Call) (function.Overload, error) {
		return kit.Binary(column.Float64, column.Float64, f), kit.Numbers(call)
	}, aliases...)
}

func class(name, what string, is func(float64) bool) {
	define(name, "x", "Tests whether x is "+what+".", func(call *function.Call) (function.Overload, error) {
		test := kit.Unary(column.Float64, column.UInt8, func(x float64) uint8 { return column.Flag(is(x)) })
		return test, call.Require(kit.IsWord, "an integer or a float", 0)
	})
}

func init() {
	unary("sqrt", "the square root", math.Sqrt)
	unary("cbrt", "the cube root", math.Cbrt)
	unary("exp", "e to the power x", func(x float64) float64 { return exponential(pair{x, 0}) })
	unary("exp2", "2 to the power x", func(x float64) float64 { return power(2, x) })
	unary("exp10", "10 to the power x", func(x float64) float64 { return power(10, x) })
	unary("log", "the natural logarithm", logarithmBy(pair{1, 0}), "ln")
	unary("log2", "the logarithm to base 2", logarithmBy(log2E))
	unary("log10", "the logarithm to base 10", logarithmBy(log10E))
	unary("log1p", "log(1 + x), precisely for small x", math.Log1p)
	unary("sin", "the sine", func(x float64) float64 { return sine(x, 0) })
	unary("cos", "the cosine", func(x float64) float64 { return sine(x, 1) })
	unary("tan", "the tangent", math.Tan)
	unary("asin", "the arc sine", math.Asin)
	unary("acos", "the arc cosine", math.Acos)
	unary("atan", "the arc tangent", math.Atan)
	unary("sinh", "the hyperbolic sine", math.Sinh)
	unary("cosh", "the hyperbolic cosine", math.Cosh)
	unary("tanh", "the hyperbolic tangent", math.Tanh)
	unary("asinh", "the inverse hyperbolic sine", math.Asinh)
	unary("acosh", "the inverse hyperbolic cosine", math.Acosh)
	unary("atanh", "the inverse hyperbolic tangent", math.Atanh)
	unary("erf", "the error function", math.Erf)
	unary("erfc", "1 - erf(x), precisely for large x", math.Erfc)
	unary("tgamma", "the gamma function", math.Gamma)
	unary("lgamma", "the logarithm of the gamma function", func(x float64) float64 { y, _ := math.Lgamma(x); return y })
	unary("sigmoid", "1 / (1 + exp(-x))", func(x float64) float64 { return 1 / (1 + exponential(pair{-x, 0})) })
	unary("degrees", "radians in degrees", func(x float64) float64 { return x * (180 / math.Pi) })
	unary("radians", "degrees in radians", func(x float64) float64 { return x * (math.Pi / 180) })
	binary("pow", "x to the power y", power, "power")
	binary("atan2", "the angle of the point (y, x)", math.Atan2)
	binary("hypot", "the length of the vector (x, y)", math.Hypot)
	binary("max2", "the greater, as a float", func(x, y float64) float64 { return [2]float64{y, x}[column.Flag(x > y)] })
	binary("min2", "the lesser, as a float", func(x, y float64) float64 { return [2]float64{y, x}[column.Flag(x < y)] })
	class("isNaN", "not a number", math.IsNaN)
	class("isFinite", "neither infinite nor NaN", func(x float64) bool { return x-x == 0 })
	class("isInfinite", "infinite", func(x float64) bool { return math.IsInf(x, 0) })

	for name, value := range map[string]float64{"pi": math.Pi, "e": math.E} {
		define(name, "", "Gives the constant "+name+".", func(*function.Call) (function.Overload, error) {
			return kit.Constant(column.Of(column.Float64, value))
		})
	}
	function.Register(function.Definition{
		Name: "ifNotFinite", Category: "Mathematics", Syntax: "x, other", Summary: "Gives x, or other where x is infinite, NaN or NULL.",
		SeesNulls: true,
		Bind: func(call *function.Call) (function.Overload, error) {
			x := kit.Argument(call, 0)
			return kit.Compose(kit.Apply(call, "if", kit.Apply(call, "isFinite", x), x, kit.Argument(call, 1)))
		},
	})
	define("intExp2", "n", "Gives 2 to the power n, as a UInt64.", integerPower(2))
	define("intExp10", "n", "Gives 10 to the power n, as a UInt64.", integerPower(10))
	define("factorial", "n", "Gives the product of 1 to n, for n up to 20.", bindFactorial)
	define("widthBucket", "x, low, high, count", "Gives which of count equal buckets from low to high x falls in, from 1.", bindWidthBucket, "width_bucket")
	define("countDigits", "x", "Counts the digits of an integer or a Decimal.", bindCountDigits)
}

func integerPower(base uint64) binder {
	powers := []uint64{1}
	for p := uint64(1); p <= math.MaxUint64/base; {
		p *= base
		powers = append(powers, p)
	}
	powers = append(powers, math.MaxUint64)
	return func(call *function.Call) (function.Overload, error) {
		return kit.Unary(column.Float64, column.UInt64, func(n float64) uint64 {
			if !(n > -1) {
				return 0
			}
			return powers[int(min(n, float64(len(powers)-1)))]
		}), call.Require(kit.IsWord, "an integer or a float", 0)
	}
}

func bindFactorial(call *function.Call) (function.Overload, error) {
	const largest = 20
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, dst := column.Make[uint64](a, column.UInt64, rows)
		for i, n := range column.Values[float64](args[0]) {
			if n > largest {
				return nil, fault.New(fault.BadArguments, "The argument of function factorial may be at most %d", largest)
			}
			for dst[i] = 1; n > 1; n-- {
				dst[i] *= uint64(n)
			}
		}
		return out, nil
	}
	return function.Overload{Result: column.UInt64, Coerce: []*column.Type{column.Float64}, Kernel: run}, call.Require((*column.Type).IsInteger, "an integer", 0)
}

func bindWidthBucket(call *function.Call) (function.Overload, error) {
	if !call.Type(3).IsUnsigned() {
		return function.Overload{}, call.IllegalType(3, "an unsigned integer")
	}
	result := column.IntegerOf(min(2*call.Type(3).Width(), 8), false)
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, dst := column.Make[uint64](a, column.UInt64, rows)
		for i := range dst {
			x, low, high, count := args[0].Float64(i), args[1].Float64(i), args[2].Float64(i), args[3].Uint64(i)
			switch {
			case count == 0 || math.IsNaN(x) || math.IsNaN(low-low+high-high):
				return nil, fault.New(fault.BadArguments, "Function widthBucket needs a number, finite bounds and a count above 0")
			case x < low || low >= high:
				dst[i] = 0
			case x >= high:
				dst[i] = count + 1
			default:
				dst[i] = uint64(float64(float64(count)*((x-low)/(high-low))) + 1)
			}
		}
		return cast.Numbers(a, out, result), nil
	}
	return function.Overload{Result: result, Kernel: run}, call.Require(kit.IsWord, "an integer or a float", 0, 1, 2)
}

func bindCountDigits(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	if !t.IsNumber() || t.IsFloat() {
		return function.Overload{}, call.IllegalType(0, "an integer or a Decimal")
	}
	return function.Overload{Result: column.UInt8, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, dst := column.Make[uint8](a, column.UInt8, rows)
		for i := range dst {
			x := wide.Load(args[0], i)
			if t.Layout().IsSigned() {
				x.Abs(&x)
			}
			dst[i] = uint8(x.Log10()) + 1
		}
		return out, nil
	}}, nil
}
