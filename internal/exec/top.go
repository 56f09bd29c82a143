package exec

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// mostTopRows is the largest LIMIT for which keeping only the best rows beats sorting them all.
const mostTopRows = 1 << 17

// top keeps the first rows of a sort for one thread. Once it has enough, the last of them is a
// bound that most later rows fail in one comparison, so those are never copied.
type top struct {
	keys        []plan.SortKey
	limit       int
	kept, free  *column.BatchBuilder
	bound       []*column.Vector
	compactions int
	held        memory.Holding
}

// findTop returns the first rows of a sort, flat. If they come straight from a scan, it returns its source too.
func (x *executor) findTop(n *plan.Sort) (_ column.Batch, source column.Source, _ error) {
	types := n.Types()
	tops := newPerThread(x, func() *top {
		return &top{
			keys: n.Keys, limit: int(n.Limit), held: memory.Holding{Budget: x.Budget},
			kept: column.NewBatchBuilder(nil, types, 0), free: column.NewBatchBuilder(nil, types, 0),
		}
	})
	defer func() {
		for _, best := range tops.all() {
			best.held.Release()
		}
	}()
	scan, columns := scanUnder(n.Input)
	if scan != nil {
		x.opened = func(opened column.Source) { source = opened }
	}
	err := x.run(n.Input, func(t *Thread, batch column.Batch) error {
		best := tops.get(t)
		before := best.compactions
		err := best.add(t.Arena, batch)
		if tightener, ok := source.(Tightener); ok && best.bound != nil && best.compactions != before {
			if first := columns[n.Keys[0].Column]; first.Kind == expr.KindColumn {
				tightener.Tighten(first.Index, n.Keys[0].Order, best.bound[0], 0)
			}
		}
		return err
	})
	all := tops.all()
	if err != nil || len(all) == 0 {
		return column.Batch{}, nil, err
	}
	best := all[0]
	for _, other := range all[1:] {
		best.kept.Append(other.kept.Batch())
	}
	best.compact(x.threads[0].Arena)
	return best.kept.Batch(), source, nil
}

func (b *top) add(a *column.Arena, batch column.Batch) error {
	// A batch is taken in growing steps, so that even the first is mostly judged against a bound.
	for from, step := 0, max(2*b.limit, 256); from < batch.Rows; from, step = from+step, 4*step {
		if b.bound != nil && from == 0 {
			step = batch.Rows
		}
		piece := batch.Slice(from, min(from+step, batch.Rows))
		if b.bound == nil {
			b.kept.Append(piece)
		} else if rows := column.RowsBefore(a, sortKeys(b.keys, piece), b.bound, piece.Rows); len(rows) > 0 {
			b.kept.AppendRows(piece, rows)
		}
		if b.kept.Rows >= 2*b.limit {
			b.compact(a)
		}
	}
	return b.held.Resize(b.kept.Size() + b.free.Size())
}

// compact sorts the rows kept, and drops those past the limit.
func (b *top) compact(a *column.Arena) {
	rows := b.kept.Batch()
	order := column.SortOrder(a, sortKeys(b.keys, rows), rows.Rows)
	b.compactions++
	b.free.Reset()
	b.free.AppendRows(rows, order[:min(len(order), b.limit)])
	b.kept, b.free, b.bound = b.free, b.kept, nil
	if b.kept.Rows == b.limit {
		for _, key := range sortKeys(b.keys, b.kept.Batch()) {
			b.bound = append(b.bound, key.Values.Slice(b.limit-1, b.limit).Copy(nil))
		}
	}
}
