package dedup

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
)

func BenchmarkSort(b *testing.B) {
	for _, shape := range []string{"day and id", "hashes"} {
		batch := randomBatch(rand.New(rand.NewPCG(1, 1)), keyShapes[shape], 2_500_000, 1<<24, true)
		b.Run(shape, func(b *testing.B) {
			for b.Loop() {
				Sort(batch.Keys)
			}
		})
		b.Run(shape+" resolved", func(b *testing.B) {
			for b.Loop() {
				Resolve(batch)
			}
		})
	}
}

// dayAndID returns every stepth of 15 million keys of 20 bytes, with versions of four.
func dayAndID(first, step int) *Sorted {
	s := new(Sorted)
	var key []byte
	for n := first; n < 15_000_000; n += step {
		key = binary.BigEndian.AppendUint64(fmt.Appendf(key[:0], "202312%02d\x00\x01\x80\x00", n/500_000), uint64(n%500_000)*7)
		s.Keys.Append(key)
		s.Versions.Append(key[16:])
		s.Rows = append(s.Rows, uint32(len(s.Rows)))
	}
	return s
}

func BenchmarkIndex(b *testing.B) {
	stored := dayAndID(0, 1)
	index := indexOf(b, stored, nil)
	for _, keys := range []int{1, 1000, 100_000, 2_500_000} {
		batch := dayAndID(77, 15_000_000/keys)
		b.Run(fmt.Sprint("probe ", keys), func(b *testing.B) {
			for b.Loop() {
				_, _, err := Probe(b.Context(), batch, []Index{index})
				ok(b, err)
			}
		})
	}
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			_, err := stored.WriteIndex(io.Discard, nil)
			ok(b, err)
		}
	})
}
