package ingest_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
)

const plainTable = "CREATE TABLE t (id UInt64, name String DEFAULT 'none') ENGINE = MergeTree ORDER BY id"

func (f *fixture) rollUp() {
	f.Run("CREATE TABLE total (n UInt64) ENGINE = SummingMergeTree ORDER BY tuple()")
	f.Run("CREATE MATERIALIZED VIEW mv TO total AS SELECT count() AS n FROM t")
}

func TestColumnsLoadByName(t *testing.T) {
	f := start(t)
	f.Run(plainTable)
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM file('in/**')")
	f.Run("INSERT INTO FUNCTION file('in/d.parquet') SELECT 'four' AS name, 1.5 AS extra, 4 AS id")
	f.drop("in/a.csv", "id,name\n1,one\n", "in/b é+.csv", "name,extra,id\ntwo,x,2\n", "in/deep/c.jsonl", `{"id":3}`)
	f.Await(counts, "4\t0\t0\t4")
	f.Expect("SELECT groupArray((id, name)) FROM (SELECT * FROM t ORDER BY id)", "[(1,'one'),(2,'two'),(3,'none'),(4,'four')]")
	f.Expect("SELECT count() FROM system.pipe_files WHERE state = 'loaded' AND rows = 1 AND commit > 0", "4")
	f.Expect("CHECK PIPE p", "")
	f.Expect("SHOW PIPES", "p")
}

func TestBadFilesFailAlone(t *testing.T) {
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, _ = zip.Write([]byte(strings.Repeat("7,seven\n", 50_000)))
	ok(t, zip.Close())
	for _, views := range []bool{false, true} {
		t.Run(fmt.Sprint("views=", views), func(t *testing.T) {
			f := start(t)
			if f.Run(plainTable); views {
				f.rollUp()
			}
			parquet := f.Run("SELECT number AS id FROM numbers(1000) FORMAT Parquet")
			f.drop("in/a.csv", "1,one\n", "in/cut.csv.gz", zipped.String()[:zipped.Len()-20], "in/cut.jsonl", "{\"id\":8}\n{\"id\":",
				"in/cut.parquet", parquet[:len(parquet)/2], "in/empty.csv", "", "in/m.csv", "2,two\n", "in/noise.parquet", "PAR1 noise PAR1",
				"in/typed.csv", "9,nine\nten,10\n", "in/what.xyz", "1", "in/z.csv", "3,three\n")
			f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM file('in/*')")
			f.Await(counts, "3\t7\t0\t3")
			f.Expect("SELECT sum(id), count() FROM t", "6\t3")
			f.Expect("SELECT count() FROM system.pipe_files WHERE state = 'failed' AND rows = 0 AND position(error, splitByChar('/', path)[2]) > 0", "7")
			if unloaded := f.Run("CHECK PIPE p"); strings.Count(unloaded, "\tfailed\t") != 7 {
				t.Errorf("CHECK PIPE gave %s", unloaded)
			}
			if views {
				f.Expect("SELECT sum(n) FROM total", "3")
			}
		})
	}
}

func TestSkipRow(t *testing.T) {
	f := start(t)
	f.Run(plainTable)
	f.Run("CREATE TABLE u (id UInt64, name String, path String) ENGINE = MergeTree ORDER BY id")
	f.drop("in/a.csv", "id,name\n1,one\nx,bad\n2,two\n", "in/b.jsonl", "{\"id\":3}\n{\"id\":x}\n{\"id\":4}\n")
	f.Run("CREATE PIPE p SETTINGS on_error = 'skip_row', " + quick + " AS INSERT INTO t SELECT * FROM file('in/*')")
	f.Run("CREATE PIPE q SETTINGS on_error = 'skip_row', " + quick + " AS INSERT INTO u SELECT *, _file FROM file('in/*') WHERE id > 1")
	f.Await(counts+" ORDER BY name", "2\t0\t0\t4\n2\t0\t0\t3")
	f.Expect("SELECT id, path FROM u ORDER BY id", "2\ta.csv\n3\tb.jsonl\n4\tb.jsonl")
	f.Expect("SELECT path, line, raw, count() FROM system.pipe_errors WHERE error != '' GROUP BY ALL ORDER BY path", "in/a.csv\t3\tx,bad\t2\nin/b.jsonl\t2\t{\"id\":x}\t2")
}

func TestPauseOnErrorAndRetry(t *testing.T) {
	f := start(t)
	f.Run("CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY tuple()")
	f.drop("in/a.csv", "1\n", "in/b.csv", "1000\n", "in/c.csv", "3\n")
	f.Run("CREATE PIPE p SETTINGS on_error = 'pause', " + quick + " AS INSERT INTO t SELECT * FROM file('in/*.csv')")
	f.Await("SELECT state, files_loaded, files_failed, last_error LIKE '%b.csv%' FROM system.pipes", "paused\t1\t1\t1")
	f.Run("ALTER PIPE p RESUME")
	f.Await(counts, "2\t1\t0\t2")
	f.Run("DROP TABLE t")
	f.Run("ALTER PIPE p RETRY")
	f.Await("SELECT last_error LIKE '%does not exist any more%' FROM system.pipes", "1")
	f.Run("CREATE TABLE t (id UInt16) ENGINE = MergeTree ORDER BY tuple()")
	f.Await(counts, "3\t0\t0\t3")
	f.Expect("SELECT * FROM t", "1000")
}

func TestMissingTargets(t *testing.T) {
	f := start(t)
	f.Run("CREATE PIPE early SETTINGS " + quick + " AS INSERT INTO a SELECT *, _file AS source FROM file('in/*.csv')")
	f.drop("in/0.csv", "", "in/1.csv", "id,name\n1,one\n", "in/2.csv", "name,id\ntwo,2\n")
	f.Await("SELECT * FROM a ORDER BY id", "1\tone\t1.csv\n2\ttwo\t2.csv")
	f.Run("CREATE PIPE late SETTINGS target_engine = 'Null', " + quick + " AS INSERT INTO t SELECT id * 10 AS id FROM file('in/*.csv')")
	f.Await("SELECT last_error LIKE '%waits for a materialized view%' FROM system.pipes WHERE name = 'late'", "1")
	f.Run("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY tuple() AS SELECT id FROM t")
	f.Await("SELECT sum(id) FROM mv", "30")
}

func TestStartAndOverwrite(t *testing.T) {
	f := start(t)
	f.drop("in/a.csv", "1,a\n", "in/b.csv", "2,b\n", "in/c.csv", "4,c\n")
	ok(t, os.Chtimes(filepath.Join(f.config.FilesDir, "in/b.csv"), time.Time{}, time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)))
	for name, setting := range map[string]string{"a": "start_after = 'in/a.csv'", "b": "start_time = '2002-01-01'", "c": "on_overwrite = 'ignore'"} {
		f.Run(strings.Replace(plainTable, " t ", " "+name+" ", 1))
		f.Run(fmt.Sprintf("CREATE PIPE %s SETTINGS %s, %s AS INSERT INTO %[1]s SELECT * FROM file('in/*.csv')", name, setting, quick))
	}
	const sums = "SELECT (SELECT sum(id) FROM a), (SELECT sum(id) FROM b), (SELECT sum(id) FROM c)"
	f.Await(sums, "6\t5\t7")
	f.drop("in/c.csv", "10,c\n", "in/d.csv", "100,d\n")
	f.Await(sums, "116\t115\t107")
}

func TestAGrowingFileIsLeftUntilItIsStill(t *testing.T) {
	f := start(t)
	f.Run(plainTable)
	f.Run("CREATE PIPE p SETTINGS poll_interval = 0.02 AS INSERT INTO t SELECT * FROM file('*.csv')")
	file, err := os.Create(filepath.Join(f.config.FilesDir, "a.csv"))
	ok(t, err)
	for i := range 10 {
		_, _ = fmt.Fprintf(file, "%d,x\n", i)
		time.Sleep(50 * time.Millisecond)
	}
	ok(t, file.Close())
	f.Await(counts, "1\t0\t0\t10")
}

func TestKeysAndDocuments(t *testing.T) {
	f := start(t)
	f.Run("CREATE TABLE t (id UInt64, v UInt64) ENGINE = MergeTree ORDER BY id UNIQUE KEY id")
	f.Run("CREATE TABLE logs (id UInt64) ENGINE = MergeTree ORDER BY id SETTINGS enable_dynamic_columns = 1")
	f.Run("CREATE TABLE some AS logs")
	for i := range 600 {
		f.drop(fmt.Sprintf("in/%03d.jsonl", i), fmt.Sprintf(`{"id":%d,"v":%d,"deep":{"k%d":1}}`, i%3, i, i%2))
	}
	for name, rest := range map[string]string{"t": "", "logs": "", "some": " WHERE id = 1"} {
		f.Run(fmt.Sprintf("CREATE PIPE %s SETTINGS %s AS INSERT INTO %[1]s SELECT * FROM file('in/*')%[3]s", name, quick, rest))
	}
	f.Await("SELECT sum(files_loaded) FROM system.pipes", "1800")
	f.Expect("SELECT groupArray(v) FROM (SELECT v FROM t ORDER BY id)", "[597,598,599]")
	f.Expect("SELECT sum(deep.k0), sum(deep.k1), (SELECT sum(deep.k1) FROM some) FROM logs", "300\t300\t100")
	f.Expect("SELECT uniqExact(commit) < 20 FROM system.pipe_files", "1")
}

// The ledger outlasts restarts, folds and replacement, and a path is one file however it is spelled.
func TestTheLedgerIsPermanent(t *testing.T) {
	f := start(t)
	f.Run(plainTable)
	for i := range 100 {
		f.drop(fmt.Sprintf("in/%d.csv", i), "1,x\n")
	}
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM file('in/*.csv')")
	f.Await(counts, "100\t0\t0\t100")
	f.Run("TRUNCATE TABLE t")
	for i, spelling := range []string{"./in//*.csv", f.config.FilesDir + "/in/*.csv"} {
		f.restart(func() { f.drop(fmt.Sprintf("in/0-%d.csv", i), "1,x\n") })
		f.Run("CREATE OR REPLACE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM file('" + spelling + "')")
		f.Await(counts, fmt.Sprintf("%d\t0\t0\t%[1]d", 101+i))
		f.Expect("CHECK PIPE p", "")
	}
	f.Expect("SELECT count() FROM t", "2")
	f.Run("DROP PIPE p")
	f.Expect("SELECT count() FROM system.pipe_files", "0")
}

func TestAnEarlierFileIsNotSkipped(t *testing.T) {
	f, b := start(t), newBucket(t)
	f.Run(plainTable)
	b.put("in/a.csv", "1,a\n")
	b.put("in/b.csv", "2,b\n")
	b.onRead("a.csv", deny)
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM " + b.source("in/*.csv"))
	f.Await(counts, "1\t0\t1\t1")
	f.Expect("SELECT last_error LIKE '%a.csv%AccessDenied%' FROM system.pipes", "1")
	f.restart(func() { b.intercept.Store(nil) })
	f.Await("SELECT sum(id), count() FROM t", "3\t2")
}

func TestNoFileIsDoneBeforeItsRowsAreDurable(t *testing.T) {
	f := start(t)
	f.Run(plainTable)
	blocker := filepath.Join(f.config.Store, "parts")
	ok(t, os.WriteFile(blocker, nil, 0o600))
	f.drop("a.csv", "1,a\n")
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM file('*.csv')")
	f.Await(counts+" WHERE last_error != ''", "0\t0\t1\t0")
	ok(t, os.Remove(blocker))
	f.Await(counts+" WHERE last_error = ''", "1\t0\t0\t1")
	f.Expect("SELECT count() FROM t", "1")
}

// Two coordinators that cannot hear each other both read a file before either commits it.
func TestRivalsLoadAFileOnce(t *testing.T) {
	f, b := start(t), newBucket(t)
	f.Run("CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id")
	f.rollUp()
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM " + b.source("*.csv"))
	f.config.NATS.URL = ""
	rival := f.another()
	var readers atomic.Int32
	both := make(chan struct{})
	b.onRead("a.csv", func(http.ResponseWriter) bool {
		if readers.Add(1) == 2 {
			close(both)
		}
		<-both
		return false
	})
	b.put("a.csv", "1\n")
	f.Await(counts, "1\t0\t0\t1")
	rival.Await(counts, "1\t0\t0\t1")
	f.Expect("SELECT count(), (SELECT sum(n) FROM total) FROM t", "1\t1")
}

func TestFilesThatVanishOrChange(t *testing.T) {
	f, b := start(t), newBucket(t)
	f.Run(plainTable)
	b.put("gone.csv", "1,a\n")
	b.put("stays.csv", "2,b\n")
	remove := sync.OnceFunc(func() {
		_, _ = b.Client().DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &b.name, Key: new("gone.csv")})
	})
	b.onRead("gone.csv", func(http.ResponseWriter) bool { remove(); return false })
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM " + b.source("*.csv"))
	f.Await(counts, "1\t1\t0\t1")
	f.Expect("SELECT error LIKE '%vanished%' FROM system.pipe_files WHERE state = 'failed'", "1")
	time.Sleep(time.Second) // so that it has a later time
	b.put("gone.csv", "1,a\n")
	f.Await(counts, "2\t0\t0\t2")
}

func TestABucketThatRefusesHealsAndShowsNoSecret(t *testing.T) {
	f, b := start(t), newBucket(t)
	b.put("a.csv", "id\n1\n")
	b.intercept.Store(new(func(w http.ResponseWriter, _ *http.Request) bool { return deny(w) }))
	f.Run("CREATE PIPE p SETTINGS " + quick + " AS INSERT INTO t SELECT * FROM " + b.source("*.csv"))
	f.Await("SELECT state, last_error LIKE '%AccessDenied%' FROM system.pipes", "running\t1")
	for _, statement := range []string{"SHOW CREATE PIPE p", "SELECT * FROM system.pipes", "SELECT * FROM system.query_log"} {
		if shown := f.Run(statement); strings.Contains(shown, testenv.SecretKey) || !strings.Contains(shown, "HIDDEN") {
			t.Errorf("%s gave %s", statement, shown)
		}
	}
	b.intercept.Store(nil)
	f.Await(counts+" WHERE last_error = ''", "1\t0\t0\t1")
}

func TestNotificationsAreOnlyHints(t *testing.T) {
	f, b := start(t), newBucket(t)
	f.Run(plainTable)
	var listings atomic.Int32
	b.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("list-type") {
			listings.Add(1)
		}
		return false
	}))
	f.Run("CREATE PIPE p SETTINGS poll_interval = 3600 AS INSERT INTO t SELECT * FROM " + b.source("in/*.csv"))
	for listings.Load() < 2 {
		time.Sleep(50 * time.Millisecond)
	}
	time.Sleep(50 * time.Millisecond)
	b.put("in/a b+é.csv", "1,a\n")
	b.put("out.csv", "2,b\n")
	for _, key := range []string{"in%2Fnone.csv", "out.csv", "in%2Fa+b%2B%C3%A9.csv", "in%2Fa+b%2B%C3%A9.csv"} {
		f.publish("esker.notify.s3", "noise", fmt.Sprintf(`{"Records":[{"s3":{"bucket":{"name":%q},"object":{"key":%q,"eTag":"stale"}}}]}`, b.name, key))
	}
	f.Await(counts, "1\t0\t0\t1")
}

func TestRefusedDefinitions(t *testing.T) {
	f := start(t)
	f.Run(plainTable)
	const rest = " AS INSERT INTO t SELECT * FROM file('*.csv')"
	f.Refuse("CREATE PIPE p SETTINGS on_error = 'retry'"+rest, fault.InvalidSettingValue, "skip_row")
	f.Refuse("CREATE PIPE p SETTINGS poll_intervall = 1"+rest, fault.UnknownSetting)
	f.Refuse("CREATE PIPE p AS INSERT INTO t SELECT * FROM numbers(1)", fault.BadArguments, "exactly one")
	f.Refuse("CREATE PIPE p AS INSERT INTO t (nope) SELECT * FROM file('*.csv')", fault.NoSuchColumnInTable)
	f.Refuse("CREATE PIPE p AS INSERT INTO t SELECT a FROM file('*', CSV, 'a UInt8')", fault.NumberOfColumnsDoesntMatch)
	f.Refuse("CREATE PIPE p AS INSERT INTO t SELECT * FROM file('../*.csv')", fault.PathAccessDenied)
	f.Refuse("CREATE PIPE p AS INSERT INTO t SELECT * FROM nats('a b')", fault.BadArguments, "subject")
	f.Refuse("CREATE TRIGGER g ON NATS '>' AS SELECT 1", fault.BadArguments, "cluster's own")
	f.Refuse("CREATE TRIGGER g ON NATS 'a' AS DROP TABLE {name:Identifier}", fault.BadQueryParameter)
	f.Refuse("ALTER PIPE p PAUSE", fault.UnknownTable, "pipe")
	f.Run("CREATE DATABASE d")
	f.Run("CREATE PIPE d.p" + rest)
	f.Refuse("CREATE PIPE d.p"+rest, fault.TableAlreadyExists)
	f.Run("CREATE PIPE IF NOT EXISTS d.p" + rest)
	f.Run("DROP DATABASE d")
	f.Run("DROP PIPE IF EXISTS d.p")
	f.Expect("SELECT count() FROM system.pipes", "0")
}
