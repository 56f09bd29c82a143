package parquet

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
)

func padded(data []byte) []byte { return append(make([]byte, 0, len(data)+padding), data...) }

func TestDecodersUndoTheLibrarysEncoders(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= 32; width++ {
		var codes []int32
		var numbers []int64
		for len(codes) < 1000 {
			codes = append(codes, slices.Repeat([]int32{int32(r.Uint32() >> (32 - width))}, 1+r.IntN(4)/3*r.IntN(40))...)
			numbers = append(numbers, int64(r.Uint64()>>(64-2*width)))
		}
		encoded, _ := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, codes)
		h, got := hybrid{data: padded(encoded), width: uint(width)}, make([]uint32, len(codes))
		for rest := got; len(rest) > 0; {
			size := min(len(rest), r.IntN(50))
			if err := h.read(rest[:size]); err != nil {
				t.Fatal(err)
			}
			rest = rest[size:]
		}
		if !bytes.Equal(column.AsBytes(got), column.AsBytes(codes)) {
			t.Errorf("runs of width %d differ", width)
		}
		encoded, _ = (&delta.BinaryPackedEncoding{}).EncodeInt64(nil, numbers)
		if got, rest, err := decodeDeltas(padded(encoded), len(numbers)); err != nil || len(rest) > 0 || !slices.Equal(got, numbers) {
			t.Errorf("deltas of width %d differ: %v", 2*width, err)
		}
	}
}

func FuzzPage(f *testing.F) {
	types := []*column.Type{column.Bool, column.Int32, column.Int64, column.Float64, column.String, column.FixedStringOf(3)}
	prefixed, _ := (&delta.ByteArrayEncoding{}).EncodeByteArray(nil, []byte("abcabd"), []uint32{0, 3, 6})
	f.Add(uint8(4), uint8(meta.DeltaByteArray), prefixed)
	f.Add(uint8(4), uint8(meta.Plain), []byte{1, 0, 0, 0, 'a'})
	f.Fuzz(func(t *testing.T, kind, encoding uint8, data []byte) {
		const count = 300
		_ = (&hybrid{data: padded(data), width: uint(kind)}).readLevels(nil, make([]uint8, count))
		v, err := decodeValues(types[int(kind)%len(types)], meta.Encoding(encoding%10), padded(data), count)
		if err == nil && v.Copy(nil).Len() > max(count, len(data)) {
			t.Errorf("%d values came from %d bytes", v.Len(), len(data))
		}
	})
}
