package catalog

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

func (f *fixture) rewrite(key string, edit func([]byte) []byte) {
	data, err := f.faulty.Get(f.t.Context(), key)
	ok(f.t, err)
	ok(f.t, f.faulty.Delete(f.t.Context(), key))
	ok(f.t, f.faulty.Create(f.t.Context(), key, edit(data)))
}

func (f *fixture) flipByte(key string) {
	f.rewrite(key, func(data []byte) []byte { data[len(data)/2] ^= 1; return data })
}

// eventful commits one of everything, and returns the snapshot after each commit.
func (f *fixture) eventful() map[uint64]*Snapshot {
	snapshots := map[uint64]*Snapshot{1: f.Current()}
	claim := create("u").with(func(tx *Transaction) { tx.Tables, tx.Claim = nil, []TableID{7} })
	for _, p := range []plan{
		cutoff, withToken, setObject, deleteRows(1), deleteRows(scattered(2)...), deleteRows(3), move, merge(2, 3),
		addPaths("Bool", "a\xff"), widen, viewFrom, claim, retype, create("w"), rename, plain, drop,
	} {
		s := f.accept(p(f))
		snapshots[s.Commit] = s
		f.background.Wait()
	}
	return snapshots
}

func TestRestartFindsTheSameState(t *testing.T) {
	for _, every := range []uint64{1, 5, 1000} {
		f := newFixture(t, Options{CheckpointEvery: every})
		snapshots := f.eventful()
		gets := f.faulty.Count(testenv.Get, logPrefix)
		restarted := open(t, f.faulty, Options{CheckpointEvery: every, ReadOnly: true})
		if restarted.StoreID() != f.StoreID() || every == 1 && gets.Load() != 1 {
			t.Errorf("store %s was opened with %d reads of the log", restarted.StoreID(), gets.Load())
		}
		for commit, want := range snapshots {
			got, err := restarted.At(t.Context(), commit)
			ok(t, err)
			sameState(t, got, want)
		}
		for _, commit := range []uint64{0, 99} {
			if _, err := restarted.At(t.Context(), commit); !fault.Is(err, fault.BadArguments) {
				t.Errorf("commit %d gave %v", commit, err)
			}
		}
	}
}

func TestDamagedCheckpointsArePassedOverAndOldOnesPruned(t *testing.T) {
	f := newFixture(t, Options{CheckpointEvery: 4, ClaimTimeout: time.Millisecond})
	f.eventful()
	f.accept(f.cutoff())
	f.background.Wait()
	ok(t, f.PruneCheckpoints(t.Context()))
	left, err := f.listCheckpoints(t.Context(), endOfLog)
	if err != nil || fmt.Sprint(left) != "[12 16 20]" {
		t.Fatalf("checkpoints %v are left, with the error %v", left, err)
	}
	for _, commit := range []uint64{20, 16, 12} {
		f.flipByte(numberedKey(checkpointPrefix, commit))
		sameState(t, f.rival(Options{}).Current(), f.Current())
	}
}

func TestBadLogIsRefused(t *testing.T) {
	remove := func(commit uint64) func(*fixture) {
		return func(f *fixture) { ok(t, f.faulty.Delete(t.Context(), numberedKey(logPrefix, commit))) }
	}
	key := numberedKey(logPrefix, 1)
	for name, test := range map[string]struct {
		harm func(*fixture)
		code fault.Code
	}{
		"flipped byte":   {func(f *fixture) { f.flipByte(key) }, fault.CorruptedData},
		"cut short":      {func(f *fixture) { f.rewrite(key, func(data []byte) []byte { return data[:5] }) }, fault.CorruptedData},
		"first missing":  {remove(0), fault.CorruptedData},
		"second missing": {remove(1), fault.CorruptedData},
		"later missing":  {remove(9), fault.CorruptedData},
		"newer format": {func(f *fixture) {
			f.rewrite(key, func([]byte) []byte { return frame(entryMagic, formatVersion+1, nil) })
		}, fault.UnknownFormatVersion},
		"another store's": {func(f *fixture) {
			f.rewrite(key, func([]byte) []byte { return must(newFixture(t, Options{}).faulty.Get(t.Context(), key)) })
		}, fault.CorruptedData},
	} {
		f := newFixture(t, Options{})
		f.eventful()
		test.harm(f)
		if _, err := Open(t.Context(), f.faulty, Options{}); !fault.Is(err, test.code) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Open(t.Context(), storage.NewMemory(), Options{ReadOnly: true}); !fault.Is(err, fault.FileDoesntExist) {
		t.Errorf("reading an empty bucket gave %v", err)
	}
}

func TestRacingFoundersAgreeOnEveryKindOfStore(t *testing.T) {
	testenv.EachLocation(t, func(t *testing.T, location string) {
		var wg sync.WaitGroup
		for i := range 4 {
			bucket := testenv.Open(t, location)
			wg.Go(func() {
				f := &fixture{Catalog: open(t, bucket, Options{}), t: t}
				f.accept(f.create(fmt.Sprint(i), definition()))
			})
		}
		wg.Wait()
		if tables := open(t, testenv.Open(t, location), Options{}).Current().AllTables(); len(tables) != 4 {
			t.Errorf("there are %d tables", len(tables))
		}
	})
}

func TestHistoryByNumberAndTime(t *testing.T) {
	bubble(t, func(t *testing.T, f *fixture) {
		const last = recentCommits + 100
		began := time.Now()
		for row := range uint32(last - 1) {
			time.Sleep(time.Second)
			f.accept(f.delete(2, row))
		}
		next := uint64(2)
		for commit, err := range f.Follow(t.Context(), 1) {
			ok(t, err)
			want := Change{Operation: "test", Table: f.table, Name: tableName, RowsDeleted: 1}
			if commit.Number != next || !commit.Local || len(commit.Changes) != 1 || commit.Changes[0] != want {
				t.Fatalf("commit %d is %+v", next, commit)
			}
			if next++; next == last+1 {
				time.AfterFunc(time.Second, func() { f.accept(f.delete(1, 0)) })
			} else if next > last {
				break
			}
		}
		synctest.Wait()
		for after, want := range map[time.Duration]uint64{-1: 0, 0: 1, 49 * time.Second: 50, 1100*time.Second - 1: 1100, time.Hour: last + 1} {
			if got, found, err := f.CommitAt(t.Context(), began.Add(after)); got != want || found != (want > 0) || err != nil {
				t.Errorf("after %v: commit %d, with the error %v", after, got, err)
			}
		}
	})
}

func FuzzEntry(f *testing.F) {
	store := newFixture(f, Options{})
	snapshots := store.eventful()
	for commit := range snapshots {
		f.Add(must(Marshal(must(store.requireEntry(f.Context(), commit)))))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for commit, before := range snapshots {
			e, err := decodeEntry(commit+1, frame(entryMagic, formatVersion, body))
			if err != nil {
				continue
			}
			e.Previous = before.entry
			if after, err := before.replay(e); err == nil {
				sameState(t, must(decodeCheckpoint(after.Commit, encodeCheckpoint(after))), after)
			}
		}
	})
}

func FuzzCheckpoint(f *testing.F) {
	for commit, s := range newFixture(f, Options{}).eventful() {
		f.Add(commit, must(Marshal(s.stored())))
	}
	f.Fuzz(func(t *testing.T, commit uint64, body []byte) {
		s, err := decodeCheckpoint(commit, frame(checkpointMagic, formatVersion, compress(body)))
		if err != nil && !fault.Is(err, fault.CorruptedData) {
			t.Fatal(err)
		}
		if err == nil {
			sameState(t, must(decodeCheckpoint(commit, encodeCheckpoint(s))), s)
		}
	})
}

// BenchmarkLargeStore has 1,000 tables and 100,000 parts, from as many commits, with the
// longest stretch of log after its last checkpoint.
func BenchmarkLargeStore(b *testing.B) {
	f := newFixture(b, Options{CheckpointEvery: 100_000})
	var tables []TableID
	for i := range 1000 {
		tx := f.create(fmt.Sprint(i), definition())
		f.accept(tx)
		tables = append(tables, tx.Tables[0].Table)
	}
	insert := func(f *fixture) {
		tx := f.insert("20231201 0000000000", "20231231 9999999999")
		tx.Writes[0].Add[0].Stats = fmt.Appendf(nil, "%0200d", randomID())
		tx.Writes[0].Table = tables[int(tx.Snapshot)%len(tables)]
		f.accept(tx)
	}
	for f.Current().Commit < 100_999 {
		insert(f)
	}
	f.background.Wait()
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			must(Open(b.Context(), f.faulty, Options{})).Close()
		}
	})
	b.Run("checkpoint", func(b *testing.B) {
		for b.Loop() {
			b.ReportMetric(float64(len(encodeCheckpoint(f.Current()))), "bytes")
		}
	})
	b.Run("commit", func(b *testing.B) {
		for b.Loop() {
			insert(f)
		}
	})
}

func BenchmarkCommitToEmptyStore(b *testing.B) {
	f := newFixture(b, Options{})
	for b.Loop() {
		f.accept(plain(f))
	}
}
