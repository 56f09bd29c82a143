//go:build unix

package main

import (
	"io"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/testenv"
)

// guildServer is the esker program on a store of the guild workload.
type guildServer struct {
	endpoint
	b              *testing.B
	workload       *workload
	text           templates
	program, store string
	process        *exec.Cmd
}

func loadGuild(b *testing.B) *guildServer {
	w, err := readWorkload("workloads/guild.toml")
	ok(b, err)
	g := &guildServer{
		b: b, workload: w, program: filepath.Join(b.TempDir(), "esker"), store: b.TempDir(),
		text: w.Text.with(w.setup("esker").Text).with(templates{"scale": strconv.FormatFloat(*scale, 'f', -1, 64)}),
	}
	ok(b, exec.Command("go", "build", "-o", g.program, "../cmd/esker").Run())
	g.start("SELECT 1")
	b.Cleanup(g.stop)
	g.run(w.setup("esker").Create[0])
	for file := range w.Data[0].Files {
		g.run("INSERT INTO t " + g.rows(0, file))
	}
	ok(b, g.settle())
	return g
}

func (g *guildServer) rows(set, file int) string {
	return g.text.with(templates{"file": strconv.Itoa(file)}).expand(g.workload.Data[set].Select)
}

func (g *guildServer) run(statement string) (answer string, took time.Duration) {
	answer, took, err := g.query(g.text.expand(statement))
	ok(g.b, err)
	return answer, took
}

// start returns the time from the start of the process to its first answer to a statement.
func (g *guildServer) start(statement string) time.Duration {
	address := testenv.FreeAddress(g.b)
	g.endpoint = endpoint{"http://" + address, "default"}
	g.process = exec.Command(g.program, "serve", "--store", g.store, "--listen", address, "--tcp-listen=", "--files-dir", g.b.TempDir(), "--cache-dir", g.b.TempDir())
	began := time.Now()
	ok(g.b, g.process.Start())
	for ; ; time.Sleep(time.Millisecond) {
		if _, _, err := g.query(g.text.expand(statement)); err == nil || time.Since(began) > time.Minute {
			ok(g.b, err)
			return time.Since(began)
		}
	}
}

func (g *guildServer) stop() {
	ok(g.b, g.process.Process.Signal(syscall.SIGTERM))
	ok(g.b, g.process.Wait())
}

func (g *guildServer) residentMiB() float64 {
	kilobytes, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(g.process.Process.Pid)).Output()
	ok(g.b, err)
	size, err := strconv.ParseFloat(strings.TrimSpace(string(kilobytes)), 64)
	ok(g.b, err)
	return size / 1024
}

func reportQuantile(b *testing.B, times []time.Duration, level float64, unit string) {
	slices.Sort(times)
	b.ReportMetric(1e3*times[int(level*float64(len(times)-1))].Seconds(), unit)
}

// BenchmarkSmallThings measures an idle server's memory, a start and the least query.
func BenchmarkSmallThings(b *testing.B) {
	const idleTime = 25 * time.Second
	g := loadGuild(b)
	for _, query := range g.workload.Queries {
		g.run(query)
	}
	time.Sleep(idleTime)
	afterWork := g.residentMiB()
	var starts, queries []time.Duration
	for b.Loop() {
		g.stop()
		starts = append(starts, g.start(g.workload.Queries["month_overview"]))
		for range 1000 {
			_, took := g.run("SELECT 1")
			queries = append(queries, took)
		}
	}
	g.stop()
	g.start("SELECT 1")
	time.Sleep(idleTime)
	b.ReportMetric(afterWork, "MiB-after-work")
	b.ReportMetric(g.residentMiB(), "MiB-after-start")
	reportQuantile(b, starts, 0.5, "first-answer-ms")
	reportQuantile(b, queries, 0.5, "select-1-ms")
}

// BenchmarkDashboards sends the guild queries in turn, 20 a second whether or not earlier ones have
// been answered, while a batch of upserts arrives every two seconds.
func BenchmarkDashboards(b *testing.B) {
	const queryGap, batchGap = 50 * time.Millisecond, 2 * time.Second
	g := loadGuild(b)
	batches := make([]string, g.workload.Data[1].Files)
	for file := range batches {
		var native strings.Builder
		statement := g.rows(1, file) + " FORMAT Native"
		_, err := g.post(url.Values{}, strings.NewReader(statement), int64(len(statement)), &native)
		ok(b, err)
		batches[file] = native.String()
	}
	const perBatch = int(batchGap / queryGap)
	times := make([]time.Duration, perBatch*len(batches))
	for b.Loop() {
		var running sync.WaitGroup
		began := time.Now()
		for i := range times {
			due := began.Add(time.Duration(i) * queryGap)
			if time.Sleep(time.Until(due)); i%perBatch == 0 {
				running.Go(func() {
					batch := batches[i/perBatch]
					if _, err := g.post(url.Values{"query": {"INSERT INTO t FORMAT Native"}}, strings.NewReader(batch), int64(len(batch)), io.Discard); err != nil {
						b.Error(err)
					}
				})
			}
			running.Go(func() {
				name := g.workload.queryOrder[i%len(g.workload.queryOrder)]
				if _, _, err := g.query(g.text.expand(g.workload.Queries[name])); err != nil {
					b.Error(err)
				}
				times[i] = time.Since(due)
			})
		}
		running.Wait()
	}
	reportQuantile(b, times, 0.5, "median-ms")
	reportQuantile(b, times, 0.99, "p99-ms")
}
