package view_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/job"
)

// rollup is a maintained view, with a query of its target and one of the source t that must agree.
type rollup struct{ name, table, query, held, wanted string }

// rollups has each after any that it reads.
var rollups = []rollup{
	{
		"sums", "(p UInt8, g Int16, n UInt32, total Int64, cash Decimal(18, 2)) ENGINE = SummingMergeTree PARTITION BY p ORDER BY (p, g)",
		"SELECT p, g, count() AS n, sum(x) AS total, sumIf(toDecimal32(x, 2), x > 0) AS cash FROM t GROUP BY p, g",
		"SELECT p, g, n, total, cash FROM sums FINAL", "SELECT p, g, count(), sum(x), sumIf(x, x > 0) FROM t GROUP BY p, g",
	},
	{
		"states", "(g Int16, n AggregateFunction(count), total AggregateFunction(sum, Int32)) ENGINE = AggregatingMergeTree ORDER BY g",
		"SELECT g, countState() AS n, sumState(toInt32(x)) AS total FROM t WHERE x != 1 GROUP BY g",
		"SELECT g, countMerge(n), sumMerge(total) FROM states GROUP BY g", "SELECT g, count(), sum(x) FROM t WHERE x != 1 GROUP BY g",
	},
	{
		"spans", "(s Nullable(String), g Int16, low SimpleAggregateFunction(min, Int64), high AggregateFunction(max, Int64), keys AggregateFunction(uniqExact, UInt32)) " +
			"ENGINE = AggregatingMergeTree ORDER BY (s, g) SETTINGS allow_nullable_key = 1",
		"SELECT s, g, min(x) AS low, maxState(toInt64(x)) AS high, uniqExactState(k) AS keys FROM t GROUP BY s, g",
		"SELECT s, g, min(low), maxMerge(high), uniqExactMerge(keys) FROM spans GROUP BY s, g", "SELECT s, g, min(x), max(x), uniqExact(k) FROM t GROUP BY s, g",
	},
	{
		"finished", "(g Int16, mean Float64, keys UInt64) ENGINE = MergeTree ORDER BY g",
		"SELECT g, sum(x) / count() AS mean, uniqExact(k) AS keys FROM t GROUP BY g",
		"SELECT * FROM finished", "SELECT g, sum(x) / count(), uniqExact(k) FROM t GROUP BY g",
	},
	{
		"overall", "(n UInt64, high SimpleAggregateFunction(max, Int64)) ENGINE = SummingMergeTree ORDER BY tuple()",
		"SELECT count() AS n, max(x) AS high FROM t WHERE g = 0",
		"SELECT * FROM overall FINAL", "SELECT count(), max(x) FROM t WHERE g = 0 HAVING count() > 0",
	},
	{
		"copies", "(g Int16, s Nullable(String), digit UInt8) ENGINE = MergeTree ORDER BY g",
		"SELECT g, s, digit FROM t ARRAY JOIN [1, k % 2] AS digit WHERE x >= 0",
		"SELECT * FROM copies", "SELECT g, s, digit FROM t ARRAY JOIN [1, k % 2] AS digit WHERE x >= 0",
	},
	{
		"chained", "(g Int16, total Int64) ENGINE = SummingMergeTree ORDER BY g",
		"SELECT g, sum(total) AS total FROM sums GROUP BY g",
		"SELECT * FROM chained FINAL", "SELECT g, sum(x) FROM t GROUP BY g",
	},
	{
		"chained_spans", "(g Int16, low SimpleAggregateFunction(min, Int64), keys AggregateFunction(uniqExact, UInt32)) ENGINE = AggregatingMergeTree ORDER BY g",
		"SELECT g, min(low) AS low, uniqExactMergeState(keys) AS keys FROM spans GROUP BY g",
		"SELECT g, low, finalizeAggregation(keys) FROM chained_spans FINAL", "SELECT g, min(x), uniqExact(k) FROM t GROUP BY g",
	},
	{
		"chained_copies", "(digit UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY digit",
		"SELECT digit, count() AS n FROM copies GROUP BY digit",
		"SELECT * FROM chained_copies FINAL", "SELECT digit, count() FROM t ARRAY JOIN [1, k % 2] AS digit WHERE x >= 0 GROUP BY digit",
	},
}

func (r rollup) create() string {
	return fmt.Sprintf("CREATE OR REPLACE MATERIALIZED VIEW %s_mv TO %[1]s MAINTAINED AS %s", r.name, r.query)
}

// disagreements is a query, and so reads one commit, that names the views whose targets are wrong.
func disagreements() string {
	var checks []string
	for _, r := range rollups {
		sorted := "(SELECT arraySort(groupArray(toString(tuple(*)))) FROM (%s))"
		checks = append(checks, fmt.Sprintf("if("+sorted+" = "+sorted+", '', '%s ')", r.held, r.wanted, r.name))
	}
	return "SELECT concat(" + strings.Join(checks, ", ") + ")"
}

const sourceColumns = "(k UInt32, v UInt32, gone UInt8, p UInt8, g Int16, x Int32, s Nullable(String))"

var sourceEngines = map[string]string{
	"unique":        "UniqueMergeTree(v, gone) PARTITION BY p ORDER BY g UNIQUE KEY k",
	"per partition": "UniqueMergeTree(v, gone) PARTITION BY p ORDER BY g UNIQUE KEY k SETTINGS unique_key_deduplicate_level = 1",
	"replacing":     "ReplacingMergeTree(v) PARTITION BY p ORDER BY k",
	"plain":         "MergeTree PARTITION BY p ORDER BY k",
}

func withRollups(n *node, engine string) (commit uint64) {
	n.run("CREATE TABLE t " + sourceColumns + " ENGINE = " + engine)
	n.run("CREATE TABLE raw " + sourceColumns + " ENGINE = Null")
	n.run("CREATE MATERIALIZED VIEW clean TO t AS SELECT * FROM raw")
	for _, r := range rollups {
		n.run("CREATE TABLE " + r.name + " " + r.table)
		n.run(r.create())
	}
	n.run("INSERT INTO t VALUES (1, 1, 0, 0, 0, 1, 'a'), (2, 1, 0, 1, 1, 2, NULL)")
	return n.catalog.Current().Commit
}

// history makes up statements on t.
type history struct {
	*rand.Rand
	engine string
	// start is a commit to go back to.
	start uint64
}

func (h history) rows(partition int) string {
	rows := make([]string, 1+h.IntN(6))
	for i := range rows {
		p := partition
		if p < 0 {
			p = h.IntN(3)
		}
		rows[i] = fmt.Sprintf("(%d, %d, %d, %d, %d, %d, %s)", h.IntN(20), h.IntN(4), h.IntN(8)/7, p, h.IntN(4)-1, h.IntN(7)-3, pick(h, "NULL", "''", "'a'"))
	}
	return strings.Join(rows, ", ")
}

func pick[T any](h history, choices ...T) T { return choices[h.IntN(len(choices))] }

func (h history) statement() string {
	p, r := h.IntN(3), pick(h, rollups...)
	where := pick(h, fmt.Sprint("k % 7 = ", h.IntN(7)), fmt.Sprint("g = ", h.IntN(4)-1), fmt.Sprint("k = ", h.IntN(20)), "s IS NULL AND x > 0")
	switch kind := h.IntN(24); {
	case kind < 7:
		return "INSERT INTO " + pick(h, "t", "raw") + " VALUES " + h.rows(-1)
	case kind < 9 && !strings.HasPrefix(h.engine, "MergeTree"):
		return fmt.Sprintf(`INSERT INTO t SETTINGS partial_update = 1 FORMAT JSONEachRow {"k": %d, "p": %d, "x": %d} {"k": %d, "p": %[2]d, "v": 2, "s": null}`, h.IntN(20), p, h.IntN(5), h.IntN(20))
	case kind < 11:
		return "DELETE FROM t WHERE " + where
	case kind < 13 && strings.HasPrefix(h.engine, "Unique"):
		return "UPDATE t SET p = (p + 1) % 3, g = x % 2 WHERE " + where
	case kind < 15:
		return "UPDATE t SET x = 1 - x, s = " + pick(h, "NULL", "'a'", "s") + " WHERE " + where
	case kind < 17:
		return fmt.Sprintf("INSERT INTO %s WHERE p = %d VALUES %s", pick(h, "t REPLACE", "raw REPLACE FROM t"), p, h.rows(p))
	case kind < 18:
		return pick(h, "TRUNCATE TABLE t", fmt.Sprint("ALTER TABLE t DROP PARTITION ", p), fmt.Sprint("ALTER TABLE t DROP PARTITION ", p))
	case kind < 21:
		return "OPTIMIZE TABLE " + pick(h, "t", r.name, r.name) + " FINAL"
	}
	return pick(h, r.create(), "ALTER VIEW "+r.name+"_mv SET MAINTAINED", "ALTER TABLE "+r.name+"_mv MODIFY QUERY "+r.query,
		"CREATE OR REPLACE MATERIALIZED VIEW clean TO t AS SELECT * FROM raw", "RENAME TABLE t TO u, u TO t",
		"ALTER TABLE t MODIFY COLUMN x "+pick(h, "Int32", "Int64"), "ALTER TABLE t ADD COLUMN IF NOT EXISTS extra UInt8 MATERIALIZED 1",
		"RESTORE TABLE t TO COMMIT "+fmt.Sprint(h.start))
}

func isPlanning(j *job.Job) bool { return j.Query == nil }

// One statement in three has another coordinator's commit between one of its jobs and its own commit.
func TestViewsEqualTheirSelectAfterEveryCommit(t *testing.T) {
	check := disagreements()
	for name, engine := range sourceEngines {
		t.Run(name, func(t *testing.T) {
			a, b := pair(t)
			start := withRollups(a, engine)
			h := history{rand.New(rand.NewPCG(5, uint64(len(name)))), engine, start}
			for step := 0; step < 40 && !t.Failed(); step++ {
				if a, b = b, a; h.IntN(3) == 0 {
					rival, other := h.statement(), b
					a.after(pick(h, isPlanning, maintaining), func() {
						other.run(rival)
						other.expect(check, "")
					})
					t.Log("meanwhile:", rival)
				}
				statement := h.statement()
				t.Log(statement)
				a.run(statement)
				a.setHook(nil)
				b.expect(check, "")
			}
			a.expect("CHECK TABLE t", "1")
		})
	}
}

func TestViewsEqualTheirSelectUnderConcurrentWrites(t *testing.T) {
	a, b := pair(t)
	engine, check := sourceEngines["unique"], disagreements()
	start := withRollups(a, engine)
	var writers sync.WaitGroup
	for i, n := range []*node{a, b, a, b} {
		n.run("SYSTEM START MERGES")
		writers.Go(func() {
			h := history{rand.New(rand.NewPCG(9, uint64(i))), engine, start}
			for range 15 {
				n.run(h.statement())
				n.expect(check, "")
			}
		})
	}
	writers.Wait()
	a.expect("CHECK TABLE t", "1")
}
