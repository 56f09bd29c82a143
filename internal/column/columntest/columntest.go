// Package columntest makes random vectors for tests, and reads vectors back as text.
package columntest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/eskerdb/esker/internal/column"
)

// Types covers every layout, with and without NULLs.
var Types = func() (types []*column.Type) {
	for name := range strings.SplitSeq("UInt8;UInt16;UInt32;UInt64;Int8;Int16;Int32;Int64;Float32;Float64;Int128;UInt256;UUID;"+
		"String;FixedString(3);Nullable(Int8);Nullable(Int32);Nullable(UInt64);Nullable(Float64);Nullable(String);"+
		"Array(Nullable(Int16));Array(String);Tuple(a String, b Nullable(Int64));Map(String, Array(UInt8))", ";") {
		types = append(types, column.MustParseType(name))
	}
	return types
}()

// Random returns a vector in a random form, whose values come from about that many distinct ones.
func Random(r *rand.Rand, t *column.Type, rows, distinct int) *column.Vector {
	values := column.NewBuilder(nil, t, distinct)
	for range distinct {
		appendRandom(r, values)
	}
	codes := make([]uint32, rows+2)
	for i := range codes {
		codes[i] = r.Uint32N(uint32(distinct))
	}
	v := column.FromCodes(values.Vector(), codes)
	switch r.IntN(10) {
	case 0:
		return v.Repeat(0, rows)
	case 1:
		v = column.FromCodes(values.Vector().Share(), codes)
	case 2, 3, 4:
	default:
		v = v.Flatten(nil)
	}
	return v.Slice(1, rows+1) // so that offsets do not start at 0
}

func appendRandom(r *rand.Rand, b *column.Builder) {
	t := b.Type()
	if t.Nullable && r.IntN(4) == 0 {
		b.AppendNull()
		return
	}
	switch t.Layout() {
	case column.F32:
		column.Append(b, float32(randomFloat(r)))
	case column.F64:
		column.Append(b, randomFloat(r))
	case column.Bytes:
		text := []byte(strings.Repeat("a long shared prefix ", r.IntN(2)*r.IntN(14)))
		for range r.IntN(12) {
			text = append(text, "\x00\x01ab\xff"[r.IntN(5)])
		}
		if t.Kind == column.KindFixedString {
			text = append(text, make([]byte, t.Size)...)[:t.Size]
		}
		b.AppendBytes(text)
	case column.List:
		for range r.IntN(4) {
			appendRandom(r, b.Elems())
		}
		b.EndList()
	case column.Fields:
		for _, field := range b.Fields() {
			appendRandom(r, field)
		}
		b.EndTuple()
	default:
		b.AppendInt64(int64(r.Uint64()) >> r.IntN(64))
	}
}

func randomFloat(r *rand.Rand) float64 {
	if edges := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}; r.IntN(4) == 0 {
		return edges[r.IntN(len(edges))]
	}
	return r.NormFloat64() * 100
}

// Rows returns each row of a batch as text that is equal exactly when the rows are.
func Rows(batch column.Batch) []string {
	rows := make([]string, batch.Rows)
	for row := range rows {
		for _, v := range batch.Columns {
			rows[row] += fmt.Sprintf("%x ", v.Pack(nil, row))
		}
	}
	return rows
}
