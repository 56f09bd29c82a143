package mathematics

import (
	"math"
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

type rounding uint8

const (
	nearest rounding = iota // halves go to even for floats, and else away from zero
	bankers
	floor
	ceiling
	truncation
)

func init() {
	define := func(name, syntax, summary string, bind binder, aliases ...string) {
		function.Register(function.Definition{
			Name: name, Aliases: aliases, CaseInsensitive: true, Category: "Rounding", Syntax: syntax, Summary: summary, Bind: bind,
		})
	}
	const syntax = "x[, digits]"
	define("round", syntax, "Rounds to the nearest; halves go to even for floats, and else away from zero.", nearest.bind)
	define("roundBankers", syntax, "Rounds to the nearest; halves go to even.", bankers.bind)
	define("floor", syntax, "Rounds down.", floor.bind)
	define("ceil", syntax, "Rounds up.", ceiling.bind, "ceiling")
	define("trunc", syntax, "Rounds toward zero.", truncation.bind, "truncate")
	define("roundDown", "x, bounds", "Rounds down to an element of a constant array, or up to its least.", bindRoundDown)
	define("roundToExp2", "x", "Rounds down to a power of two, or to 0 if x is below 1.", bindRoundToExp2)
	define("roundAge", "x", "Rounds an age down to the start of a common age group.", stepped(column.UInt8,
		[]float64{1, 18, 25, 35, 45, 55}, []uint16{0, 17, 18, 25, 35, 45, 55}))
	define("roundDuration", "x", "Rounds seconds down to a common duration.", stepped(column.UInt16,
		[]float64{1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18000, 36000},
		[]uint16{0, 1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18000, 36000}))
}

func (r rounding) bind(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	if !t.IsNumber() {
		return function.Overload{}, call.IllegalType(0, "a number")
	}
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		x := args[0].Flatten(a)
		if len(args) == 1 {
			return r.apply(a, x, 0), nil
		}
		if args[1].IsConstant() {
			return r.apply(a, x, args[1].Int64(0)), nil
		}
		b := column.NewBuilder(a, t, rows)
		for i := range rows {
			b.AppendVector(r.apply(a, x.Slice(i, i+1), args[1].Int64(i)))
		}
		return b.Vector(), nil
	}
	monotonic := t.IsFloat() && call.Arguments[0].Constant == nil
	return function.Overload{Result: t, Kernel: run, KeepsConstants: true, Monotonic: monotonic}, call.Require((*column.Type).IsInteger, "an integer", 1)
}

func (r rounding) apply(a *column.Arena, x *column.Vector, digits int64) *column.Vector {
	const farthest = 2 * wide.MaxDigits
	t, out := x.Type, wide.Make(a, x.Type, x.Len())
	dropped := t.Scale - int(min(max(digits, -farthest), farthest))
	switch {
	case t.Kind == column.KindFloat32:
		roundFloats(r, column.Values[float32](out), column.Values[float32](x), -dropped)
	case t.Kind == column.KindFloat64:
		roundFloats(r, column.Values[float64](out), column.Values[float64](x), -dropped)
	case dropped <= 0:
		return x
	case dropped > wide.MaxDigits || !wide.Fits(wide.Pow10(dropped), t.Layout()):
		clear(out.Raw())
	case cast.Holds(column.Int64, t):
		words, dst := column.Make[int64](a, column.Int64, x.Len())
		r.roundWords(dst, column.Values[int64](cast.Numbers(a, x, column.Int64)), wide.SmallPow10(dropped))
		return cast.Numbers(a, words, t)
	default:
		r.roundWide(out, x, wide.Pow10(dropped))
	}
	return out
}

func roundFloats[T column.Float](r rounding, dst, xs []T, digits int) {
	scale := T(min(math.Pow10(max(digits, -digits)), math.MaxUint64)) // as far as ClickHouse goes
	dst = dst[:len(xs)]
	for i, x := range xs {
		switch {
		case digits > 0:
			dst[i] = T(r.whole(float64(x*scale))) / scale
		case digits < 0:
			dst[i] = T(r.whole(float64(x/scale))) * scale
		default:
			dst[i] = T(r.whole(float64(x)))
		}
	}
}

func (r rounding) whole(x float64) float64 {
	switch r {
	case floor:
		return math.Floor(x)
	case ceiling:
		return math.Ceil(x)
	case truncation:
		return math.Trunc(x)
	}
	return math.RoundToEven(x)
}

// away reports whether a magnitude with something left over rounds up. Half orders that rest against half a step.
func (r rounding) away(negative, odd bool, half int) bool {
	switch r {
	case nearest:
		return half >= 0
	case bankers:
		return half > 0 || half == 0 && odd
	}
	return r == floor && negative || r == ceiling && !negative
}

func (r rounding) roundWords(dst, xs []int64, step int64) {
	for i, x := range xs {
		rest := x % step
		dst[i] = x - rest
		if sign := x>>63 | 1; rest != 0 && r.away(x < 0, x/step%2 != 0, int(sign*rest-step/2)) {
			dst[i] += sign * step
		}
	}
}

func (r rounding) roundWide(out, v *column.Vector, step *wide.Int) {
	var half, steps, rest wide.Int
	half.Rsh(step, 1)
	for i := range v.Len() {
		x := wide.Load(v, i)
		negative := v.Type.Layout().IsSigned() && wide.IsNegative(&x)
		if negative {
			x.Neg(&x)
		}
		steps.DivMod(&x, step, &rest)
		if x.Sub(&x, &rest); !rest.IsZero() && r.away(negative, steps[0]%2 != 0, rest.Cmp(&half)) {
			x.Add(&x, step)
		}
		if negative {
			x.Neg(&x)
		}
		wide.Store(out, i, &x)
	}
}

func bindRoundDown(call *function.Call) (function.Overload, error) {
	array := call.Arguments[1]
	if array.Type.Kind != column.KindArray || !array.Type.Elem.IsNumber() || array.Type.Elem.Nullable {
		return function.Overload{}, call.IllegalType(1, "an array of numbers")
	}
	if array.Constant == nil {
		return function.Overload{}, fault.New(fault.IllegalColumn, "The bounds of function roundDown must be a constant")
	}
	t, err := cast.CommonType(call.Type(0), array.Type.Elem)
	if err != nil {
		return function.Overload{}, err
	}
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		x := args[0].Flatten(a)
		_, bounds := args[1].Slice(0, 1).TightList(a)
		if bounds.Len() == 0 {
			return nil, fault.New(fault.IllegalColumn, "Function roundDown needs one bound at least")
		}
		order, picks := column.Sequence(a, bounds.Len()), column.Alloc[uint32](a, rows)
		slices.SortFunc(order, func(i, j uint32) int { return column.Compare(bounds, int(i), bounds, int(j)) })
		row := 0
		above := func(i int) bool { return column.Compare(bounds, int(order[i+1]), x, row) > 0 }
		for ; row < rows; row++ {
			picks[row] = order[sort.Search(len(order)-1, above)]
		}
		return bounds.Gather(a, picks), nil
	}
	return function.Overload{Result: t, Coerce: []*column.Type{t, column.ArrayOf(t)}, Kernel: run, KeepsConstants: true, Monotonic: true}, nil
}

func bindRoundToExp2(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	return function.Overload{Result: kit.AsNumber(t), Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		if t.IsFloat() {
			const fraction = 1<<52 - 1
			out, dst := column.Make[uint64](a, column.Float64, rows)
			for i, x := range column.Values[uint64](cast.Numbers(a, args[0], column.Float64)) {
				dst[i] = x &^ fraction
			}
			return cast.Numbers(a, out, t), nil
		}
		out := wide.Make(a, t, rows)
		for i := range rows {
			var top wide.Int
			if x := wide.Load(args[0], i); x.Sign() > 0 {
				top.Lsh(&wide.Int{1}, uint(x.BitLen()-1))
			}
			wide.Store(out, i, &top)
		}
		return out, nil
	}}, call.Require(kit.IsWord, "an integer or a float", 0)
}

// stepped binds the function that gives values[i] for a number that has reached i of the bounds.
func stepped(result *column.Type, bounds []float64, values []uint16) binder {
	table := cast.Numbers(nil, column.FromValues(column.UInt16, values), result)
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		picks := column.AllocZeroed[uint32](a, rows)
		for _, bound := range bounds {
			for i, x := range column.Values[float64](args[0]) {
				picks[i] += uint32(column.Flag(!(x < bound)))
			}
		}
		return table.Gather(a, picks), nil
	}
	return func(call *function.Call) (function.Overload, error) {
		return function.Overload{Result: result, Coerce: []*column.Type{column.Float64}, Kernel: run, Monotonic: true}, kit.Numbers(call)
	}
}
