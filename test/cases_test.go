package test

import (
	"testing"

	"github.com/eskerdb/esker/internal/casefile"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

func TestCases(t *testing.T) {
	casefile.RunAll(t, servertest.Start(t, server.Config{}).URL, "cases")
}

// The cases of Esker's own features are those that depend on the store.
func TestCasesOnS3(t *testing.T) {
	testenv.EachLocation(t, func(t *testing.T, location string) {
		casefile.RunAll(t, servertest.Start(t, server.Config{Store: location}).URL, "cases/esker")
	})
}

func TestARestartWithAnEmptyCacheFindsEverything(t *testing.T) {
	testenv.EachLocation(t, func(t *testing.T, location string) {
		first := servertest.Start(t, server.Config{Store: location})
		first.Run("CREATE TABLE t (k UInt64, v UInt32, s String) ENGINE = UniqueMergeTree(v) ORDER BY s UNIQUE KEY k")
		first.Run("INSERT INTO t SELECT number, 1, toString(number) FROM numbers(50000)")
		first.Run("INSERT INTO t SELECT number * 2, 2, 'changed' FROM numbers(30000)")
		first.Run("DELETE FROM t WHERE k % 10 = 1")
		first.Stop()
		second := servertest.Start(t, server.Config{Store: location})
		second.Expect("SELECT count(), sum(v), countIf(s = 'changed') FROM t", "50000\t80000\t30000")
		second.Expect("CHECK TABLE t", "1")
	})
}
