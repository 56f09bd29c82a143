package dedup

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestLosersAgreeWithResolve(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		var all Batch
		var parts []Index
		var firsts []int
		for range 1 + random.IntN(5) {
			var batch Batch
			firsts = append(firsts, all.Keys.Len())
			for key, left := random.IntN(8000), 1+random.IntN(2000); left > 0; key, left = key+1+random.IntN(3), left-1 {
				version := []byte{byte(random.IntN(3))}
				for _, b := range []*Batch{&batch, &all} {
					b.Keys.Append(fmt.Appendf(nil, "%06d", key))
					b.Versions.Append(version)
				}
			}
			sorted, _ := Resolve(batch)
			var data bytes.Buffer
			summary, err := sorted.WriteIndex(&data, nil)
			if err != nil {
				t.Fatal(err)
			}
			if random.IntN(8) == 0 {
				summary.Max = nil
			}
			parts = append(parts, Index{Reader: bytes.NewReader(data.Bytes()), Size: summary.Size, Min: summary.Min, Max: summary.Max})
		}
		got, err := Losers(t.Context(), parts)
		if err != nil {
			t.Fatal(err)
		}
		_, want := Resolve(all)
		for i, lost := range got {
			for _, row := range lost.ToArray() {
				if !want.CheckedRemove(uint32(firsts[i]) + row) {
					t.Fatalf("row %d of part %d should win", row, i)
				}
			}
		}
		if !want.IsEmpty() {
			t.Fatalf("%d more rows should lose", want.GetCardinality())
		}
	}
}
