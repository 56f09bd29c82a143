package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// sameAnswer checks that two queries give the same rows.
func sameAnswer(s *servertest.Server, got, want string) {
	s.T.Helper()
	digest := func(query string) string {
		return s.Run("SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM (" + query + ")")
	}
	if got, want, query := digest(got), digest(want), got; got != want {
		s.T.Fatalf("%s\n got rows and digest %s\nwant %s", query, got, want)
	}
}

// Whatever has been folded so far, FINAL equals a GROUP BY of every row ever inserted. Runs of
// one key are from one row to several batches long.
func TestFoldingEqualsGrouping(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		s.Run("CREATE OR REPLACE TABLE raw (k UInt32, seq UInt64, v Int8) ENGINE = MergeTree ORDER BY seq")
		tail := fmt.Sprintf(" PARTITION BY k %% 2 ORDER BY k SETTINGS index_granularity = %d", oneOf(random, 100, 8192))
		s.Run("CREATE OR REPLACE TABLE sums (k UInt32, v Int64) ENGINE = SummingMergeTree" + tail)
		s.Run(`CREATE OR REPLACE TABLE states (k UInt32, first String, last SimpleAggregateFunction(anyLast, UInt64), kinds AggregateFunction(uniqExact, Int8))
			ENGINE = AggregatingMergeTree` + tail)
		inserted := 0
		for range 6 {
			rows, keys := oneOf(random, 1, 50, 20000), oneOf(random, 1, 3, 500, 30000)
			s.Run(fmt.Sprintf("INSERT INTO raw SELECT cityHash64(number, 1) %% %d, number, cityHash64(number) %% 3 - 1 FROM numbers(%d, %d)", keys, inserted, rows))
			from := fmt.Sprintf(" FROM raw WHERE seq >= %d ORDER BY seq SETTINGS optimize_on_insert = %d", inserted, random.IntN(2))
			s.Run("INSERT INTO sums SELECT k, v" + from)
			s.Run("INSERT INTO states SELECT k, toString(seq), seq, initializeAggregation('uniqExactState', v)" + from)
			inserted += rows
			final := " FINAL"
			if random.IntN(3) == 0 {
				s.Run("OPTIMIZE TABLE sums FINAL")
				s.Run("OPTIMIZE TABLE states FINAL")
				final = ""
			}
			where := oneOf(random, "", " WHERE k < 100", " WHERE k % 2 = 1")
			sameAnswer(s, "SELECT k, v FROM sums"+final+where, "SELECT k, sum(v) AS total FROM raw"+where+" GROUP BY k HAVING total != 0")
			sameAnswer(s, "SELECT k, first, last, finalizeAggregation(kinds) FROM states"+final+where,
				"SELECT k, toString(min(seq)), max(seq), uniqExact(v) FROM raw"+where+" GROUP BY k")
		}
		s.Expect("CHECK TABLE sums", "1")
		s.Expect("CHECK TABLE states", "1")
	}
}

func TestFinalPrunesByTheKeyAndSkipsFoldedParts(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t (k UInt32, v UInt32) ENGINE = SummingMergeTree ORDER BY k")
	s.Run("SYSTEM STOP MERGES t")
	s.Run("INSERT INTO t VALUES (1, 1), (3, 1)")
	s.Run("INSERT INTO t VALUES (8, 1), (9, 1)")
	const explain = "EXPLAIN SELECT * FROM t FINAL WHERE k = 3 AND v > 1"
	if plan := s.Run(explain); strings.Contains(plan, "Aggregate") {
		t.Errorf("parts that share no key are folded again:\n%s", plan)
	}
	s.Run("INSERT INTO t VALUES (3, 1)")
	if plan := s.Run(explain); !strings.HasSuffix(plan, "where=[equals(k, 3)]") {
		t.Errorf("the scan under the folding should have the condition on the key, and no other:\n%s", plan)
	}
	s.Expect("SELECT * FROM t FINAL WHERE k = 3 AND v > 1", "3\t2")
}
