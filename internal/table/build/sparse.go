package build

import (
	"context"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/part"
)

// Sparse gives the loose columns of some contents at a cost that follows their values, not the
// rows. It is used from several goroutines.
type Sparse interface {
	// Count returns how many rows have a value in the column at a position, or somewhat more.
	Count(position int) int
	// Values returns those rows, rising, and their values as a flat vector.
	Values(ctx context.Context, a *column.Arena, position int) ([]uint32, *column.Vector, error)
}

// writeColumns writes a pass. A loose column with no values is left out, and one with few is folded.
func (w *writer) writeColumns(ctx context.Context, p pass) error {
	position, sparse := p.columns[0], w.contents.Sparse
	c := &w.Schema.Columns[position]
	if sparse == nil || !c.Loose || len(p.indexes) > 0 || position == 0 {
		return w.writePass(ctx, p)
	}
	if count := sparse.Count(position); count > 0 {
		often := w.Store.Usage.IsOften(dynamic.ColumnKey{Table: uint64(w.ID), Column: uint32(c.ID)}, time.Now())
		if !dynamic.Folds(count, w.contents.Rows, often) {
			return w.writePass(ctx, p)
		}
		if err := w.writeFolded(ctx, position); err != nil {
			return err
		}
	}
	if w.Step != nil {
		w.Step(w.contents.Rows, 1)
	}
	return nil
}

func (w *writer) writeFolded(ctx context.Context, position int) error {
	a := new(column.Arena)
	defer a.Free()
	rows, values, err := w.contents.Sparse.Values(ctx, a, position)
	if err != nil || len(rows) == 0 {
		return err
	}
	c := &w.Schema.Columns[position]
	encoder := part.NewEncoder(uint32(c.ID), c.Type, w.options)
	encoder.Fold(w.contents.Rows, rows, values)
	return w.locked(func() error { return w.out.WriteColumn(encoder) })
}
