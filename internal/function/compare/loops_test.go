package compare

import (
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
)

var relations = []relation{same, differs, below, below | same, above, above | same}

func plainOrder(x, y *column.Vector, row int) int {
	if !x.Type.IsFloat() {
		return column.Compare(x, row, y, row)
	}
	if math.IsNaN(x.Float64(row)) || math.IsNaN(y.Float64(row)) {
		return noOrder
	}
	return cmp.Compare(x.Float64(row), y.Float64(row))
}

func TestLoopsAgreeWithThePlainOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []*column.Type{
		column.UInt8, column.UInt16, column.UInt32, column.UInt64, column.UInt128, column.Int8, column.Int16,
		column.Int32, column.Int64, column.Int128, column.Float32, column.Float64, column.String,
	} {
		for range 60 {
			rows := 1 + r.IntN(150)
			both := columntest.Random(r, typ, 2*rows, 1+r.IntN(40)).Flatten(nil)
			x := both.Slice(0, rows)
			for _, y := range []*column.Vector{both.Slice(rows, 2*rows), both.Repeat(rows, rows)} {
				for _, relation := range relations {
					got := make([]uint8, rows)
					compareAlike(got, relation, x, y)
					for i := range got {
						if want := relation.holds(plainOrder(x, y, i)); got[i] != want {
							t.Fatalf("%s, relation %04b, row %d of %d: got %d, want %d", typ, relation, i, rows, got[i], want)
						}
					}
				}
			}
		}
	}
}

func BenchmarkBelowConstant(b *testing.B) {
	x, _ := column.Make[int64](nil, column.Int64, column.BatchRows)
	y, dst := column.Of[int64](column.Int64, 5).Repeat(0, x.Len()), make([]uint8, x.Len())
	b.SetBytes(int64(len(x.Raw())))
	for b.Loop() {
		compareAlike(dst, below, x, y)
	}
}
