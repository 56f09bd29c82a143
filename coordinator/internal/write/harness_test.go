package write_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/internal/testhook"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/worker"
)

// node is a coordinator's writer with a worker of its own. All its statements are about the table t.
type node struct {
	*write.Writer
	tb      testing.TB
	bucket  *testenv.Faulty
	catalog *catalog.Catalog
	worker  *worker.Worker

	mu sync.Mutex
	// hook, if set, is called when a job has run, before its result is used.
	hook func(*job.Job)
}

var name = catalog.Name{Database: catalog.DefaultDatabase, Table: "t"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start opens a store, with background merges stopped.
func start(tb testing.TB, bucket storage.Bucket, disabled ...catalog.Rule) *node {
	n := &node{tb: tb, bucket: testenv.NewFaulty(bucket)}
	n.catalog = must(catalog.Open(testhook.WithoutRules(tb.Context(), disabled...), n.bucket, catalog.Options{}))
	n.worker = worker.New(worker.Config{Catalog: n.catalog, Hot: storage.NewStore(n.bucket, nil, n.catalog.StoreID())})
	n.Writer = write.New(n.catalog, n)
	n.Merges.SetStopped(merge.AllTables, true)
	tb.Cleanup(n.stop)
	return n
}

// pair returns two nodes on a new store that has the table.
func pair(tb testing.TB, definition *catalog.Definition, disabled ...catalog.Rule) (a, b *node) {
	bucket := storage.NewMemory()
	a = start(tb, bucket, disabled...)
	a.define(func(tx *catalog.Transaction) { tx.CreateTable(name, definition) })
	return a, start(tb, bucket, disabled...)
}

func (n *node) stop() {
	n.Close()
	n.catalog.Close()
}

// Run passes jobs and results through their encoding, but for plans, to show that they are plain data.
func (n *node) Run(ctx context.Context, j *job.Job, streams job.Streams) (*job.Result, error) {
	if j.Delete == nil && (j.Insert == nil || j.Insert.Inputs[0].Select == nil) {
		j = recoded(j)
	}
	result, err := n.worker.Run(ctx, j, streams)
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
	decoded := new(T)
	must(0, catalog.Unmarshal(must(catalog.Marshal(value)), decoded))
	return decoded
}

func (n *node) setHook(hook func(*job.Job)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hook = hook
}

func staging(j *job.Job) bool  { return j.Insert != nil }
func planning(j *job.Job) bool { return j.Insert == nil }

// after runs something once, between the next job that matches and the use of its result.
func (n *node) after(matches func(*job.Job) bool, meanwhile func()) {
	n.setHook(func(j *job.Job) {
		if matches(j) {
			n.setHook(nil)
			meanwhile()
		}
	})
}

// columns parses "a UInt8, b String DEFAULT 'x'".
func columns(text string) (parsed []catalog.Column) {
	for _, c := range must(sql.ParseColumns(text)) {
		declared := catalog.Column{Name: c.Name, Type: c.Type, DefaultKind: string(c.DefaultKind)}
		if c.Default != nil {
			declared.Default = sql.Format(c.Default)
		}
		parsed = append(parsed, declared)
	}
	return parsed
}

// keyed is a table whose key, sort key and partition are independent.
func keyed() *catalog.Definition {
	return &catalog.Definition{
		Engine: "UniqueMergeTree", EngineArgs: []string{"v", "gone"}, Columns: columns("k UInt32, v UInt32, gone UInt8, p UInt8, s String"),
		PartitionBy: "p", OrderBy: "s", UniqueKey: "k",
	}
}

func plain(structure string) *catalog.Definition {
	return &catalog.Definition{Engine: "MergeTree", Columns: columns(structure), OrderBy: "k"}
}

func (n *node) define(change func(*catalog.Transaction)) {
	tx := must(n.catalog.Latest(context.Background())).Begin("define")
	change(tx)
	if result := must(n.catalog.Commit(context.Background(), tx)); result.Outcome != catalog.Accepted {
		n.tb.Errorf("a definition was not accepted: %v", result.Outcome)
	}
}

func (n *node) alter(change func(*catalog.Definition)) {
	t := n.table()
	next := t.Clone()
	change(next)
	n.define(func(tx *catalog.Transaction) {
		tx.Tables = []catalog.TableChange{{Action: catalog.Alter, Table: t.ID, Definition: next}}
	})
}

func (n *node) drop() {
	id := n.table().ID
	n.define(func(tx *catalog.Transaction) { tx.Tables = []catalog.TableChange{{Action: catalog.Drop, Table: id}} })
}

func (n *node) table() *catalog.Table { return n.statement().Snapshot.Table(name) }

// statement takes settings as names and values in turn.
func (n *node) statement(set ...string) write.Statement {
	values := settings.Values{}
	for pair := range slices.Chunk(set, 2) {
		values = must(values.With(pair[0], pair[1]))
	}
	return write.Statement{Session: &function.Session{Now: time.Now(), Settings: values}, Snapshot: must(n.catalog.Latest(context.Background()))}
}

func (n *node) ok(_ uint64, err error) {
	n.tb.Helper()
	if err != nil {
		n.tb.Errorf("a statement failed: %v", err)
	}
}

func (n *node) load(format string, body io.Reader, set ...string) (uint64, error) {
	s := n.statement(set...)
	return n.Insert(context.Background(), s, write.Insert{Table: s.Snapshot.Table(name).ID, Format: format, Body: body})
}

func (n *node) values(rows string, set ...string) (uint64, error) {
	return n.load("Values", strings.NewReader(rows), set...)
}

func (n *node) insert(inserts ...string) {
	n.tb.Helper()
	for _, rows := range inserts {
		n.ok(n.values(rows))
	}
}

func selecting(s write.Statement, id catalog.TableID, query string) write.Insert {
	return write.Insert{Table: id, Select: must((&bind.Binder{Session: s.Session}).Query(must(sql.ParseQuery(query)))).Root}
}

func (n *node) insertSelect(query string, set ...string) (uint64, error) {
	s := n.statement(set...)
	return n.Insert(context.Background(), s, selecting(s, s.Snapshot.Table(name).ID, query))
}

func (n *node) delete(where string) (uint64, error) {
	s := n.statement()
	return n.Delete(context.Background(), s, n.table().ID, table.Selection{}, func(_ *catalog.Snapshot, columns []bind.Column) (*expr.Expr, error) {
		return (&bind.Binder{Session: s.Session}).ExpressionOver(must(sql.ParseExpression(where)), columns)
	})
}

func (n *node) optimize() (uint64, error) {
	return n.Optimize(context.Background(), n.statement(), n.table().ID, table.Selection{}, true)
}

// mergeOnce makes one attempt to merge each partition, as the background does.
func (n *node) mergeOnce() (uint64, error) {
	s := n.statement()
	t := s.Snapshot.Table(name)
	_, err := n.Merges.Run(context.Background(), merge.Request{Session: s.Session, Snapshot: s.Snapshot, Table: t.ID, Groups: merge.Whole(t.Parts())})
	return 0, err
}

func (n *node) check() (uint64, error) {
	return n.Check(context.Background(), n.statement(), n.table().ID, table.Selection{})
}

// rows returns the table's rows as Values would spell them, in the order of its parts.
func (n *node) rows(final bool) (rows []string) {
	s := n.statement()
	t := s.Snapshot.Table(name)
	schema := must(table.Of(t))
	node := schema.ScanOf(schema.StoredPositions())
	node.Relation = &table.Relation{Table: t.ID, Final: final}
	tuple := column.TupleOf(node.Types()...)
	spell := textcodec.NewPrinter(tuple, textcodec.Quoted, textcodec.NewOptions(nil))
	query := &job.Job{Snapshot: s.Snapshot.Commit, Session: *s.Session, Query: &job.Query{Plan: job.Plan{Root: node}}}
	must(n.worker.Run(context.Background(), query, job.Streams{Rows: func(batch column.Batch) error {
		tuples := column.FromFields(tuple, batch.Rows, batch.Flatten(nil).Columns)
		for row := range batch.Rows {
			rows = append(rows, string(spell(nil, tuples, row)))
		}
		return nil
	}}))
	return rows
}

func sorted(rows []string) string { return strings.Join(slices.Sorted(slices.Values(rows)), " ") }

// expect checks the table's rows, in the order of their text, and all that it stores.
func (n *node) expect(want string) {
	n.tb.Helper()
	if got := sorted(n.rows(false)); got != want {
		n.tb.Errorf("the table holds %.400s, want %.400s", got, want)
	}
	n.ok(n.check())
}

// refused returns a check that a statement fails with a code and some words.
func (n *node) refused(code fault.Code, words string) func(uint64, error) {
	return func(_ uint64, err error) {
		n.tb.Helper()
		if !fault.Is(err, code) || !strings.Contains(err.Error(), words) {
			n.tb.Errorf("got the error %v (%v), want %v with %q", err, fault.CodeOf(err), code, words)
		}
	}
}

// eventually waits for something that another goroutine brings about.
func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited in vain until %s", what)
		}
	}
}
