// Package misc registers the functions that describe types, values and the server, and those that
// write numbers for people to read.
package misc

import (
	"bytes"
	"time"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const category = "Other"

func describe(name, syntax, summary string, value func(*function.Call) (*column.Vector, error)) {
	function.Register(function.Definition{
		Name: name, Category: category, Syntax: syntax, Summary: summary, SeesNulls: true, SeesMarks: true,
		Bind: func(call *function.Call) (function.Overload, error) {
			constant, err := value(call)
			return function.Overload{Constant: constant}, err
		},
	})
}

func init() {
	describe("toTypeName", "x", "Gives the name of x's type.", func(call *function.Call) (*column.Vector, error) {
		return column.OfStrings(call.Type(0).String()), nil
	})
	describe("isConstant", "x", "Tests whether x is known before any row is read.", func(call *function.Call) (*column.Vector, error) {
		return column.Of(column.UInt8, column.Flag(call.Arguments[0].Constant != nil)), nil
	})
	describe("indexHint", "[x, ...]", "Gives 1, whatever its arguments.", func(*function.Call) (*column.Vector, error) {
		return column.Of[uint8](column.UInt8, 1), nil
	})
	describe("defaultValueOfArgumentType", "x", "Gives the default value of x's type.", func(call *function.Call) (*column.Vector, error) {
		return column.Default(call.Type(0), 1).Base(), nil
	})
	describe("defaultValueOfTypeName", "type", "Gives the default value of the named type.", defaultOfName)
	describe("getSizeOfEnumType", "x", "Counts the members of x's Enum.", func(call *function.Call) (*column.Vector, error) {
		b := column.NewBuilder(nil, column.IntegerOf(max(call.Type(0).Width(), 1), false), 1)
		b.AppendInt64(int64(len(call.Type(0).Enum)))
		return b.Vector(), call.Require((*column.Type).IsEnum, "an Enum", 0)
	})

	pass := func(call *function.Call) (function.Overload, error) { return kit.Identity(call.Type(0)), nil }
	for _, definition := range []function.Definition{
		{Name: "identity", Syntax: "x", Summary: "Gives x.", Bind: pass},
		{Name: "materialize", Syntax: "x", Summary: "Gives x, as a column even if it is a constant.", Stability: function.Volatile, Bind: bindMaterialize},
		{Name: "ignore", Syntax: "[x, ...]", Summary: "Computes its arguments and gives 0.", Bind: giving(column.UInt8, zeros)},
		{Name: "byteSize", Syntax: "x, ...", Summary: "Gives the bytes that the values take, uncompressed.", Bind: giving(column.UInt64, byteSize)},
		{Name: "blockSize", Summary: "Counts the rows that are computed together.", Stability: function.Volatile, Bind: giving(column.UInt64, blockSize)},
		{Name: "throwIf", Syntax: "condition[, message]", Summary: "Fails the query if the condition holds in any row.", Bind: bindThrowIf},
		{Name: "sleep", Syntax: "seconds", Summary: "Waits for up to 3 seconds per batch.", Stability: function.Volatile, Bind: bindSleep},
		{Name: "sleepEachRow", Syntax: "seconds", Summary: "Waits for each row, up to 3 seconds per batch.", Stability: function.Volatile, Bind: bindSleep},
	} {
		definition.Category, definition.SeesNulls, definition.SeesMarks = category, true, true
		function.Register(definition)
	}
	function.Register(function.Definition{
		Name: "visibleWidth", Category: category, Syntax: "x", Summary: "Counts the characters of x as text.",
		Bind: func(*function.Call) (function.Overload, error) {
			return function.Overload{Result: column.UInt64, Coerce: []*column.Type{column.String}, Kernel: visibleWidth}, nil
		},
	})
}

func giving(result *column.Type, run function.Kernel) func(*function.Call) (function.Overload, error) {
	return func(*function.Call) (function.Overload, error) {
		return function.Overload{Result: result, Kernel: run, KeepsForms: true}, nil
	}
}

func defaultOfName(call *function.Call) (*column.Vector, error) {
	name, err := call.ConstantString(0)
	if err != nil {
		return nil, err
	}
	t, err := column.ParseType(name)
	if err != nil {
		return nil, err
	}
	return column.Default(t, 1).Base(), nil
}

func bindMaterialize(call *function.Call) (function.Overload, error) {
	overload := kit.Identity(call.Type(0))
	overload.KeepsForms = false
	return overload, nil
}

func zeros(_ *column.Arena, _ []*column.Vector, rows int) (*column.Vector, error) {
	return column.Default(column.UInt8, rows), nil
}

func blockSize(_ *column.Arena, _ []*column.Vector, rows int) (*column.Vector, error) {
	return column.Of(column.UInt64, uint64(rows)).Repeat(0, rows), nil
}

func visibleWidth(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	out, dst := column.Make[uint64](a, column.UInt64, rows)
	for i := range dst {
		dst[i] = uint64(utf8.RuneCount(args[0].Bytes(i)))
	}
	return out, nil
}

func byteSize(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	sizes := column.AllocZeroed[uint64](a, rows)
	for _, arg := range args {
		for i := range sizes {
			sizes[i] += uint64(sizeOfRow(arg.Resolve(i)))
		}
	}
	return column.FromValues(column.UInt64, sizes), nil
}

// sizeOfRow counts as ClickHouse does, which keeps an offset of eight bytes per string or array.
func sizeOfRow(v *column.Vector, row int) int {
	const offset = 8
	size := int(column.Flag(v.Type.Nullable)) + v.Type.Width() + v.Type.Size
	switch layout := v.Type.Layout(); {
	case layout == column.Bytes && v.Type.Size == 0:
		size += offset + len(v.Bytes(row))
	case layout == column.List:
		elems, from, to := v.Elements(row)
		for size += offset; from < to; from++ {
			size += sizeOfRow(elems, from)
		}
	case layout == column.Fields:
		for _, field := range v.Fields() {
			size += sizeOfRow(field, row)
		}
	}
	return size
}

func bindThrowIf(call *function.Call) (_ function.Overload, err error) {
	message := "Value passed to 'throwIf' function is non-zero"
	if call.Has(1) {
		if message, err = call.ConstantString(1); err != nil {
			return function.Overload{}, err
		}
	}
	return function.Overload{Result: column.UInt8, KeepsForms: true, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		if bytes.IndexByte(args[0].Truth(a), 1) >= 0 {
			return nil, fault.New(fault.FunctionThrowIfValueIsNonZero, "%s", message)
		}
		return zeros(a, args, rows)
	}}, call.Require(kit.IsCondition, "an integer or a float", 0)
}

func bindSleep(call *function.Call) (function.Overload, error) {
	const longest = 3 // seconds; a kernel cannot be cancelled
	argument, eachRow := call.Arguments[0], call.Name == "sleepEachRow"
	if !kit.IsWord(argument.Type) {
		return function.Overload{}, call.IllegalType(0, "an integer or a float")
	}
	if argument.Constant == nil {
		return function.Overload{}, fault.New(fault.IllegalColumn, "The argument of function %s must be a constant", call.Name)
	}
	return function.Overload{Result: column.UInt8, KeepsForms: true, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		seconds := argument.Constant.Float64(0)
		if eachRow {
			seconds *= float64(rows)
		}
		switch {
		case !(seconds >= 0):
			return nil, fault.New(fault.BadArguments, "Cannot sleep for %v seconds", seconds)
		case seconds > longest:
			return nil, fault.New(fault.TooSlow, "The longest sleep is %d seconds per batch, not %v", longest, seconds)
		}
		time.Sleep(time.Duration(seconds * float64(time.Second)))
		return zeros(a, args, rows)
	}}, nil
}
