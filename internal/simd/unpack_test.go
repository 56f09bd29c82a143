package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkUnpack[T Unsigned](t *testing.T, numbers []int64, p Packed) {
	t.Helper()
	want, got, plain := make([]T, len(numbers)), make([]T, len(numbers)), make([]T, len(numbers))
	rows, picked := make([]uint32, len(numbers)), make([]T, len(numbers))
	for i, number := range numbers {
		want[i], rows[i] = T(p.Base+p.Step*uint64(number)), uint32(i)
	}
	Unpack(got, p)
	unpackFrom(plain, p, 0)
	UnpackRows(picked, p, rows)
	if !slices.Equal(got, want) || !slices.Equal(plain, want) || !slices.Equal(picked, want) {
		t.Fatalf("%d numbers of %d bits as %T: got %v, plainly %v, by row %v, want %v", len(numbers), p.Width, want, got, plain, picked, want)
	}
}

func TestUnpackReturnsWhatWasPacked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range 65 {
		for trial := 0; trial < 30 && (width <= MaxPackedWidth || width == 64); trial++ {
			numbers := make([]int64, random.IntN(600))
			for i := range numbers {
				numbers[i] = int64(random.Uint64() & (1<<width - 1))
			}
			p := Packed{AppendPacked(nil, numbers, 0, width), width, random.Uint64(), random.Uint64() >> random.IntN(64)}
			checkUnpack[uint8](t, numbers, p)
			checkUnpack[uint16](t, numbers, p)
			checkUnpack[uint32](t, numbers, p)
			checkUnpack[uint64](t, numbers, p)
		}
	}
}

func TestMaxDivideAndSurveyMatchPlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for count := 1; count < 200; count++ {
		small, scaled, signed := make([]uint32, count), make([]uint64, count), make([]int64, count)
		quotients, want := make([]float64, count), make([]float64, count)
		for i := range count {
			small[i], scaled[i] = random.Uint32(), uint64(random.Int64N(2*MaxScaled+1)-MaxScaled)
			signed[i], want[i] = int64(random.Uint64())>>(count%3*31), float64(int64(scaled[i]))/1000
		}
		if got := Max(small); got != slices.Max(small) {
			t.Fatalf("Max(%v) = %d", small, got)
		}
		if Divide(quotients, scaled, 1000); !slices.Equal(quotients, want) {
			t.Fatalf("Divide gave %v, want %v", quotients, want)
		}
		least, most, changes := Survey(signed)
		if least != slices.Min(signed) || most != slices.Max(signed) || changes != len(slices.Compact(slices.Clone(signed)))-1 {
			t.Fatalf("Survey(%v) = %d, %d, %d", signed, least, most, changes)
		}
	}
}

func BenchmarkUnpack(b *testing.B) {
	p, dst := Packed{make([]byte, PackedSize(8192, 13)), 13, 5, 1}, make([]uint32, 8192)
	b.SetBytes(4 * 8192)
	for b.Loop() {
		Unpack(dst, p)
	}
}
