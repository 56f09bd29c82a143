package arithmetic

import (
	"math"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// outcome is what is wanted of a whole division.
type outcome uint8

const (
	quotient outcome = iota
	remainder
	positiveRemainder
)

// fallback is what a division gives where it is not defined.
type fallback uint8

const (
	orFail fallback = iota
	orZero
	orNull
)

var (
	errDivisionByZero = fault.New(fault.IllegalDivision, "Division by zero")
	errQuotient       = fault.New(fault.IllegalDivision, "The quotient does not fit in its type")
)

func init() {
	define := func(name, summary string, o outcome, f fallback, aliases ...string) {
		summary += [...]string{".", ", or 0 if b is 0.", ", or NULL if b is 0."}[f]
		function.Register(function.Definition{
			Name: name, Aliases: aliases, CaseInsensitive: len(aliases) > 0, Category: category, Syntax: "a, b", Summary: summary,
			Bind: func(call *function.Call) (function.Overload, error) { return bindDivision(call, o, f) },
		})
	}
	const whole, rest, positive = "Gives a / b cut toward zero", "Gives the remainder of a / b, with a's sign", "Gives the remainder of a / b that is not negative"
	define("intDiv", whole, quotient, orFail)
	define("intDivOrZero", whole, quotient, orZero)
	define("intDivOrNull", whole, quotient, orNull)
	define("modulo", rest, remainder, orFail, "mod")
	define("moduloOrZero", rest, remainder, orZero)
	define("moduloOrNull", rest, remainder, orNull, "modOrNull")
	define("positiveModulo", positive, positiveRemainder, orFail, "pmod", "positive_modulo")
	define("positiveModuloOrNull", positive, positiveRemainder, orNull, "pmodOrNull", "positive_modulo_or_null")
	function.Register(function.Definition{
		Name: "divideOrNull", Category: category, Syntax: "a, b", Summary: "Gives a / b, or NULL if b is 0.",
		Bind: func(call *function.Call) (function.Overload, error) {
			divisor := kit.Apply(call, "nullIf", kit.Argument(call, 1), kit.Literal(column.Of[uint8](column.UInt8, 0)))
			return kit.Compose(kit.Apply(call, "divide", kit.Argument(call, 0), divisor))
		},
	})
}

// division is a whole division resolved for its operands.
type division struct {
	outcome  outcome
	fallback fallback
	operands *column.Type // what both are cast to
	result   *column.Type
	least    *column.Vector // the dividend that overflows when divided by -1, if any
}

func bindDivision(call *function.Call, o outcome, f fallback) (function.Overload, error) {
	if either(call, isNested) {
		return bindNested(call, false)
	}
	viewAddresses(call)
	if t := call.Type(0); o != quotient && (t.IsDate() || t.Kind == column.KindDateTime) {
		kit.View(call, 0, kit.AsNumber(t))
	}
	if !both(call, (*column.Type).IsNumber) {
		return function.Overload{}, illegalTypes(call)
	}
	d, left := &division{outcome: o, fallback: f}, call.Type(0)
	run := d.integers
	switch {
	case either(call, (*column.Type).IsFloat):
		d.operands, d.result, run = column.Float64, column.Float64, d.floats
		if o == quotient {
			d.result = column.IntegerOf(left.Width(), true)
		}
	case either(call, isDecimal):
		scale := max(left.Scale, call.Type(1).Scale)
		d.operands = cast.DecimalOfWidth(decimalWidth(call), scale)
		if d.result = d.operands; o == quotient {
			d.result = column.IntegerOf(left.Width(), true)
		}
	case o == quotient:
		d.resolveQuotient(call)
	default:
		d.resolveRemainder(call)
	}
	staysInRange := both(call, (*column.Type).IsInteger) && left.Layout() == call.Type(0).Layout()
	return function.Overload{
		Result: d.result.WithNullable(f == orNull), Coerce: []*column.Type{d.operands, d.operands}, KeepsConstants: true, Kernel: run,
		Monotonic: o == quotient && f == orFail && staysInRange && rises(call, divide),
	}, nil
}

// resolveQuotient follows ClickHouse, which reads both operands as signed if either is.
func (d *division) resolveQuotient(call *function.Call) {
	signed, width := either(call, (*column.Type).IsSigned), call.Type(0).Width()
	d.result, d.operands = column.IntegerOf(width, signed), column.IntegerOf(max(widest(call), 8), signed)
	if !signed {
		return
	}
	kit.View(call, 0, d.result)
	if call.Type(1).Width() >= width {
		kit.View(call, 1, column.IntegerOf(call.Type(1).Width(), true))
	}
	d.least = leastOf(d.result, d.operands)
}

// resolveRemainder follows ClickHouse, which promotes the operands as C does.
func (d *division) resolveRemainder(call *function.Call) {
	left, right := call.Type(0), call.Type(1)
	if d.result = column.IntegerOf(right.Width(), false); left.IsSigned() && d.outcome == remainder {
		d.result = column.IntegerOf(doubled(right.Width()), true)
	}
	width := max(widest(call), 4)
	unsigned := left.IsUnsigned() && left.Width() == width || right.IsUnsigned() && right.Width() == width
	if d.operands = column.IntegerOf(width, !unsigned); !either(call, (*column.Type).IsSigned) || !unsigned {
		d.operands = column.IntegerOf(max(width, 8), either(call, (*column.Type).IsSigned))
	}
	if both(call, (*column.Type).IsSigned) {
		d.least = leastOf(left, d.operands)
	}
}

// leastOf returns a signed type's least value as another type.
func leastOf(t, as *column.Type) *column.Vector {
	raw := column.AsBytes(make([]uint64, 4))[:t.Width()]
	raw[len(raw)-1] = 0x80
	return cast.Numbers(nil, column.FromRaw(t, raw), as)
}

func (d *division) integers(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
	x, y := args[0].Flatten(a), args[1]
	if x.Type.Width() <= 8 {
		word := column.IntegerOf(8, x.Type.Layout().IsSigned())
		x, y = cast.Numbers(a, x, word), cast.Numbers(a, y, word)
	}
	undefined, err := d.undefined(a, x, y)
	if err != nil {
		return nil, err
	}
	if undefined != nil { // divide 0 by 1 there
		one := cast.Numbers(a, column.Of[uint8](column.UInt8, 1), y.Type).Repeat(0, y.Len())
		x = kit.Choose(a, x.Type, [][]uint8{undefined}, []*column.Vector{column.Default(x.Type, x.Len()), x}).Flatten(a)
		y = kit.Choose(a, y.Type, [][]uint8{undefined}, []*column.Vector{one, y}).Flatten(a)
	}
	divide := divideWords
	if x.Type.Width() > 8 {
		divide = divideWide
	}
	return d.finish(cast.Numbers(a, divide(a, d.outcome, x, y), d.result), undefined), nil
}

func (d *division) finish(out *column.Vector, undefined []uint8) *column.Vector {
	if d.fallback == orNull {
		return out.WithNulls(undefined)
	}
	return out
}

// undefined returns a mask of the rows that cannot be divided, or nil if all can.
func (d *division) undefined(a *column.Arena, x, y *column.Vector) (mask []uint8, err error) {
	if hasZero(a, y) {
		if d.fallback == orFail {
			return nil, errDivisionByZero
		}
		mask = y.Truth(a)
		kit.Invert(mask)
	}
	if d.least == nil || y.IsConstant() && y.Int64(0) != -1 {
		return mask, nil
	}
	for _, row := range minusOnes(y.Flatten(a)) {
		if column.Compare(x, row, d.least, 0) != 0 {
			continue
		}
		if d.fallback == orFail {
			return nil, errQuotient
		}
		if mask == nil {
			mask = column.AllocZeroed[uint8](a, x.Len())
		}
		mask[row] = 1
	}
	return mask, nil
}

func (d *division) floats(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	out, dst := column.Make[float64](a, column.Float64, rows)
	ys, undefined := column.Values[float64](args[1].Flatten(a)), column.Alloc[uint8](a, rows)
	limit := math.Ldexp(1, 8*d.result.Width()-1)
	for i, x := range column.Values[float64](args[0].Flatten(a)) {
		y := ys[i]
		undefined[i], dst[i] = column.Flag(y == 0), math.Trunc(x/y)
		switch {
		case y == 0 && d.fallback != orFail:
			dst[i] = 0
		case d.outcome != quotient:
			if dst[i] = x - float64(dst[i]*y); d.outcome == positiveRemainder && dst[i] < 0 {
				dst[i] += math.Abs(y)
			}
		case y == 0:
			return nil, errDivisionByZero
		case !(dst[i] >= -limit && dst[i] < limit):
			return nil, errQuotient
		}
	}
	return d.finish(cast.Numbers(a, out, d.result), undefined), nil
}
