package view_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
)

func staging(j *job.Job) bool     { return j.Insert != nil }
func maintaining(j *job.Job) bool { return j.Maintain != nil }
func merging(j *job.Job) bool     { return j.Merge != nil }

const guilds = `CREATE TABLE t (k UInt8, v UInt8, gone UInt8, g UInt8, x Int32, note String DEFAULT 'new') ENGINE = UniqueMergeTree(v, gone) ORDER BY g UNIQUE KEY k;
CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY g AS SELECT g, count() AS n, sum(x) AS total FROM t GROUP BY g;
CREATE MATERIALIZED VIEW tops ENGINE = AggregatingMergeTree ORDER BY g AS SELECT g, maxSimpleState(x) AS top FROM t GROUP BY g;
CREATE MATERIALIZED VIEW means ENGINE = MergeTree ORDER BY g AS SELECT g, avg(x) AS mean FROM t GROUP BY g;
INSERT INTO t VALUES (0, 5, 0, 1, 10, 'old'), (1, 5, 0, 1, 20, 'old'), (9, 5, 0, 9, 0, 'old')`

// In each race A plans, B commits, and A commits. The outcome is that of B and then A.
func TestRaces(t *testing.T) {
	const partial = "INSERT INTO t (k, v, x) SETTINGS partial_update = 1 VALUES (0, 6, 11)"
	for _, race := range []struct{ name, a, b, rows, views string }{
		{"UPDATE and DELETE", "UPDATE t SET x = 11 WHERE k = 0", "DELETE FROM t WHERE k = 0", "1,20,old", "1,1,20,20,20"},
		{"DELETE and UPDATE", "DELETE FROM t WHERE k = 0", "UPDATE t SET x = 99 WHERE k = 0", "1,20,old", "1,1,20,20,20"},
		{"two UPDATEs of a row", "UPDATE t SET x = x + 2 WHERE k = 0", "UPDATE t SET x = x * 3, note = 'b' WHERE k = 0", "0,32,b 1,20,old", "1,2,52,32,26"},
		{"UPDATE and a row that now matches", "UPDATE t SET note = 'a' WHERE x = 10", "UPDATE t SET x = 10 WHERE k = 1", "0,10,a 1,10,a", "1,2,20,10,10"},
		{"UPDATE and a merge", "UPDATE t SET x = 12 WHERE k = 0", "OPTIMIZE TABLE t FINAL", "0,12,old 1,20,old", "1,2,32,20,16"},
		{"UPDATE and a merge of the view", "UPDATE t SET x = 12 WHERE k = 0", "OPTIMIZE TABLE sums FINAL", "0,12,old 1,20,old", "1,2,32,20,16"},
		{"UPDATE and an upsert", "UPDATE t SET x = x + 1 WHERE k = 0", "INSERT INTO t VALUES (0, 6, 0, 1, 1, 'b')", "0,2,b 1,20,old", "1,2,22,20,11"},
		{"partial upsert and UPDATE", partial, "UPDATE t SET note = 'b' WHERE k = 0", "0,11,b 1,20,old", "1,2,31,20,15.5"},
		{"partial upsert and DELETE", partial, "DELETE FROM t WHERE k = 0", "0,11,new 1,20,old", "0,1,11,11,11 1,1,20,20,20"},
		{
			"partial upserts of a new key", "INSERT INTO t (k, g, x) SETTINGS partial_update = 1 VALUES (2, 2, 4)",
			"INSERT INTO t (k, note) SETTINGS partial_update = 1 VALUES (2, 'b')", "0,10,old 1,20,old 2,4,b", "1,2,30,20,15 2,1,4,4,4",
		},
		{
			"a partial upsert that loses, and DELETE", "INSERT INTO t (k, v, g, x) SETTINGS partial_update = 1 VALUES (0, 1, 1, 2)",
			"DELETE FROM t WHERE k = 0", "0,2,new 1,20,old", "1,2,22,20,11",
		},
		{"two DELETEs of a row", "DELETE FROM t WHERE k = 0", "DELETE FROM t WHERE k = 0", "1,20,old", "1,1,20,20,20"},
		{"two DELETEs that empty a group", "DELETE FROM t WHERE k = 0", "DELETE FROM t WHERE k = 1", "", ""},
		{"upsert and a newer tombstone", "INSERT INTO t VALUES (0, 6, 0, 2, 77, 'a')", "INSERT INTO t VALUES (0, 7, 1, 0, 0, '')", "1,20,old", "1,1,20,20,20"},
		{"two inserts that begin a group", "INSERT INTO t VALUES (2, 1, 0, 2, 2, 'a')", "INSERT INTO t VALUES (3, 1, 0, 2, 4, 'b')", "0,10,old 1,20,old 2,2,a 3,4,b", "1,2,30,20,15 2,2,6,4,3"},
		{"REPLACE and an insert", "INSERT INTO t REPLACE WHERE g = 1 VALUES (0, 1, 0, 1, 3, 'a')", "INSERT INTO t VALUES (4, 1, 0, 1, 50, 'b')", "0,3,a", "1,1,3,3,3"},
		{"a rebuild and an upsert", "ALTER VIEW sums SET MAINTAINED", "INSERT INTO t VALUES (1, 6, 0, 1, 2, 'b')", "0,10,old 1,2,b", "1,2,12,10,6"},
		{"an upsert and a rebuild", "INSERT INTO t VALUES (1, 6, 0, 1, 2, 'a')", "ALTER VIEW sums SET MAINTAINED", "0,10,old 1,2,a", "1,2,12,10,6"},
	} {
		t.Run(race.name, func(t *testing.T) {
			a, b := pair(t)
			a.run(guilds)
			raced := a.after(maintaining, func() { b.run(race.b) })
			if a.run(race.a); !*raced {
				t.Fatal("the statements did not race")
			}
			b.expect("SELECT k, x, note FROM t WHERE k < 9 ORDER BY k", race.rows)
			b.expect(`SELECT g, n, total, top, mean FROM (SELECT * FROM sums FINAL) AS s FULL JOIN (SELECT * FROM tops FINAL) AS t USING g
				FULL JOIN means USING g WHERE g < 9 ORDER BY g`, race.views)
			b.expect("CHECK TABLE t", "1")
		})
	}
}

// This shows too that CHECK TABLE finds a view that is wrong.
func TestWithoutItsRuleAFillMissesAnInsert(t *testing.T) {
	a, b := pair(t, catalog.RuleAllRows)
	a.run("CREATE TABLE t (g UInt8) ENGINE = MergeTree ORDER BY g;\nINSERT INTO t VALUES (1)")
	a.after(maintaining, func() { b.run("INSERT INTO t VALUES (1)") })
	a.run("CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY g MAINTAINED AS SELECT g, count() AS n FROM t GROUP BY g")
	a.refuse("CHECK TABLE t", fault.CorruptedData, "SET MAINTAINED rebuilds it")
	a.refuse("CHECK TABLE v", fault.CorruptedData, "default.v")
	a.expect("ALTER VIEW v SET MAINTAINED;\nCHECK TABLE t", "1")
}

func TestAMergeKeepsAnUpdateThatItMissed(t *testing.T) {
	a, b := pair(t)
	a.run(guilds + ";\nINSERT INTO t VALUES (2, 1, 0, 1, 1, '')")
	for i, table := range []string{"t", "sums", "tops"} {
		a.after(merging, func() { b.run("UPDATE t SET x = x + 100 WHERE k = 0") })
		a.run("OPTIMIZE TABLE " + table + " FINAL")
		a.expect("SELECT max(x) FROM t", fmt.Sprint(110+100*i))
		a.expect("CHECK TABLE t", "1")
	}
}

// A merge that began without the hidden count would combine rows that the view has counted one by one.
func TestAViewIsCreatedWhileItsSourceFolds(t *testing.T) {
	const create = "CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY g MAINTAINED AS SELECT g, sum(x) AS x FROM t GROUP BY g"
	const optimize = "OPTIMIZE TABLE t FINAL"
	for _, order := range [][2]string{{create, optimize}, {optimize, create}} {
		a, b := pair(t)
		a.run("CREATE TABLE t (g UInt8, x Int8) ENGINE = SummingMergeTree ORDER BY g;\nINSERT INTO t VALUES (1, 1), (2, 1);\nINSERT INTO t VALUES (1, 2)")
		a.after(isPlanning, func() { b.run(order[1]) })
		a.run(order[0])
		a.expect("DELETE FROM t WHERE g = 1;\nSELECT * FROM v FINAL", "2,1")
	}
}

// Each insert is staged, then the views change, and then it commits.
func TestChangingAViewLosesNoInsert(t *testing.T) {
	const rows = 50000
	var csv strings.Builder
	for i := range rows {
		fmt.Fprintln(&csv, 1000000+i)
	}
	inserts := map[string]string{
		"values": "INSERT INTO raw VALUES (1000000)",
		"body":   "INSERT INTO raw FORMAT CSV\n" + csv.String(),
		"select": "INSERT INTO raw SELECT n FROM numbers_kept",
	}
	for change, want := range map[string]string{
		"CREATE OR REPLACE MATERIALIZED VIEW v TO new AS SELECT n FROM raw": "0,%d,0",
		"ALTER TABLE v MODIFY QUERY SELECT n % 2 AS n FROM raw":             "%d,0,0",
		"CREATE MATERIALIZED VIEW w TO new POPULATE AS SELECT n FROM raw":   "%d,%[1]d,1",
		"EXCHANGE TABLES old AND new":                                       "%d,0,1",
	} {
		for _, engine := range []string{"Null", "MergeTree ORDER BY n", "ReplacingMergeTree ORDER BY tuple()"} {
			for kind, insert := range inserts {
				a, b := pair(t)
				a.run(`CREATE TABLE raw (n UInt32) ENGINE = ` + engine + `;
					CREATE TABLE old (n UInt32) ENGINE = MergeTree ORDER BY n;
					CREATE TABLE new AS old;
					CREATE MATERIALIZED VIEW v TO old AS SELECT n FROM raw`)
				count := 1
				if kind == "body" || kind == "select" {
					count = rows
				}
				if kind == "select" {
					a.run(fmt.Sprintf("CREATE TABLE numbers_kept ENGINE = Log AS SELECT 1000000 + number AS n FROM numbers(%d)", rows))
				}
				a.after(staging, func() { b.run(change + ";\nTRUNCATE TABLE IF EXISTS numbers_kept") })
				a.run(insert)
				b.expect("SELECT count(), (SELECT count() FROM new), max(n) > 1 FROM old -- "+engine+kind+change, fmt.Sprintf(want, count))
			}
		}
	}
}

func TestPopulateCountsAConcurrentInsertOnce(t *testing.T) {
	a, b := pair(t)
	a.run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n;\nINSERT INTO t VALUES (1)")
	a.after(staging, func() { b.run("INSERT INTO t VALUES (2)") })
	a.run("CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n POPULATE AS SELECT n FROM t")
	b.expect("INSERT INTO t VALUES (3);\nSELECT n FROM v ORDER BY n", "1 2 3")
}

func TestAnInsertReachesANewViewBehindAMaintainedOne(t *testing.T) {
	a, b := pair(t)
	a.run(sales + ";\n" + maintainTotals)
	a.after(staging, func() { b.run("CREATE MATERIALIZED VIEW log ENGINE = Log POPULATE AS SELECT x FROM totals") })
	a.expect("INSERT INTO t VALUES (0, 'c', 10);\nSELECT sum(x) FROM log", "15")
}

func TestRowsDeletedAndInsertedAgainReachTheirViews(t *testing.T) {
	a, _ := pair(t)
	a.run(`CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n;
		CREATE MATERIALIZED VIEW seen ENGINE = MergeTree ORDER BY n AS SELECT n FROM t;
		CREATE MATERIALIZED VIEW kept ENGINE = MergeTree ORDER BY n MAINTAINED AS SELECT n FROM t;
		INSERT INTO t VALUES (1);
		DELETE FROM t WHERE 1;
		INSERT INTO t VALUES (1)`)
	a.expect("SELECT (SELECT count() FROM seen), (SELECT count() FROM kept)", "2,1")
}

// They are staged together while the first one's job is held up.
func TestSmallInsertsFailAloneInAView(t *testing.T) {
	for _, kind := range []string{"", "MAINTAINED"} {
		a, _ := pair(t)
		a.run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n")
		a.run("CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n " + kind + " AS SELECT intDiv(12, t.n) AS n FROM t")
		var others sync.WaitGroup
		a.after(staging, func() {
			others.Go(func() { a.run("INSERT INTO t VALUES (2)") })
			others.Go(func() { a.refuse("INSERT INTO t VALUES (3), (0)", fault.IllegalDivision, "default.v") })
			others.Go(func() { a.run("INSERT INTO t VALUES (4)") })
			for a.run("SELECT count() FROM system.processes WHERE query_kind = 'Insert'") != "4" {
				runtime.Gosched()
			}
		})
		a.run("INSERT INTO t VALUES (1)")
		others.Wait()
		a.expect("SELECT (SELECT sum(n) FROM t), (SELECT sum(n) FROM v)", "7,21")
	}
}
