package convert

import (
	"bytes"
	"math/big"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/wide"
)

func init() {
	function.Register(function.Definition{
		Name: "toLowCardinality", Category: category, Syntax: "x", Summary: "Marks x's type as LowCardinality.",
		SeesNulls: true, SeesMarks: true,
		Bind: func(call *function.Call) (function.Overload, error) {
			if !call.Type(0).CanBeLowCardinality() {
				return function.Overload{}, call.IllegalType(0, "a number, a string or a date")
			}
			overload := kit.Identity(call.Type(0).WithLowCardinality(true))
			overload.Monotonic = true
			return overload, nil
		},
	})
	function.Register(function.Definition{
		Name: "toInterval", Category: category, Syntax: "n, unit", Summary: "Makes an interval of n of the named unit.",
		Bind: bindToInterval,
	})
	function.Register(function.Definition{
		Name: "toDecimalString", Category: category, Syntax: "x, digits", CaseInsensitive: true,
		Summary: "Writes a number with exactly that many digits after the point.", Bind: bindDecimalString,
	})
	function.Register(function.Definition{
		Name: "toStringCutToZero", Category: category, Syntax: "s", Summary: "Returns a string up to its first zero byte.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return function.Overload{Result: column.String, Kernel: cutToZero}, call.Require((*column.Type).IsString, "a string", 0)
		},
	})
}

func bindToInterval(call *function.Call) (function.Overload, error) {
	name, err := call.ConstantString(1)
	if err != nil {
		return function.Overload{}, err
	}
	for unit := column.Nanosecond; unit <= column.Year; unit++ {
		if strings.EqualFold(name, unit.String()) {
			return kit.Identity(column.IntervalOf(unit)), nil
		}
	}
	return function.Overload{}, fault.New(fault.BadArguments, "'%s' is not a unit of time, as function %s needs", name, call.Name)
}

func cutToZero(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	b := column.NewBuilder(a, column.String, rows)
	for row := range rows {
		text, _, _ := bytes.Cut(args[0].Bytes(row), []byte{0})
		b.AppendBytes(text)
	}
	return b.Vector(), nil
}

func bindDecimalString(call *function.Call) (function.Overload, error) {
	most := uint64(wide.MaxDigits + 1)
	if call.Type(0).IsFloat() {
		most = 60
	}
	if !call.Type(1).IsUnsigned() {
		return function.Overload{}, call.IllegalType(1, "an unsigned integer")
	}
	return function.Overload{Result: column.String, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		b := column.NewBuilder(a, column.String, rows)
		for row := range rows {
			digits := args[1].Uint64(row)
			if digits > most {
				return nil, fault.New(fault.CannotPrintFloatOrDoubleNumber, "Function %s writes at most %d digits, not %d", call.Name, most, digits)
			}
			b.EndString(appendFixed(b.Buffer(), args[0], row, int(digits)))
		}
		return b.Vector(), nil
	}}, call.Require((*column.Type).IsNumber, "a number", 0)
}

// appendFixed rounds halves away from zero.
func appendFixed(dst []byte, v *column.Vector, row, digits int) []byte {
	var exact big.Rat
	if !v.Type.IsFloat() {
		x := wide.Load(v, row)
		exact.SetFrac(column.LimbsToBig(new(big.Int), x[:], v.Type.Layout().IsSigned()), wide.Pow10(v.Type.Scale).ToBig())
	} else if value := v.Float64(row); exact.SetFloat64(value) == nil {
		return textcodec.AppendFloat(dst, value, 64)
	}
	return append(dst, exact.FloatString(digits)...)
}
