package arithmetic

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
)

// ofEverySize returns the extremes, and numbers of each length in bits.
func ofEverySize(r *rand.Rand) []int64 {
	values := []int64{math.MinInt64, math.MaxInt64, -1, 1, 2, 1 << 32}
	for shift := range 64 {
		values = append(values, int64(r.Uint64())>>shift|1, 1<<shift)
	}
	return values
}

func TestDivisionByAConstantAgreesWithTheProcessor(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []*column.Type{column.Int64, column.UInt64} {
		x := column.FromValues(typ, append(ofEverySize(r), 0))
		for _, divisor := range ofEverySize(r) {
			y := column.Of(typ, divisor).Repeat(0, x.Len())
			for _, o := range []outcome{quotient, remainder, positiveRemainder} {
				if !bytes.Equal(divideWords(nil, o, x, y).Raw(), divideWords(nil, o, x, y.Flatten(nil)).Raw()) {
					t.Fatalf("%s by %d differs in outcome %d", typ, divisor, o)
				}
			}
		}
	}
}

func TestSmallDecimalsAgreeWithCheckedOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	small := 0
	for _, width := range []int{4, 8, 16} {
		typ := cast.DecimalOfWidth(width, 0)
		draw := func() *column.Vector {
			value := int64(r.Uint64()) >> r.IntN(64)
			if r.IntN(4) == 0 {
				value = -1 << r.IntN(64)
			}
			return cast.Numbers(nil, column.Of(column.Int64, value), typ)
		}
		for range 10000 {
			op, shift, x, y := operator(r.IntN(4)), r.IntN(5), draw(), draw()
			got := computeSmall(nil, op, typ, shift, x, y)
			if got == nil {
				continue
			}
			small++
			if want, err := computeChecked(nil, op, typ, shift, x, y); err != nil || !bytes.Equal(got.Raw(), want.Raw()) {
				t.Fatalf("%s, operator %d, shift %d, on %d and %d: got %d, want %v, %v", typ, op, shift, x.Int64(0), y.Int64(0), got.Int64(0), want, err)
			}
		}
	}
	if small == 0 {
		t.Fatal("the fast path was never taken")
	}
}
