//go:build unix

package simulation

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/storage"
)

const rowsPerPart = 1000

// populate makes a store whose every part came with a commit of its own, and whose log goes on for as
// long after the last checkpoint as it can. The tables share the objects of the first, as clones would.
func populate(b *testing.B, tables, partsEach int) storage.Bucket {
	const afterCheckpoint = 999
	bucket := storage.NewMemory()
	p := alone(b, wiring{bucket: bucket, options: catalog.Options{CheckpointEvery: 1 << 30}})
	defer p.stop()
	for i := range tables {
		must(b, p.run(fmt.Sprintf("CREATE TABLE t%d (k UInt64, at DateTime, s String) ENGINE = MergeTree PARTITION BY intDiv(k, %d) ORDER BY k", i, rowsPerPart)))
	}
	for i := range partsEach {
		must(b, p.run(fmt.Sprintf("INSERT INTO t0 SELECT number, number, toString(number) FROM numbers(%d, %d)", i*rowsPerPart, rowsPerPart)))
	}
	all, left := p.catalog.Current().AllTables(), (tables-1)*partsEach
	for _, part := range all[0].Parts() {
		for _, t := range all[1:] {
			tx := p.catalog.Current().Begin("insert")
			tx.Write(t.ID).Add = []catalog.Part{*part}
			_, err := p.catalog.Commit(b.Context(), tx)
			must(b, err)
			if left--; left == afterCheckpoint {
				must(b, p.catalog.Checkpoint(b.Context()))
			}
		}
	}
	return bucket
}

func toFolder(b *testing.B, bucket storage.Bucket) string {
	folder := b.TempDir()
	for object, err := range bucket.List(b.Context(), "", "") {
		must(b, err)
		data, err := bucket.Get(b.Context(), object.Key)
		must(b, err)
		name := filepath.Join(folder, object.Key)
		must(b, os.MkdirAll(filepath.Dir(name), 0o700))
		must(b, os.WriteFile(name, data, 0o600))
	}
	return folder
}

// reportCPU adds the whole process's time on all cores, background work included.
func reportCPU(b *testing.B) (done func()) {
	spent := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	began := spent()
	return func() { b.ReportMetric(float64(spent()-began)/float64(b.N), "cpu-ns/op") }
}

// BenchmarkScale compares a store of one table and one part with one of 1,000 tables, 100,000 parts and
// 101,000 commits. Statements are timed over HTTP on a folder, and also by themselves on a bucket in
// memory, where no disk or network hides what the catalog's size costs.
func BenchmarkScale(b *testing.B) {
	for _, size := range []struct {
		name              string
		tables, partsEach int
	}{{"empty", 1, 1}, {"large", 1000, 100}} {
		b.Run(size.name, func(b *testing.B) {
			bucket := populate(b, size.tables, size.partsEach)
			config := server.Config{Store: toFolder(b, bucket)}
			b.Run("start", func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					s := servertest.Start(b, config)
					s.Expect("SELECT s FROM t0 WHERE k = 7", "7")
					b.StopTimer()
					s.Stop()
					b.StartTimer()
				}
			})
			measure := func(where string, run func(statement string) error) {
				b.Run(where+"/query", func(b *testing.B) {
					defer reportCPU(b)()
					for i := 0; b.Loop(); i++ {
						must(b, run(fmt.Sprint("SELECT s FROM t0 WHERE k = ", i*7919%(size.partsEach*rowsPerPart))))
					}
				})
				b.Run(where+"/commit", func(b *testing.B) {
					defer reportCPU(b)()
					for b.Loop() {
						must(b, run("INSERT INTO t0 VALUES (7, 7, '7')"))
					}
				})
			}
			s := servertest.Start(b, config)
			measure("folder", func(statement string) error { _, err := s.Try(b.Context(), statement); return err })
			s.Stop()
			p := alone(b, wiring{bucket: bucket})
			defer p.stop()
			measure("memory", func(statement string) error { return p.run(statement) })
		})
	}
}
