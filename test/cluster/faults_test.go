//go:build unix

package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fleet is a coordinator and workers that a test harms and then mends.
type fleet struct {
	*Cluster
	main    *Node
	workers []*Node
}

func startFleet(t *testing.T) *fleet {
	f := &fleet{Cluster: Start(t)}
	f.main, f.workers = f.Coordinator(), []*Node{f.Worker(), f.Worker()}
	f.main.AwaitWorkers(2)
	return f
}

// harms are ways to lose a worker's job. Each returns its cure.
var harms = map[string]func(f *fleet, worker int) (cure func()){
	"killed worker": func(f *fleet, worker int) func() {
		f.workers[worker].Kill()
		return func() { f.workers[worker] = f.Worker() }
	},
	"frozen worker": func(f *fleet, worker int) func() {
		f.workers[worker].Freeze()
		return f.workers[worker].Thaw
	},
	"wiped NATS": func(f *fleet, _ int) func() {
		f.NATS.Kill()
		return f.StartNATS
	},
	"frozen NATS": func(f *fleet, _ int) func() {
		f.NATS.Freeze()
		return f.NATS.Thaw
	},
}

// busy waits for a worker to be running a job, and returns it.
func (f *fleet) busy(t *testing.T) (worker int) {
	Eventually(t, "a worker has a job", func() bool {
		worker = slices.IndexFunc(f.workers, func(n *Node) bool { return n.Metric("esker_worker_jobs_running") > 0 })
		return worker >= 0
	})
	return worker
}

func (f *fleet) post(t *testing.T, query string, body io.Reader) *http.Response {
	// Compressed, a whole answer could fit in the socket's buffers.
	client := http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	response, err := client.Post(f.main.URL+"/?query="+url.QueryEscape(query), "text/plain", body)
	if err != nil {
		t.Error(err)
		return &http.Response{Body: http.NoBody}
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		t.Errorf("%s: %s", query, text)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// Each statement is held in mid-course by its client, so that the harm is sure to strike it there.
func TestAStatementOutlivesItsWorker(t *testing.T) {
	const rows = 300_000
	t.Parallel()
	f := startFleet(t)
	f.main.Run("CREATE TABLE t (k UInt64) ENGINE = MergeTree ORDER BY k")
	f.main.Run("CREATE TABLE copies (k UInt64) ENGINE = MergeTree ORDER BY k")
	f.main.Run(fmt.Sprintf("INSERT INTO t SELECT number FROM numbers(%d)", rows))
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			f.main.AwaitWorkers(2)
			f.main.Run("TRUNCATE copies")
			Eventually(t, "the workers rest", func() bool {
				return !slices.ContainsFunc(f.workers, func(n *Node) bool { return n.Metric("esker_worker_jobs_running") > 0 })
			})
			retried := f.main.Metric("esker_jobs_retried_total")
			source, sink := io.Pipe()
			var inserting sync.WaitGroup
			inserting.Go(func() { f.post(t, "INSERT INTO copies FORMAT TSV", source) })
			send := func(from, to int) {
				out := bufio.NewWriter(sink)
				for k := from; k < to; k++ {
					_, _ = fmt.Fprintln(out, k)
				}
				if err := out.Flush(); err != nil {
					t.Error(err)
				}
			}
			send(0, rows-1000)
			worker := f.busy(t)
			// Each worker gets half of the table, which is far more than any buffer on the way holds.
			lines := bufio.NewScanner(f.post(t, "SELECT k, repeat('x', 200 + k % 2) FROM t", nil).Body)

			cure := harm(f, worker)
			send(rows-1000, rows)
			_ = sink.Close()
			seen, count := make([]bool, rows), 0
			for ; lines.Scan(); count++ {
				text, _, _ := strings.Cut(lines.Text(), "\t")
				if k, err := strconv.Atoi(text); err != nil || seen[k] {
					t.Fatalf("row %d is %.200q, which is wrong or repeated", count, lines.Text())
				} else {
					seen[k] = true
				}
			}
			inserting.Wait()
			if lost := f.main.Metric("esker_jobs_retried_total") - retried; count != rows || lost < 2 {
				t.Errorf("got %d rows after %v retries: %v", count, lost, lines.Err())
			}
			const check = "SELECT count(), uniqExact(k), max(k) FROM copies SETTINGS distributed_min_rows = 1000"
			f.main.Expect(check, fmt.Sprintf("%d\t%[1]d\t%d", rows, rows-1))
			cure()
		})
	}
	f.main.AwaitWorkers(2)
}

func TestSIGTERMDrainsAWorker(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	f.main.Run("CREATE TABLE t (k UInt64) ENGINE = MergeTree ORDER BY k")
	source, sink := io.Pipe()
	var inserting sync.WaitGroup
	inserting.Go(func() { f.post(t, "INSERT INTO t FORMAT TSV", source) })
	_, _ = io.WriteString(sink, strings.Repeat("1\n", 1<<20))
	worker := f.workers[f.busy(t)]
	worker.Terminate()
	f.main.AwaitWorkers(1)
	_ = sink.Close()
	inserting.Wait()
	f.main.Expect("SELECT sum(k) FROM t", strconv.Itoa(1<<20))
	if code := worker.ExitCode(); code != 0 || strings.Count(f.main.Log(), "lost a job") > 0 {
		t.Errorf("the worker ended with %d, or lost its job", code)
	}
}

// Each upsert raises all of one writer's keys to the next version, and is logged in a plain table
// under a token. So every snapshot has each key once and one version for each writer.
func TestUpsertsMergesAndQueriesGoOnThroughFaults(t *testing.T) {
	const keys, writers = 5000, 2
	t.Parallel()
	f := startFleet(t)
	other := f.Coordinator()
	f.main.Run("CREATE TABLE u (w UInt8, k UInt64, v UInt64) ENGINE = UniqueMergeTree(v) ORDER BY k UNIQUE KEY (w, k)")
	f.main.Run("CREATE TABLE log (w UInt8, v UInt64) ENGINE = MergeTree ORDER BY v")
	var versions [writers]atomic.Int64
	var checks atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for w, preferred := range []*Node{f.main, other} {
		// The other coordinator gets killed, and a client then repeats its statement on this one.
		write := func(statement string) {
			if _, err := preferred.Try(t.Context(), statement); err != nil && preferred == f.main {
				t.Errorf("%s: %v", statement, err)
			} else if err != nil {
				if _, err := f.main.Try(t.Context(), statement); err != nil {
					t.Errorf("%s: %v", statement, err)
				}
			}
		}
		running.Go(func() {
			for v := 1; ctx.Err() == nil; v++ {
				write(fmt.Sprintf("INSERT INTO u SELECT %d, number, %d FROM numbers(%d)", w, v, keys))
				write(fmt.Sprintf("INSERT INTO log SETTINGS insert_deduplication_token = '%d-%d' VALUES (%[1]d, %[2]d)", w, v))
				versions[w].Store(int64(v))
			}
		})
	}
	running.Go(func() {
		query := fmt.Sprintf("SELECT w, count() c, uniqExact(k) n, uniqExact(v) vs FROM u GROUP BY w HAVING c != %d OR n != c OR vs != 1", keys)
		for ; ctx.Err() == nil; checks.Add(1) {
			if got, err := f.main.Try(t.Context(), query, "distributed_min_rows", "0"); got != "" || err != nil {
				t.Errorf("a snapshot has %q, %v", got, err)
				return
			}
		}
	})
	advance := func() {
		first, second, checked := versions[0].Load(), versions[1].Load(), checks.Load()
		Eventually(t, "all clients have gone on", func() bool {
			return t.Failed() || versions[0].Load() > first+5 && versions[1].Load() > second+5 && checks.Load() > checked+1
		})
	}
	for _, harm := range harms {
		advance()
		cure := harm(f, f.busy(t))
		advance()
		cure()
		f.main.AwaitWorkers(2)
	}
	other.Freeze()
	first := versions[0].Load()
	Eventually(t, "writes pass a frozen coordinator", func() bool { return versions[0].Load() > first+2 })
	other.Thaw()
	advance()
	other.Kill()
	advance()
	stop()
	running.Wait()

	Eventually(t, "the merges end", func() bool { return f.main.Run("SELECT count() FROM system.merges") == "0" })
	for w := range versions {
		v := versions[w].Load()
		f.main.Expect(fmt.Sprint("SELECT count(), min(v), max(v) FROM u WHERE w = ", w), fmt.Sprintf("%d\t%d\t%[2]d", keys, v))
		f.main.Expect(fmt.Sprint("SELECT count(), uniqExact(v) FROM log WHERE w = ", w), fmt.Sprintf("%d\t%[1]d", v))
	}
	f.main.Expect("SELECT count() > 0 FROM system.jobs WHERE kind = 'merge' AND state = 'done' AND worker LIKE 'worker-%'", "1")
	f.main.Expect("CHECK TABLE u", "1")
}
