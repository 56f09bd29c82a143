package view_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/bus/embedded"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/job/wire"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/testhook"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/worker"
)

// node is a coordinator with a worker of its own.
type node struct {
	tb          testing.TB
	catalog     *catalog.Catalog
	coordinator *coordinator.Coordinator
	worker      *worker.Worker

	mu sync.Mutex
	// hook, if set, is called when a job has run, before its result is used.
	hook func(*job.Job)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// nats serves every node, each under a prefix of its own, so that they meet only in the bucket.
var nats *embedded.Server

func TestMain(m *testing.M) {
	nats = must(embedded.Start(""))
	defer nats.Close()
	m.Run()
}

func start(tb testing.TB, bucket storage.Bucket, disabled ...catalog.Rule) *node {
	n := &node{tb: tb, catalog: must(catalog.Open(testhook.WithoutRules(tb.Context(), disabled...), bucket, catalog.Options{}))}
	n.worker = worker.New(worker.Config{Catalog: n.catalog, Hot: storage.NewStore(bucket, nil, n.catalog.StoreID())})
	conn := must(bus.Connect(nats.Client("n" + rand.Text())))
	dispatcher := must(bus.NewDispatcher(conn, bus.DispatcherConfig{Local: n, LocalShares: true}))
	n.coordinator = coordinator.New(coordinator.Config{Catalog: n.catalog, Cluster: dispatcher})
	tb.Cleanup(func() {
		n.coordinator.Close()
		dispatcher.Close()
		conn.Close()
		n.catalog.Close()
	})
	return n
}

// pair returns two nodes on a new store. They merge only when told to.
func pair(tb testing.TB, disabled ...catalog.Rule) (a, b *node) {
	bucket := storage.NewMemory()
	a, b = start(tb, bucket, disabled...), start(tb, bucket, disabled...)
	a.run("SYSTEM STOP MERGES")
	b.run("SYSTEM STOP MERGES")
	return a, b
}

// Run passes jobs and results through their encoding, as a cluster would.
func (n *node) Run(ctx context.Context, j *job.Job, streams job.Streams) (*job.Result, error) {
	result, err := n.worker.Run(ctx, recoded(j), streams)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	hook := n.hook
	n.mu.Unlock()
	if hook != nil {
		hook(j)
	}
	return recoded(result), nil
}

func recoded[T any](value *T) *T {
	data, err := wire.Marshal(value)
	if errors.Is(err, wire.ErrStaysHere) {
		return value
	}
	decoded := new(T)
	must(0, wire.Unmarshal(must(data, err), decoded))
	return decoded
}

func (n *node) setHook(hook func(*job.Job)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hook = hook
}

// after runs something once, between the next job that matches and the use of its result.
func (n *node) after(matches func(*job.Job) bool, meanwhile func()) (happened *bool) {
	happened = new(bool)
	n.setHook(func(j *job.Job) {
		if matches(j) {
			n.setHook(nil)
			meanwhile()
			*happened = true
		}
	})
	return happened
}

// answer collects a result, with commas between values and spaces between rows.
type answer struct {
	schema column.Schema
	rows   []string
}

func (a *answer) Begin(schema column.Schema, _ string, _ settings.Values) error {
	a.schema = schema
	return nil
}

func (a *answer) Rows(batch column.Batch) error {
	for row := range batch.Rows {
		values := make([]string, len(a.schema))
		for i, field := range a.schema {
			base, at := batch.Columns[i].Resolve(row)
			values[i] = string(textcodec.NewPrinter(field.Type, textcodec.Escaped, textcodec.NewOptions(nil))(nil, base, at))
		}
		a.rows = append(a.rows, strings.Join(values, ","))
	}
	return nil
}

func (a *answer) Totals(column.Batch) error { return nil }

func (n *node) try(statement string) (string, error) {
	ctx, out := context.Background(), new(answer)
	request := &coordinator.Request{Session: must(n.coordinator.Login(ctx, "default", "")), ID: rand.Text(), Body: strings.NewReader(statement), Progress: new(job.Progress)}
	_, err := n.coordinator.Execute(ctx, request, out)
	return strings.Join(out.rows, " "), err
}

// run runs statements, which semicolons at the ends of lines divide, and returns the last one's answer.
func (n *node) run(script string) (got string) {
	n.tb.Helper()
	for statement := range strings.SplitSeq(script, ";\n") {
		var err error
		if got, err = n.try(statement); err != nil {
			n.tb.Errorf("%.300s: %v", statement, err)
		}
	}
	return got
}

func (n *node) expect(query, want string) {
	n.tb.Helper()
	if got := n.run(query); got != want {
		n.tb.Errorf("%.300s\n got: %.600s\nwant: %.600s", query, got, want)
	}
}

func (n *node) refuse(statement string, code fault.Code, words string) {
	n.tb.Helper()
	if _, err := n.try(statement); !fault.Is(err, code) || !strings.Contains(err.Error(), words) {
		n.tb.Errorf("%.300s: got %v (%s), want %s with %q", statement, err, fault.CodeOf(err).Name(), code.Name(), words)
	}
}
