package build

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/skipindex"
)

// drainBytes is how much of a column is encoded before it is written. Lowering it saves memory,
// and cuts a column into more ranges of the object.
const drainBytes = 8 << 20

// pass is some columns that are read together, since indexes need them together.
type pass struct {
	columns []int
	indexes []*skipindex.Index
}

// passesOf divides a table's stored columns into passes, the slowest first.
func passesOf(schema *table.Schema) []pass {
	passes := make([]pass, schema.Stored)
	for i := range passes {
		passes[i].columns = []int{i}
	}
	for _, index := range schema.Indexes {
		needed, joined := expr.Columns(index.Exprs...), pass{indexes: []*skipindex.Index{index}}
		passes = slices.DeleteFunc(passes, func(p pass) bool {
			shares := slices.ContainsFunc(p.columns, func(c int) bool { return slices.Contains(needed, c) })
			if shares {
				joined.columns, joined.indexes = append(joined.columns, p.columns...), append(joined.indexes, p.indexes...)
			}
			return shares
		})
		if len(needed) > 0 {
			passes = append(passes, joined)
		}
	}
	cost := func(p pass) int {
		const ofText = 32
		total := ofText * len(p.indexes)
		for _, c := range p.columns {
			if width := schema.Columns[c].Type.Width(); width > 0 {
				total += width
			} else {
				total += ofText
			}
		}
		return total
	}
	slices.SortStableFunc(passes, func(a, b pass) int { return cost(b) - cost(a) })
	return passes
}

// indexer builds one index of a part.
type indexer struct {
	*skipindex.Builder
	name      string
	evaluator *expr.Evaluator
	// For the sort key's index, least and greatest are the first and last keys.
	sorts           bool
	least, greatest []byte
}

func (x *indexer) add(a *column.Arena, batch column.Batch) error {
	values, err := x.evaluator.Run(a, batch)
	if err != nil {
		return fmt.Errorf("index %s: %w", x.name, err)
	}
	x.Add(values)
	if x.sorts {
		ends := column.Batch{Columns: values, Rows: batch.Rows}.Gather(a, []uint32{0, uint32(batch.Rows - 1)})
		keys := column.EncodeKeys(a, ends.Columns, ends.Rows)
		if x.greatest = append(x.greatest[:0], keys.Bytes(1)...); x.least == nil {
			x.least = bytes.Clone(keys.Bytes(0))
		}
	}
	return nil
}

func (w *writer) writePass(ctx context.Context, p pass) error {
	schema, granule := w.Schema, w.options.GranuleRows
	encoders, indexers := make([]*part.Encoder, len(p.columns)), make([]*indexer, len(p.indexes))
	for i, c := range p.columns {
		encoders[i] = part.NewEncoder(uint32(schema.Columns[c].ID), schema.Columns[c].Type, w.options)
	}
	for i, index := range p.indexes {
		sorts := len(schema.SortKey) > 0 && index == schema.Indexes[0]
		indexers[i] = &indexer{Builder: index.Builder(granule), name: index.Name, evaluator: expr.NewEvaluator(index.Exprs...), sorts: sorts}
	}
	pieceRows := max(column.BatchRows/granule, 1) * granule
	filled := make([]int, len(encoders))
	err := w.contents.Read(ctx, p.columns, pieceRows, func(a *column.Arena, batch column.Batch) error {
		for i, encoder := range encoders {
			if schema.Columns[p.columns[i]].Loose {
				filled[i] += batch.Columns[p.columns[i]].CountFilled(a)
				encoder.SetFilled(filled[i])
			}
			if encoder.Add(batch.Columns[p.columns[i]]); encoder.Buffered() < drainBytes {
				continue
			}
			if err := w.locked(func() error { return w.out.Drain(encoder) }); err != nil {
				return err
			}
		}
		for _, index := range indexers {
			if err := index.add(a, batch); err != nil {
				return err
			}
		}
		if w.Step != nil {
			w.Step(batch.Rows, len(encoders))
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	for _, encoder := range encoders {
		encoder.Finish()
	}
	return w.locked(func() error { return w.finishPass(encoders, indexers) })
}

func (w *writer) finishPass(encoders []*part.Encoder, indexers []*indexer) error {
	for _, encoder := range encoders {
		if err := w.out.WriteColumn(encoder); err != nil {
			return err
		}
	}
	for _, index := range indexers {
		if index.sorts {
			w.result.SortKey = table.RangeOf(index.least, index.greatest)
		}
		if err := index.Write(w.out, func(position int) uint32 { return uint32(w.Schema.Columns[position].ID) }); err != nil {
			return err
		}
	}
	return nil
}
