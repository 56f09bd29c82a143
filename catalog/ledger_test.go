package catalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/storage"
)

var pipeName = LedgerName{"pipe", "p"}

func (f *fixture) setPipe(drop bool) {
	change := ObjectChange{Object: Object{Kind: pipeName.Kind, Name: pipeName.Name}, Drop: drop}
	if object := f.Current().Object(pipeName.Kind, pipeName.Name); object != nil {
		change.Version = object.Version
	}
	tx := f.begin()
	tx.Objects = []ObjectChange{change}
	f.accept(tx)
}

func (f *fixture) load(files ...LedgerFile) *Transaction {
	tx := f.begin()
	tx.Ledgers = []LedgerChange{{LedgerName: pipeName, Files: files}}
	return tx
}

func TestLedgerRefusesASecondLoad(t *testing.T) {
	file := LedgerFile{Path: "a.csv", ETag: "1"}
	advance := func(f *fixture) *Transaction {
		tx := f.begin()
		tx.Ledgers = []LedgerChange{{LedgerName: pipeName, To: &Position{Sequence: 7}}}
		return tx
	}
	for name, test := range map[string]struct {
		meanwhile func(*fixture)
		stream    bool
		want      Outcome
	}{
		"another file":  {meanwhile: func(f *fixture) { f.accept(f.load(LedgerFile{Path: "a.csv2"})) }, want: Accepted},
		"the same file": {meanwhile: func(f *fixture) { f.accept(f.load(file)) }, want: PlanAgain},
		"the same file, folded away": {want: PlanAgain, meanwhile: func(f *fixture) {
			f.accept(f.load(file))
			ok(f.t, f.FoldLedger(f.t.Context(), pipeName))
		}},
		"a pause":           {meanwhile: func(f *fixture) { f.setPipe(false) }, want: PlanAgain},
		"a drop":            {meanwhile: func(f *fixture) { f.setPipe(true) }, want: PlanAgain},
		"the same messages": {meanwhile: func(f *fixture) { f.accept(advance(f)) }, stream: true, want: PlanAgain},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.setPipe(false)
			tx := f.load(file)
			if test.stream {
				tx = advance(f)
			}
			tx.Write(f.table).Add = []Part{f.part("s", "t")}
			test.meanwhile(f.rival(Options{}))
			result, err := f.Commit(t.Context(), tx)
			ok(t, err)
			if result.Outcome != test.want || (len(f.current().Parts()) == 3) != (test.want == Accepted) {
				t.Errorf("%v, with %d parts; want %v", result.Outcome, len(f.current().Parts()), test.want)
			}
		})
	}
}

// The ledger must equal a map through folds, checkpoints, restarts and sweeps.
func TestLedgerForgetsNothing(t *testing.T) {
	f, ctx, random := newFixture(t, Options{CheckpointEvery: 7}), t.Context(), rand.New(rand.NewPCG(1, 2))
	f.setPipe(false)
	model := map[[2]string]int64{}
	for round := range int64(60) {
		files := make([]LedgerFile, random.IntN(300))
		for i := range files {
			files[i] = LedgerFile{Path: fmt.Sprint("é ", random.IntN(3000)), ETag: fmt.Sprint(random.IntN(3)), Rows: round}
			model[[2]string{files[i].Path, files[i].ETag}] = round
		}
		f.accept(f.load(files...))
		if random.IntN(2) == 0 {
			ok(t, f.FoldLedger(ctx, pipeName))
		}
	}
	if swept := f.sweepLedgers(); swept == 0 {
		t.Error("no absorbed run was swept")
	}
	restarted := f.rival(Options{})
	ledger := restarted.Current().Ledger(pipeName)
	reader, count := restarted.ReadLedger(ledger), 0
	for file, err := range reader.All(ctx) {
		ok(t, err)
		versions, err := reader.Versions(ctx, file.Path)
		ok(t, err)
		for _, version := range append(versions, file) {
			if want, known := model[[2]string{version.Path, version.ETag}]; !known || version.Rows != want || len(versions) == 0 {
				t.Fatalf("%+v, want the rows %d", version, want)
			}
		}
		count++
	}
	if count != len(model) || len(ledger.Runs) > 5 {
		t.Errorf("%d files in %d runs, want %d in a few", count, len(ledger.Runs), len(model))
	}
	f.setPipe(true)
	if f.sweepLedgers() != len(ledger.Runs) {
		t.Error("a dropped pipe's runs were kept")
	}
}

func (f *fixture) sweepLedgers() (swept int) {
	ctx, tx := f.t.Context(), f.begin()
	tx.Cutoff = tx.Snapshot
	f.accept(tx)
	garbage, err := f.Garbage(ctx)
	ok(f.t, err)
	for object, err := range f.bucket.List(ctx, LedgerPrefix, "") {
		if ok(f.t, err); garbage.Contains(object.Key) {
			ok(f.t, f.bucket.Delete(ctx, object.Key))
			swept++
		}
	}
	return swept
}

// BenchmarkLedger compares a store in a directory that has loaded no file with one that has loaded
// a million, and has as many in its snapshot as an idle pipe leaves there.
func BenchmarkLedger(b *testing.B) {
	ctx := context.Background()
	files := func(from, count int) []LedgerFile {
		files := make([]LedgerFile, count)
		for i := range files {
			files[i] = LedgerFile{Path: fmt.Sprintf("drop/in/%09d.parquet", from+i), ETag: fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()), Rows: 9}
		}
		return files
	}
	for _, loaded := range []int{0, 1_000_000} {
		bucket, err := storage.Open(ctx, b.TempDir())
		ok(b, err)
		f := &fixture{t: b, Catalog: open(b, bucket, Options{})}
		tx := f.begin()
		f.table = tx.CreateTable(tableName, definition())
		f.accept(tx)
		f.setPipe(false)
		for done := 0; done < loaded; done += 20_000 {
			f.accept(f.load(files(done, 20_000)...))
			ok(b, f.FoldLedger(ctx, pipeName))
		}
		f.accept(f.load(files(loaded, min(loaded, 63))...))
		ok(b, f.Checkpoint(ctx))
		b.Run(fmt.Sprint("start-up/files=", loaded), func(b *testing.B) {
			for b.Loop() {
				c, err := Open(ctx, bucket, Options{})
				ok(b, err)
				c.Close()
			}
		})
		b.Run(fmt.Sprint("commit/files=", loaded), func(b *testing.B) {
			for n := 2 * (loaded + 1); b.Loop(); n++ {
				tx := f.load(files(n, 1)...)
				_, err := f.ReadLedger(f.Current().Ledger(pipeName)).Versions(ctx, tx.Ledgers[0].Files[0].Path)
				ok(b, err)
				tx.Write(f.table).Add = []Part{f.part("a", "b")}
				f.accept(tx)
			}
		})
	}
}
