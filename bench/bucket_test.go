package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

const roundTrip = 30 * time.Millisecond

// distant is a workload's table on an S3 server that can be made to answer late.
type distant struct {
	*servertest.Server
	tb       testing.TB
	workload *workload
	text     templates
	store    string
	latency  atomic.Int64
}

func loadDistant(tb testing.TB, name, scale string) *distant {
	w, err := readWorkload("workloads/" + name + ".toml")
	if err != nil {
		tb.Fatal(err)
	}
	d := &distant{tb: tb, workload: w, text: w.Text.with(w.setup("esker").Text).with(templates{"scale": scale})}
	d.store = testenv.FakeS3(tb, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Duration(d.latency.Load()))
			next.ServeHTTP(w, r)
		})
	}).NewLocation(tb)
	d.restart()
	d.Run(d.text.expand(w.setup("esker").Create[0]) + " SETTINGS storage_policy = 'hot_and_cold'")
	for file := range w.Data[0].Files {
		d.Run(d.insert(0, file))
	}
	d.Run("OPTIMIZE TABLE t FINAL")
	return d
}

func (d *distant) insert(set, file int) string {
	return "INSERT INTO t " + d.text.with(templates{"file": strconv.Itoa(file)}).expand(d.workload.Data[set].Select)
}

// restart starts the server anew, with an empty cache.
func (d *distant) restart() {
	if d.Server != nil {
		d.Stop()
	}
	latency := d.latency.Swap(0)
	d.Server = servertest.Start(d.tb, server.Config{Store: d.store})
	d.Run("SYSTEM STOP MERGES")
	d.latency.Store(latency)
}

// cost is what some work asked of the bucket.
type cost struct {
	reads, writes, bytes int64
	elapsed              time.Duration
}

func costOf(work func()) cost {
	before, start := storage.TotalUsage(), time.Now()
	work()
	after := storage.TotalUsage()
	return cost{after.Reads + after.Lists - before.Reads - before.Lists, after.Writes - before.Writes, after.BytesRead - before.BytesRead, time.Since(start)}
}

func (d *distant) cost(statement string) cost {
	return costOf(func() { d.Run(d.text.expand(statement)) })
}

// cacheHits returns the bytes that have been read from the cache.
func (d *distant) cacheHits() float64 {
	response, err := http.Get(d.URL + "/metrics")
	ok(d.tb, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	ok(d.tb, err)
	_, rest, _ := strings.Cut(string(page), "\nesker_cache_hit_bytes_total ")
	var hits float64
	_, err = fmt.Sscan(rest, &hits)
	ok(d.tb, err)
	return hits
}

const createSmall, insertSmall = "CREATE TABLE small (n UInt64) ENGINE = MergeTree ORDER BY n", "INSERT INTO small VALUES (1)"

func TestRequestCounts(t *testing.T) {
	d := loadDistant(t, "guild", "0.005")
	d.restart()
	for _, name := range d.workload.queryOrder {
		d.cost(d.workload.Queries[name])
		if warm := d.cost(d.workload.Queries[name]); warm.reads != 1 {
			t.Errorf("%s, warm: %+v", name, warm)
		}
	}
	d.Run(createSmall)
	if lone := d.cost(insertSmall); lone.reads != 1 || lone.writes != 2 {
		t.Errorf("a lone insert: %+v", lone)
	}
	d.restart()
	if upsert := d.cost(d.insert(1, 0)); upsert.reads > 12 {
		t.Errorf("a cold upsert: %+v", upsert)
	}
}

// BenchmarkDistantBucket puts a round trip before every request, and prints what each kind of work then costs.
func BenchmarkDistantBucket(b *testing.B) {
	d := loadDistant(b, "guild", "0.1")
	d.latency.Store(int64(roundTrip))
	report := func(name string, c cost) {
		fmt.Printf("%-24s %5.1f round trips %4d reads %4d writes %9d bytes read\n", name, float64(c.elapsed)/float64(roundTrip), c.reads, c.writes, c.bytes)
	}
	for _, name := range d.workload.queryOrder {
		d.restart()
		report(name+", cold", d.cost(d.workload.Queries[name]))
		before := d.cacheHits()
		report(name+", warm", d.cost(d.workload.Queries[name]))
		fmt.Printf("%-24s %9.0f bytes of column ranges\n", name+" needs", d.cacheHits()-before)
	}
	d.restart()
	report("upsert, cold", d.cost(d.insert(1, 0)))
	d.Run(createSmall)
	report("lone insert", d.cost(insertSmall))

	const clients, each = 64, 20
	crowd := costOf(func() {
		var running sync.WaitGroup
		for range clients {
			running.Go(func() {
				for range each {
					if _, err := d.Try(b.Context(), insertSmall); err != nil {
						b.Error(err)
					}
				}
			})
		}
		running.Wait()
	})
	b.ReportMetric(clients*each/crowd.elapsed.Seconds(), "inserts/s")
	b.ReportMetric(float64(crowd.writes)/(clients*each), "PUTs/insert")
}

// BenchmarkColdCopy reports how much smaller a move makes the events workload.
func BenchmarkColdCopy(b *testing.B) {
	d := loadDistant(b, "events", fmt.Sprint(*scale))
	size := func() float64 {
		bytes, _ := strconv.ParseFloat(d.Run("SELECT sum(bytes) FROM system.parts"), 64)
		return bytes
	}
	hot := size()
	move := d.cost("ALTER TABLE t MOVE PARTITION tuple() TO VOLUME 'cold'")
	b.ReportMetric(100*(1-size()/hot), "%smaller")
	b.ReportMetric(hot/1e6/move.elapsed.Seconds(), "MB/s")
}
