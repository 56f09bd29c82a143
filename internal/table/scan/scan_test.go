package scan

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/skipindex"
	"github.com/eskerdb/esker/storage"
)

func identity(row int) int { return row }

func TestALaterSortKeySkipsGranules(t *testing.T) {
	// Each of 10 days has 250 guilds of 4 rows, so granules straddle the days.
	f := newFixture(t, 64, column.String, column.Int64)
	f.table.Indexes = []*skipindex.Index{skipindex.SortKey([]*expr.Expr{f.column(0), f.column(1)})}
	f.add(texts(10_000, func(row int) string { return fmt.Sprint("day", row/1000) }), integers(10_000, func(row int) int { return row % 1000 / 4 }))
	stats := f.expectPlain("guild", f.node(2, call("equals", f.column(1), number(77))), Options{})
	if want := []Stage{{"MinMax", 1, 157}, {"Granules", 1, 18}, {"PrimaryKey", 1, 10}}; !slices.Equal(stats.Stages, want) || stats.Granules != 10 {
		t.Errorf("got %+v, want the stages %v", stats, want)
	}
}

func TestEachIndexSkipsGranules(t *testing.T) {
	const rows = 100 * 32
	// Every granule spans nearly the whole range of each column, so its bounds skip nothing.
	scattered := integers(rows, func(row int) int { return row%32*1000 + row/32 })
	lines := texts(rows, func(row int) string { return fmt.Sprintf("%d user u%03dx failed", row%32, row/32) })
	offsets := column.Sequence(nil, rows+1)
	tags := column.FromList(column.ArrayOf(column.String), offsets, lines)
	n, line, list := expr.Column(0, scattered.Type), expr.Column(1, lines.Type), expr.Column(2, tags.Type)
	low := call("modulo", n, number(1000))
	for _, c := range []struct {
		typeText           string
		subject, condition *expr.Expr
	}{
		{"minmax", low, call("less", low, number(2))},
		{"set(4)", low, call("equals", call("bitXor", low, number(3)), number(41))},
		{"set(0)", n, call("or", call("equals", n, number(5042)), call("equals", low, number(7)))},
		{"bloom_filter(0.01)", n, call("equals", n, expr.Constant(column.Of[uint16](column.UInt16, 5042)))},
		{"bloom_filter(0.001)", n, in(n, column.Of[int64](column.Int64, 5042, 9007))},
		{"bloom_filter(0.01)", call("upper", line), call("equals", call("upper", line), text("5 USER U042X FAILED"))},
		{"bloom_filter(0.01)", list, call("has", list, text("5 user u042x failed"))},
		{"bloom_filter(0.01)", list, call("hasAny", list, call("array", text("5 user u042x failed"), text("none")))},
		{"tokenbf_v1(512, 3, 0)", line, call("hasToken", line, text("u042x"))},
		{"tokenbf_v1(512, 3, 0)", line, call("like", line, text("%ser u042x fail%"))},
		{"ngrambf_v1(3, 1024, 2, 0)", line, call("like", line, text("%u042%"))},
		{"ngrambf_v1(3, 1024, 2, 0)", line, call("endsWith", line, text("042x failed"))},
	} {
		f := newFixture(t, 32, n.Type, line.Type, list.Type)
		f.index(c.typeText, 1, c.subject)
		f.add(scattered, lines, tags)
		where := c.typeText + " for " + describe(c.condition)
		if stats := f.expectPlain(where, f.node(1, c.condition), Options{}); stats.Matched == 0 || stats.Granules > 6 || stats.Stages[1].Granules != 100 {
			t.Errorf("%s: %+v", where, stats)
		}
	}
}

func TestBadIndexesAreRefused(t *testing.T) {
	for _, typeText := range []string{"btree", "minmax(1)", "set", "set(-1)", "bloom_filter(2)", "bloom_filter(x)", "tokenbf_v1(8, 1, 0)", "ngrambf_v1(0, 8, 1, 0)"} {
		if _, err := skipindex.New("i", typeText, 1, []*expr.Expr{expr.Column(0, column.Int64)}); err == nil {
			t.Errorf("%s was accepted", typeText)
		}
	}
}

func TestTheCatalogAloneAnswersWhatItCan(t *testing.T) {
	f := newFixture(t, 16, column.Int64)
	odd := call("modulo", f.column(0), number(2))
	f.table.PartitionKey = []*expr.Expr{odd}
	for i := range 4 {
		f.hide(f.add(integers(100, func(row int) int { return i/2*1000 + 2*row + i%2 })), roaring.BitmapOf(3, 4), roaring.BitmapOf(4, 5))
	}
	for want, conditions := range map[int][]*expr.Expr{
		4 * 97: nil,
		2 * 97: {call("notEquals", call("bitXor", odd, number(1)), number(0))},
		97:     {call("greater", f.column(0), number(500)), odd},
		0:      {call("less", f.column(0), number(0))},
	} {
		meter := new(storage.Meter)
		got := must(drain(f.open(storage.WithMeter(t.Context(), meter), f.node(0, conditions...), Options{})))
		if got.Rows != want || meter.Usage() != (storage.Usage{}) || f.store.Readers.Peek(f.parts[3].Key) != nil {
			t.Errorf("counted %d rows, want %d; used %+v", got.Rows, want, meter.Usage())
		}
	}
}

func TestColumnsAreDecodedOnlyWhereNeeded(t *testing.T) {
	const rows = 100 * 1024
	f := newFixture(t, 1024, column.Int64, column.Int64, column.String)
	f.add(integers(rows, identity), integers(rows, func(row int) int { return row * 7919 % rows }), texts(rows, func(row int) string { return fmt.Sprint("some text of row ", row) }))
	if stats := f.expectPlain("range", f.node(0, call("less", f.column(0), number(50_000))), Options{}); stats.Bytes != 8*1024 {
		t.Errorf("a range decoded %d bytes, and only its last granule is in doubt", stats.Bytes)
	}
	node := f.node(3, call("like", f.column(2), text("%text%")), call("equals", f.column(1), number(5000)))
	if stats := f.expectPlain("needle", node, Options{}); stats.Bytes > 20*rows {
		t.Errorf("decoded %d bytes, so the useless condition stayed first", stats.Bytes)
	}
}

func TestAConditionFailsOnlyOnRowsThatReachIt(t *testing.T) {
	f := newFixture(t, 16, column.Int64, column.Int64)
	zeros := roaring.New()
	p := f.add(integers(2000, func(row int) int { return row % 50 }), integers(2000, identity))
	divides := call("equals", call("intDiv", number(100), f.column(0)), number(50))
	f.expectPlain("guarded", f.node(2, call("notEquals", f.column(0), number(0)), divides), Options{})
	if _, err := drain(f.open(t.Context(), f.node(2, divides), Options{})); !fault.Is(err, fault.IllegalDivision) {
		t.Errorf("an unguarded division gave %v", err)
	}
	for row := uint32(0); row < 2000; row += 50 {
		zeros.Add(row)
	}
	f.hide(p, zeros, nil)
	f.expectPlain("deleted", f.node(2, divides), Options{})
}

func TestOldPartsFollowTheTablesColumns(t *testing.T) {
	pair := column.TupleOf(column.Int64, column.String)
	f := newFixture(t, 4, column.Int64, pair)
	f.index("bloom_filter", 1, f.column(0))
	f.add(integers(10, identity), column.FromFields(pair, 10, []*column.Vector{integers(10, identity), texts(10, func(row int) string { return fmt.Sprint("r", row) })}))
	f.table.Columns[0].Type, f.table.Indexes = column.String, nil
	f.index("bloom_filter", 1, f.column(0))
	f.table.Columns = append(f.table.Columns,
		Column{Name: "doubled", ID: 3, Type: column.String, Default: call("concat", f.column(0), f.column(0))},
		Column{Name: "blank", ID: 4, Type: pair},
		Column{Name: "loop", ID: 5, Type: column.Int64, Default: expr.Column(4, column.Int64)})
	node := &plan.Scan{Output: 6, Columns: []plan.ScanColumn{
		{Name: "c0", Type: column.String}, {Name: "c1", Path: []int{1}, Type: column.String}, {Name: "doubled", Type: column.String},
		{Name: "blank", Path: []int{0}, Type: column.Int64}, {Name: PartColumn, Type: Virtual[0].Type}, {Name: PartOffsetColumn, Type: column.UInt64},
	}}
	node.Filter = []*expr.Expr{call("equals", f.column(0), text("7")), call("equals", expr.Column(1, column.String), text("r7"))}
	expectSame(t, "old part", must(drain(f.open(t.Context(), node, Options{}))), column.Batch{Rows: 1, Columns: []*column.Vector{
		column.OfStrings("7"), column.OfStrings("r7"), column.OfStrings("77"), column.Of[int64](column.Int64, 0),
		column.OfStrings("all_1_0_0"), column.Of[uint64](column.UInt64, 7),
	}})
	if _, err := New(t.Context(), f.store, f.table, f.parts, f.node(5), Options{}); !fault.Is(err, fault.CyclicAliases) {
		t.Errorf("a default that needs itself gave %v", err)
	}
}

func TestARenumberedColumnKeepsItsBoundsAndIndex(t *testing.T) {
	f := newFixture(t, 4, column.Int64)
	f.index("set(0)", 1, f.column(0))
	p := f.add(integers(40, func(row int) int { return row%4*100 + row/4 }))
	f.table.Columns[0].ID, p.Foreign, p.Renumbered = 9, true, []catalog.Renumbering{{Column: 9, Stored: 1}}
	if stats := f.expectPlain("moved", f.node(1, call("equals", f.column(0), number(105))), Options{}); stats.Granules != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestFetchReturnsTheRowsThatLocatorsName(t *testing.T) {
	f := newFixture(t, 8, column.Int64, column.String)
	for i := range 3 {
		f.add(integers(50, func(row int) int { return 100*i + row }), texts(50, func(row int) string { return fmt.Sprint(i, "/", row%5) }))
	}
	node := f.node(3)
	node.Columns = append(node.Columns, plan.ScanColumn{Name: LocatorColumn, Type: column.UInt64})
	s, random := f.open(t.Context(), node, Options{}), rand.New(rand.NewPCG(3, 3))
	all, rows := must(drain(s)), make([]uint32, 40)
	for i := range rows {
		rows[i] = uint32(random.IntN(all.Rows))
	}
	want := all.Gather(nil, rows)
	expectSame(t, "fetched", must(s.Fetch(t.Context(), column.Values[uint64](want.Columns[2]), node.Columns)), want)
	if _, err := s.Fetch(t.Context(), []uint64{50}, node.Columns); !fault.Is(err, fault.BadArguments) {
		t.Errorf("a locator past the end gave %v", err)
	}
}

func TestATightenedBoundKeepsEveryRowThatItAllows(t *testing.T) {
	var skipped int64
	for seed := range uint64(100) {
		g := newGenerator(t, seed)
		order, last := column.Order{Descending: g.IntN(2) == 0, NullsFirst: g.IntN(2) == 0}, g.sample(g.column(0), 1)
		allowed := func(batch column.Batch) column.Batch {
			return batch.Gather(nil, slices.DeleteFunc(column.Sequence(nil, batch.Rows), func(row uint32) bool {
				return order.Compare(batch.Columns[0], int(row), last, 0) > 0
			}))
		}
		s := g.open(t.Context(), g.node(2), Options{})
		s.Tighten(0, order, last, 0)
		expectSame(t, fmt.Sprint("seed ", seed), allowed(must(drain(s))), allowed(g.plainRead(g.node(2), Options{})))
		skipped += s.Stats().BeyondBound
	}
	if skipped < 200 {
		t.Errorf("only %d granules were skipped", skipped)
	}
}

func TestAColdScanMakesFewRequestsAndAWarmOneNone(t *testing.T) {
	const rows = 200_000
	f, random := newFixture(t, 1024, column.Int64, column.Int64), rand.New(rand.NewPCG(4, 4))
	noise := func(int) int { return random.Int() }
	p := f.add(integers(rows, noise), integers(rows, noise))
	cache := must(storage.OpenCache(t.TempDir(), 1<<30))
	t.Cleanup(func() { check(t, cache.Close()) })
	f.store.Hot = storage.NewStore(f.store.Hot.Bucket(), cache, "test")
	for _, most := range []int64{4, 0} {
		meter := new(storage.Meter)
		must(drain(f.open(storage.WithMeter(t.Context(), meter), f.node(1), Options{})))
		if used := meter.Usage(); used.Reads > most || used.BytesRead > p.Size*3/4 {
			t.Errorf("used %+v of a part of %d bytes, want at most %d requests", used, p.Size, most)
		}
	}
}

func TestACancelledScanStops(t *testing.T) {
	f := newFixture(t, 4, column.Int64)
	f.add(integers(100, identity))
	ctx, cancel := context.WithCancel(t.Context())
	s := f.open(ctx, f.node(1), Options{})
	cancel()
	if _, err := drain(s); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkScan(b *testing.B) {
	const rows = 1 << 21
	f, random := newFixture(b, 0, column.Int64, column.Int64, column.Int64), rand.New(rand.NewPCG(5, 5))
	f.store.Hot = storage.NewStore(must(storage.Open(b.Context(), b.TempDir())), nil, "test")
	below := func(n int) *column.Vector { return integers(rows, func(int) int { return random.IntN(n) }) }
	p, deleted := f.add(below(30_000), below(1000), below(100)), roaring.New()
	for range rows / 10 {
		deleted.Add(random.Uint32N(rows))
	}
	for _, state := range []string{"whole", "deletes"} {
		for _, percent := range []int64{100, 90, 20, 1} {
			b.Run(fmt.Sprint(state, "/", percent), func(b *testing.B) {
				node, arena := f.node(2, call("less", f.column(2), number(percent))), new(column.Arena)
				for b.Loop() {
					s := must(New(b.Context(), f.store, f.table, f.parts, node, Options{}))
					for cursor, err := s.Cursor(), error(nil); err == nil; arena.Rewind(column.Mark{}) {
						_, _, err = cursor(arena)
					}
					s.Close()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
		f.hide(p, deleted, nil)
	}
}
