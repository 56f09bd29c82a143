package arrays

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

// measure reduces a vector, or two of one size, to a number. Only a measure with a power uses p.
type measure func(x, y []float64, p float64) float64

func init() {
	for _, norm := range []struct {
		name, meaning string
		of            measure
	}{
		{"L1", "sum of the magnitudes", sumOfMagnitudes},
		{"L2", "square root of the sum of the squares", func(x, y []float64, p float64) float64 { return math.Sqrt(sumOfSquares(x, y, p)) }},
		{"L2Squared", "sum of the squares", sumOfSquares},
		{"Linf", "greatest of the magnitudes", greatestMagnitude},
		{"Lp", "p-th root of the sum of the p-th powers", rootOfPowers},
	} {
		power := ""
		if norm.name == "Lp" {
			power = ", p"
		}
		define(norm.name+"Norm", "vector"+power, "Returns the "+norm.meaning+" of an array's or a tuple's numbers.",
			bindMeasure(1, norm.of, tupleNorms[norm.name]), "norm"+norm.name)
		define(norm.name+"Distance", "vector, other"+power, "Returns the "+norm.meaning+" of the differences between two arrays or tuples.",
			bindMeasure(2, norm.of, tupleDistance(norm.name)), "distance"+norm.name)
		if norm.name != "L2Squared" {
			define(norm.name+"Normalize", "tuple"+power, "Divides a tuple by its "+norm.name+"Norm.", bindNormalize(norm.name), "normalize"+norm.name)
		}
	}
	define("cosineDistance", "vector, other", "Returns one less the cosine of the angle between two arrays or tuples.",
		bindMeasure(2, cosineDistance, tupleCosineDistance), "distanceCosine")
	define("arrayDotProduct", "array, other", "Returns the sum of the products of two arrays' elements.", bindDotProduct)
	define("dotProduct", "vector, other", "Returns the sum of the products of two arrays' elements or tuples' fields.",
		func(call *function.Call) (function.Overload, error) {
			if call.Type(0).Kind == column.KindTuple {
				return kit.Compose(tupleDotProduct(call))
			}
			return bindDotProduct(call)
		}, "scalarProduct")
}

func sumOfMagnitudes(x, y []float64, _ float64) (sum float64) {
	for i, value := range x {
		sum += math.Abs(value - y[i])
	}
	return sum
}

func sumOfSquares(x, y []float64, _ float64) (sum float64) {
	for i, value := range x {
		sum += (value - y[i]) * (value - y[i])
	}
	return sum
}

func greatestMagnitude(x, y []float64, _ float64) (greatest float64) {
	for i, value := range x {
		if magnitude := math.Abs(value - y[i]); magnitude > greatest {
			greatest = magnitude
		}
	}
	return greatest
}

func rootOfPowers(x, y []float64, p float64) (sum float64) {
	for i, value := range x {
		sum += math.Pow(math.Abs(value-y[i]), p)
	}
	return math.Pow(sum, 1/p)
}

func dot(x, y []float64, _ float64) (sum float64) {
	for i, value := range x {
		sum += value * y[i]
	}
	return sum
}

func cosineDistance(x, y []float64, _ float64) float64 {
	return 1 - dot(x, y, 0)/math.Sqrt(dot(x, x, 0)*dot(y, y, 0))
}

// vectorsType returns the common type of the elements of the first few arguments, which must be arrays of plain numbers.
func vectorsType(call *function.Call, vectors int) (*column.Type, error) {
	var elems []*column.Type
	for i, t := range call.Types()[:vectors] {
		if elems = append(elems, t.Elem); !isArray(t) || t.Elem.Nullable || !kit.IsWord(t.Elem) {
			return nil, call.IllegalType(i, "an array of integers or floats that are not Nullable")
		}
	}
	if common, err := cast.CommonType(elems...); err == nil {
		return common, nil
	}
	return column.Float64, nil
}

func constantPower(call *function.Call, i int) (float64, error) {
	if !call.Has(i) {
		return 0, nil
	}
	power := call.Arguments[i].Constant
	if power == nil || power.Type.Nullable || !kit.IsWord(power.Type) {
		return 0, call.IllegalType(i, "a constant number")
	}
	if p := power.Float64(0); p >= 1 && !math.IsInf(p, 0) {
		return p, nil
	}
	return 0, fault.New(fault.ArgumentOutOfBound, "The power given to function %s must be finite and at least 1", call.Name)
}

// bindMeasure binds a function of one vector or two. A norm is the distance from the origin.
func bindMeasure(vectors int, of measure, ofTuples func(*function.Call) kit.Term) binder {
	return func(call *function.Call) (function.Overload, error) {
		p, err := constantPower(call, vectors)
		if err != nil {
			return function.Overload{}, err
		}
		if call.Type(0).Kind == column.KindTuple {
			return kit.Compose(ofTuples(call))
		}
		result, err := vectorsType(call, vectors)
		if err == nil && result.Kind != column.KindFloat32 {
			result = column.Float64
		}
		return measured(call.Name, result, vectors, of, p), err
	}
}

func measured(name string, result *column.Type, vectors int, of measure, p float64) function.Overload {
	return function.Overload{
		Result: result, Coerce: slices.Repeat([]*column.Type{column.ArrayOf(column.Float64)}, vectors), KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			left, right := lists.Of(a, args[0]), lists.Of(a, args[vectors-1])
			xs, ys := column.Values[float64](left.Elems), column.Values[float64](right.Elems)
			if vectors == 1 {
				ys = column.AllocZeroed[float64](a, len(xs))
			}
			out, values := column.Make[float64](a, column.Float64, rows)
			for row := range values {
				from, to := left.Span(row)
				start, end := right.Span(row)
				if to-from != end-start {
					return nil, fault.New(fault.SizesOfArraysDontMatch, "The arrays given to function %s have different sizes, %d and %d", name, to-from, end-start)
				}
				values[row] = of(xs[from:to], ys[start:end], p)
			}
			return cast.Numbers(a, out, result), nil
		},
	}
}

func bindDotProduct(call *function.Call) (function.Overload, error) {
	if _, err := vectorsType(call, 2); err != nil {
		return function.Overload{}, err
	}
	x, y := call.Type(0).Elem, call.Type(1).Elem
	switch {
	case x.Kind == column.KindFloat32 && y.Kind == column.KindFloat32:
		return measured(call.Name, column.Float32, 2, dot, 0), nil
	case x.IsFloat() || y.IsFloat():
		return measured(call.Name, column.Float64, 2, dot, 0), nil
	}
	result, words := column.IntegerOf(min(2*max(x.Width(), y.Width()), 8), x.IsSigned() || y.IsSigned()), column.ArrayOf(column.Int64)
	return function.Overload{
		Result: result, Coerce: []*column.Type{words, words},
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			offsets, elems, err := lists.Aligned(a, call.Name, args)
			if err != nil {
				return nil, err
			}
			xs, ys, totals := column.Values[int64](elems[0]), column.Values[int64](elems[1]), column.AllocZeroed[int64](a, rows)
			for i, row := range column.Owners(a, offsets) {
				totals[row] += xs[i] * ys[i]
			}
			return cast.Numbers(a, column.FromValues(column.Int64, totals), result), nil
		},
	}, nil
}
