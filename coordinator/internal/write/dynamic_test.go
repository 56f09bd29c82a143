package write_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/storage"
)

// schemaless takes the table's settings as names and values in turn.
func schemaless(set ...string) *catalog.Definition {
	d := plain("k UInt32")
	d.Settings = map[string]string{"enable_dynamic_columns": "1"}
	for pair := range slices.Chunk(set, 2) {
		d.Settings[pair[0]] = pair[1]
	}
	return d
}

func (n *node) send(documents string, set ...string) (uint64, error) {
	return n.load("JSONEachRow", strings.NewReader(documents), set...)
}

// readColumn passes on a column's values, in the order of the parts.
func (n *node) readColumn(columnName string, each func(*column.Vector, int)) {
	s := n.statement()
	t := s.Snapshot.Table(name)
	schema := must(table.Of(t))
	node := schema.ScanOf([]int{must(schema.Position(columnName))})
	node.Relation = &table.Relation{Table: t.ID}
	query := &job.Job{Snapshot: s.Snapshot.Commit, Session: *s.Session, Query: &job.Query{Plan: job.Plan{Root: node}}}
	must(n.worker.Run(context.Background(), query, job.Streams{Rows: func(batch column.Batch) error {
		for row := range batch.Rows {
			each(batch.Columns[0], row)
		}
		return nil
	}}))
}

func (n *node) documents() (all []string) {
	n.readColumn(dynamic.DocumentColumn, func(v *column.Vector, row int) { all = append(all, string(v.Bytes(row))) })
	return all
}

// expectDocuments checks the table before and after a merge.
func (n *node) expectDocuments(want string) {
	n.tb.Helper()
	for range 2 {
		if got := sorted(n.documents()); got != want {
			n.tb.Errorf("the table holds %.400s, want %.400s", got, want)
		}
		n.ok(n.check())
		n.ok(n.optimize())
	}
}

// folded returns the names of the columns that the table's first part has folded.
func (n *node) folded() (names []string) {
	t := n.table()
	p := t.Parts()[0]
	object := storage.NewStore(n.bucket, nil, n.catalog.StoreID()).Open(p.Key, p.Size)
	reader := must(part.Open(context.Background(), object, p.FooterOffset, p.FooterLength))
	for _, c := range t.Columns {
		id, _ := p.StoredID(c.ID)
		if info, _ := reader.Info(uint32(id)); info.Folded {
			names = append(names, c.Name)
		}
	}
	return names
}

// Each race is run with a body that is kept and parsed again, and with one that is too large for that.
func TestWritersThatAddPathsAtOnce(t *testing.T) {
	const big = "9007199254740993"
	for _, c := range []struct {
		name, setting, before, mine, meanwhile, want string
	}{
		{"different paths", "", "", `"a":1,"b":"x"`, `"c":true,"d":2`, `{"k":1,"a":1,"b":"x"} {"k":2,"c":true,"d":2}`},
		{"the same paths in another order", "", "", `"a":1,"b":2`, `"b":3,"a":4`, `{"k":1,"b":2,"a":1} {"k":2,"b":3,"a":4}`},
		{"an integer after a float", "", "", `"a":1`, `"a":0.5`, `{"k":1,"a":1} {"k":2,"a":0.5}`},
		{"a float after an integer", "", "", `"a":0.5`, `"a":1`, `{"k":1,"a":0.5} {"k":2,"a":1}`},
		{"a number after a string", "", "", `"a":1`, `"a":"x"`, `{"k":1,"a":"1"} {"k":2,"a":"x"}`},
		{"a string after a number", "", "", `"a":"x","b":1`, `"a":1`, `{"k":2,"a":1}`},
		{"the same, as text", "dynamic_type_conflict 'string'", "", `"a":"x"`, `"a":[1]`, `{"k":1,"a":"x"} {"k":2,"a":"[1]"}`},
		{"the last room", "max_dynamic_columns 1", "", `"a":1`, `"b":2`, `{"k":1,"a":1} {"k":2,"b":2}`},
		{"both widen", "", `"a":1`, `"a":0.5`, `"a":1.5`, `{"k":0,"a":1} {"k":1,"a":0.5} {"k":2,"a":1.5}`},
		{"widening past a small integer", "", `"a":1`, `"a":0.5`, `"a":2`, `{"k":0,"a":1} {"k":1,"a":0.5} {"k":2,"a":2}`},
		{"widening past a large integer", "", `"a":1`, `"a":0.5`, `"a":` + big, `{"k":0,"a":1} {"k":2,"a":` + big + `}`},
		{"a large integer after widening", "", `"a":1`, `"a":` + big, `"a":0.5`, `{"k":0,"a":1} {"k":2,"a":0.5}`},
	} {
		for _, padding := range []int{0, 300 << 10} {
			for _, uniqueKey := range []string{"", "k"} {
				t.Run(fmt.Sprint(c.name, "/", padding, uniqueKey), func(t *testing.T) {
					definition := schemaless(strings.Fields(c.setting)...)
					definition.UniqueKey = uniqueKey
					a, b := pair(t, definition)
					if c.before != "" {
						a.ok(a.send(`{"k":0,` + c.before + `}`))
					}
					a.after(staging, func() { b.ok(b.send(`{"k":2,` + c.meanwhile + `}`)) })
					commit, err := a.send(`{"k":1,` + c.mine + `}` + strings.Repeat("\n", padding))
					if strings.Contains(c.want, `"k":1`) {
						a.ok(commit, err)
					} else {
						a.refused(fault.TypeMismatch, "Path a has the type")(commit, err)
					}
					b.expectDocuments(c.want)
				})
			}
		}
	}
}

func TestDroppedValuesNeverReturn(t *testing.T) {
	a, b := pair(t, schemaless())
	a.ok(a.send(`{"k":0,"a":"old","b":1}`))
	a.after(staging, func() { b.alter(func(d *catalog.Definition) { d.Columns = slices.Delete(d.Columns, 1, 2) }) })
	a.ok(a.send(`{"k":1,"a":"new"}` + strings.Repeat(" ", 300<<10)))
	b.expectDocuments(`{"k":0,"b":1} {"k":1,"a":"new"}`)
}

func TestSmallInsertsFailAloneWithTheirColumns(t *testing.T) {
	definition := schemaless()
	definition.UniqueKey = "k"
	a, b := pair(t, definition)
	a.ok(a.send(`{"k":0,"n":0}`))
	var group sync.WaitGroup
	want := []string{`{"k":0,"n":0}`}
	for i := 1; i <= 40; i++ {
		n, document := []*node{a, b}[i%2], fmt.Sprintf(`{"k":%d,"n":%d,"own%d":%d}`, i, i, i, i)
		if i%4 == 0 {
			group.Go(func() { n.refused(fault.TypeMismatch, "row 2")(n.send(`{"lost":1}{"n":true}`)) })
		}
		want = append(want, document)
		group.Go(func() { n.ok(n.send(document)) })
	}
	group.Wait()
	if a.expectDocuments(sorted(want)); a.table().Column("lost") != nil {
		t.Error("a refused insert left a column")
	}
}

func TestIDsAsKeysLoseNoRow(t *testing.T) {
	n, _ := pair(t, schemaless("max_dynamic_columns", "50"))
	var want []string
	for i := range 3000 {
		want = append(want, fmt.Sprintf(`{"k":%d,"by":{"u%d":%d}}`, i, i, i))
	}
	n.ok(n.send(strings.Join(want, "\n")))
	if got := n.table(); len(got.Columns) != 52 || got.PartCount() != 1 {
		t.Errorf("the table has %d columns and %d parts", len(got.Columns), got.PartCount())
	}
	n.expectDocuments(sorted(want))
}

func TestMergesFoldByDensityAndUse(t *testing.T) {
	n, _ := pair(t, schemaless())
	expect := func(want ...string) {
		t.Helper()
		if n.ok(n.optimize()); !slices.Equal(n.folded(), want) {
			t.Errorf("folded %v, want %v", n.folded(), want)
		}
	}
	n.ok(n.send(`{"a":1,"b":1}`))
	expect()
	n.ok(n.send(strings.Repeat("{}", 100)))
	expect("a", "b")
	n.ok(n.send(strings.Repeat(`{"a":1}`, 20)))
	expect("b")
	for range 10 {
		n.readColumn("b", func(*column.Vector, int) {})
	}
	n.ok(n.send("{}"))
	expect()
}

// randomDocument returns one that has no dotted key, null member or empty value, and one type at each path.
func randomDocument(random *rand.Rand, depth int) map[string]any {
	scalars := []func() any{
		func() any { return float64(random.IntN(2000) - 1000) },
		func() any { return float64(random.IntN(100)) / float64(1+3*random.IntN(2)) },
		func() any { return random.IntN(2) == 0 },
		func() any {
			return []string{"", "x", "é\"\\\n", "[1]", strings.Repeat("y", random.IntN(70))}[random.IntN(5)]
		},
	}
	document := map[string]any{}
	for range 1 + random.IntN(4) {
		number := int(random.ExpFloat64() * 6)
		key, scalar := fmt.Sprint("p", number), scalars[number%len(scalars)]
		switch number % 7 {
		case 1:
			if depth < 2 {
				document[key] = randomDocument(random, depth+1)
			}
		case 3:
			document[key] = []any{scalar(), nil, scalar()}[:1+random.IntN(3)]
		case 5:
			document[key] = []any{map[string]any{"x": scalar()}, map[string]any{"y": []any{scalar()}}}
		case 6:
			document[key] = []any{scalar(), []any{scalar()}}
		default:
			document[key] = scalar()
		}
	}
	document["z"] = true
	return document
}

func TestRandomDocumentsComeBackEqual(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 6))
		definition := schemaless("index_granularity", fmt.Sprint(1+random.IntN(200)), "max_dynamic_columns", []string{"5", "2000", "60"}[seed%3])
		definition.UniqueKey, definition.PartitionBy = "k", []string{"", "k % 3"}[seed%2]
		n, _ := pair(t, definition)
		want := map[float64]map[string]any{}
		for step := range 10 {
			var body strings.Builder
			for range 1 + random.IntN(1<<random.IntN(10)) {
				document, k := randomDocument(random, 0), float64(random.IntN(1500))
				document["k"], want[k] = k, document
				body.Write(must(json.Marshal(document)))
			}
			n.ok(n.send(body.String()))
			switch columns := n.table().Columns; random.IntN(4) {
			case 0:
				n.ok(n.delete(fmt.Sprint("k % 10 = ", step)))
				maps.DeleteFunc(want, func(k float64, _ map[string]any) bool { return int(k)%10 == step })
			case 1:
				for range 10 {
					n.readColumn(columns[len(columns)/2].Name, func(*column.Vector, int) {})
				}
				fallthrough
			case 2:
				n.ok(n.mergeOnce())
			}
			got := map[float64]map[string]any{}
			for _, text := range n.documents() {
				var document map[string]any
				must(0, json.Unmarshal([]byte(text), &document))
				if got[document["k"].(float64)] = document; !reflect.DeepEqual(document, want[document["k"].(float64)]) {
					t.Fatalf("seed %d, step %d: got %s, want %v", seed, step, text, want[document["k"].(float64)])
				}
			}
			if len(got) != len(want) {
				t.Fatalf("seed %d, step %d: got %d documents, want %d", seed, step, len(got), len(want))
			}
		}
		n.ok(n.check())
	}
}

// BenchmarkManyPaths loads and merges a million documents with 100,000 distinct paths. The memory
// that it reports is all that the process holds, with the stored parts.
func BenchmarkManyPaths(b *testing.B) {
	const inserts, documents, paths, limit = 4, 1_000_000, 100_000, 1 << 30
	var peak uint64
	var watching sync.WaitGroup
	ctx, stop := context.WithCancel(b.Context())
	runtime.GC()
	watching.Go(func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
		}
	})
	for b.Loop() {
		n, _ := pair(b, schemaless())
		for insert := range uint64(inserts) {
			body, pipe := io.Pipe()
			go func() {
				random, out := rand.New(rand.NewPCG(insert, 0)), bufio.NewWriterSize(pipe, 1<<16)
				for range documents / inserts {
					fmt.Fprintf(out, `{"k":%d,"level":"info","user":{"u%d":{"seen":%d}},"tag":{"t%d":"on"}}`+"\n",
						random.Uint32(), random.IntN(paths/2), random.IntN(1000), random.IntN(paths/2))
				}
				pipe.CloseWithError(out.Flush())
			}()
			n.ok(n.load("JSONEachRow", body))
		}
		if n.ok(n.optimize()); n.table().LiveRows() != documents || n.table().PartCount() != 1 {
			b.Fatalf("the table has %d rows in %d parts", n.table().LiveRows(), n.table().PartCount())
		}
	}
	stop()
	watching.Wait()
	if b.ReportMetric(float64(peak>>20), "peak-MiB"); peak > limit {
		b.Errorf("it took %d MiB", peak>>20)
	}
}
