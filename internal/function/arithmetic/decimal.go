package arithmetic

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/wide"
)

var errOverflow = fault.New(fault.DecimalOverflow, "Decimal math overflow: cast an operand to a wider Decimal")

func init() {
	for name, op := range map[string]operator{"multiplyDecimal": multiply, "divideDecimal": divide} {
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: "a, b[, scale]",
			Summary: "Computes with two Decimals at full precision, and gives a Decimal256 of that scale.",
			Bind:    func(call *function.Call) (function.Overload, error) { return bindPrecise(call, op) },
		})
	}
}

// decimalWidth returns the width of the wider Decimal; an integer's does not count.
func decimalWidth(call *function.Call) (width int) {
	for _, t := range call.Types() {
		if isDecimal(t) {
			width = max(width, t.Width())
		}
	}
	return width
}

func bindDecimal(call *function.Call, op operator) (function.Overload, error) {
	left, right, width := call.Type(0).Scale, call.Type(1).Scale, decimalWidth(call)
	scale, shift := max(left, right), 0
	switch op {
	case multiply:
		scale = left + right
	case divide:
		if isDecimal(call.Type(0)) && left < right {
			return function.Overload{}, fault.New(fault.ArgumentOutOfBound,
				"Cannot divide %s by %s, whose scale is greater: use divideDecimal", call.Type(0), call.Type(1))
		}
		shift = scale - left + right
	default:
		left, right = scale, scale
	}
	result := cast.DecimalOfWidth(width, scale)
	if scale > result.Precision {
		return function.Overload{}, fault.New(fault.ArgumentOutOfBound, "Scale %d is out of bounds: it may be at most %d", scale, result.Precision)
	}
	if !both(call, isDecimal) { // an integer leaves the Decimal's precision as it is
		result = column.DecimalOf(call.Type(int(column.Flag(isDecimal(call.Type(1))))).Precision, scale)
	}
	return function.Overload{
		Result: result, KeepsConstants: true, Monotonic: rises(call, op),
		Coerce: []*column.Type{cast.DecimalOfWidth(width, left), cast.DecimalOfWidth(width, right)},
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			if out := computeSmall(a, op, result, shift, args[0], args[1]); out != nil {
				return out, nil
			}
			return computeChecked(a, op, result, shift, args[0], args[1])
		},
	}, nil
}

// computeSmall works in machine words if the operands are so small that no row can overflow, and else returns nil.
func computeSmall(a *column.Arena, op operator, t *column.Type, shift int, x, y *column.Vector) *column.Vector {
	xBits, yBits := magnitudeBits(x.Base()), magnitudeBits(y.Base())
	needed := max(xBits, yBits) + 1
	switch op {
	case multiply:
		needed = xBits + yBits + 1
	case divide:
		needed = max(xBits+int(math.Ceil(float64(shift)*math.Log2(10)))+1, yBits)
	}
	if needed >= 8*min(t.Width(), 8) {
		return nil
	}
	if op != divide && t.Width() <= 8 {
		return compute(a, op, t, x, y)
	}
	x, y = cast.Numbers(a, x, column.Int64), cast.Numbers(a, y, column.Int64)
	if op != divide {
		return cast.Numbers(a, compute(a, op, column.Int64, x, y), t)
	}
	if hasZero(a, y) {
		return nil
	}
	x = compute(a, multiply, column.Int64, x.Flatten(a), column.Of(column.Int64, wide.SmallPow10(shift)).Repeat(0, x.Len()))
	return cast.Numbers(a, divideWords(a, quotient, x, y), t)
}

// magnitudeBits returns an n such that every value lies from -2^n to 2^n. Past 63 it is only a lower bound.
func magnitudeBits(v *column.Vector) int {
	var all uint64
	switch v.Type.Width() {
	case 4:
		for _, x := range column.Values[int32](v) {
			all |= uint64(x ^ x>>31)
		}
	case 8:
		for _, x := range column.Values[int64](v) {
			all |= uint64(x ^ x>>63)
		}
	case 16:
		for _, x := range column.Values[column.Wide128](v) {
			sign := uint64(int64(x[0]) >> 63)
			all |= x[0] ^ sign | -uint64(column.Flag(x[1] != sign))
		}
	default:
		all = math.MaxUint64
	}
	return bits.Len64(all)
}

// computeChecked is the plain twin of computeSmall.
func computeChecked(a *column.Arena, op operator, t *column.Type, shift int, x, y *column.Vector) (*column.Vector, error) {
	out, layout := wide.Make(a, t, x.Len()), t.Layout()
	for i := range out.Len() {
		p, q := wide.Load(x, i), wide.Load(y, i)
		fits := true
		switch op {
		case plus, minus:
			if op == minus {
				q.Neg(&q)
			}
			sign := wide.IsNegative(&q)
			alike := wide.IsNegative(&p) == sign
			fits = wide.IsNegative(p.Add(&p, &q)) == sign || !alike
		case multiply:
			fits = wide.Multiply(&p, &p, &q)
		case divide:
			if q.IsZero() {
				return nil, errDivisionByZero
			}
			fits = wide.Scale(&p, shift) && wide.Fits(&p, layout)
			p.SDiv(&p, &q)
		}
		if !fits || !wide.Fits(&p, layout) {
			return nil, errOverflow
		}
		wide.Store(out, i, &p)
	}
	return out, nil
}

func bindPrecise(call *function.Call, op operator) (_ function.Overload, err error) {
	if !both(call, isDecimal) {
		return function.Overload{}, illegalTypes(call)
	}
	left, right := call.Type(0).Scale, call.Type(1).Scale
	scale := int64(max(left, right))
	if call.Has(2) {
		if scale, err = call.ConstantInt(2); err != nil || scale < 0 || scale > wide.MaxDigits {
			return function.Overload{}, call.IllegalType(2, "a constant from 0 to 76")
		}
	}
	result, shift := column.DecimalOf(wide.MaxDigits, int(scale)), int(scale)-left-right
	if op == divide {
		shift += 2 * right
	}
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, 0))), nil) }
	up, down, limit := power(shift), power(-shift), power(wide.MaxDigits)
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, dst := column.Make[column.Wide256](a, result, rows)
		var p, q big.Int
		for i := range dst {
			x, y := wide.Load(args[0], i), wide.Load(args[1], i)
			p.Mul(column.LimbsToBig(&p, x[:], true), up)
			switch column.LimbsToBig(&q, y[:], true); {
			case op == multiply:
				p.Mul(&p, &q)
			case y.IsZero():
				return nil, errDivisionByZero
			default:
				p.Quo(&p, &q)
			}
			if p.Quo(&p, down).CmpAbs(limit) >= 0 {
				return nil, errOverflow
			}
			column.BigToLimbs(dst[i][:], &p)
		}
		return out, nil
	}}, nil
}
