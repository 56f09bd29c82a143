package test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

// Key indexes written before each change must still find the keys that are written after it.
func TestSchemaChangesLeaveTheKeyIndexRight(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run(`CREATE TABLE t (junk String, site String, kind Enum8('a' = 1), id UInt32, v UInt32, n UInt8)
		ENGINE = UniqueMergeTree(v) ORDER BY (kind, id) UNIQUE KEY (site, kind, id)`)
	id := "id"
	for version, change := range []string{
		"ADD COLUMN front UInt8 FIRST", "DROP COLUMN junk", "MODIFY COLUMN id UInt32 FIRST", "MODIFY COLUMN site LowCardinality(String)",
		"MODIFY COLUMN kind Enum8('a' = 1, 'z' = -1)", "MODIFY COLUMN n String", "ADD COLUMN last UInt8, MODIFY ORDER BY (kind, id, last)",
		"RENAME COLUMN id TO uid, ADD COLUMN id String", "MODIFY COMMENT 'done'",
	} {
		s.Run(fmt.Sprintf("INSERT INTO t (site, kind, %s, v) SELECT 's', 'a', number, %d FROM numbers(%d)", id, version, 1000-100*version))
		if s.Run("ALTER TABLE t " + change); strings.HasPrefix(change, "RENAME") {
			id = "uid"
		}
		s.Expect("SELECT count(), uniqExact("+id+"), max(v) FROM t", fmt.Sprint("1000\t1000\t", version))
		s.Expect("CHECK TABLE t", "1")
	}
	for _, change := range []string{"uid UInt64", "site FixedString(1)", "kind Enum16('a' = 1)", "kind Enum8('a' = 2)", "v UInt64"} {
		s.Refuse("ALTER TABLE t MODIFY COLUMN "+change, fault.AlterOfColumnIsForbidden)
	}
	s.Refuse("ALTER TABLE t MODIFY SETTING unique_key_deduplicate_level = 1", fault.Readonly)
	s.Run("OPTIMIZE TABLE t FINAL")
	s.Expect("CHECK TABLE t", "1")
}

func TestAlterRewritesOnlyWhereACastWillNotDo(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t (k UInt8, n UInt8, s String) ENGINE = MergeTree ORDER BY k")
	s.Run("INSERT INTO t VALUES (1, 2, '03')")
	const objects = "SELECT path FROM system.parts WHERE table = 't'"
	first := s.Run(objects)
	for _, change := range []string{
		"MODIFY COLUMN n Int32", "MODIFY COLUMN n Nullable(Float64)", "MODIFY COLUMN s UInt8", "ADD COLUMN d UInt16 DEFAULT k + 1", "RENAME COLUMN k TO key",
	} {
		s.Run("ALTER TABLE t " + change)
		s.Expect(objects, first)
	}
	s.Run("ALTER TABLE t MODIFY COLUMN s String")
	s.Expect("SELECT * FROM t", "1\t2\t3\t2")
}

// Of a change of type and an insert of a value that does not fit it, on two coordinators, exactly one succeeds.
func TestARetypeAndAMisfitInsertNeverBothCommit(t *testing.T) {
	store := t.TempDir()
	a, b := servertest.Start(t, server.Config{Store: store}), servertest.Start(t, server.Config{Store: store})
	for range 20 {
		a.Run("CREATE OR REPLACE TABLE t (s String) ENGINE = MergeTree ORDER BY tuple()")
		a.Run("INSERT INTO t SELECT toString(number) FROM numbers(20000)")
		var altered, inserted error
		var both sync.WaitGroup
		both.Go(func() { _, altered = a.Try(t.Context(), "ALTER TABLE t MODIFY COLUMN s UInt32") })
		both.Go(func() { _, inserted = b.Try(t.Context(), "INSERT INTO t VALUES ('word')") })
		if both.Wait(); (altered == nil) == (inserted == nil) {
			t.Fatalf("ALTER: %v; INSERT: %v", altered, inserted)
		}
		a.Expect("SELECT max(length(toString(s))) FROM t", "5")
	}
}
