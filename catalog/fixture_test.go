package catalog

import (
	"bytes"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, bucket storage.Bucket, options Options) *Catalog {
	t.Helper()
	c, err := Open(t.Context(), bucket, options)
	ok(t, err)
	t.Cleanup(c.Close)
	return c
}

// fixture is a store with one table of the columns k (1) and v (2), which holds
// part 1 with the keys a to f and part 2 with m to r, each of partRows rows.
type fixture struct {
	*Catalog
	t      testing.TB
	faulty *testenv.Faulty
	table  TableID
}

const partRows = 1_000_000

var tableName = Name{DefaultDatabase, "t"}

func definition() *Definition {
	return &Definition{Engine: "MergeTree", OrderBy: "k", Columns: []Column{{Name: "k", Type: "String"}, {Name: "v", Type: "Int64"}}}
}

func newFixture(t testing.TB, options Options) *fixture {
	f := &fixture{t: t, faulty: testenv.NewFaulty(storage.NewMemory())}
	f.Catalog = open(t, f.faulty, options)
	tx := f.begin()
	f.table = tx.CreateTable(tableName, definition())
	tx.Write(f.table).Add = []Part{f.part("a", "f"), f.part("m", "r")}
	f.accept(tx)
	return f
}

// rival returns another process's view of the same store, without its faults.
func (f *fixture) rival(options Options) *fixture {
	faulty := testenv.NewFaulty(f.faulty.Bucket)
	return &fixture{Catalog: open(f.t, faulty, options), t: f.t, faulty: faulty, table: f.table}
}

func (f *fixture) begin() *Transaction { return f.Current().Begin("test") }

func (f *fixture) current() *Table { return f.Current().TableByID(f.table) }

func (f *fixture) accept(tx *Transaction) *Snapshot {
	f.t.Helper()
	result, err := f.Commit(f.t.Context(), tx)
	if err != nil || result.Outcome != Accepted {
		f.t.Fatalf("%v by the rule %q, with the error %v", result.Outcome, result.Rule, err)
	}
	return result.Snapshot
}

func keys(least, greatest string) KeyRange { return KeyRange{[]byte(least), []byte(greatest)} }

func (f *fixture) part(least, greatest string) Part {
	return Part{
		Location: Location{Key: NewPartKey(f.Current().Commit)}, Rows: partRows, Partition: "all",
		SortKey: keys(least, greatest), UniqueKey: keys(least, greatest),
	}
}

func (f *fixture) write(edit func(*Write)) *Transaction {
	tx := f.begin()
	edit(tx.Write(f.table))
	return tx
}

func (f *fixture) insert(least, greatest string) *Transaction {
	return f.write(func(w *Write) { w.Add = []Part{f.part(least, greatest)} })
}

func (f *fixture) upsert(least, greatest string) *Transaction {
	tx := f.insert(least, greatest)
	tx.Writes[0].Depends.Probed = &Scope{Keys: keys(least, greatest)}
	return tx
}

func (f *fixture) delete(part PartID, rows ...uint32) *Transaction {
	return f.write(func(w *Write) {
		writer := f.Bitmaps().NewWriter(f.Current().Commit)
		ok(f.t, writer.Delete(f.t.Context(), w, f.current().Part(part), roaring.BitmapOf(rows...)))
		ok(f.t, writer.Flush(f.t.Context()))
	})
}

func (f *fixture) merge(inputs ...PartID) *Transaction {
	tx := f.begin()
	tx.Merges = []Merge{{Table: f.table, Inputs: inputs, Outputs: []Part{f.part("a", "z")}}}
	return tx
}

func (f *fixture) move(part PartID) *Transaction {
	tx := f.begin()
	tx.Moves = []Move{{Table: f.table, Part: part, To: Location{Key: NewPartKey(tx.First), Tier: Cold}}}
	return tx
}

func (f *fixture) change(changes ...TableChange) *Transaction {
	tx := f.begin()
	tx.Tables = changes
	return tx
}

func (f *fixture) alter(edit func(*Definition)) *Transaction {
	next := f.current().Clone()
	edit(next)
	return f.change(TableChange{Action: Alter, Table: f.table, Definition: next})
}

func (f *fixture) create(name string, d *Definition) *Transaction {
	tx := f.begin()
	tx.CreateTable(Name{DefaultDatabase, name}, d)
	return tx
}

func (f *fixture) addPaths(columnType string, paths ...string) *Transaction {
	tx := f.insert("x", "x")
	for i, path := range paths {
		tx.Writes[0].NewColumns = append(tx.Writes[0].NewColumns, Column{ID: ProvisionalColumnID(i), Name: path, Type: columnType, Dynamic: true})
	}
	return tx
}

func (f *fixture) cutoff() *Transaction {
	tx := f.begin()
	tx.Cutoff = tx.Snapshot
	return tx
}

// scattered returns too many rows to go inline.
func scattered(first uint32) (rows []uint32) {
	for i := range uint32(3000) {
		rows = append(rows, first+i*300)
	}
	return rows
}

func sameState(t testing.TB, got, want *Snapshot) {
	t.Helper()
	if !bytes.Equal(must(Marshal(got.stored())), must(Marshal(want.stored()))) ||
		!slices.Equal(got.names.Keys(), want.names.Keys()) || !slices.Equal(got.views.Keys(), want.views.Keys()) {
		t.Fatalf("snapshots %d and %d differ", got.Commit, want.Commit)
	}
}
