package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

// Through upserts, tombstones, deletes, merges and changes of type, a projection never changes an answer.
func TestProjectionsEqualPlainReads(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	queries := []string{
		"SELECT g, count(), sum(ms), uniqExact(tag) FROM t GROUP BY g",
		"SELECT g % 2 AS parity, sum(ms), max(tag) FROM t WHERE g > 2 AND p = 1 GROUP BY parity",
		"SELECT count(), sum(ms) FROM t WHERE g = 99",
		"SELECT * FROM t WHERE ms BETWEEN 100 AND 130",
		"SELECT k FROM t WHERE ms > 900 ORDER BY k DESC LIMIT 5",
		"SELECT count() FROM t WHERE ms < 500",
		"SELECT k FROM t WHERE lower(tag) = 't7'",
	}
	for seed, engine := range []string{"MergeTree", "UniqueMergeTree(v, gone) UNIQUE KEY k", "ReplacingMergeTree(v, gone)"} {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		s.Run(`CREATE OR REPLACE TABLE t (k UInt32, p UInt8, v UInt32, gone UInt8, g UInt8, ms UInt16, tag Nullable(String),
			PROJECTION groups (SELECT p, g, count(), sum(ms), uniqExact(tag), max(tag) GROUP BY p, g), PROJECTION by_ms (SELECT * ORDER BY ms),
			PROJECTION by_tag (SELECT k ORDER BY lower(tag))) ENGINE = ` + engine + " PARTITION BY p ORDER BY k SETTINGS index_granularity = 128")
		for step := range 9 {
			insert := fmt.Sprintf(`INSERT INTO t (k, p, v, gone, g, ms, tag) WITH cityHash64(number, %d) AS h
				SELECT h %% 12000, h %% 7 %% 2, %[1]d, h %% 53 < %d, h %% 11, h %% 1009, if(h %% 5 = 0, NULL, concat('T', toString(h %% 13))) FROM numbers(%d)`,
				step, random.IntN(2), oneOf(random, 5, 700, 9000))
			change := oneOf(random, insert, insert, insert, "OPTIMIZE TABLE t FINAL", "ALTER TABLE t MATERIALIZE PROJECTION groups",
				fmt.Sprintf("DELETE FROM t WHERE p = 1 AND k %% %d = 1", oneOf(random, 3, 999)), "UPDATE t SET ms = ms % 500 WHERE g = 3",
				"ALTER TABLE t CLEAR PROJECTION by_ms IN PARTITION 0", "ALTER TABLE t MODIFY COLUMN ms "+oneOf(random, "UInt16", "Int64"),
				fmt.Sprintf("ALTER TABLE t ADD COLUMN c%d UInt32 DEFAULT g + 1", step))
			if step == 0 {
				change = insert
			}
			s.Run(change)
			for _, query := range queries {
				const ordered = "SELECT * FROM (%s) ORDER BY ALL SETTINGS optimize_use_projections = %d"
				s.Expect(fmt.Sprintf(ordered, query, 1), s.Run(fmt.Sprintf(ordered, query, 0)))
			}
			if s.Expect("CHECK TABLE t", "1"); t.Failed() {
				t.Fatalf("engine %s, after %s", engine, change)
			}
		}
		s.Run("ALTER TABLE t MATERIALIZE PROJECTION groups, MATERIALIZE PROJECTION by_ms")
		for _, query := range queries {
			s.Run(query + " SETTINGS force_optimize_projection = 1")
		}
	}
}

func TestAProjectionServesThePartsThatCanUseIt(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run(`CREATE TABLE t (k UInt32, g UInt8, PROJECTION groups (SELECT g, count() GROUP BY g), PROJECTION by_g (SELECT * ORDER BY g))
		ENGINE = MergeTree PARTITION BY k % 2 ORDER BY k SETTINGS index_granularity = 10`)
	s.Run("INSERT INTO t SELECT number, intDiv(number, 2) % 10 FROM numbers(2000)")
	rowsRead := func(query string) string {
		return s.Run("EXPLAIN ESTIMATE " + query + " FORMAT TSKV")
	}
	const grouped = "SELECT g, count() FROM t GROUP BY g"
	if plan := s.Run("EXPLAIN " + grouped); !strings.Contains(plan, "t PROJECTION groups") || strings.Contains(plan, "partial") {
		t.Errorf("the projection should serve both parts:\n%s", plan)
	}
	s.Run("DELETE FROM t WHERE k = 6")
	if plan := s.Run("EXPLAIN " + grouped); !strings.Contains(plan, "t PROJECTION groups") || !strings.Contains(plan, "partial") {
		t.Errorf("the part with a deleted row should be read plainly:\n%s", plan)
	}
	if estimate := rowsRead("SELECT k FROM t WHERE g = 3"); !strings.Contains(estimate, "rows=200\t") {
		t.Errorf("want only the 200 rows of the group to be read, got %s", estimate)
	}
	s.Expect("SELECT count(), min(k) FROM t WHERE g = 3", "199\t7")
}
