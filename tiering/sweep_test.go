package tiering_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/tiering"
)

const retention = time.Hour

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a store with one table, a process that writes to it and another that sweeps, on a clock that tests move.
type world struct {
	*testing.T
	dir     string
	bucket  *testenv.Faulty
	ahead   atomic.Int64
	writer  *catalog.Catalog
	sweeper *tiering.Sweeper
	table   catalog.TableID
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, dir: t.TempDir()}
	w.bucket = testenv.NewFaulty(testenv.Open(t, w.dir))
	now := func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	open := func() *catalog.Catalog {
		c := must(catalog.Open(t.Context(), w.bucket, catalog.Options{Now: now, CheckpointEvery: 2}))
		t.Cleanup(c.Close)
		return c
	}
	w.writer = open()
	w.sweeper = &tiering.Sweeper{Catalog: open(), Hot: w.bucket, Cold: storage.WithPrefix(w.bucket, "cold/"), Retention: retention, Now: now}
	w.commit(func(tx *catalog.Transaction) { w.table = w.create(tx, "t") })
	return w
}

func (w *world) create(tx *catalog.Transaction, name string) catalog.TableID {
	return tx.CreateTable(catalog.Name{Database: catalog.DefaultDatabase, Table: name}, &catalog.Definition{})
}

func (w *world) commit(fill func(*catalog.Transaction)) {
	w.Helper()
	tx := must(w.writer.Latest(w.Context())).Begin("test")
	fill(tx)
	if result := must(w.writer.Commit(w.Context(), tx)); result.Outcome != catalog.Accepted {
		w.Fatalf("outcome %s", result.Outcome)
	}
}

func (w *world) upload(folder string, first uint64) []catalog.Part {
	key := catalog.NewPartKey(first)
	must(0, w.bucket.Create(w.Context(), folder+key, []byte("rows")))
	return []catalog.Part{{Location: catalog.Location{Key: key}, Rows: 1}}
}

func (w *world) insert() *catalog.Part {
	w.commit(func(tx *catalog.Transaction) { tx.Write(w.table).Add = w.upload("", tx.First) })
	parts := w.writer.Current().TableByID(w.table).Parts()
	return parts[len(parts)-1]
}

// age lets the retention period pass several times over, with sweeps.
func (w *world) age() {
	for range 4 {
		w.ahead.Add(int64(4 * retention))
		must(0, w.sweeper.Sweep(w.Context()))
	}
}

func (w *world) expect(present bool, keys ...string) {
	w.Helper()
	for _, key := range keys {
		if _, err := w.bucket.Get(w.Context(), key); (err == nil) != present {
			w.Errorf("%s: %v, but want present = %t", key, err, present)
		}
	}
}

func TestOnlyWhatNoRetainedSnapshotNeedsGoes(t *testing.T) {
	w := newWorld(t)
	removed, cloned, moved := w.insert(), w.insert(), w.insert()
	var cold catalog.Location
	w.commit(func(tx *catalog.Transaction) {
		cold = w.upload("cold/", tx.First)[0].Location
		cold.Tier = catalog.Cold
		tx.Write(w.create(tx, "clone")).Add = []catalog.Part{*cloned}
		tx.Write(w.table).Remove = []catalog.PartID{removed.ID, cloned.ID}
		tx.Moves = []catalog.Move{{Table: w.table, Part: moved.ID, To: cold}}
	})
	must(0, w.bucket.Create(w.Context(), "parts/notes.txt", nil))
	must(0, w.sweeper.Sweep(w.Context()))
	w.expect(true, removed.Key, moved.Key)
	w.age()
	w.expect(false, removed.Key, moved.Key)
	w.expect(true, cloned.Key, "cold/"+cold.Key, "parts/notes.txt")
	w.commit(func(tx *catalog.Transaction) {
		tx.Tables = []catalog.TableChange{{Action: catalog.Drop, Table: w.table}}
	})
	w.age()
	w.expect(false, "cold/"+cold.Key)
}

func TestOrphansGoFromAnIdleStoreWhichThenStaysQuiet(t *testing.T) {
	w := newWorld(t)
	first := w.writer.Current().Commit
	const probe = "probe/ABCDEFGHIJKLMNOPQRSTUVWXYZ-racing"
	hot, cold := w.upload("", first)[0].Key, "cold/"+w.upload("cold/", first)[0].Key
	must(0, w.bucket.Create(w.Context(), probe, nil))
	abandoned := must(w.bucket.Upload(w.Context(), catalog.NewPartKey(first)))
	defer abandoned.Abort()
	must(abandoned.Write(make([]byte, 8<<20)))
	w.age()
	w.expect(false, hot, cold, probe)
	if left, _ := os.ReadDir(filepath.Join(w.dir, "parts")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	commits := w.bucket.Count(testenv.Writes, "log/")
	w.age()
	requests := w.bucket.Count(testenv.List|testenv.Get, "log/")
	lists := w.bucket.Count(testenv.List, "parts/")
	must(0, w.sweeper.Sweep(w.Context()))
	if commits.Load() != 0 || requests.Load() != 1 || lists.Load() != 0 {
		t.Errorf("an idle store saw %d commits, %d reads of the log and %d listings", commits.Load(), requests.Load(), lists.Load())
	}
}

// The sweep passes a write or a merge whose object is uploaded, on its first try or after it was sent back.
func TestWorkThatASweepOvertakesStartsAgainWithNewObjects(t *testing.T) {
	for _, kind := range []string{"insert", "merge", "sent back"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			input := w.insert()
			var output []catalog.Part
			swept := false
			must(w.writer.Run(t.Context(), w.writer.Current(), func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
				if attempt.Outcome != catalog.SentBack {
					output = w.upload("", attempt.First)
				}
				tx := attempt.Begin(kind)
				if kind == "merge" {
					tx.Merges = []catalog.Merge{{Table: w.table, Inputs: []catalog.PartID{input.ID}, Outputs: output}}
				} else {
					tx.Write(w.table).Add = output
				}
				if kind == "sent back" && attempt.Previous == nil {
					tx.Write(w.table).Depends.AllRows = true
					w.insert()
				} else if !swept {
					swept = true
					w.age()
					w.expect(false, output[0].Key)
				}
				return tx, nil
			}))
			w.age()
			w.expect(true, output[0].Key)
			for _, p := range w.writer.Current().TableByID(w.table).Parts() {
				w.expect(true, p.Key)
			}
		})
	}
}

func TestAnObjectCommittedBetweenTheListingAndTheCutOffStays(t *testing.T) {
	w := newWorld(t)
	tx := w.writer.Current().Begin("insert")
	tx.Write(w.table).Add = w.upload("", tx.First)
	w.insert()
	var result catalog.Result
	w.bucket.Once(testenv.Create, "log/", func(ctx context.Context, _ string, send func() error) error {
		result = must(w.writer.Commit(ctx, tx))
		return send()
	})
	w.age()
	if result.Outcome != catalog.Accepted {
		t.Fatalf("outcome %s", result.Outcome)
	}
	w.expect(true, tx.Writes[0].Add[0].Key)
}

func TestAPinHoldsBackAnotherProcessesSweep(t *testing.T) {
	w := newWorld(t)
	part := w.insert()
	release := w.writer.Pin(w.writer.Current().Commit)
	w.commit(func(tx *catalog.Transaction) { tx.Write(w.table).Remove = []catalog.PartID{part.ID} })
	w.ahead.Add(int64(2 * retention))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go w.writer.PublishPins(ctx, time.Millisecond)
	awaitClaim := func(want bool) {
		for claimed := !want; claimed != want; time.Sleep(time.Millisecond) {
			must(w.sweeper.Catalog.Latest(ctx))
			_, claimed = w.sweeper.Catalog.OldestInUse(0)
		}
	}
	awaitClaim(true)
	must(0, w.sweeper.Sweep(ctx))
	w.expect(true, part.Key)
	release()
	awaitClaim(false)
	w.age()
	w.expect(false, part.Key)
}

func TestAColdStoreServesOneStore(t *testing.T) {
	w, cold := newWorld(t), storage.NewMemory()
	must(0, tiering.Claim(t.Context(), cold, "one"))
	must(0, tiering.Claim(t.Context(), cold, "one"))
	if tiering.Claim(t.Context(), cold, "two") == nil || tiering.Claim(t.Context(), w.bucket, "two") == nil {
		t.Error("a second store was let in")
	}
}
