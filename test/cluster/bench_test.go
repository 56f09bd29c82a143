//go:build unix

package cluster

import (
	"fmt"
	"testing"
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
