package test

import (
	"testing"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

const lastCommit = "SELECT max(commit) FROM system.commits"

func TestTimeTravel(t *testing.T) {
	store := t.TempDir()
	s := servertest.Start(t, server.Config{Store: store})
	s.Run("CREATE TABLE t (k UInt8, v UInt8) ENGINE = SummingMergeTree ORDER BY k")
	s.Run("CREATE VIEW total AS SELECT sum(v) AS v FROM t")
	s.Run("INSERT INTO t VALUES (1, 1), (2, 2)")
	s.Run("INSERT INTO t VALUES (1, 10)")
	commit := s.Run(lastCommit)
	moment := s.Run("SELECT time FROM system.commits WHERE commit = " + commit)
	s.Run("DELETE FROM t WHERE k = 2")
	s.Run("OPTIMIZE TABLE t FINAL")
	s.Run("ALTER TABLE t RENAME COLUMN v TO w, ADD COLUMN note String")
	s.Stop()

	s = servertest.Start(t, server.Config{Store: store})
	for _, past := range []string{" SETTINGS as_of_commit = " + commit, " SETTINGS as_of_time = '" + moment + "'"} {
		s.Expect("SELECT * FROM t FINAL ORDER BY k"+past, "1\t11\n2\t2")
		s.Expect("SELECT * FROM total"+past, "13")
		s.Expect("SELECT (SELECT v FROM total"+past+"), (SELECT sum(w) FROM t)", "13\t11")
		s.Expect("SELECT k FROM (SELECT k FROM t"+past+") WHERE k NOT IN (SELECT k FROM t)", "2")
		s.Run("CREATE OR REPLACE TABLE saved ENGINE = MergeTree ORDER BY k AS SELECT * FROM t" + past)
		s.Run("INSERT INTO saved SELECT * FROM t WHERE k = 2 UNION ALL SELECT * FROM t WHERE k = 2" + past)
		s.Expect("SELECT sum(v) FROM saved", "17")
		s.Refuse("SELECT * FROM saved"+past, fault.UnknownTable)
		s.Refuse("DELETE FROM t WHERE 1"+past, fault.BadArguments, "RESTORE")
	}
	s.Refuse("SELECT * FROM t SETTINGS as_of_commit = 999", fault.BadArguments, "no commit 999")
	s.Refuse("SELECT * FROM t SETTINGS as_of_time = '2001-01-01 00:00:00'", fault.BadArguments, "did not exist")
	s.Refuse("SELECT * FROM t SETTINGS as_of_time = 'yesterday'", fault.BadArguments, "as_of_time")

	const operations = "SELECT groupArray(operation) FROM system.commits WHERE table = 't' AND operation != 'merge'"
	s.Expect("SELECT count(DISTINCT commit) FROM system.commits SETTINGS max_system_commits = 2", "2")
	s.Expect(operations, "['schema','insert','insert','delete','schema']")
}

func TestRestore(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t (k UInt8, v UInt8, n UInt8) ENGINE = UniqueMergeTree(v) ORDER BY k UNIQUE KEY k")
	s.Run("INSERT INTO t SETTINGS insert_deduplication_token = 'first' VALUES (1, 1, 1), (2, 1, 2), (3, 1, 4)")
	s.Run("DELETE FROM t WHERE k = 3")
	good := s.Run(lastCommit)
	s.Run("CREATE TABLE sums (total UInt64) ENGINE = SummingMergeTree ORDER BY tuple()")
	s.Run("CREATE MATERIALIZED VIEW sums_mv TO sums AS SELECT sum(n) AS total FROM t")
	s.Run("INSERT INTO t SETTINGS insert_deduplication_token = 'second' VALUES (1, 9, 100), (4, 9, 100)")
	s.Run("ALTER TABLE t ADD COLUMN extra UInt8 DEFAULT 7")
	bad := s.Run(lastCommit)

	s.Run("RESTORE TABLE t TO COMMIT " + good)
	s.Expect("SELECT * FROM t ORDER BY k", "1\t1\t1\n2\t1\t2")
	s.Expect("SELECT * FROM sums FINAL", "3")
	s.Run("INSERT INTO t SETTINGS insert_deduplication_token = 'second' VALUES (5, 1, 1)")
	s.Run("INSERT INTO t VALUES (1, 2, 8)")
	s.Expect("SELECT * FROM sums FINAL", "10")
	s.Expect("CHECK TABLE t", "1")

	s.Run("RESTORE TABLE t TO COMMIT " + bad)
	s.Expect("SELECT sum(n), sum(extra), (SELECT sum(total) FROM sums) FROM t", "202\t21\t202")
	s.Run("CREATE MATERIALIZED VIEW extras ENGINE = MergeTree ORDER BY extra AS SELECT extra FROM t")
	s.Refuse("RESTORE TABLE t TO COMMIT "+good, fault.UnknownIdentifier, "extras")
	s.Refuse("RESTORE TABLE sums TO COMMIT "+bad, fault.TableIsReadOnly, "sums_mv")
	s.Refuse("RESTORE TABLE sums TO COMMIT "+good, fault.UnknownTable, "did not exist")
}

func TestUndropBringsBackTheLatestOfAName(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n")
	s.Run("CREATE OR REPLACE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT 2 AS n")
	s.Refuse("UNDROP TABLE t", fault.TableAlreadyExists)
	s.Run("DROP TABLE t")
	s.Run("UNDROP TABLE t")
	s.Run("RENAME TABLE t TO newer")
	s.Run("UNDROP TABLE t")
	s.Expect("SELECT (SELECT n FROM t), (SELECT n FROM newer)", "1\t2")
}
