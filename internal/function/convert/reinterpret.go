package convert

import (
	"bytes"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	define := func(name, syntax, what string, resolve func(*function.Call) (*column.Type, error)) {
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: syntax, Summary: "Reads the bytes of x as " + what + ".",
			Bind: func(call *function.Call) (function.Overload, error) {
				to, err := resolve(call)
				if err != nil {
					return function.Overload{}, err
				}
				return reinterpreting(call, to)
			},
		})
	}
	for _, t := range []*column.Type{
		column.UInt8, column.UInt16, column.UInt32, column.UInt64, column.UInt128, column.UInt256,
		column.Int8, column.Int16, column.Int32, column.Int64, column.Int128, column.Int256,
		column.Float32, column.Float64, column.Date, column.DateTime, column.UUID, column.String,
	} {
		define("reinterpretAs"+t.String(), "x", t.String(), func(*function.Call) (*column.Type, error) { return t, nil })
	}
	define("reinterpretAsFixedString", "x", "a FixedString of their number", func(call *function.Call) (*column.Type, error) {
		return column.FixedStringOf(max(call.Type(0).Width(), call.Type(0).Size)), nil
	})
	define("reinterpret", "x, type", "the named type", func(call *function.Call) (*column.Type, error) {
		name, err := call.ConstantString(1)
		if err != nil {
			return nil, err
		}
		return column.ParseType(name)
	})
}

func reinterpreting(call *function.Call, to *column.Type) (function.Overload, error) {
	from, size := call.Type(0), max(to.Width(), to.Size)
	if from.Layout() > column.Bytes || size == 0 && to.Kind != column.KindString || to.IsEnum() || to.Nullable {
		return function.Overload{}, fault.New(fault.IllegalTypeOfArgument, "Cannot reinterpret %s as %s", from, to)
	}
	return function.Overload{Result: to, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		b, value := column.NewBuilder(a, to, rows), make([]byte, size)
		var scratch [16]byte
		for row := range rows {
			raw := kit.Memory(args[0], row, &scratch)
			switch clear(value[copy(value, raw):]); to.Kind {
			case column.KindString:
				b.AppendBytes(bytes.TrimRight(raw, "\x00"))
			case column.KindFixedString:
				b.AppendBytes(value)
			case column.KindIPv6:
				slices.Reverse(value)
				fallthrough
			default:
				copy(b.ExtendRaw(1), value)
			}
		}
		return b.Vector(), nil
	}}, nil
}
