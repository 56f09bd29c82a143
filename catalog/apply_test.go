package catalog

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
)

func TestNewColumnsGetTheirIDsByPath(t *testing.T) {
	f := newFixture(t, Options{})
	late := f.addPaths("Bool", "a", "b")
	f.accept(f.addPaths("Bool", "b", "c"))
	f.accept(late)
	table := f.current()
	for path, want := range map[string]ColumnID{"k": 1, "a": ProvisionalColumnID(0), "b": ProvisionalColumnID(1), "c": 4} {
		if got, _ := table.Part(4).StoredID(table.Column(path).ID); got != want {
			t.Errorf("%s is stored as %d, not %d", path, got, want)
		}
	}
	f.accept(f.alter(func(d *Definition) { d.Columns, d.LastID = d.Columns[:2], 2 }))
	f.accept(f.addPaths("String", "a"))
	if id := f.current().Column("a").ID; id != 6 || len(table.Columns) != 5 {
		t.Errorf("a column added again has the id %d, and the old snapshot has %d columns", id, len(table.Columns))
	}
}

func TestMergeKeepsItsPlaceAmongParts(t *testing.T) {
	f := newFixture(t, Options{})
	planned := f.merge(1, 2)
	f.accept(f.insert("a", "b"))
	f.accept(planned)
	if parts := f.current().Parts(); len(parts) != 2 || parts[0].Name() != "all_1_2_1" || parts[1].Name() != "all_3_3_0" {
		t.Errorf("the parts are %+v", parts)
	}
}

func TestMoveKeepsLateDeletes(t *testing.T) {
	f := newFixture(t, Options{})
	planned := f.move(1)
	f.accept(f.delete(1, 7))
	f.accept(planned)
	if part := f.current().Part(1); part.Tier != Cold || part.LiveRows() != partRows-1 {
		t.Errorf("the part is %+v", part)
	}
}

func TestNamesAndViewsFollowDDL(t *testing.T) {
	f := newFixture(t, Options{})
	other, tx := Name{DefaultDatabase, "u"}, f.begin()
	otherID := tx.CreateTable(other, definition())
	byName := tx.CreateTable(Name{DefaultDatabase, "by_name"}, &Definition{Kind: KindMaterializedView, Source: TableRef{Name: tableName}})
	byID := tx.CreateTable(Name{DefaultDatabase, "by_id"}, &Definition{Kind: KindMaterializedView, Source: TableRef{ID: f.table}})
	f.accept(tx)
	views := func(id TableID, want ...TableID) {
		t.Helper()
		s := f.Current()
		if got := s.ViewsFrom(s.TableByID(id)); !slices.EqualFunc(got, want, func(v *Table, id TableID) bool { return v.ID == id }) {
			t.Errorf("the views are %v", got)
		}
	}
	views(f.table, byID, byName)
	s := f.accept(f.change(TableChange{Action: Rename, Table: f.table, Name: other}, TableChange{Action: Rename, Table: otherID, Name: tableName}))
	if s.Table(other).ID != f.table || s.Table(tableName).ID != otherID || len(s.AllTables()) != 4 {
		t.Error("the tables were not exchanged")
	}
	views(f.table, byID)
	views(otherID, byName)
	s = f.accept(f.change(TableChange{Action: Drop, Table: byName}, TableChange{Action: Drop, Table: f.table}))
	views(otherID)
	if s.Table(other) != nil || len(s.DroppedTables()) != 2 {
		t.Error("the tables were not dropped")
	}
	if s = f.accept(f.change(TableChange{Action: Undrop, Table: f.table, Name: other})); s.Table(other).LiveRows() != 2*partRows {
		t.Error("the table came back without its rows")
	}
	f.accept(f.cutoff())
	if _, err := f.Commit(t.Context(), f.change(TableChange{Action: Undrop, Table: byName, Name: Name{DefaultDatabase, "v"}})); !fault.Is(err, fault.UnknownTable) {
		t.Errorf("undropping below the cut-off gave %v", err)
	}
}

func TestMasksMatchASetAndStayFew(t *testing.T) {
	f := newFixture(t, Options{BitmapCacheBytes: 300_000})
	r := rand.New(rand.NewPCG(1, 1))
	deleted, tombstones := roaring.BitmapOf(scattered(1)...), roaring.BitmapOf(append(scattered(2), 1)...)
	tx, writer := f.insert("x", "y"), f.Bitmaps().NewWriter(1)
	tx.Writes[0].Add[0].Mask = writer.Mask(deleted, tombstones)
	ok(t, writer.Flush(t.Context()))
	f.accept(tx)
	for range 80 {
		rows := make([]uint32, 1+r.IntN(1<<r.IntN(14)))
		for i := range rows {
			rows[i] = r.Uint32N(partRows)
			if len(rows)%2 == 0 && i > 0 {
				rows[i] = (rows[i-1] + 1) % partRows
			}
		}
		deleted.AddMany(rows)
		f.accept(f.delete(3, rows...))
		part, want := f.current().Part(3), roaring.Or(deleted, tombstones)
		hidden, err := f.Bitmaps().Hidden(t.Context(), part)
		ok(t, err)
		if !hidden.Equals(want) || part.LiveRows() != partRows-want.GetCardinality() || len(part.Mask.Layers) > 5 {
			t.Fatalf("%d rows are hidden and %d live, in %d layers", hidden.GetCardinality(), part.LiveRows(), len(part.Mask.Layers))
		}
	}
	rival := f.rival(Options{})
	got, err := rival.Bitmaps().Deleted(t.Context(), rival.current().Part(3))
	ok(t, err)
	reads := rival.faulty.Count(testenv.Reads, BitmapPrefix)
	_, err = rival.Bitmaps().Deleted(t.Context(), rival.current().Part(3))
	if !got.Equals(deleted) || err != nil || reads.Load() > 0 {
		t.Errorf("another process sees %d deleted rows, and reads %d times to see them again", got.GetCardinality(), reads.Load())
	}
}

func TestPartGoesWithItsLastRow(t *testing.T) {
	f := newFixture(t, Options{})
	tx := f.insert("x", "y")
	tx.Writes[0].Add[0].Rows = 2
	f.accept(tx)
	first, second := f.delete(3, 0), f.delete(3, 1)
	f.accept(first)
	f.accept(second)
	if f.current().Part(3) != nil {
		t.Error("the part is still there")
	}
}

func TestDamagedBitmapIsAnError(t *testing.T) {
	f := newFixture(t, Options{})
	f.accept(f.delete(1, scattered(0)...))
	part := f.current().Part(1)
	f.flipByte(part.Mask.Layers[0].Key)
	if _, err := f.rival(Options{}).Bitmaps().Hidden(t.Context(), part); !fault.Is(err, fault.CorruptedData) {
		t.Errorf("got %v", err)
	}
}

func TestGarbageSparesWhatSnapshotsAndWritersNeed(t *testing.T) {
	f := newFixture(t, Options{})
	merged, orphan := f.current().Part(2).Key, NewPartKey(1)
	f.accept(f.merge(2))
	f.accept(f.delete(1, scattered(0)...))
	revived := f.current().Part(1)
	cut := f.accept(drop(f)).Commit
	f.accept(f.change(TableChange{Action: Undrop, Table: f.table, Name: tableName}))
	f.accept(f.move(1))
	tx := f.begin()
	tx.Cutoff = cut
	f.accept(tx)
	garbage, err := f.Garbage(t.Context())
	ok(t, err)
	for key, want := range map[string]bool{
		merged: true, orphan: true, revived.Key: false, revived.Mask.Layers[0].Key: false, f.current().Part(1).Key: false,
		NewPartKey(cut): false, "parts/holiday-1": false, numberedKey(logPrefix, 1): false,
	} {
		if garbage.Contains(key) != want {
			t.Errorf("%s: garbage is %v", key, !want)
		}
	}
}

func TestDeletionFromAnOlderSnapshotIsRefused(t *testing.T) {
	for _, rows := range [][]uint32{{5}, scattered(0)} {
		f := newFixture(t, Options{})
		reused := f.delete(1, rows...)
		reused.Snapshot = f.accept(f.delete(1, 5)).Commit
		if _, err := f.Commit(t.Context(), reused); !fault.Is(err, fault.LogicalError) {
			t.Errorf("%d rows: got %v", len(rows), err)
		}
	}
}
