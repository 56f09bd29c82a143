package kit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
)

var categories = []string{
	"Type conversion", "Comparison", "Logic", "Conditions", "NULL", "Arithmetic", "Bits", "Mathematics", "Rounding", "Hashes", "Readable numbers",
}

var typeNames = strings.Split("UInt8;UInt8;Int8;UInt16;Int32;UInt32;Int64;UInt64;Int128;UInt256;Float32;Float64;Bool;Decimal(9,2);Decimal(18,2);"+
	"Decimal(38,4);String;String;FixedString(2);Date;DateTime;DateTime64(3);UUID;IPv6;IntervalDay;Nullable(UInt8);Nullable(Int64);Nullable(String);"+
	"Nullable(Nothing);LowCardinality(String);Array(Int16);Tuple(UInt8,Nullable(Int32))", ";")

const rows = 40

// On arguments of any types and forms, a function gives what it gives row by row on flat values,
// and keeps its promise to be monotonic.
func TestBatchesAgreeWithTheirRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, definition := range function.All() {
		if !slices.Contains(categories, definition.Category) {
			continue
		}
		t.Run(definition.Name, func(t *testing.T) {
			fewest, most := function.Arity(definition.Syntax)
			for range 12 * (1 + fewest*fewest*fewest) {
				args, arguments := randomArguments(r, fewest+r.IntN(min(most-fewest, 2)+1))
				if bound, err := function.Bind(&function.Session{}, definition.Name, arguments...); err == nil {
					check(t, bound, args)
				}
			}
		})
	}
}

func randomArguments(r *rand.Rand, count int) (args []*column.Vector, arguments []function.Argument) {
	var t *column.Type
	for range count {
		if t == nil || r.IntN(3) > 0 {
			t = column.MustParseType(typeNames[r.IntN(len(typeNames))])
		}
		v, argument := columntest.Random(r, t, rows, 1+r.IntN(12)), function.Argument{Type: t}
		if r.IntN(4) == 0 {
			v = v.Repeat(0, rows)
			argument.Constant = v.Base()
		}
		args, arguments = append(args, v), append(arguments, argument)
	}
	return args, arguments
}

func shown(v *column.Vector) []string {
	return columntest.Rows(column.Batch{Columns: []*column.Vector{v}, Rows: v.Len()})
}

func run(bound *function.Bound, a *column.Arena, args []*column.Vector, rows int) (_ *column.Vector, err error) {
	defer fault.Recover(&err)
	return bound.Run(a, args, rows)
}

func check(t *testing.T, bound *function.Bound, args []*column.Vector) {
	var (
		a       column.Arena
		want    []string
		types   []*column.Type
		failure error
	)
	defer a.Free()
	for _, arg := range args {
		types = append(types, arg.Type)
	}
	for row := range rows {
		single := make([]*column.Vector, len(args))
		for i, arg := range args {
			single[i] = arg.Slice(row, row+1).Copy(nil)
		}
		if one, err := run(bound, nil, single, 1); err != nil {
			failure = err
		} else {
			want = append(want, shown(one)...)
		}
	}
	got, err := run(bound, &a, args, rows)
	switch {
	case (err == nil) != (failure == nil) || fault.Is(err, fault.LogicalError):
		t.Fatalf("%v: the batch gives %v, and its rows %v", types, err, failure)
	case err != nil:
	case !slices.Equal(shown(got), want):
		t.Fatalf("%v: got %q, want %q", types, shown(got), want)
	case bound.Monotonic:
		checkOrder(t, types, args, got)
	}
}

func checkOrder(t *testing.T, types []*column.Type, args []*column.Vector, result *column.Vector) {
	at, varying := function.Varying(args)
	if varying != 1 {
		return
	}
	isOrdered := func(v *column.Vector, row int) bool {
		return !v.IsNull(row) && (!v.Type.IsFloat() || !math.IsNaN(v.Float64(row)))
	}
	for i := range rows {
		for j := range rows {
			if isOrdered(args[at], i) && isOrdered(args[at], j) && column.Compare(args[at], i, args[at], j) < 0 && column.Compare(result, i, result, j) > 0 {
				t.Fatalf("%v: the result falls from row %d to row %d", types, i, j)
			}
		}
	}
}
