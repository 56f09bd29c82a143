package simd

import (
	"math/rand/v2"
	"testing"
)

func TestGatherPicksRows(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for count := range 100 {
		src, dst, rows := make([]uint16, 50), make([]uint16, count), make([]uint32, count)
		for i := range src {
			src[i] = uint16(1000 + i)
		}
		for i := range rows {
			rows[i] = random.Uint32N(50)
		}
		Gather(dst, src, rows)
		for i, row := range rows {
			if dst[i] != src[row] {
				t.Fatalf("value %d of %d is %d, want %d", i, count, dst[i], src[row])
			}
		}
	}
}

func TestGatherRefusesARowPastTheEnd(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it read past the end")
		}
	}()
	rows := make([]uint32, 32)
	rows[9] = 4
	Gather(make([]uint64, 32), make([]uint64, 4, 100), rows)
}
