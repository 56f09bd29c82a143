package system

import (
	"cmp"
	"time"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/job"
)

func init() {
	define("workers", func(s *Sources) ([]bus.Member, error) { return s.Cluster.Workers(), nil },
		text("name", func(m bus.Member) string { return m.Name }),
		count("cores", func(m bus.Member) int { return m.Cores }),
		moment("started", func(m bus.Member) time.Time { return m.Started }),
		count("running_jobs", func(m bus.Member) int64 { return m.Running }),
		count("finished_jobs", func(m bus.Member) int64 { return m.Finished }),
	)
	define("jobs", func(s *Sources) ([]bus.Status, error) { return s.Exports.Jobs(), nil },
		text("id", func(j bus.Status) string { return j.ID }),
		text("kind", func(j bus.Status) string { return j.Kind }),
		text("state", func(j bus.Status) string { return string(j.State) }),
		float("progress", func(j bus.Status) float64 {
			if j.State == bus.Done {
				return 1
			}
			return min(1, float64(j.Counts[job.RowsRead])/float64(max(j.Counts[job.RowsToRead], j.Counts[job.RowsRead]+1)))
		}),
		text("error", func(j bus.Status) string {
			if j.Err == nil {
				return ""
			}
			return j.Err.Error()
		}),
		text("worker", func(j bus.Status) string { return j.Worker }),
		text("query_id", func(j bus.Status) string { return j.QueryID }),
		moment("started", func(j bus.Status) time.Time { return j.Started }),
		float("elapsed", func(j bus.Status) float64 { return cmp.Or(j.Ended, time.Now()).Sub(j.Started).Seconds() }),
		count("read_rows", func(j bus.Status) int64 { return j.Counts[job.RowsRead] }),
		count("written_rows", func(j bus.Status) int64 { return j.Counts[job.RowsWritten] }),
	)
}
