package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/admin"
	"github.com/eskerdb/esker/internal/casefile"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

func TestTiersInTwoBuckets(t *testing.T) {
	minio := testenv.MinIO(t)
	s := servertest.Start(t, server.Config{Store: minio.NewLocation(t), ColdStore: minio.NewLocation(t)})
	casefile.RunFile(t, s.URL, "cases/esker/tiers.test")
}

func TestTiersLookAfterThemselves(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := servertest.Start(t, server.Config{Store: dir, Retention: time.Second})
	s.Run(`CREATE TABLE t (d Date, k UInt64, s String TTL d) ENGINE = MergeTree PARTITION BY d ORDER BY k UNIQUE KEY k
		TTL d + INTERVAL 1 YEAR TO VOLUME 'cold', d + INTERVAL 40 YEAR SETTINGS storage_policy = 'hot_and_cold'`)
	s.Run("INSERT INTO t VALUES ('1975-01-01', 1, 'a'), ('2020-01-01', 2, 'b'), ('2020-01-01', 3, 'c'), ('2099-01-01', 4, 'd')")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		hot, _ := filepath.Glob(dir + "/parts/*")
		cold, _ := filepath.Glob(dir + "/cold/parts/*")
		if len(hot) == 1 && len(cold) == 1 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("hot: %v, cold: %v", hot, cold)
		}
	}
	s.Expect("SELECT k, s FROM t ORDER BY k", "2\t\n3\t\n4\td")
	const coldParts = "SELECT path FROM system.parts WHERE disk_name = 'cold'"
	before := s.Run(coldParts)
	s.Run("SYSTEM STOP MOVES")
	s.Run("INSERT INTO t VALUES ('2020-01-01', 2, '')")
	s.Expect(coldParts, before)
	s.Expect("SELECT count() FROM system.merges", "0")
}

func withStore[T any](t *testing.T, dir string, use func(*admin.Store) (T, error)) (T, error) {
	store, err := admin.Open(t.Context(), admin.Location{Hot: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	return use(store)
}

func TestTiersAreBackedUpAndChecked(t *testing.T) {
	dir, copyDir := t.TempDir(), t.TempDir()
	backUp := func(to string) (admin.Copied, error) {
		return withStore(t, dir, func(s *admin.Store) (admin.Copied, error) { return s.Backup(t.Context(), admin.Location{Hot: to}) })
	}
	check := func(dir string) []admin.Fault {
		report, err := withStore(t, dir, func(s *admin.Store) (admin.Report, error) { return s.Check(t.Context()) })
		if err != nil {
			t.Fatal(err)
		}
		return report.Faults
	}
	s := servertest.Start(t, server.Config{Store: dir})
	s.Run("CREATE TABLE t (k UInt64) ENGINE = MergeTree PARTITION BY k % 2 ORDER BY k UNIQUE KEY k SETTINGS storage_policy = 'hot_and_cold'")
	s.Run("SYSTEM STOP MERGES")
	s.Run("INSERT INTO t SELECT number FROM numbers(50000)")
	s.Run("DELETE FROM t WHERE k % 10 = 0")
	s.Run("ALTER TABLE t MOVE PARTITION 1 TO VOLUME 'cold'")
	for _, round := range []struct {
		copied int64
		rows   string
	}{{3, "45000"}, {1, "45001"}, {0, "45001"}} {
		if copied, err := backUp(copyDir); err != nil || copied.New != round.copied || len(check(copyDir)) > 0 {
			t.Fatalf("copied %+v, %v, with faults %v", copied, err, check(copyDir))
		}
		opened := servertest.Start(t, server.Config{Store: copyDir})
		opened.Expect("SELECT count() FROM t WHERE k % 100 < 100", round.rows)
		opened.Expect("SELECT count() FROM system.commits", "1")
		if opened.Stop(); round.copied == 3 {
			s.Run("INSERT INTO t VALUES (99999)")
		}
	}
	opened := servertest.Start(t, server.Config{Store: copyDir})
	opened.Run("INSERT INTO t VALUES (88888)")
	for _, taken := range []string{copyDir, dir, dir + "/cold"} {
		if _, err := backUp(taken); err == nil {
			t.Errorf("a backup overwrote %s", taken)
		}
	}

	cold := filepath.Join(dir, "cold", s.Run("SELECT path FROM system.parts WHERE disk_name = 'cold'"))
	bitmaps, _ := filepath.Glob(dir + "/bitmaps/*")
	data, _ := os.ReadFile(cold)
	data[len(data)/2] ^= 1
	if os.WriteFile(cold, data, 0o600) != nil || os.Remove(bitmaps[0]) != nil {
		t.Fatal("cannot damage the store")
	}
	faults := check(dir)
	if len(faults) != 2 || !strings.HasSuffix(bitmaps[0], faults[0].Key) || !strings.HasSuffix(cold, faults[1].Key) || faults[1].Harms != "table default.t" {
		t.Errorf("faults: %v", faults)
	}
	if _, err := backUp(t.TempDir()); err == nil {
		t.Error("a damaged store was backed up")
	}
}
