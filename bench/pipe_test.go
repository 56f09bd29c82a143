package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

var scale = flag.Float64("scale", 1, "multiplies the rows of the benchmarks that load a whole workload")

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func s3Function(store *testenv.S3, bucket, pattern string) string {
	return fmt.Sprintf("s3('%s/%s/%s', '%s', '%s')", store.Endpoint, bucket, pattern, testenv.AccessKey, testenv.SecretKey)
}

// BenchmarkPipeAgainstInsert loads the downloads workload by one INSERT a file, and then through a pipe
// from MinIO. MinIO shares the machine, so its work counts against the pipe.
func BenchmarkPipeAgainstInsert(b *testing.B) {
	w, err := readWorkload("workloads/downloads.toml")
	ok(b, err)
	dir, source := b.TempDir(), testenv.MinIO(b)
	s, bucket := servertest.Start(b, server.Config{FilesDir: dir}), source.NewBucket(b)
	text, data := templates{"scale": fmt.Sprint(*scale)}, w.Data[0]
	var paths []string
	for file := range data.Files {
		name := fmt.Sprint(file, ".parquet")
		s.Run("INSERT INTO FUNCTION file('" + name + "') " + text.with(templates{"file": strconv.Itoa(file)}).expand(data.Select))
		paths = append(paths, filepath.Join(dir, name))
		content, err := os.ReadFile(paths[file])
		ok(b, err)
		_, err = source.Client().PutObject(b.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &name, Body: strings.NewReader(string(content))})
		ok(b, err)
	}
	load := func(files map[string][]string) *setup {
		target := &setup{setupSpec: w.setup("esker"), endpoint: endpoint{s.URL, "d"}, text: text, times: map[string]time.Duration{}}
		ok(b, target.load(w.Data, files))
		return target
	}
	const totals = "SELECT count(), sum(cityHash64(filename)), (SELECT sum(count) FROM d.per_month) FROM d.t"
	var byInsert, byPipe time.Duration
	for b.Loop() {
		byInsert += load(map[string][]string{data.Name: paths}).times[data.Name]
		want := s.Run(totals)
		load(nil)
		start := time.Now()
		s.Run("CREATE PIPE d.p AS INSERT INTO d.raw SELECT * FROM " + s3Function(source, bucket, "*.parquet"))
		for s.Run("SELECT files_loaded + files_failed FROM system.pipes") != strconv.Itoa(data.Files) {
			time.Sleep(20 * time.Millisecond)
		}
		byPipe += time.Since(start)
		s.Expect(totals, want)
	}
	b.ReportMetric(byInsert.Seconds()/float64(b.N), "insert-s")
	b.ReportMetric(byPipe.Seconds()/float64(b.N), "pipe-s")
	b.ReportMetric(byPipe.Seconds()/byInsert.Seconds(), "pipe/insert")
}

// startDropping returns a function that drops a file into MinIO, and waits until a query has its row. The
// pipe's next listing is an hour away, so only MinIO's notification stream can bring the file.
func startDropping(tb testing.TB) (drop func() time.Duration) {
	source := testenv.MinIO(tb)
	s, bucket, dropped := servertest.Start(tb, server.Config{Store: source.NewLocation(tb)}), source.NewBucket(tb), 0
	s.Run(createSmall)
	s.Run("CREATE PIPE p SETTINGS poll_interval = 3600 AS INSERT INTO small SELECT * FROM " + s3Function(source, bucket, "in/*.csv"))
	time.Sleep(2 * time.Second) // a new pipe lists twice
	return func() time.Duration {
		start := time.Now()
		dropped++
		_, err := source.Client().PutObject(tb.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new(fmt.Sprintf("in/a+é %d.csv", dropped)), Body: strings.NewReader("1\n")})
		ok(tb, err)
		s.Await("SELECT count() FROM small", strconv.Itoa(dropped))
		return time.Since(start)
	}
}

func TestMinIOWakesAPipe(t *testing.T) {
	drop := startDropping(t)
	for range 3 {
		drop()
	}
}

// BenchmarkPipeLatency times a small file from the start of its PUT to the end of the first query that sees it.
func BenchmarkPipeLatency(b *testing.B) {
	drop := startDropping(b)
	var times []time.Duration
	for b.Loop() {
		times = append(times, drop())
	}
	slices.Sort(times)
	b.ReportMetric(1e3*times[len(times)/2].Seconds(), "median-ms")
	b.ReportMetric(1e3*times[len(times)-1].Seconds(), "worst-ms")
}

// BenchmarkIdlePipe counts the requests of a server whose pipe has nothing to do, for a minute each time.
func BenchmarkIdlePipe(b *testing.B) {
	counting := func(requests *atomic.Int64) *testenv.S3 {
		return testenv.FakeS3(b, func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				next.ServeHTTP(w, r)
			})
		})
	}
	var toStore, toSource atomic.Int64
	source := counting(&toSource)
	s, bucket := servertest.Start(b, server.Config{Store: counting(&toStore).NewLocation(b)}), source.NewBucket(b)
	s.Run("INSERT INTO FUNCTION " + s3Function(source, bucket, "{_partition_id}.csv") + " PARTITION BY n SELECT number AS n FROM numbers(500)")
	s.Run(createSmall)
	s.Run("CREATE PIPE p AS INSERT INTO small SELECT * FROM " + s3Function(source, bucket, "*.csv"))
	s.Await("SELECT count() FROM small", "500")
	time.Sleep(70 * time.Second) // for the ledger's fold, the first sweep, and for the pipe to learn that this store sends no notifications
	toStore.Store(0)
	toSource.Store(0)
	for b.Loop() {
		time.Sleep(time.Minute)
	}
	b.ReportMetric(float64(toSource.Load())/b.Elapsed().Hours(), "source-requests/h")
	b.ReportMetric(float64(toStore.Load())/b.Elapsed().Hours(), "store-requests/h")
}
