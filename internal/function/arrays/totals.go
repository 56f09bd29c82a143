package arrays

import (
	"math"
	"math/bits"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	const syntax, of = "[func,] array, ...", " of the elements, or of the lambda's results."
	define("arraySum", syntax, "Returns the sum"+of, ofNumbers(sumType, same, byLayout(sums[uint64], sums[float64], wideSums)))
	define("arrayAvg", syntax, "Returns the mean"+of, ofNumbers(sumType, always(column.Float64), means))
	define("arrayProduct", syntax, "Returns the product"+of, ofNumbers(productType, always(column.Float64), products))
	define("arrayMin", syntax, "Returns the least"+of, bindExtreme(false))
	define("arrayMax", syntax, "Returns the greatest"+of, bindExtreme(true))
	define("arrayCumSum", syntax, "Returns the running sums"+of, ofNumbers(sumType, column.ArrayOf, runningSums(false)))
	define("arrayCumSumNonNegative", syntax, "Is arrayCumSum, but the sum starts again from zero whenever it falls below.",
		ofNumbers(sumType, column.ArrayOf, runningSums(true)))
	define("arrayDifference", syntax, "Returns each element less the one before it, and 0 for the first.", bindDifference)
}

// sumType returns the type that values are added up in, or nil if they cannot be.
func sumType(t *column.Type) *column.Type {
	switch {
	case t.Nullable || !t.IsNumber():
		return nil
	case t.IsFloat():
		return column.Float64
	case t.Kind == column.KindDecimal:
		return cast.DecimalOfWidth(max(16, t.Width()), t.Scale)
	}
	return column.IntegerOf(max(8, t.Width()), t.IsSigned())
}

func productType(t *column.Type) *column.Type {
	if sumType(t) == nil {
		return nil
	}
	return column.Float64
}

// ofNumbers binds a function of the elements, or of the lambda's results, once they are cast to a working type.
func ofNumbers(working, result func(*column.Type) *column.Type, run listKernel) binder {
	return func(call *function.Call) (function.Overload, error) {
		if _, err := source(call, false); err != nil {
			return function.Overload{}, err
		}
		elem := working(call.Type(0).Elem)
		if elem == nil {
			return function.Overload{}, call.IllegalType(0, "an array of numbers that are not Nullable")
		}
		t := result(elem)
		return function.Overload{
			Result: t, Coerce: []*column.Type{column.ArrayOf(elem)},
			Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
				return run(a, t, lists.Of(a, args[0]), rows), nil
			},
		}, nil
	}
}

// byLayout chooses a kernel for elements of a [sumType].
func byLayout(words, floats, wide listKernel) listKernel {
	return func(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
		switch elem := list.Elems.Type; {
		case elem.IsFloat():
			return floats(a, t, list, rows)
		case elem.Width() == 8:
			return words(a, t, list, rows)
		}
		return wide(a, t, list, rows)
	}
}

func sums[T uint64 | float64](a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	result, totals := column.Make[T](a, t, rows)
	values := column.Values[T](list.Elems)
	for row := range totals {
		var total T
		for _, value := range values[list.Offsets[row]:list.Offsets[row+1]] {
			total += value
		}
		totals[row] = total
	}
	return result
}

func zeros(a *column.Arena, t *column.Type, rows int) *column.Vector {
	return column.FromRaw(t, column.AsBytes(column.AllocZeroed[uint64](a, rows*t.Width()/8)))
}

func addLimbs(sum, x, y []uint64) {
	carry := uint64(0)
	for i := range sum {
		sum[i], carry = bits.Add64(x[i], y[i], carry)
	}
}

func wideSums(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	totals := zeros(a, t, rows)
	for i, row := range column.Owners(a, list.Offsets) {
		total := totals.Limbs(int(row))
		addLimbs(total, total, list.Elems.Limbs(i))
	}
	return totals
}

func means(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	elem := list.Elems.Type
	totals := byLayout(sums[uint64], sums[float64], wideSums)(a, elem, list, rows)
	result, values := column.Make[float64](a, t, rows)
	for row, total := range column.Values[float64](cast.Numbers(a, totals, column.Float64)) {
		values[row] = total / float64(max(list.Len(row), 1))
	}
	if elem.Kind == column.KindDecimal { // a mean of decimals keeps their scale
		for row, value := range values {
			values[row] = math.Trunc(value) / math.Pow10(elem.Scale)
		}
	}
	return result
}

func products(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	result, totals := column.Make[float64](a, t, rows)
	values := column.Values[float64](list.Elems)
	for row := range totals {
		total := float64(min(list.Len(row), 1))
		for _, value := range values[list.Offsets[row]:list.Offsets[row+1]] {
			total *= value
		}
		totals[row] = total
	}
	return result
}

func runningSums(nonNegative bool) listKernel {
	return func(a *column.Arena, t *column.Type, list lists.View, _ int) *column.Vector {
		totals, floors := zeros(a, t.Elem, list.Elems.Len()), nonNegative && !t.Elem.IsUnsigned()
		switch {
		case t.Elem.IsFloat():
			accumulate[float64](totals, list, floors)
		case t.Elem.Width() == 8:
			accumulate[int64](totals, list, floors)
		default:
			accumulateWide(totals, list, floors)
		}
		return lists.Make(t, list.Offsets, totals)
	}
}

func accumulate[T int64 | float64](into *column.Vector, list lists.View, floors bool) {
	totals, values := column.Values[T](into), column.Values[T](list.Elems)
	for row, end := range list.Offsets[1:] {
		var total T
		for i := list.Offsets[row]; i < end; i++ {
			if total += values[i]; floors && total < 0 {
				total = 0
			}
			totals[i] = total
		}
	}
}

func accumulateWide(totals *column.Vector, list lists.View, floors bool) {
	for row, end := range list.Offsets[1:] {
		start := int(list.Offsets[row])
		for i := start; i < int(end); i++ {
			total := totals.Limbs(i)
			if addLimbs(total, totals.Limbs(max(i-1, start)), list.Elems.Limbs(i)); floors && int64(total[len(total)-1]) < 0 {
				clear(total)
			}
		}
	}
}

func differenceType(t *column.Type) *column.Type {
	switch {
	case t.Nullable || !t.IsNumber() && !t.IsDate() && !t.IsDateTime():
		return nil
	case t.IsFloat():
		return column.Float64
	case t.Kind == column.KindDecimal:
		return t
	case t.Kind == column.KindDateTime64:
		return column.DecimalOf(18, t.Scale)
	}
	return column.IntegerOf(max(t.Width(), min(2*t.Width(), 8)), true)
}

func bindDifference(call *function.Call) (function.Overload, error) {
	if _, err := source(call, false); err != nil {
		return function.Overload{}, err
	}
	elem := differenceType(call.Type(0).Elem)
	if elem == nil {
		return function.Overload{}, call.IllegalType(0, "an array of numbers or times that are not Nullable")
	}
	minus, err := function.Bind(call.Session, "minus", function.Argument{Type: elem}, function.Argument{Type: elem})
	result := column.ArrayOf(elem)
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
		list := lists.Of(a, args[0])
		values, before := cast.Numbers(a, list.Elems, elem), column.Owners(a, list.Offsets)
		for i, row := range before {
			before[i] = uint32(max(i-1, int(list.Offsets[row])))
		}
		steps, err := minus.Run(a, []*column.Vector{values, values.Gather(a, before)}, len(before))
		if err != nil {
			return nil, err
		}
		return lists.Make(result, list.Offsets, cast.Numbers(a, steps.Flatten(a), elem)), nil
	}}, err
}

func bindExtreme(greatest bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		_, err := source(call, false)
		result := call.Type(0).Elem
		return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			list := lists.Of(a, args[0])
			return lists.Nth(a, result, list, extremes(a, list, greatest, rows)), nil
		}}, err
	}
}

// extremes returns the number from 1 of each row's least or greatest element. NaN and NULL are taken last.
func extremes(a *column.Arena, list lists.View, greatest bool, rows int) []uint32 {
	best, order := column.Alloc[uint32](a, rows), column.Order{Descending: greatest}
	var words []int64
	if layout := list.Elems.Type.Layout(); layout <= column.I64 && layout != column.U64 && list.Elems.Nulls() == nil {
		words = column.Values[int64](cast.Numbers(a, list.Elems, column.Int64))
	}
	flip := -int64(column.Flag(greatest))
	for row := range best {
		from, to := list.Span(row)
		at := from
		for i := from + 1; i < to; i++ {
			if words != nil && words[i]^flip < words[at]^flip || words == nil && order.Compare(list.Elems, int(i), list.Elems, int(at)) < 0 {
				at = i
			}
		}
		best[row] = min(at+1, to) - from
	}
	return best
}
