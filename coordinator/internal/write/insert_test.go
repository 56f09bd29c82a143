package write_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/testenv"
)

const token, blockRows = "insert_deduplication_token", "min_insert_block_size_rows"

func TestDefaults(t *testing.T) {
	a, _ := pair(t, plain("k UInt8, late UInt8 DEFAULT half + 1, half UInt8 DEFAULT intDiv(100, k), raw String EPHEMERAL 'abc', "+
		"twice UInt16 ALIAS k * 2, m UInt64 MATERIALIZED twice + length(raw)"))
	a.ok(a.load("JSONEachRow", strings.NewReader(`{"k":0,"half":7} {"k":4} {"k":5,"late":1,"half":null}`)))
	a.ok(a.insertSelect("SELECT number + 10, if(number = 0, NULL, 9), '3' FROM numbers(2)"))
	s := a.statement()
	a.ok(a.Insert(t.Context(), s, write.Insert{Table: a.table().ID, Columns: []string{"raw", "k"}, Format: "CSV", Body: strings.NewReader("x,50")}))
	a.expect("(0,8,7,3) (10,4,3,23) (11,9,3,25) (4,26,25,11) (5,1,20,13) (50,3,2,101)")
	a.refused(fault.NumberOfColumnsDoesntMatch, "takes 3")(a.insertSelect("SELECT 1"))
}

func TestRefusedRowsWriteNothing(t *testing.T) {
	definition := keyed()
	definition.Constraints = []catalog.Constraint{{Name: "small", Expression: "k < 50000"}}
	a, _ := pair(t, definition)
	a.refused(fault.ViolatedConstraint, "Row 50001 violates the constraint small")(a.insertSelect("SELECT number, 1, 0, 0, '' FROM numbers(90000)", blockRows, "1"))
	a.refused(fault.IncorrectData, "Row 2 has gone = 2")(a.values("(1,1,0,0,''), (2,1,2,0,'')"))
	a.refused(fault.TooManyParts, "max_partitions_per_insert_block")(a.insertSelect("SELECT number, 1, 0, number, '' FROM numbers(101)"))
	for _, rows := range []int{1, 100000} {
		cut := io.MultiReader(strings.NewReader(strings.Repeat("1,1,0,0,a\n", rows)), iotest.ErrReader(io.ErrUnexpectedEOF))
		a.refused(fault.CannotReadAllData, "cut short")(a.load("CSV", cut, blockRows, "1"))
	}
	a.expect("")
}

func TestLaterRowWinsAcrossBlocksAndThreads(t *testing.T) {
	const rows, keys = 120000, 1000
	var body strings.Builder
	want := make([]string, keys)
	for i := range rows {
		fmt.Fprintf(&body, "%d,1,0,%d,%d\n", i%keys, i%7, i)
		want[i%keys] = fmt.Sprintf("(%d,1,0,%d,'%d')", i%keys, i%7, i)
	}
	for _, limit := range []string{"0", "1"} {
		a, _ := pair(t, keyed())
		a.ok(a.load("CSV", strings.NewReader(body.String()), blockRows, limit))
		a.expect(sorted(want))
	}
}

func TestLargePartsMerge(t *testing.T) {
	definition := keyed()
	definition.Indexes = []catalog.Index{{Name: "i", Expression: "k + v", Type: "bloom_filter", Granularity: 2}}
	a, b := pair(t, definition)
	a.ok(a.insertSelect("SELECT number, 1, 0, 0, toString(number % 5000) FROM numbers(60000)", blockRows, "30000"))
	a.ok(a.insertSelect("SELECT number * 3, 2, number % 2, 0, 'x' FROM numbers(10000)"))
	a.after(planning, func() { b.ok(b.delete("k % 3 = 1")) })
	a.ok(a.optimize())
	var want []string
	for k := range 60000 {
		if k%3 == 0 && k < 30000 {
			if k/3%2 == 0 {
				want = append(want, fmt.Sprintf("(%d,2,0,0,'x')", k))
			}
		} else if k%3 != 1 {
			want = append(want, fmt.Sprintf("(%d,1,0,0,'%d')", k, k%5000))
		}
	}
	if a.expect(sorted(want)); a.table().PartCount() != 1 {
		t.Errorf("%d parts are left", a.table().PartCount())
	}
}

func TestMemoryLimitMakesSmallerParts(t *testing.T) {
	a, _ := pair(t, plain("k UInt64, s String"))
	a.ok(a.insertSelect("SELECT number, '"+strings.Repeat("x", 100)+"' FROM numbers(300000)", "max_memory_usage", "24M"))
	if stored := a.table(); stored.LiveRows() != 300000 || stored.PartCount() < 4 {
		t.Errorf("%d rows are in %d parts", stored.LiveRows(), stored.PartCount())
	}
}

func TestTokens(t *testing.T) {
	a, b := pair(t, plain("k UInt8"))
	first := must(a.values("(1)", token, "one"))
	if again := must(b.insertSelect("SELECT 1", token, "one")); again != first {
		t.Errorf("a retry names commit %d, not %d", again, first)
	}
	a.after(staging, func() { b.ok(b.values("(2)", token, "two")) })
	a.ok(a.values("(2)", token, "two"))
	a.insert("(3)", "(3)")
	a.expect("(1) (2) (3) (3)")
}

// queueUp starts statements so that they wait in the order given, while a first is held after a job.
// It returns their errors once all have ended.
func queueUp(n *node, waiting func() int, hold func(meanwhile func()), first step, rest ...step) []error {
	errs := make([]error, len(rest))
	var all sync.WaitGroup
	hold(func() {
		for i, statement := range rest {
			all.Go(func() { _, errs[i] = statement(n) })
			eventually(n.tb, "a statement waits", func() bool { return waiting() == i+1 })
		}
	})
	n.ok(first(n))
	all.Wait()
	return errs
}

func sharing(n *node, meanwhile func(), statements ...step) []error {
	id := n.table().ID
	hold := func(enqueue func()) { n.after(staging, func() { enqueue(); meanwhile() }) }
	return queueUp(n, func() int { small, _ := n.Waiting(id); return small }, hold, upsert("(0)"), statements...)
}

func withToken(rows, value string) step {
	return func(n *node) (uint64, error) { return n.values(rows, token, value) }
}

func TestSmallInsertsShareAPartAndFailAlone(t *testing.T) {
	a, _ := pair(t, plain("k UInt8"))
	errs := sharing(a, func() {}, upsert("(1)"), withToken("(2), ('bad')", "x"), withToken("(3)", "y"), upsert("(4)"))
	if errs[0] != nil || errs[1] == nil || errs[2] != nil || errs[3] != nil || a.table().PartCount() != 2 {
		t.Errorf("got the errors %v and %d parts", errs, a.table().PartCount())
	}
	a.ok(inTurn(withToken("(2)", "x"), withToken("(3)", "y"))(a))
	a.expect("(0) (1) (2) (3) (4)")
}

func TestSharedPartWithUsedToken(t *testing.T) {
	a, b := pair(t, plain("k UInt8"))
	elsewhere := func() { a.after(staging, func() { b.ok(b.values("(2)", token, "x")) }) }
	for _, err := range sharing(a, elsewhere, upsert("(1)"), withToken("(2)", "x"), withToken("(3)", "y"), withToken("(3)", "y")) {
		a.ok(0, err)
	}
	a.expect("(0) (1) (2) (3)")
}

func TestSharedPartThatCannotBeWritten(t *testing.T) {
	definition := plain("k UInt8")
	definition.Indexes = []catalog.Index{{Name: "i", Expression: "intDiv(1, k - 2)", Type: "minmax"}}
	a, _ := pair(t, definition)
	if errs := sharing(a, func() {}, upsert("(1)"), upsert("(2)"), upsert("(3)")); errs[0] != nil || errs[1] == nil || errs[2] != nil {
		t.Errorf("got the errors %v", errs)
	}
	a.expect("(0) (1) (3)")
}

func TestWaitingUpsertsJoinInOrder(t *testing.T) {
	a, _ := pair(t, keyed())
	id, before := a.table().ID, a.catalog.Current().Commit
	selected := func(query string) step { return func(n *node) (uint64, error) { return n.insertSelect(query) } }
	waiting := func() int { _, upserts := a.Waiting(id); return upserts }
	for _, err := range queueUp(a, waiting, func(meanwhile func()) { a.after(planning, meanwhile) }, upsert("(1,5,0,0,'a'), (2,9,0,0,'b')"),
		selected("SELECT number, 5, 0, 1, 'c' FROM numbers(4)"), selected("SELECT 1, 5, 0, 0, 'd'"), selected("SELECT 3, 4, 0, 0, 'e'")) {
		a.ok(0, err)
	}
	if commits := a.catalog.Current().Commit - before; commits != 2 || a.labels() != "c d b c" {
		t.Errorf("%d commits left %q", commits, a.labels())
	}
}

func TestCancelledInsertLeavesTheQueue(t *testing.T) {
	a, _ := pair(t, plain("k UInt8"))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	errs := sharing(a, func() { cancel(); <-ended }, func(n *node) (uint64, error) {
		defer close(ended)
		return n.Insert(ctx, n.statement(), write.Insert{Table: n.table().ID, Format: "CSV", Body: strings.NewReader("1")})
	})
	a.refused(fault.QueryWasCancelled, "")(0, errs[0])
	a.expect("(0)")
}

func TestFillCommitsWithTheTable(t *testing.T) {
	a, _ := pair(t, plain("k UInt8"))
	a.drop()
	a.define(func(tx *catalog.Transaction) {
		s := a.statement(blockRows, "1")
		query := "SELECT number % 2, 1, 0, 0, toString(number) FROM numbers(20000)"
		a.ok(0, a.Fill(t.Context(), s, tx, selecting(s, tx.CreateTable(name, keyed()), query)))
	})
	a.expect("(0,1,0,0,'19998') (1,1,0,0,'19999')")
}

func TestReplacing(t *testing.T) {
	definition := keyed()
	definition.Engine, definition.OrderBy, definition.UniqueKey = "ReplacingMergeTree", "k", ""
	a, _ := pair(t, definition)
	a.insert("(1,1,0,0,'a'), (1,2,0,1,'b'), (2,1,0,0,'c'), (3,1,0,0,'d'), (3,1,0,0,'e')", "(2,2,1,1,''), (1,1,0,1,'old')")
	a.expect("(1,1,0,0,'a') (1,2,0,1,'b') (2,1,0,0,'c') (2,2,1,1,'') (3,1,0,0,'e')")
	if got := sorted(a.rows(true)); got != "(1,2,0,1,'b') (3,1,0,0,'e')" {
		t.Errorf("FINAL gives %s", got)
	}
}

func TestUnsortedTableKeepsItsOrder(t *testing.T) {
	a, _ := pair(t, &catalog.Definition{Engine: "Memory", Columns: columns("k UInt8")})
	var want []string
	for i := 70; i > 0; i-- {
		want = append(want, fmt.Sprintf("(%d)", i))
	}
	a.insert(want...)
	if a.ok(a.optimize()); fmt.Sprint(a.rows(false)) != fmt.Sprint(want) || a.table().PartCount() != 1 {
		t.Errorf("%d parts hold %v", a.table().PartCount(), a.rows(false))
	}
}

func TestRewriteAndDropPartition(t *testing.T) {
	definition := plain("k UInt8, m UInt8 MATERIALIZED 1")
	definition.PartitionBy = "k % 2"
	a, _ := pair(t, definition)
	a.insert("(1), (2), (3), (4)")
	a.ok(a.delete("k = 1"))
	id := a.table().ID
	a.ok(a.Rewrite(t.Context(), a.statement(), write.Rewrite{Table: id, OnlyDeleted: true}))
	if parts := a.table().Parts(); parts[0].Level != 0 || parts[1].Level != 1 || parts[1].Rows != 1 {
		t.Errorf("got the parts %+v and %+v", parts[0], parts[1])
	}
	a.alter(func(d *catalog.Definition) { d.Columns[1].Default = "k * 10" })
	a.ok(a.Rewrite(t.Context(), a.statement(), write.Rewrite{Table: id, Within: table.Selection{Partition: "0"}, Materialize: []string{"m"}}))
	a.expect("(2,20) (3,1) (4,40)")
	a.ok(a.DropPartition(t.Context(), a.statement(), id, table.Selection{Partition: "0"}))
	a.expect("(3,1)")
}

func TestCheckFindsDamage(t *testing.T) {
	a, _ := twoParts(t)
	twice := *a.table().Parts()[0]
	a.define(func(tx *catalog.Transaction) { tx.Write(a.table().ID).Add = []catalog.Part{twice} })
	a.refused(fault.CorruptedData, "both have a live row")(a.check())

	data := must(a.bucket.Get(t.Context(), twice.Key))
	data[twice.FooterOffset/2] ^= 1
	must(0, a.bucket.Delete(t.Context(), twice.Key))
	must(0, a.bucket.Create(t.Context(), twice.Key, data))
	if _, err := a.check(); err == nil || !strings.Contains(err.Error(), twice.Key) {
		t.Errorf("a flipped bit gives %v", err)
	}

	b, _ := pair(t, plain("k UInt8, n UInt8"))
	b.insert("(1,2), (2,1)")
	b.alter(func(d *catalog.Definition) { d.OrderBy = "n" })
	b.refused(fault.CorruptedData, "out of order")(b.check())
}

func TestBackgroundMerges(t *testing.T) {
	a, _ := twoParts(t)
	for i := range 10 {
		a.insert(fmt.Sprintf("(%d,6,0,0,'n')", 4+i))
	}
	if list := a.Merges.List(); len(list) > 0 {
		t.Errorf("stopped merges are listed: %v", list)
	}
	a.bucket.Once(testenv.Upload, catalog.PartPrefix, testenv.Fail)
	if a.Merges.SetStopped(merge.AllTables, false); len(a.Merges.List()) == 0 {
		t.Error("no merge is listed as pending")
	}
	eventually(t, "the table settles", func() bool { return a.table().PartCount() == 1 && len(a.Merges.List()) == 0 })
	if a.ok(a.check()); a.table().LiveRows() != 13 {
		t.Errorf("%d rows are left", a.table().LiveRows())
	}
}
