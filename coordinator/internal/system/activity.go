package system

import (
	"maps"
	"slices"
	"time"

	"github.com/eskerdb/esker/coordinator/internal/activity"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
)

type entry = activity.Entry

// statementFields are the columns that running and ended statements share.
func statementFields() []field[entry] {
	counter := func(name string, counter job.Counter) field[entry] {
		return count(name, func(e entry) int64 { return e.Progress.Counts()[counter] })
	}
	return []field[entry]{
		text("query_id", func(e entry) string { return e.ID }),
		text("initial_query_id", func(e entry) string { return e.ID }),
		flag("is_initial_query", func(entry) bool { return true }),
		text("user", func(e entry) string { return e.User }),
		text("initial_user", func(e entry) string { return e.User }),
		text("address", func(e entry) string { return e.Address }),
		number("interface", column.UInt8, func(e entry) uint8 { return 1 + column.Flag(e.Protocol == "HTTP") }),
		text("http_user_agent", func(e entry) string { return e.Agent }),
		text("current_database", func(e entry) string { return e.Database }),
		text("query", func(e entry) string { return e.Query }),
		text("query_kind", func(e entry) string { return e.Kind }),
		counter("read_rows", job.RowsRead), counter("read_bytes", job.BytesRead), counter("total_rows_approx", job.RowsToRead),
		counter("written_rows", job.RowsWritten), counter("written_bytes", job.BytesWritten),
		counter("read_parts", job.PartsRead), counter("read_granules", job.GranulesRead), counter("memory_usage", job.PeakMemory),
		count("bucket_reads", func(e entry) int64 { return e.Usage().Reads }),
		count("bucket_writes", func(e entry) int64 { return e.Usage().Writes }),
		count("bucket_read_bytes", func(e entry) int64 { return e.Usage().BytesRead }),
		count("bucket_written_bytes", func(e entry) int64 { return e.Usage().BytesWritten }),
		newField("Settings", column.MapOf(column.String, column.String), func(b *column.Builder, e entry) {
			for _, name := range slices.Sorted(maps.Keys(e.Settings)) {
				b.Elems().Fields()[0].AppendString(name)
				b.Elems().Fields()[1].AppendString(e.Settings[name])
				b.Elems().EndTuple()
			}
			b.EndList()
		}),
	}
}

var logEntryType = column.MustParseType("Enum8('QueryStart' = 1, 'QueryFinish' = 2, 'ExceptionBeforeStart' = 3, 'ExceptionWhileProcessing' = 4)")

func init() {
	define("processes",
		func(s *Sources) (running []entry, _ error) {
			for _, process := range s.Activity.Running() {
				running = append(running, entry{Process: process})
			}
			return ownStatements(s, "processes", running), nil
		},
		append(statementFields(),
			float("elapsed", func(e entry) float64 { return time.Since(e.Started).Seconds() }),
			flag("is_cancelled", entry.Killed),
		)...)
	define("query_log",
		func(s *Sources) ([]entry, error) { return ownStatements(s, "query_log", s.Activity.Log()), nil },
		append([]field[entry]{
			number("type", logEntryType, func(e entry) uint8 {
				if e.Err == nil {
					return 2
				}
				return 3 + column.Flag(e.Kind != "")
			}),
			number("event_date", column.Date, func(e entry) int64 { return e.Ended.Unix() / (24 * 60 * 60) }),
			moment("event_time", func(e entry) time.Time { return e.Ended }),
			number("event_time_microseconds", column.DateTime64Of(6, ""), func(e entry) int64 { return e.Ended.UnixMicro() }),
			moment("query_start_time", func(e entry) time.Time { return e.Started }),
			count("query_duration_ms", func(e entry) int64 { return e.Ended.Sub(e.Started).Milliseconds() }),
			count("result_rows", func(e entry) int64 { return e.Progress.Counts()[job.ResultRows] }),
			number("exception_code", column.Int32, func(e entry) fault.Code {
				if e.Err == nil {
					return 0
				}
				return fault.CodeOf(e.Err)
			}),
			text("exception", func(e entry) string {
				if e.Err == nil {
					return ""
				}
				return e.Err.Error()
			}),
		}, statementFields()...)...)
}
