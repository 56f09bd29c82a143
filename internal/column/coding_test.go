package column_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
)

func rowsOf(v *column.Vector) []string {
	return columntest.Rows(column.Batch{Columns: []*column.Vector{v}, Rows: v.Len()})
}

func TestCodingKeepsTheRows(t *testing.T) {
	var a column.Arena
	coded := 0
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := columntest.Random(r, columntest.Types[r.IntN(len(columntest.Types))], 2+r.IntN(600), 1<<r.IntN(9))
		flat := v.FlattenKeepingCodes(&a).Slice(1, v.Len())
		if !slices.Equal(rowsOf(flat.PreferCodes()), rowsOf(flat)) {
			t.Fatalf("seed %d: the codes kept for %s differ from its rows", seed, v.Type)
		}
		if r.IntN(2) == 0 {
			flat = flat.Gather(&a, column.SortOrder(&a, []column.SortKey{{Values: flat}}, flat.Len()))
		}
		got := flat.Code(&a)
		if coded += int(column.Flag(got.IsCoded())); !slices.Equal(rowsOf(got), rowsOf(flat)) {
			t.Fatalf("seed %d: coding %s changed its rows", seed, v.Type)
		}
		packed := v.PackAll(&a)
		joined := column.JoinStrings(&a, []*column.Vector{packed, packed.Flatten(&a)}, v.Len())
		for row := range v.Len() {
			if want := v.Pack(v.Pack(nil, row), row); string(joined.Bytes(row)) != string(want) {
				t.Fatalf("seed %d: row %d of %s, packed and joined, is %x, want %x", seed, row, v.Type, joined.Bytes(row), want)
			}
		}
		a.Rewind(column.Mark{})
	}
	if coded < 20 {
		t.Errorf("only %d vectors were coded", coded)
	}
}
