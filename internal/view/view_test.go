package view_test

import (
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
)

const sales = `CREATE TABLE t (d Date, shop String, x Int32) ENGINE = MergeTree PARTITION BY d ORDER BY shop;
CREATE TABLE totals (shop String, x Int64) ENGINE = SummingMergeTree ORDER BY shop;
INSERT INTO t VALUES ('2024-01-01', 'a', 1), ('2024-01-02', 'a', -1), ('2024-01-02', 'b', 5)`

const maintainTotals = "CREATE MATERIALIZED VIEW v TO totals MAINTAINED AS SELECT shop, sum(x) AS x FROM t GROUP BY shop"

func TestWhatCannotBeMaintainedIsRefused(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + ";\nCREATE TABLE nothing AS t ENGINE = Null;\nCREATE TABLE folded AS t ENGINE = SummingMergeTree ORDER BY shop")
	for query, words := range map[string]string{
		"SELECT shop, sum(x) AS x FROM t JOIN totals USING shop GROUP BY shop":         "JOIN",
		"SELECT shop, sum(x) AS x FROM (SELECT * FROM t) GROUP BY shop":                "subquery",
		"SELECT shop, sum(x) AS x FROM t WHERE x IN (SELECT 1) GROUP BY shop":          "subquery",
		"SELECT shop, sum(x) OVER () AS x FROM t":                                      "window",
		"SELECT shop, sum(x) AS x FROM t GROUP BY shop LIMIT 1":                        "LIMIT",
		"SELECT shop, sum(x) AS x FROM t GROUP BY shop HAVING x > 0":                   "HAVING",
		"SELECT shop, sum(x) AS x FROM t GROUP BY shop WITH ROLLUP":                    "ROLLUP",
		"SELECT DISTINCT shop FROM t":                                                  "DISTINCT",
		"SELECT shop FROM t UNION ALL SELECT shop FROM t":                              "UNION",
		"SELECT shop, sum(x) AS x FROM t WHERE d < today() GROUP BY shop":              "now()",
		"SELECT shop, sum(x) AS x FROM t WHERE now() > '2000-01-01' GROUP BY shop":     "now()",
		"SELECT shop, sum(rand()) AS x FROM t GROUP BY shop":                           "rand()",
		"SELECT shop, sum(x) AS x FROM nothing GROUP BY shop":                          "Null",
		"SELECT shop, sum(x) AS x FROM t GROUP BY shop, d":                             "ORDER BY",
		"SELECT shop, x FROM t":                                                        "GROUP BY",
		"SELECT shop, count() AS x FROM folded GROUP BY shop":                          "merges combine",
		"SELECT shop, sum(folded.x) AS x FROM folded WHERE folded.x > 0 GROUP BY shop": "merges combine",
	} {
		n.refuse("CREATE MATERIALIZED VIEW v TO totals MAINTAINED AS "+query, fault.QueryIsNotSupportedInMaterializedView, words)
	}
	n.run("CREATE TABLE expiring (shop String, x Int64, d Date) ENGINE = SummingMergeTree ORDER BY shop TTL d + INTERVAL 1 DAY")
	n.refuse(strings.Replace(maintainTotals, "totals", "expiring", 1), fault.QueryIsNotSupportedInMaterializedView, "TTL")
	n.run("INSERT INTO totals VALUES ('z', 1)")
	n.refuse(maintainTotals, fault.TableNotEmpty, "TRUNCATE")
	n.run("TRUNCATE TABLE totals;\nCREATE MATERIALIZED VIEW other TO totals AS SELECT shop FROM nothing")
	n.refuse(maintainTotals, fault.TableIsReadOnly, "default.other")
}

func TestAMaintainedViewIsBoundToItsTables(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + ";\n" + maintainTotals)
	n.expect("OPTIMIZE TABLE totals FINAL;\nSELECT * FROM totals ORDER BY shop", "a,0 b,5")
	for _, write := range []string{
		"INSERT INTO totals VALUES ('c', 1)", "INSERT INTO v VALUES ('c', 1)", "DELETE FROM totals WHERE 1", "UPDATE totals SET x = 1 WHERE 1",
		"TRUNCATE TABLE totals", "CREATE MATERIALIZED VIEW w TO totals AS SELECT shop FROM t",
	} {
		n.refuse(write, fault.TableIsReadOnly, "default.v")
	}
	for _, drop := range []string{"DROP TABLE t", "DROP TABLE totals", "CREATE OR REPLACE TABLE t (x Int8) ENGINE = Log"} {
		n.refuse(drop, fault.HaveDependentObjects, "default.v")
	}
	n.run("CREATE TABLE other AS t;\nEXCHANGE TABLES t AND other;\nRENAME TABLE totals TO sums")
	n.run("INSERT INTO t VALUES (0, 'x', 1);\nINSERT INTO other VALUES (0, 'b', 1)")
	n.expect("SELECT * FROM v FINAL ORDER BY shop", "a,0 b,6")
	if got := n.run("SHOW CREATE v"); !strings.Contains(got, "TO default.sums") || !strings.Contains(got, "FROM default.other") {
		t.Errorf("the view shows old names: %s", got)
	}
	// Without its view a target is like any other table, where a sum of zero goes.
	n.expect("CREATE TABLE copy AS sums;\nINSERT INTO copy VALUES ('a', 0);\nSELECT count() FROM copy FINAL", "0")
	n.expect("DROP VIEW v;\nINSERT INTO sums VALUES ('b', 1);\nSELECT * FROM sums FINAL", "b,7")
}

func TestAMaintainedViewKeepsItsFunctions(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + `;
		CREATE FUNCTION twice AS a -> arraySum(a -> a, [a, a]);
		CREATE FUNCTION fourfold AS a -> twice(twice(a));
		CREATE MATERIALIZED VIEW v TO totals MAINTAINED AS SELECT shop, sum(fourfold(t.x)) AS x FROM t GROUP BY shop;
		DROP FUNCTION twice;
		RENAME TABLE t TO u;
		DELETE FROM u WHERE x = 1`)
	n.expect("SELECT * FROM totals FINAL ORDER BY shop", "a,-4 b,20")
}

func TestAnOrdinaryViewIsBoundToNames(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + `;
		CREATE MATERIALIZED VIEW v TO totals AS SELECT shop, x FROM t;
		RENAME TABLE t TO old;
		CREATE TABLE t AS old;
		INSERT INTO old VALUES (0, 'old', 1);
		INSERT INTO t VALUES (0, 'new', 1);
		INSERT INTO v VALUES ('direct', 1)`)
	n.expect("SELECT shop FROM totals ORDER BY shop", "direct new")
	n.run("CREATE TABLE keyed AS t ENGINE = MergeTree ORDER BY d UNIQUE KEY shop")
	n.refuse("EXCHANGE TABLES t AND keyed", fault.HaveDependentObjects, "UNIQUE KEY")
	n.refuse("CREATE MATERIALIZED VIEW back TO t AS SELECT shop FROM totals", fault.InfiniteLoop, "back to it")
	n.run("DROP TABLE totals")
	n.refuse("INSERT INTO t VALUES (0, 'lost', 1)", fault.UnknownTable, "default.v")
	n.expect("SELECT count() FROM t", "1")
	n.run("CREATE TABLE spare AS t;\nCREATE MATERIALIZED VIEW back TO t AS SELECT shop FROM spare;\nRENAME TABLE spare TO totals")
	n.run("ALTER TABLE back MODIFY QUERY SELECT shop FROM old")
	n.refuse("ALTER TABLE back MODIFY QUERY SELECT shop FROM totals", fault.InfiniteLoop, "back to it")
}

func TestAViewsOwnTableGoesWithIt(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + `;
		CREATE DATABASE other;
		CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY shop MAINTAINED AS SELECT shop, count() AS n FROM t GROUP BY shop;
		RENAME TABLE v TO other.v`)
	const inner = "SELECT database FROM system.tables WHERE name LIKE '.inner%'"
	n.expect(inner, "other")
	n.expect("DROP VIEW other.v;\n"+inner, "")
	n.expect("DELETE FROM t WHERE shop = 'b';\nUNDROP TABLE other.v;\nSELECT * FROM other.v FINAL", "a,2")
	n.expect("DROP DATABASE other;\n"+inner, "")
}

func TestAnOrdinaryViewSeesWhatAMaintainedOneAppends(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + ";\n" + maintainTotals + `;
		CREATE MATERIALIZED VIEW log ENGINE = Log AS SELECT shop, x FROM totals;
		INSERT INTO t VALUES (0, 'b', 1), (0, 'b', 2);
		DELETE FROM t WHERE x = 5`)
	n.expect("SELECT * FROM log", "b,3")
	n.expect("SELECT x FROM totals FINAL WHERE shop = 'b'", "3")
	n.refuse("INSERT INTO t REPLACE WHERE shop = 'b' VALUES (0, 'b', 1)", fault.BadArguments, "ALTER VIEW default.log SET MAINTAINED")
}

func TestAViewWritesToAKeyedTable(t *testing.T) {
	n, _ := pair(t)
	n.run(`CREATE TABLE raw (k UInt8, x UInt8) ENGINE = Null;
		CREATE TABLE t AS raw ENGINE = MergeTree ORDER BY x UNIQUE KEY k;
		CREATE MATERIALIZED VIEW clean TO t AS SELECT * FROM raw;
		CREATE MATERIALIZED VIEW total ENGINE = SummingMergeTree ORDER BY tuple() AS SELECT sum(x) AS x FROM t;
		INSERT INTO raw VALUES (1, 1), (2, 2);
		INSERT INTO raw VALUES (1, 10), (1, 20)`)
	n.expect("SELECT * FROM total FINAL", "22")
	n.refuse("INSERT INTO raw REPLACE WHERE k = 1 VALUES (1, 1)", fault.BadArguments, "REPLACE FROM")
	n.refuse("INSERT INTO t REPLACE FROM raw WHERE k = 1 VALUES (1, 1)", fault.BadArguments, "keeps no rows")
	n.refuse("INSERT INTO raw REPLACE FROM t WHERE nullIf(k, 3) < 9 VALUES (1, 1), (3, 1)", fault.ViolatedConstraint, "REPLACE WHERE")
	n.expect("INSERT INTO raw REPLACE FROM t WHERE k = 1 SELECT 1, 1 WHERE 0;\nSELECT * FROM total FINAL", "2")
}

func TestAMergeCannotChangeWhatAMaintainedViewReads(t *testing.T) {
	n, _ := pair(t)
	n.run(`CREATE TABLE t (a UInt8, b UInt8 MATERIALIZED a + 1, c UInt8 ALIAS b) ENGINE = MergeTree ORDER BY a;
		CREATE MATERIALIZED VIEW v ENGINE = Log MAINTAINED AS SELECT c FROM t`)
	n.refuse("ALTER TABLE t MATERIALIZE COLUMN b", fault.CannotUpdateColumn, "default.v")
}

// Large inserts go through every kind of view on all threads.
func TestLargeInserts(t *testing.T) {
	n, _ := pair(t)
	n.run(`CREATE TABLE raw (n UInt64, pair Tuple(a UInt64, b String)) ENGINE = Null;
		CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n;
		CREATE TABLE odd ENGINE = Log AS SELECT number * 2 + 1 AS n FROM numbers(100000);
		CREATE MATERIALIZED VIEW evens TO t AS SELECT pair.a AS n FROM raw WHERE n % 2 = 0;
		CREATE MATERIALIZED VIEW odds TO t AS SELECT n FROM raw JOIN odd USING n;
		CREATE TABLE groups (g UInt32, c UInt64) ENGINE = Log;
		CREATE MATERIALIZED VIEW grouping TO groups AS SELECT n % 70000 AS g, count() AS c FROM t GROUP BY g;
		CREATE MATERIALIZED VIEW sizes ENGINE = Log AS SELECT c, count() AS n FROM groups GROUP BY c;
		CREATE MATERIALIZED VIEW first ENGINE = Log AS SELECT n FROM raw LIMIT 3;
		INSERT INTO raw SELECT number, (number, '') FROM numbers(200000)`)
	n.expect("SELECT count(), uniqExact(n) FROM t", "200000,200000")
	n.expect("SELECT * FROM sizes ORDER BY c", "2,10000 3,60000")
	n.expect("SELECT * FROM first", "0 1 2")
}

func TestOtherChangesRebuildOrAreRefused(t *testing.T) {
	n, _ := pair(t)
	n.run(sales + ";\n" + maintainTotals + ";\nCREATE TABLE other AS t;\nCREATE TABLE sums AS totals;\nINSERT INTO sums VALUES ('z', 1)")
	const totals = ";\nSELECT * FROM totals FINAL ORDER BY shop"
	n.expect("ALTER TABLE t MOVE PARTITION '2024-01-02' TO TABLE other"+totals, "a,1")
	n.expect("ALTER TABLE t REPLACE PARTITION '2024-01-02' FROM other"+totals, "a,0 b,5")
	n.expect("ALTER TABLE t MODIFY COLUMN x Float64"+totals, "a,0 b,5")
	n.expect("UPDATE t SET x = 0.75 WHERE shop = 'a'"+totals, "a,1 b,5")
	for _, change := range []string{"t DROP COLUMN x", "t RENAME COLUMN x TO y", "totals DROP COLUMN x", "totals MODIFY COLUMN x Array(Int8)"} {
		if _, err := n.try("ALTER TABLE " + change); err == nil {
			t.Errorf("ALTER TABLE %s was not refused", change)
		}
	}
	n.refuse("ALTER TABLE sums MOVE PARTITION tuple() TO TABLE totals", fault.TableIsReadOnly, "default.v")
	n.expect("CHECK TABLE t", "1")
}
