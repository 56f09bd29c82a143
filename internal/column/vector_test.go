package column_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
)

// eachBatch checks random batches of up to three columns.
func eachBatch(t *testing.T, check func(r *rand.Rand, a *column.Arena, types []*column.Type, batch column.Batch) bool) {
	t.Helper()
	var arena column.Arena
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		var types []*column.Type
		batch := column.Batch{Rows: r.IntN(1 << r.IntN(12))}
		for range 1 + r.IntN(3) {
			types = append(types, columntest.Types[r.IntN(len(columntest.Types))])
			batch.Columns = append(batch.Columns, columntest.Random(r, types[len(types)-1], batch.Rows, 1<<r.IntN(10)))
		}
		if !check(r, &arena, types, batch) {
			t.Fatalf("seed %d: wrong for %d rows of %v", seed, batch.Rows, types)
		}
		arena.Rewind(column.Mark{})
	}
}

func TestCopiesKeepTheRows(t *testing.T) {
	eachBatch(t, func(r *rand.Rand, a *column.Arena, types []*column.Type, batch column.Batch) bool {
		rows, want := columntest.Rows(batch), []string{}
		picked := make([]uint32, r.IntN(batch.Rows+1))
		for i := range picked {
			picked[i] = r.Uint32N(uint32(batch.Rows))
			want = append(want, rows[picked[i]])
		}
		built := column.NewBatchBuilder(a, types, 0)
		built.AppendRows(batch, picked)
		built.Append(batch)
		decoded, err := column.DecodeBatch(a, types, column.AppendBatch(nil, a, batch))
		return err == nil && slices.Equal(columntest.Rows(decoded), rows) &&
			slices.Equal(columntest.Rows(batch.Gather(a, picked).Keep(nil)), want) &&
			slices.Equal(columntest.Rows(built.Batch()), append(want, rows...))
	})
}

func TestUnpackReversesPack(t *testing.T) {
	eachBatch(t, func(_ *rand.Rand, a *column.Arena, types []*column.Type, batch column.Batch) bool {
		v, built := batch.Columns[0], column.NewBuilder(a, types[0], 0)
		for row := range batch.Rows {
			packed := v.Pack(nil, row)
			if _, err := built.Unpack(packed[:len(packed)-1]); err == nil {
				return false
			}
			built.Truncate(row)
			if rest, err := built.Unpack(packed); err != nil || len(rest) > 0 || column.Compare(built.Vector(), row, v, row) != 0 {
				return false
			}
		}
		return true
	})
}

func compareRows(keys []column.SortKey, i, j uint32) int {
	for _, key := range keys {
		if order := key.Compare(key.Values, int(i), key.Values, int(j)); order != 0 {
			return order
		}
	}
	return 0
}

func TestSortingAgreesWithCompare(t *testing.T) {
	eachBatch(t, func(r *rand.Rand, a *column.Arena, _ []*column.Type, batch column.Batch) bool {
		var keys []column.SortKey
		for _, v := range batch.Columns {
			keys = append(keys, column.SortKey{Values: v, Order: column.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}})
		}
		want := column.Sequence(nil, batch.Rows)
		slices.SortStableFunc(want, func(i, j uint32) int { return compareRows(keys, i, j) })
		if batch.Rows == 0 {
			return true
		}
		pivot := r.IntN(batch.Rows)
		before := slices.DeleteFunc(column.Sequence(nil, batch.Rows), func(row uint32) bool { return compareRows(keys, row, uint32(pivot)) >= 0 })
		return slices.Equal(column.SortOrder(a, keys, batch.Rows), want) &&
			slices.Equal(column.RowsBefore(a, keys, batch.Slice(pivot, pivot+1).Keep(nil).Columns, batch.Rows), before)
	})
}

func TestKeysAndChangesAgreeWithCompare(t *testing.T) {
	eachBatch(t, func(_ *rand.Rand, a *column.Arena, _ []*column.Type, batch column.Batch) bool {
		var keys []column.SortKey
		changed := make([]uint8, batch.Rows)
		for _, v := range batch.Columns {
			keys = append(keys, column.SortKey{Values: v})
			v.Changes(a, changed)
		}
		encoded := column.EncodeKeys(a, batch.Columns, batch.Rows)
		for row := 1; row < batch.Rows; row++ {
			order := compareRows(keys, uint32(row-1), uint32(row))
			if bytes.Compare(encoded.Bytes(row-1), encoded.Bytes(row)) != order || changed[row] != column.Flag(order != 0) {
				return false
			}
		}
		return true
	})
}

func TestStoredKeyForm(t *testing.T) {
	columns := []*column.Vector{column.Of[int16](column.Int16, -2), column.OfStrings("a\x00"), column.Default(column.UInt8.WithNullable(true), 1)}
	if got, want := column.EncodeKeys(nil, columns, 1).Bytes(0), "\x7f\xfea\x00\xff\x00\x00\x01"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSelected(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for size := range 70 {
		values := make([]uint8, size)
		var set, unset []uint32
		for i := range values {
			if values[i] = uint8(r.IntN(2) * r.IntN(256)); values[i] != 0 {
				set = append(set, uint32(i))
			} else {
				unset = append(unset, uint32(i))
			}
		}
		mask := column.FromValues(column.UInt8, values).Truth(nil)
		if !slices.Equal(column.Selected(nil, mask), set) || !slices.Equal(column.Unselected(nil, mask), unset) {
			t.Errorf("wrong rows for %v", values)
		}
	}
}

func FuzzDecodeBatch(f *testing.F) {
	types := columntest.Types[len(columntest.Types)-5:]
	batch := column.Batch{Rows: 3}
	for _, t := range types {
		batch.Columns = append(batch.Columns, columntest.Random(rand.New(rand.NewPCG(1, 0)), t, 3, 3))
	}
	f.Add(column.AppendBatch(nil, nil, batch))
	f.Fuzz(func(t *testing.T, data []byte) {
		if decoded, err := column.DecodeBatch(nil, types, data); err == nil && len(columntest.Rows(decoded)) != decoded.Rows {
			t.Error("a decoded batch cannot be read")
		}
	})
}
