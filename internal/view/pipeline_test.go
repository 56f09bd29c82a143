package view_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// pipeline is a Null table, a cleaning view, the main table and two rollups, in the database $.
const pipeline = `CREATE DATABASE $;
CREATE TABLE $.raw (at DateTime('UTC'), id UInt64, project Nullable(String)) ENGINE = Null;
CREATE TABLE $.downloads (date Date, id UInt64, project String) ENGINE = MergeTree PARTITION BY toYYYYMM(date) ORDER BY (project, date);
CREATE TABLE $.per_day (date Date, count UInt64) ENGINE = SummingMergeTree ORDER BY date;
CREATE TABLE $.span (project String, last SimpleAggregateFunction(max, Date)) ENGINE = AggregatingMergeTree ORDER BY project;
` + cleaning + `;
` + rolling

const (
	cleaning = "CREATE OR REPLACE MATERIALIZED VIEW $.clean TO $.downloads AS SELECT toDate(at) AS date, id, ifNull(project, '') AS project FROM $.raw"
	rolling  = `CREATE MATERIALIZED VIEW $.per_day_mv TO $.per_day MAINTAINED AS SELECT date, count() AS count FROM $.downloads GROUP BY date;
		CREATE MATERIALIZED VIEW $.span_mv TO $.span MAINTAINED AS SELECT project, max(date) AS last FROM $.downloads GROUP BY project`
)

func in(database, script string) string { return strings.ReplaceAll(script, "$", database) }

// feeder sends batches of ten new ids to some tables until it is stopped.
type feeder struct {
	mu      sync.Mutex
	tables  []string
	batches atomic.Int64
	stopped atomic.Bool
}

func (f *feeder) run(n *node) {
	for !f.stopped.Load() {
		f.mu.Lock()
		for _, table := range f.tables {
			n.run(fmt.Sprintf("INSERT INTO %s SELECT '2025-02-01 10:00:00', %d + number, 'live' FROM numbers(10)", table, 1000+10*f.batches.Load()))
		}
		f.batches.Add(1)
		f.mu.Unlock()
		runtime.Gosched()
	}
}

// sendTo changes the tables between two batches, and returns the first id that goes to them.
func (f *feeder) sendTo(tables ...string) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tables = tables
	return 1000 + 10*f.batches.Load()
}

// await lets a few more batches go, and returns an id below which all have.
func (f *feeder) await() int64 {
	for until := f.batches.Load() + 3; f.batches.Load() < until; {
		runtime.Gosched()
	}
	return 1000 + 10*f.batches.Load()
}

// This follows the guide in docs/views.md.
func TestMovingALivePipeline(t *testing.T) {
	admin, ingest := pair(t)
	ingest.run("SYSTEM START MERGES")
	admin.run(in("live", pipeline+";\nINSERT INTO $.raw SELECT '2025-01-30 10:00:00', number, 'bad' FROM numbers(40)"))
	feed := &feeder{tables: []string{"live.raw"}}
	var running sync.WaitGroup
	running.Go(func() { feed.run(ingest) })
	running.Go(func() {
		for !feed.stopped.Load() {
			const day = `SELECT count(), uniqExact(project), (SELECT sum(count) FROM live.per_day WHERE date = '2025-01-30'),
				(SELECT count() FROM live.span FINAL WHERE project = 'bad'), (SELECT count() - uniqExact(id) FROM live.downloads)
				FROM live.downloads WHERE date = '2025-01-30'`
			if got := ingest.run(day); got != "40,1,40,1,0" && got != "100,1,100,0,0" {
				t.Errorf("a query saw the day as %s", got)
				return
			}
		}
	})

	feed.await()
	admin.run(in("next", `CREATE DATABASE $;
		CREATE TABLE $.raw AS live.raw;
		CREATE TABLE $.downloads CLONE AS live.downloads;
		CREATE TABLE $.per_day AS live.per_day;
		CREATE TABLE $.span AS live.span;
		`+cleaning+";\n"+rolling))
	from := feed.sendTo("live.raw", "next.raw")
	daily := fmt.Sprintf("SELECT date, count() FROM $.downloads WHERE id < 1000 OR id >= %d AND id < %d GROUP BY date ORDER BY date", from, feed.await())
	admin.expect(in("next", daily), admin.run(in("live", daily)))

	// The old feed ends and the new one takes over with the same batch.
	feed.mu.Lock()
	admin.run(strings.Replace(in("next", cleaning), "TO next.", "TO live.", 1))
	feed.tables = []string{"next.raw"}
	feed.mu.Unlock()
	feed.await()
	admin.run(strings.Replace(in("next", cleaning), "TO next.", "TO live.", 1) + " WHERE id >= 0")
	admin.run("DROP VIEW live.clean")
	admin.run("INSERT INTO next.raw REPLACE FROM live.downloads WHERE date = '2025-01-30' SELECT '2025-01-30 11:00:00', number, 'good' FROM numbers(100)")
	feed.await()
	feed.stopped.Store(true)
	running.Wait()

	sent := 10 * feed.batches.Load()
	admin.expect("SELECT count(), uniqExact(id), max(id) FROM live.downloads", fmt.Sprintf("%d,%[1]d,%d", 100+sent, 999+sent))
	admin.expect("SELECT * FROM live.per_day FINAL ORDER BY date", fmt.Sprint("2025-01-30,100 2025-02-01,", sent))
	admin.expect("CHECK TABLE live.downloads", "1")
	admin.expect("CHECK TABLE next.downloads", "1")
}
