package simd

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func lettersFrom(random *rand.Rand, n int) []byte {
	const alphabet = "aAbB@`"
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return text
}

func TestFinderAgreesWithPackageBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20000 {
		text, needle, fold := lettersFrom(random, random.IntN(300)), lettersFrom(random, random.IntN(7)), i%2 == 0
		index := func(text []byte) int {
			if fold {
				return bytes.Index(bytes.ToLower(text), bytes.ToLower(needle))
			}
			return bytes.Index(text, needle)
		}
		finder := NewFinder(needle, fold)
		if got, plain, want := finder.Index(text), finder.indexPlain(text), index(text); got != want || plain != want {
			t.Fatalf("%q in %q (fold: %v) = %d and %d, want %d", needle, text, fold, got, plain, want)
		}
		offsets := []uint32{uint32(min(3, len(text)))}
		for end := offsets[0]; int(end)+8 < len(text); offsets = append(offsets, end) {
			end += random.Uint32N(8)
		}
		row, place := finder.NextRow(offsets, text, 0)
		for r := range len(offsets) - 1 {
			want := index(text[offsets[r]:offsets[r+1]])
			if (want >= 0) != (r == row) || r == row && place != want {
				t.Fatalf("%q in row %d of %q at %v: found at %d in row %d", needle, r, text, offsets, place, row)
			}
			if r == row {
				row, place = finder.NextRow(offsets, text, r+1)
			}
		}
	}
}

func BenchmarkFinder(b *testing.B) {
	text := bytes.Repeat([]byte("https://shop.example/a/b1?ref=abd2&c=2"), 1<<12)
	finder := NewFinder([]byte("abc1"), false)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		finder.Index(text[:len(text)-1])
	}
}
