// Package parttest makes random vectors for tests of what stores and scans them: see [Vector].
package parttest

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
)

// Vector returns a flat vector whose values have one of the shapes that encodings look for.
func Vector(random *rand.Rand, t *column.Type, rows int) *column.Vector {
	var v *column.Vector
	switch t.Layout() {
	case column.List:
		offsets, longest := make([]uint32, rows+1), 1+random.IntN(4)
		for i := range rows {
			offsets[i+1] = offsets[i] + uint32(random.IntN(longest))
		}
		return column.FromList(t, offsets, Vector(random, t.Elem, int(offsets[rows])))
	case column.Fields:
		fields := make([]*column.Vector, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = Vector(random, field, rows)
		}
		return column.FromFields(t, rows, fields)
	default:
		v = scalars(random, t.WithNullable(false), Numbers(random, rows))
	}
	if !t.Nullable {
		return v
	}
	nulls, often := make([]uint8, rows), []int64{1, 2, 50, 1 << 40}[random.IntN(4)]
	for i, number := range Numbers(random, rows) {
		nulls[i] = column.Flag(number%often == 0)
	}
	return v.WithNulls(nulls)
}

// Numbers returns integers that are constant, sorted, in runs, few, sparse, multiples or just random.
func Numbers(random *rand.Rand, count int) []int64 {
	wide := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	base, span, step := wide()*int64(random.IntN(2)), int64(1)<<random.IntN(63), []int64{1, 1, 1, 37, 1 << 33, -3}[random.IntN(6)]
	few := make([]int64, 1+random.IntN(1<<random.IntN(12)))
	for i := range few {
		few[i] = wide()
	}
	shape, rarely, last := random.IntN(8), 1+random.IntN(200), int64(0)
	hasOutliers := random.IntN(3) == 0
	numbers := make([]int64, count)
	for i := range numbers {
		switch isRare := random.IntN(rarely) == 0; {
		case hasOutliers && isRare:
			numbers[i] = wide()
			continue
		case shape == 0:
			last = int64(random.Uint64())
		case shape == 1, shape == 2 && random.IntN(rarely) == 0:
			last = random.Int64N(span)
		case shape == 3:
			last += random.Int64N(int64(rarely))
		case shape == 4:
			last = few[random.IntN(len(few))]
		case shape == 5:
			last = random.Int64N(int64(rarely)) - 5
		case shape == 6:
			last = int64(i / rarely)
		}
		numbers[i] = base + step*last
	}
	return numbers
}

var oddFloats = []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0, 1e300, math.Pi}

func scalars(random *rand.Rand, t *column.Type, numbers []int64) *column.Vector {
	b := column.NewBuilder(nil, t, len(numbers))
	scale, oddOneIn := []float64{1, 100, 1e7, 3}[random.IntN(4)], []uint64{11, 997, math.MaxUint64}[random.IntN(3)]
	prefix := []string{"", "", "key ", strings.Repeat("long-", 12), strings.Repeat("\xff", 50)}[random.IntN(5)]
	for _, number := range numbers {
		switch layout := t.Layout(); {
		case t.IsEnum():
			b.AppendInt64(int64(t.Enum[uint64(number)%uint64(len(t.Enum))].Number))
		case t.Kind == column.KindBool:
			b.AppendInt64(number & 1)
		case t.Kind == column.KindFixedString:
			b.AppendString((strconv.FormatInt(number, 36) + strings.Repeat("\x00", t.Size))[:t.Size])
		case layout == column.Bytes && number == 0:
			b.AppendString("")
		case layout == column.Bytes:
			b.AppendString(prefix + strconv.FormatInt(number, 36))
		case t.IsFloat():
			value := float64(number) / scale
			if uint64(number)%oddOneIn == 1 {
				value = oddFloats[uint64(number)%uint64(len(oddFloats))]
			}
			if layout == column.F32 {
				column.Append(b, float32(value))
			} else {
				column.Append(b, value)
			}
		case layout.IsWide() && scale > 1:
			copy(b.ExtendRaw(1), column.AsBytes([]int64{number, number * 31, number >> 9, -number}))
		default:
			b.AppendInt64(number)
		}
	}
	return b.Vector()
}

// Same reports whether two rows hold the same bits, or are both NULL.
func Same(a *column.Vector, i int, b *column.Vector, j int) bool {
	var x, y [64]byte
	return string(a.Pack(x[:0], i)) == string(b.Pack(y[:0], j))
}
