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
		index.Freeze()
		probes := column.Batch{Rows: 300}
		for _, typ := range types {
			probes.Columns = append(probes.Columns, columntest.Random(r, typ, probes.Rows, 200))
		}
		found := index.Find(&arena, probes.Columns, probes.Rows)
		for row, key := range columntest.Rows(probes) {
			if number, ok := numbers[key]; ok != (found[row] != Missing) || ok && number != found[row] {
				t.Fatalf("seed %d, %v: once frozen, row %d was found as %d", seed, types, row, found[row])
			}
		}
		decoded, err := index.Decode(&arena, index.Keys())
		if err != nil || !slices.Equal(columntest.Rows(column.Batch{Columns: decoded, Rows: index.Len()}), keys) {
			t.Fatalf("seed %d, %v: the keys do not decode (%v)", seed, types, err)
		}
	}
}

// Keys that drift, and now and then leap, move the window of a word table and make it give up.
func TestWordsNearAndFar(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		table, numbers, centre := NewTable(column.UInt64), map[uint64]uint32{}, -r.Uint64N(3000)
		keys, ids := make([]uint64, 3000), make([]uint32, 3000)
		for range 20 {
			centre += r.Uint64N(1 << r.IntN(5+int(seed)))
			for i := range keys {
				keys[i] = centre + r.Uint64N(300)
			}
			table.Insert(nil, column.FromValues(column.UInt64, keys), nil, ids)
			for i, key := range keys {
				if _, ok := numbers[key]; !ok {
					numbers[key] = uint32(len(numbers))
				}
				if ids[i] != numbers[key] {
					t.Fatalf("seed %d: the key %d has the number %d, want %d", seed, key, ids[i], numbers[key])
				}
			}
		}
	}
}

// Batches this long bring the memo in, and keys this many make it give up.
func TestMemoAgreesWithAPlainTable(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		types := []*column.Type{column.String, columntest.Types[r.IntN(len(columntest.Types))], column.UInt8}
		index, pools := NewIndex(types), make([]*column.Vector, len(types))
		plain := NewTable(index.KeyType())
		for i, typ := range types {
			pools[i] = columntest.Random(r, typ, 1<<seed, 1<<seed).Flatten(nil)
		}
		for range 8 {
			columns, want := make([]*column.Vector, len(types)), make([]uint32, column.BatchRows)
			for i, pool := range pools {
				codes := make([]uint32, len(want))
				for row := range codes {
					codes[row] = r.Uint32N(uint32(pool.Len()))
				}
				if columns[i] = column.FromCodes(pool, codes); r.IntN(2) == 0 {
					columns[i] = columns[i].Flatten(nil)
				}
			}
			plain.Insert(nil, index.Encode(nil, columns, len(want)), nil, want)
			if !slices.Equal(index.Insert(nil, columns, len(want)), want) {
				t.Fatalf("seed %d, %v: the numbers differ", seed, types)
			}
		}
	}
}
