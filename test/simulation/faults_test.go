package simulation

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// alone starts a coordinator that knows of no other process.
func alone(tb testing.TB, with wiring) *process {
	tb.Helper()
	p := &process{name: "alone"}
	must(tb, p.start(tb.Context(), with))
	return p
}

// rows returns the answer to a query with commas between its values and spaces between its rows.
func (a answer) rows() string {
	_, rows, _ := strings.Cut(a.text, "\n")
	return strings.NewReplacer("\t", ",", "\n", " ").Replace(rows)
}

// In each race the first statement plans, the second commits on another coordinator, and the first commits.
func TestForcedRaces(t *testing.T) {
	const (
		clearing = "ALTER TABLE t CLEAR COLUMN v"
		viewing  = "CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY k MAINTAINED AS SELECT k, sum(v) AS v, sum(m) AS m FROM t GROUP BY k"
	)
	values := []string{
		"CREATE TABLE t (k UInt8, v Int64, m Int64 MATERIALIZED 1) ENGINE = MergeTree PARTITION BY k % 2 ORDER BY k",
		"INSERT INTO t VALUES (1, 10), (2, 0), (3, 30)", "ALTER TABLE t MODIFY COLUMN m Int64 MATERIALIZED 2",
	}
	paths := []string{
		"CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY k SETTINGS enable_dynamic_columns = 1",
		`INSERT INTO t FORMAT JSONEachRow {"k":1,"a":1} {"k":2} {"k":3}`,
		// The part now stores a column of only NULLs, which the next merge leaves out.
		"DELETE FROM t WHERE k = 1", "OPTIMIZE TABLE t FINAL", "DELETE FROM t WHERE k = 3",
	}
	inBubble(t, func(t *testing.T) {
		for _, race := range []struct {
			prepare       []string
			first, second string
			refusal       fault.Code
			query, want   string
		}{
			{values, viewing, clearing, 0, "SELECT sum(v) FROM sums", "0"},
			{values, viewing, "ALTER TABLE t MATERIALIZE COLUMN m", 0, "SELECT sum(m) FROM sums", "6"},
			{values, clearing, viewing, fault.CannotUpdateColumn, "SELECT sum(v), (SELECT sum(v) FROM t) FROM sums", "40,40"},
			{values, "ALTER TABLE t MATERIALIZE COLUMN m", viewing, fault.CannotUpdateColumn, "SELECT sum(m), (SELECT sum(m) FROM t) FROM sums", "3,3"},
			{values, clearing, "UPDATE t SET v = v + 1 WHERE k = 1", 0, "SELECT count(), sum(v) FROM t", "3,0"},
			{values, clearing, "INSERT INTO t VALUES (4, 40)", 0, "SELECT count(), sum(v) FROM t", "4,0"},
			{values, "DELETE FROM t WHERE v = 0", clearing + " IN PARTITION 1", 0, "SELECT count() FROM t", "0"},
			{values, "RESTORE TABLE t TO COMMIT 3", "ALTER TABLE t ADD COLUMN x UInt8", 0, "SELECT * FROM t WHERE k = 1", "1,10"},
			{values, "RESTORE TABLE t TO COMMIT 3", "ALTER TABLE t ADD INDEX i v TYPE minmax", 0, "SELECT count() FROM system.data_skipping_indices", "0"},
			{values, "CREATE TABLE c CLONE AS t", "ALTER TABLE t ADD COLUMN x UInt8 DEFAULT 7", 0, "SELECT * FROM c WHERE k = 1", "1,10,7"},
			{values, "RESTORE TABLE t TO COMMIT 3", "ALTER TABLE t MODIFY COMMENT 'new'", 0, "SELECT count() FROM system.tables WHERE comment = 'new'", "0"},
			{paths, "ALTER TABLE t MODIFY COLUMN a DEFAULT 5", "OPTIMIZE TABLE t FINAL", 0, "SELECT k, a FROM t", `2,\N`},
			{paths, "OPTIMIZE TABLE t FINAL", "ALTER TABLE t MODIFY COLUMN a DEFAULT 5", 0, "SELECT k, a FROM t", `2,\N`},
		} {
			faulty := testenv.NewFaulty(storage.NewMemory())
			first, second := alone(t, wiring{bucket: faulty}), alone(t, wiring{bucket: faulty.Bucket})
			must(t, second.run(race.prepare...))
			raced := testenv.ErrInjected
			faulty.Once(testenv.Create, "log/", func(_ context.Context, _ string, send func() error) error {
				raced = second.run(race.second)
				return send()
			})
			if err := first.run(race.first); raced != nil || err != nil && !fault.Is(err, race.refusal) || err == nil && race.refusal != 0 {
				t.Errorf("%s, overtaken by %s: %v, %v", race.first, race.second, err, raced)
			}
			if got := second.execute(t.Context(), race.query); got.rows() != race.want {
				t.Errorf("%s, overtaken by %s: got %q, %v; want %s", race.first, race.second, got.rows(), got.err, race.want)
			}
			first.stop()
			second.stop()
		}
	})
}

func TestACommitExpiresWhileItIsRead(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		for _, statement := range []string{
			"RESTORE TABLE t TO COMMIT 3", "SELECT sum(k) FROM t SETTINGS as_of_commit = 3", "INSERT INTO t SELECT k FROM t SETTINGS as_of_commit = 3",
		} {
			faulty := testenv.NewFaulty(storage.NewMemory())
			reader, sweeper := alone(t, wiring{bucket: faulty}), alone(t, wiring{bucket: faulty.Bucket})
			must(t, sweeper.run("CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY k", "INSERT INTO t VALUES (1), (2)",
				"CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY k MAINTAINED AS SELECT k, max(k) AS m FROM t GROUP BY k", "TRUNCATE TABLE t"))
			sweep := sync.OnceValue(func() error {
				tx := sweeper.catalog.Current().Begin("sweep")
				tx.Cutoff = tx.Snapshot
				_, err := sweeper.catalog.Commit(sweeper.life, tx)
				return err
			})
			faulty.On(testenv.Reads, "parts/", func(context.Context, string, func() error) error { return cmp.Or(sweep(), storage.ErrNotFound) })
			if err := reader.run(statement); !fault.Is(err, fault.BadArguments) || !strings.Contains(err.Error(), "Commit 3 is past the retention period") {
				t.Errorf("%s: %v", statement, err)
			}
			reader.stop()
			sweeper.stop()
		}
	})
}

// A write that waits for a bitmap holds no lock that other commits need, even on its own table.
func TestASlowBitmapDelaysNoOtherCommit(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		faulty := testenv.NewFaulty(storage.NewMemory())
		earlier := alone(t, wiring{bucket: faulty.Bucket})
		must(t, earlier.run("CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT number AS k FROM numbers(20000)", "DELETE FROM t WHERE k % 9 = 0"))
		earlier.stop()

		p := alone(t, wiring{bucket: faulty})
		defer p.stop()
		arrived, release := faulty.Hold(testenv.Reads, catalog.BitmapPrefix)
		slow := make(chan error)
		go func() { slow <- p.run("DELETE FROM t WHERE k < 9") }()
		<-arrived
		began := time.Now()
		if must(t, p.run("INSERT INTO t VALUES (20000)")); time.Since(began) > 0 {
			t.Errorf("the insert waited for %s", time.Since(began))
		}
		release()
		must(t, <-slow)
		if got := p.execute(t.Context(), "SELECT count() FROM t"); got.rows() != "17770" {
			t.Errorf("got %q, %v", got.rows(), got.err)
		}
	})
}

// Neither a merge nor folding may choose anew between equal keys, or confuse a dotted key with a nested one.
func TestAMergeKeepsDottedAndRepeatedKeys(t *testing.T) {
	p := alone(t, wiring{bucket: storage.NewMemory()})
	defer p.stop()
	must(t, p.run(
		"CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY k SETTINGS enable_dynamic_columns = 1",
		`INSERT INTO t FORMAT JSONEachRow {"k":1,"a.b":1,"a":{"b":2}} {"k":2,"a":{"b":3},"a.b":4}`,
		`INSERT INTO t FORMAT JSONEachRow {"k":3,"a":5,"a":6,"a.b":7}`, "INSERT INTO t (k) SELECT 9 FROM numbers(100)",
	))
	for range 2 {
		if got := p.execute(t.Context(), "SELECT k, a, `a.b` FROM t WHERE k < 9 ORDER BY k"); got.rows() != `1,\N,2 2,\N,4 3,6,7` {
			t.Errorf("got %q, %v", got.rows(), got.err)
		}
		must(t, p.run("OPTIMIZE TABLE t FINAL"))
	}
}

func TestManyPathsTakeOneObjectAndLittleMemory(t *testing.T) {
	const paths, rows = 1500, 60_000
	bucket := testenv.NewFaulty(storage.NewMemory())
	p := alone(t, wiring{bucket: bucket})
	defer p.stop()
	insert := fmt.Sprintf(`INSERT INTO t SELECT number, concat('{"p', toString(number %% %d), '":1}') FROM numbers(%d)`, paths, rows/2)
	must(t, p.run("CREATE TABLE t (k UInt32) ENGINE = MergeTree ORDER BY k SETTINGS enable_dynamic_columns = 1", "SYSTEM STOP MERGES", insert, insert))

	var before, after runtime.MemStats
	objects := bucket.Count(testenv.Writes, catalog.PartPrefix)
	runtime.ReadMemStats(&before)
	must(t, p.run("OPTIMIZE TABLE t FINAL"))
	runtime.ReadMemStats(&after)
	// Stored densely, each path would take nine bytes for each row.
	if allocated := after.TotalAlloc - before.TotalAlloc; objects.Load() != 1 || allocated > paths*rows {
		t.Errorf("the merge wrote %d objects and allocated %d bytes", objects.Load(), allocated)
	}
	if got := p.execute(t.Context(), "SELECT count(), sum(p7) FROM t"); got.rows() != fmt.Sprint(rows, ",", rows/paths) {
		t.Errorf("got %q, %v", got.rows(), got.err)
	}
}

// In each race a pipe has planned to load a file, and its first commit or its job is held up.
func TestAPipeIsOvertaken(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		for _, race := range []struct {
			name      string
			meanwhile func(*process) error
			// onWorker holds up a worker's catching up with the log, instead of the commit.
			onWorker bool
		}{
			{"by an exchange", func(p *process) error { return p.run("EXCHANGE TABLES t AND other") }, false},
			{"by a sweep", func(p *process) error {
				tx := p.catalog.Current().Begin("sweep")
				_, err := p.catalog.Commit(p.life, tx)
				if tx = p.catalog.Current().Begin("sweep"); err == nil {
					tx.Cutoff = tx.Snapshot
					_, err = p.catalog.Commit(p.life, tx)
				}
				return err
			}, true},
		} {
			bucket, files, shared := storage.NewMemory(), t.TempDir(), newBroker(&weather{dice: map[route]*rand.Rand{}})
			ofLoader, ofWorker := testenv.NewFaulty(bucket), testenv.NewFaulty(bucket)
			loader, worker := alone(t, wiring{bucket: ofLoader, files: files, broker: shared}), &process{name: "worker"}
			must(t, worker.start(t.Context(), wiring{bucket: ofWorker, files: files, broker: shared, isWorker: true}))
			rival := alone(t, wiring{bucket: bucket})
			held, op := ofLoader, testenv.Create
			if race.onWorker {
				held, op = ofWorker, testenv.Get
			}
			must(t, loader.run("CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY k UNIQUE KEY k", "CREATE TABLE other AS t",
				"CREATE PIPE p SETTINGS poll_interval = 0.1, still_seconds = 0 AS INSERT INTO t SELECT * FROM file('*.csv', 'CSV', 'k UInt8')"))
			time.Sleep(time.Second)
			released := make(chan struct{})
			held.On(op, "log/", func(_ context.Context, _ string, send func() error) error {
				<-released
				return send()
			})
			if race.onWorker {
				must(t, loader.run("CREATE DATABASE unheard_of"))
			}
			must(t, os.WriteFile(filepath.Join(files, "a.csv"), []byte("7\n"), 0o600))
			time.Sleep(time.Second)
			must(t, rival.run("SELECT 1"))
			must(t, race.meanwhile(rival))
			close(released)
			time.Sleep(time.Minute)
			if got := rival.execute(t.Context(), "SELECT k FROM t"); got.rows() != "7" {
				t.Errorf("%s: got %q, %v; the ledger has %s", race.name, got.rows(), got.err, rival.execute(t.Context(), "SELECT * FROM system.pipe_files").rows())
			}
			loader.stop()
			worker.stop()
			rival.stop()
		}
	})
}
