//go:build unix

package cluster

import (
	"bytes"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/eskerdb/esker/internal/casefile"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func TestMain(m *testing.M) { Main(m) }

// alternating returns a URL that gives each statement to the next coordinator, with some settings.
func alternating(t *testing.T, settings string, coordinators ...*Node) string {
	var turn atomic.Int64
	// A database stays with one coordinator after a RELOAD, which reaches the others late, or a FLUSH, since each has its own logs.
	var settled sync.Map
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		body, _ := io.ReadAll(r.In.Body) // a short one fails its statement
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
		next, database := coordinators[int(turn.Add(1))%len(coordinators)], r.In.URL.Query().Get("database")
		if kept, ok := settled.Load(database); ok {
			next = kept.(*Node)
		} else if bytes.HasPrefix(body, []byte("SYSTEM RELOAD")) || bytes.HasPrefix(body, []byte("SYSTEM FLUSH")) {
			settled.Store(database, next)
		}
		target, _ := url.Parse(next.URL)
		r.SetURL(target)
		r.Out.URL.RawQuery += "&" + settings
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// TestCases asks that the cluster get right whatever one process does.
func TestCases(t *testing.T) {
	c := Start(t)
	files := t.TempDir()
	first, second := c.Coordinator("--files-dir", files), c.Coordinator("--files-dir", files)
	workers := []*Node{c.Worker(), c.Worker(), c.Worker()}
	first.AwaitWorkers(3)
	second.AwaitWorkers(3)
	alone := servertest.Start(t, server.Config{}).URL
	for name, pattern := range map[string]string{"parts": "../cases/*/*.test ../cases/*/*/*.test", "keys": "../cases/queries/*.test ../cases/aggregates/*.test"} {
		divided := alternating(t, "distributed_min_rows=0&distributed_group_by="+name, first, second)
		for _, path := range glob(t, pattern) {
			t.Run(name+strings.TrimPrefix(path, "../cases"), func(t *testing.T) { runCase(t, path, divided, alone) })
		}
	}
	for _, coordinator := range []*Node{first, second} {
		if n := coordinator.Metric("esker_jobs_unsendable_total"); n > 0 || strings.Contains(coordinator.Log(), `"ERROR"`) {
			t.Errorf("%s could not send %v jobs, or logged an error", coordinator.Name, n)
		}
	}
	for _, worker := range workers {
		if worker.Metric("esker_worker_jobs_total") == 0 || strings.Contains(worker.Log(), `"ERROR"`) {
			t.Errorf("%s ran no job, or logged an error", worker.Name)
		}
	}
}

func glob(t *testing.T, patterns string) (paths []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		found, err := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func runCase(t *testing.T, path, divided, alone string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	failuresOn := func(url string) []casefile.Failure {
		blocks, err := casefile.Parse(string(text))
		if err != nil {
			t.Fatal(err)
		}
		failures, err := casefile.Run(t.Context(), url, blocks)
		if err != nil {
			t.Fatal(err)
		}
		return failures
	}
	failures := failuresOn(divided)
	if len(failures) == 0 {
		return
	}
	failsAlone := map[int]bool{} // those are for the test of one process to report
	for _, failure := range failuresOn(alone) {
		failsAlone[failure.Line] = true
	}
	for _, failure := range failures {
		if !failsAlone[failure.Line] {
			t.Error(failure.Report(path))
		}
	}
}
