package part

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/column"
)

func TestTheColdTierListsWideNumbersOnce(t *testing.T) {
	const rows = 100_000
	random := rand.New(rand.NewPCG(1, 0))
	repeating := generate(column.UInt64, rows, func(int) uint64 { return random.Uint64N(20_000) * hashMultiplier })
	distinct := generate(column.UInt64, rows, func(int) uint64 { return random.Uint64() })
	from := must(writeColumns(t, Options{}, repeating, distinct).open(t.Context()))
	for _, cold := range []bool{true, false} {
		var copied bytes.Buffer
		summary := must(Recompress(t.Context(), from, &copied, Options{Zstd: cold}, 2))
		from = must(written{&memoryObject{key: "copy", data: copied.Bytes()}, summary}.open(t.Context()))
		for i, want := range []*column.Vector{repeating, distinct} {
			stored := must(from.Column(from.columns[i].ID))
			if shrank := stored.storedBytes() < 4*rows; shrank != (cold && want == repeating) {
				t.Errorf("cold=%t: column %d takes %d bytes", cold, i, stored.storedBytes())
			}
			for granule, first := 0, 0; granule < from.Granules(); granule, first = granule+1, first+from.RowsIn(granule) {
				got := must(stored.Read(t.Context(), nil, granule, nil))
				expectSame(t, "a copied granule", got, want.Slice(first, first+from.RowsIn(granule)))
			}
		}
	}
}
