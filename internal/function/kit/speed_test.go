package kit_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Each case is a function and the types of its arguments; a leading = makes one a constant.
func BenchmarkFunctions(b *testing.B) {
	for _, call := range []string{
		"less UInt32 =UInt8", "less Int64 Int64", "equals String =String", "and UInt8 UInt8", "plus Int64 =UInt8", "multiply Float64 Int32",
		"modulo UInt64 =UInt8", "intDiv UInt32 =UInt16", "multiply Decimal(18,2) Decimal(18,2)", "plus Decimal(38,2) Decimal(38,2)",
		"if UInt8 Int64 =UInt8", "if UInt8 =String =String", "if UInt8 String =String", "greatest Int64 Int64",
		"toDate DateTime", "round Float64 =UInt8", "cityHash64 UInt64", "log Float64",
	} {
		b.Run(call, func(b *testing.B) {
			words := strings.Fields(call)
			args, arguments := smallNumbers(b, words[1:])
			bound, err := function.Bind(&function.Session{}, words[0], arguments...)
			if err != nil {
				b.Fatal(err)
			}
			var a column.Arena
			for b.Loop() {
				if _, err := bound.Run(&a, args, column.BatchRows); err != nil {
					b.Fatal(err)
				}
				a.Rewind(column.Mark{})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/column.BatchRows, "ns/row")
		})
	}
}

func smallNumbers(b *testing.B, types []string) (args []*column.Vector, arguments []function.Argument) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range types {
		name, constant := strings.CutPrefix(name, "=")
		v, values := column.Make[uint8](nil, column.UInt8, column.BatchRows)
		for i := range values {
			values[i] = uint8(r.IntN(4))
		}
		values[0] = 3
		convert, err := cast.New(v.Type, column.MustParseType(name), nil)
		if err != nil {
			b.Fatal(err)
		}
		if v, err = convert(nil, v); err != nil {
			b.Fatal(err)
		}
		argument := function.Argument{Type: v.Type}
		if constant {
			v = v.Repeat(0, v.Len())
			argument.Constant = v.Base()
		}
		args, arguments = append(args, v), append(arguments, argument)
	}
	return args, arguments
}
