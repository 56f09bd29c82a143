//go:build unix

package cluster

import (
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"
)

// BenchmarkCoordinator reports the processor time that a coordinator spends on each statement. What a
// query costs more for each further worker is the cost of a fragment.
func BenchmarkCoordinator(b *testing.B) {
	c := Start(b)
	main := c.Coordinator()
	main.Run("CREATE TABLE t (k UInt64) ENGINE = MergeTree ORDER BY k")
	main.Run("CREATE TABLE log (k UInt64) ENGINE = MergeTree ORDER BY k")
	main.Run("SYSTEM STOP MERGES")
	main.Run("INSERT INTO t SELECT number FROM numbers(200000)")
	measure := func(name, statement string) {
		b.Run(name, func(b *testing.B) {
			spent, sent := main.Metric("process_cpu_seconds_total"), main.Metric("esker_jobs_sent_total")
			for b.Loop() {
				main.Run(statement, "distributed_min_rows", "0")
			}
			b.ReportMetric(1e6*(main.Metric("process_cpu_seconds_total")-spent)/float64(b.N), "cpu-µs/op")
			b.ReportMetric((main.Metric("esker_jobs_sent_total")-sent)/float64(b.N), "jobs/op")
		})
	}
	workers := 0
	for _, wanted := range []int{2, 8} {
		for ; workers < wanted; workers++ {
			c.Worker()
		}
		main.AwaitWorkers(workers)
		measure(fmt.Sprint("query/workers=", workers), "SELECT k % 10, count(), sum(k) FROM t GROUP BY 1")
	}
	measure("commit", "INSERT INTO log VALUES (1)")
}

var memoryRows = flag.Int("memory-rows", 120_000_000, "the rows of BenchmarkMemoryLimit")

// BenchmarkMemoryLimit gives one process 1 GiB and rows whose keys all differ. It fails if an answer is
// wrong, or if the process is ever resident in a quarter more than that.
func BenchmarkMemoryLimit(b *testing.B) {
	const limit = 1 << 30
	rows := strconv.Itoa(*memoryRows)
	for b.Loop() {
		node := Start(b).Coordinator("--memory-limit=1GiB")
		node.Run("CREATE TABLE t (id UInt64, k UInt64, s String) ENGINE = MergeTree ORDER BY id")
		for _, step := range [][3]string{
			{"insert", "INSERT INTO t SELECT number, intHash64(number), concat('user-', toString(number)) FROM numbers(" + rows + ")", ""},
			{"group", "SELECT count(), max(n) FROM (SELECT k, count() AS n FROM t GROUP BY k)", rows + "\t1"},
			{"group by text", "SELECT count(), max(n) FROM (SELECT s, count() AS n FROM t GROUP BY s)", rows + "\t1"},
			{"sort", "SELECT k >= 0xF000000000000000, s = concat('user-', toString(id)) FROM t ORDER BY k LIMIT 1 OFFSET " + rows + " - 1", "1\t1"},
			{"join", "SELECT count(), countIf(a.id = b.id) FROM t AS a JOIN t AS b ON a.k = b.k", rows + "\t" + rows},
			{"distinct", "SELECT k = intHash64(id) FROM (SELECT DISTINCT k, id FROM t LIMIT 2 OFFSET " + rows + " - 1)", "1"},
		} {
			start := time.Now()
			node.Expect(step[1], step[2])
			fmt.Printf("%-14s %6.1f s, then %4.0f MiB resident\n", step[0], time.Since(start).Seconds(), node.Metric("process_resident_memory_bytes")/(1<<20))
		}
		peak := node.PeakMemory()
		if b.ReportMetric(float64(peak>>20), "peak-MiB"); peak > limit+limit/4 {
			b.Errorf("the process took %d MiB", peak>>20)
		}
	}
}
