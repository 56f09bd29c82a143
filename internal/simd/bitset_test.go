package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBitsetsKeepAndListTheRightRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for rows := range 500 {
		set, values, oneIn := make([]uint64, (rows+63)/64), make([]uint8, rows), 1<<random.IntN(8)
		var want []uint32
		for row := range rows {
			alive := random.IntN(5) > 0
			if alive {
				set[row/64] |= 1 << (row % 64)
			}
			if random.IntN(oneIn) == 0 {
				values[row] = uint8(1 + random.IntN(255))
			}
			if alive && values[row] != 0 {
				want = append(want, uint32(row))
			}
		}
		plainSet, plain := slices.Clone(set), make([]uint32, len(want))
		KeepNonZero(set, values)
		keepNonZeroFrom(plainSet, values, 0)
		listOnesPlainly(plain, plainSet)
		if got := ListOnes(make([]uint32, len(want)+ListRoom), set); !slices.Equal(got, want) || !slices.Equal(plain, want) {
			t.Fatalf("%d rows: got %v, plainly %v, want %v", rows, got, plain, want)
		}
	}
}
