package export_test

import (
	"os"
	"testing"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/bus/embedded"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func TestBackgroundExportsTakeTurnsAcrossCoordinators(t *testing.T) {
	outside, err := embedded.Start("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(outside.Close)
	config := server.Config{Name: "a", Store: t.TempDir(), FilesDir: t.TempDir(), MaxExports: 1, NATS: bus.Options{URL: "nats://" + outside.Address().String()}}
	a := servertest.Start(t, config)
	config.Name = "b"
	b := servertest.Start(t, config)
	status := func(id string) string {
		return "SELECT state, progress = 1, error LIKE '%KILL JOB%' FROM system.jobs WHERE id = '" + id + "'"
	}

	a.Run("CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(1000)")
	endless := a.Run("INSERT INTO FUNCTION file('endless.csv') SELECT number FROM system.numbers WHERE number % 1000000 = 0 SETTINGS background = 1, max_threads = 1")
	b.Await(status(endless), "running\t0\t0")
	parted := b.Run("INSERT INTO FUNCTION file('{_partition_id}.parquet') PARTITION BY n % 2 SETTINGS background = 1 SELECT * FROM t ORDER BY n DESC LIMIT 900")
	b.Run("TRUNCATE TABLE t") // the export has its snapshot
	a.Await(status(parted), "queued\t0\t0")
	b.Run("KILL JOB '" + endless + "'")
	b.Await(status(endless), "failed\t0\t1")
	a.Await(status(parted), "done\t1\t0")
	a.Expect("SELECT count(), uniqExact(_file) FROM file('*.parquet')", "900\t2")

	broken := a.Run("INSERT INTO FUNCTION file('broken.csv') SELECT throwIf(number = 500000) FROM numbers(1000000) SETTINGS background = 1")
	a.Await(status(broken), "failed\t0\t0")
	if files, err := os.ReadDir(config.FilesDir); err != nil || len(files) != 2 {
		t.Errorf("the folder holds %v, %v", files, err)
	}
	a.Refuse("KILL JOB '"+broken+"'", fault.BadArguments)
}
