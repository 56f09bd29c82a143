package skipindex

import (
	"fmt"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
)

// Package scan's tests show each index skipping granules, and check it against plain reads.

func mustNew(t testing.TB, typeText string, granularity int, e *expr.Expr) *Index {
	x, err := New("i", typeText, granularity, []*expr.Expr{e})
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestSectionNamesFollowWhatTheContentsDependOn(t *testing.T) {
	name := func(typeText string, granularity, position int, typ *column.Type, id uint32) string {
		return mustNew(t, typeText, granularity, expr.Column(position, typ)).Section(func(int) uint32 { return id })
	}
	stored := name("set(3)", 1, 0, column.Int8, 5)
	if moved := name("set( 3 )", 1, 4, column.Int8, 5); moved != stored {
		t.Errorf("a column's position changed the name from %s to %s", stored, moved)
	}
	for i, other := range []string{
		name("set(4)", 1, 0, column.Int8, 5), name("set(3)", 2, 0, column.Int8, 5),
		name("set(3)", 1, 0, column.Int16, 5), name("set(3)", 1, 0, column.Int8, 6),
	} {
		if other == stored {
			t.Errorf("change %d kept the name", i)
		}
	}
}

func TestABloomFilterKeepsItsRate(t *testing.T) {
	const count, rate = 20_000, 0.025
	b := mustNew(t, fmt.Sprint("bloom_filter(", rate, ")"), 1, expr.Column(0, column.UInt32)).method.(valueBloom)
	values := column.FromValues(column.UInt32, column.Sequence(nil, 2*count))
	c, err := b.decode([][]byte{b.summarize(nil, nil, []*column.Vector{values.Slice(0, count)})}, []*column.Type{column.UInt32})
	if err != nil {
		t.Fatal(err)
	}
	var found [2]float64
	for row, hash := range hashValues(nil, values) {
		found[row/count] += float64(column.Flag(c.filters[0][0].hasAll([]uint64{hash}, b.probes)))
	}
	if found[0] != count || found[1] > 1.2*rate*count {
		t.Errorf("found %v of the values that are there and of those that are not", found)
	}
}

func FuzzSummaries(f *testing.F) {
	session := &function.Session{}
	subject, _ := expr.Call(session, "lower", expr.Column(0, column.String.WithNullable(true)))
	condition, _ := expr.Call(session, "equals", subject, expr.Constant(column.OfStrings("abc")))
	indexes := []*Index{SortKey([]*expr.Expr{subject})}
	for _, typeText := range []string{"minmax", "set(9)", "bloom_filter", "tokenbf_v1(8, 2, 0)", "ngrambf_v1(2, 8, 2, 0)"} {
		indexes = append(indexes, mustNew(f, typeText, 1, subject))
	}
	for _, x := range indexes {
		f.Add(x.method.summarize(nil, nil, []*column.Vector{column.OfStrings("abc", "d e").WithType(subject.Type)}))
	}
	f.Fuzz(func(t *testing.T, summary []byte) {
		for _, x := range indexes {
			if c, err := x.method.decode([][]byte{summary}, x.types()); err == nil && len(x.method.judge(session, x.Exprs, condition)(nil, c)) != 1 {
				t.Errorf("%s has no verdict", x.typeText)
			}
		}
	})
}
