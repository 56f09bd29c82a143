package hashtable

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
)

func TestIndexAgreesWithAMap(t *testing.T) {
	var arena column.Arena
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		types := make([]*column.Type, r.IntN(4))
		for i := range types {
			types[i] = columntest.Types[r.IntN(len(columntest.Types))]
		}
		index, numbers := NewIndex(types), map[string]uint32{}
		var keys []string
		for range 4 {
			batch := column.Batch{Rows: 1 + r.IntN(500)}
			for _, typ := range types {
				batch.Columns = append(batch.Columns, columntest.Random(r, typ, batch.Rows, 1<<r.IntN(9)))
			}
			found, inserted := index.Find(&arena, batch.Columns, batch.Rows), index.Insert(&arena, batch.Columns, batch.Rows)
			known := uint32(len(numbers))
			for row, key := range columntest.Rows(batch) {
				if _, ok := numbers[key]; !ok {
					numbers[key], keys = uint32(len(numbers)), append(keys, key)
				}
				wantFound := numbers[key]
				if wantFound >= known {
					wantFound = Missing
				}
				if inserted[row] != numbers[key] || found[row] != wantFound {
					t.Fatalf("seed %d, %v: row %d was found as %d and inserted as %d; want %d and %d",
						seed, types, row, found[row], inserted[row], wantFound, numbers[key])
				}
			}
			arena.Rewind(column.Mark{})
		}
		decoded, err := index.Decode(&arena, index.Keys())
		if err != nil || !slices.Equal(columntest.Rows(column.Batch{Columns: decoded, Rows: index.Len()}), keys) {
			t.Fatalf("seed %d, %v: the keys do not decode (%v)", seed, types, err)
		}
	}
}
