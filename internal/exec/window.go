package exec

import (
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// runWindow computes the calls over whole partitions. Those inside a batch need no other, so threads do them
// at once. The ones at its ends are collected in turn.
func (x *executor) runWindow(n *plan.Window, out Consumer) error {
	rows, held := column.NewBatchBuilder(nil, n.Input.Types(), 0), memory.Holding{Budget: x.Budget}
	defer held.Release()
	pass := func(t *Thread, all column.Batch) error {
		return x.emitPieces(t, all.Rows, out, func(from, to int) (column.Batch, error) { return all.Slice(from, to), nil })
	}
	flush := func(t *Thread) error {
		defer rows.Reset()
		defer t.Arena.Rewind(t.Arena.Mark())
		all, err := computeWindow(x, t.Arena, n, rows.Batch())
		if err != nil {
			return err
		}
		return pass(t, all)
	}
	err := x.run(n.Input, func(t *Thread, batch column.Batch) (err error) {
		keys, inner := batch.Pick(n.Partition), column.Batch{}
		last := sort.Search(batch.Rows, func(row int) bool { return sameRow(keys, row, keys, batch.Rows-1) })
		second := sort.Search(last, func(row int) bool { return !sameRow(keys, row, keys, 0) })
		if second < last {
			if inner, err = computeWindow(x, t.Arena, n, batch.Slice(second, last).Flatten(t.Arena)); err != nil {
				return err
			}
		}
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		if rows.Append(batch.Slice(0, second)); last > 0 {
			if err := flush(t); err != nil {
				return err
			}
		}
		if err := pass(t, inner); err != nil {
			return err
		}
		rows.Append(batch.Slice(last, batch.Rows))
		return held.Resize(2 * rows.Size())
	})
	if err != nil || rows.Rows == 0 {
		return err
	}
	return x.serially(flush)
}

// spans divides rows into runs: those of row i are from[i] up to to[i].
type spans struct{ from, to []uint32 }

// spansOf returns the runs that start wherever changed is set, and at the first row.
func spansOf(a *column.Arena, changed []uint8) spans {
	s := spans{column.Alloc[uint32](a, len(changed)), column.Alloc[uint32](a, len(changed))}
	start, end := uint32(0), uint32(len(changed))
	for row, isNew := range changed {
		if isNew != 0 {
			start = uint32(row)
		}
		s.from[row] = start
	}
	for row, isNew := range slices.Backward(changed) {
		if s.to[row] = end; isNew != 0 {
			end = uint32(row)
		}
	}
	return s
}

// window is whole partitions, sorted.
type window struct {
	*executor
	arena             *column.Arena
	node              *plan.Window
	rows              column.Batch
	partitions, peers spans
}

func computeWindow(x *executor, a *column.Arena, n *plan.Window, rows column.Batch) (column.Batch, error) {
	w, changed := window{executor: x, arena: a, node: n, rows: rows}, column.AllocZeroed[uint8](a, rows.Rows)
	for _, position := range n.Partition {
		rows.Columns[position].Changes(a, changed)
	}
	w.partitions = spansOf(a, changed)
	for _, key := range n.Order {
		rows.Columns[key.Column].Changes(a, changed)
	}
	w.peers = spansOf(a, changed)
	for _, call := range n.Calls {
		args, err := expr.NewEvaluator(call.Args...).Run(a, w.rows)
		if err != nil {
			return column.Batch{}, err
		}
		result, err := w.compute(call, args)
		if err != nil {
			return column.Batch{}, err
		}
		rows.Columns = append(slices.Clip(rows.Columns), result.WithType(call.Type))
	}
	return rows, nil
}

// frames returns the rows that each row's call sees. An empty frame has from equal to to.
func (w *window) frames(frame plan.Frame) spans {
	s := spans{w.edges(frame, frame.Start, false), w.edges(frame, frame.End, true)}
	for row, from := range s.from {
		s.to[row] = max(s.to[row], from)
	}
	return s
}

// edges returns each frame's first row, or for its end the row after its last.
func (w *window) edges(frame plan.Frame, bound plan.FrameBound, isEnd bool) []uint32 {
	edges := column.Alloc[uint32](w.arena, w.rows.Rows)
	side := func(s spans) []uint32 {
		if isEnd {
			return s.to
		}
		return s.from
	}
	switch {
	case bound.Unbounded:
		copy(edges, side(w.partitions))
	case !frame.Range:
		shift := int(max(min(bound.Offset, 1<<40), -1<<40)) + int(column.Flag(isEnd))
		for row := range edges {
			edges[row] = uint32(min(max(row+shift, int(w.partitions.from[row])), int(w.partitions.to[row])))
		}
	default:
		if copy(edges, side(w.peers)); bound.Offset != 0 {
			w.shiftByValue(edges, bound.Offset, isEnd)
		}
	}
	return edges
}

// shiftByValue moves edges to where the order key differs from the row's own by the offset.
// A NULL or NaN has only its peers in range.
func (w *window) shiftByValue(edges []uint32, offset float64, isEnd bool) {
	key := w.node.Order[0]
	values, edge := w.rows.Columns[key.Column], uint32(0)
	isMissing := func(row int) bool { return values.IsNull(row) || values.Float64(row) != values.Float64(row) }
	// distance returns how far after row the other one sorts.
	distance := func(row, other int) float64 {
		if key.Descending {
			row, other = other, row
		}
		if values.Type.Layout() > column.I64 {
			return values.Float64(other) - values.Float64(row)
		}
		if column.Compare(values, other, values, row) < 0 {
			return -float64(values.Uint64(row) - values.Uint64(other))
		}
		return float64(values.Uint64(other) - values.Uint64(row))
	}
	for row := range edges {
		if isMissing(row) {
			continue
		}
		for edge = max(edge, w.partitions.from[row]); edge < w.partitions.to[row]; edge++ {
			if isMissing(int(edge)) {
				if int(edge) > row {
					break
				}
			} else if d := distance(row, int(edge)); d > offset || d == offset && !isEnd {
				break
			}
		}
		edges[row] = edge
	}
}
