package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

// The servers share no bus, and the log is slow, so each query first runs to its end on an outdated snapshot.
func TestAQueryThatRunsAheadShowsNothingOutdated(t *testing.T) {
	store := testenv.FakeS3(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/log/") {
				time.Sleep(20 * time.Millisecond)
			}
			next.ServeHTTP(w, r)
		})
	}).NewLocation(t)
	writer, reader := servertest.Start(t, server.Config{Store: store}), servertest.Start(t, server.Config{Store: store})
	reader.Run("SELECT 1")

	writer.Run("CREATE TABLE t (k UInt64, v UInt64) ENGINE = UniqueMergeTree ORDER BY k UNIQUE KEY k")
	reader.Expect("SELECT * FROM t FORMAT TSVWithNames", "k\tv")
	for v := range 3 {
		writer.Run(fmt.Sprintf("INSERT INTO t VALUES (1, %d)", v))
		reader.Expect("SELECT v, (SELECT max(v) FROM t) FROM t", fmt.Sprintf("%d\t%d", v, v))
	}
	writer.Run("ALTER TABLE t ADD COLUMN w UInt8")
	reader.Expect("SELECT * FROM t FORMAT TSVWithNames", "k\tv\tw\n1\t2\t0", "query_id", "twice")
	reader.Expect("SELECT max(read_rows), max(result_rows) FROM system.query_log WHERE query_id = 'twice'", "1\t1")

	reader.Run("CREATE DICTIONARY d (k UInt64, v UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE 't')) LAYOUT(HASHED()) LIFETIME(0)")
	writer.Run("INSERT INTO t VALUES (1, 7, 0)")
	reader.Expect("SELECT dictGet('d', 'v', 1)", "7")
}
