package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/part/parttest"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/skipindex"
	"github.com/eskerdb/esker/storage"
)

var session = &function.Session{}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call(name string, args ...*expr.Expr) *expr.Expr { return must(expr.Call(session, name, args...)) }
func number(n int64) *expr.Expr                       { return expr.Constant(column.Of(column.Int64, n)) }
func text(s string) *expr.Expr                        { return expr.Constant(column.OfStrings(s)) }

func in(key *expr.Expr, members *column.Vector) *expr.Expr {
	set := expr.NewSet(column.Batch{Columns: []*column.Vector{members}, Rows: members.Len()})
	return expr.In(column.UInt8.WithNullable(key.Type.Nullable), []*expr.Expr{key}, set)
}

func integers(rows int, value func(row int) int) *column.Vector {
	v, values := column.Make[int64](nil, column.Int64, rows)
	for row := range values {
		values[row] = int64(value(row))
	}
	return v
}

func texts(rows int, value func(row int) string) *column.Vector {
	b := column.NewBuilder(nil, column.String, rows)
	for row := range rows {
		b.AppendString(value(row))
	}
	return b.Vector()
}

// fixture is a table in a memory bucket, with a plain copy of its parts' rows.
type fixture struct {
	t           testing.TB
	store       *Store
	table       *Table
	granuleRows int
	parts       []*catalog.Part
	rows        []column.Batch
}

// newFixture names the columns c0, c1…
func newFixture(t testing.TB, granuleRows int, types ...*column.Type) *fixture {
	bucket := storage.NewMemory()
	f := &fixture{t: t, granuleRows: granuleRows, table: &Table{Name: "t", Session: session}}
	log := must(catalog.Open(t.Context(), bucket, catalog.Options{}))
	t.Cleanup(log.Close)
	f.store = &Store{Hot: storage.NewStore(bucket, nil, "test"), Bitmaps: log.Bitmaps(), Readers: part.NewCache(1 << 26)}
	for i, typ := range types {
		f.table.Columns = append(f.table.Columns, Column{Name: fmt.Sprint("c", i), ID: catalog.ColumnID(i + 1), Type: typ})
	}
	return f
}

func (f *fixture) column(i int) *expr.Expr { return expr.Column(i, f.table.Columns[i].Type) }

func (f *fixture) index(typeText string, granularity int, exprs ...*expr.Expr) {
	f.table.Indexes = append(f.table.Indexes, must(skipindex.New(typeText, typeText, granularity, exprs)))
}

// add writes a part of the table's first columns.
func (f *fixture) add(columns ...*column.Vector) *catalog.Part {
	batch, options := column.Batch{Columns: columns, Rows: columns[0].Len()}, part.Options{GranuleRows: f.granuleRows}
	p := &catalog.Part{ID: catalog.PartID(len(f.parts) + 1), Partition: "all", MinOrder: uint64(len(f.parts) + 1)}
	p.Key = catalog.NewPartKey(1)
	upload := must(f.store.Hot.Upload(f.t.Context(), p.Key))
	w := part.NewWriter(upload, options)
	for i, v := range columns {
		e := part.NewEncoder(uint32(f.table.Columns[i].ID), v.Type, options)
		e.Add(v)
		check(f.t, w.WriteColumn(e))
	}
	for _, index := range f.table.Indexes {
		builder, values := index.Builder(f.granuleRows), column.Batch{Columns: must(expr.NewEvaluator(index.Exprs...).Run(nil, batch))}
		builder.Add(values.Slice(0, batch.Rows/3+1).Columns)
		builder.AddRows(values.Columns, column.Sequence(nil, batch.Rows)[batch.Rows/3+1:])
		check(f.t, builder.Write(w, func(position int) uint32 { return uint32(f.table.Columns[position].ID) }))
	}
	summary := must(w.Close())
	check(f.t, upload.Commit())
	p.Size, p.FooterOffset, p.FooterLength, p.Rows, p.Stats = summary.Size, summary.FooterOffset, summary.FooterLength, summary.Rows, summary.Stats
	p.PartitionValue = PartitionValue(must(expr.NewEvaluator(f.table.PartitionKey...).Run(nil, batch)), 0)
	f.parts, f.rows = append(f.parts, p), append(f.rows, batch)
	return p
}

func (f *fixture) hide(p *catalog.Part, deleted, tombstones *roaring.Bitmap) {
	w := f.store.Bitmaps.NewWriter(1)
	p.Mask = w.Mask(deleted, tombstones)
	check(f.t, w.Flush(f.t.Context()))
}

// node scans all the columns, so that the conditions' numbering is the table's.
func (f *fixture) node(output int, conditions ...*expr.Expr) *plan.Scan {
	node := &plan.Scan{Filter: conditions, Output: output}
	for _, c := range f.table.Columns {
		node.Columns = append(node.Columns, plan.ScanColumn{Name: c.Name, Type: c.Type})
	}
	return node
}

func (f *fixture) open(ctx context.Context, node *plan.Scan, options Options) *Scan {
	s := must(New(ctx, f.store, f.table, f.parts, node, options))
	f.t.Cleanup(s.Close)
	return s
}

// drain reads a scan through two cursors, and returns its rows in order.
func drain(s *Scan) (column.Batch, error) {
	batches, errs := make([]column.Batch, len(s.tasks)), make([]error, 2)
	var readers sync.WaitGroup
	for i := range errs {
		readers.Go(func() {
			cursor, arena := s.Cursor(), new(column.Arena)
			defer arena.Free()
			for ; ; arena.Rewind(column.Mark{}) {
				batch, sequence, err := cursor(arena)
				if err != nil {
					if !errors.Is(err, io.EOF) {
						errs[i] = err
					}
					return
				}
				batches[sequence] = batch.Keep(nil)
			}
		})
	}
	readers.Wait()
	if err := errors.Join(errs...); err != nil {
		return column.Batch{}, err
	}
	all := column.NewBatchBuilder(nil, typesOf(s.node.Columns[:s.node.Output]), 0)
	for _, batch := range batches {
		all.Append(batch)
	}
	return all.Batch(), nil
}

// plainRead is what a scan must return, worked out row by row from the copies.
func (f *fixture) plainRead(node *plan.Scan, options Options) column.Batch {
	all := column.NewBatchBuilder(nil, typesOf(node.Columns[:node.Output]), 0)
	for i, p := range f.parts {
		deleted, tombstones := must(f.store.Bitmaps.Deleted(f.t.Context(), p)), must(f.store.Bitmaps.Tombstones(f.t.Context(), p))
		live := f.rows[i].Gather(nil, slices.DeleteFunc(column.Sequence(nil, f.rows[i].Rows), func(row uint32) bool {
			only := options.Only[p.ID]
			return deleted.Contains(row) || !options.Tombstones && tombstones.Contains(row) || only != nil && !only.Contains(row)
		}))
		all.AppendRows(live, must(expr.NewEvaluator(node.Filter...).Select(nil, live)))
	}
	return all.Batch()
}

// expectPlain fails unless a scan gives what a plain read does.
func (f *fixture) expectPlain(where string, node *plan.Scan, options Options) Stats {
	f.t.Helper()
	s := f.open(f.t.Context(), node, options)
	got, err := drain(s)
	if err != nil {
		f.t.Fatalf("%s: %v", where, err)
	}
	expectSame(f.t, where, got, f.plainRead(node, options))
	return s.Stats()
}

func expectSame(t testing.TB, where string, got, want column.Batch) {
	t.Helper()
	if got.Rows != want.Rows {
		t.Fatalf("%s: got %d rows, want %d", where, got.Rows, want.Rows)
	}
	for i, v := range want.Columns {
		for row := range want.Rows {
			if !parttest.Same(got.Columns[i], row, v, row) {
				t.Fatalf("%s: row %d differs in column %d", where, row, i)
			}
		}
	}
}
