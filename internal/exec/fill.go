package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

// filler adds the rows of WITH FILL. It works row by row: it serves charts, whose rows are few.
//
// The fill keys count like the digits of an odometer. The last key runs up to its TO, or up to
// the next real row; an earlier key's step starts the later ones again from their FROM.
type filler struct {
	*executor
	node        *plan.Fill
	types       []*column.Type
	next        []*expr.Evaluator
	interpolate *expr.Evaluator
	thread      *Thread
	out         Consumer

	rows     *column.BatchBuilder
	previous column.Batch     // the last row produced; at first, a row of defaults
	real     column.Batch     // the last row of the input
	current  []*column.Vector // the fill keys' position; nil where a key has none
	pending  bool             // no row has been produced for that position yet
}

func (x *executor) runFill(n *plan.Fill, out Consumer) error {
	f := &filler{executor: x, node: n, types: n.Types(), out: out, rows: column.NewBatchBuilder(nil, n.Types(), 0)}
	var interpolations []*expr.Expr
	for _, interpolation := range n.Interpolate {
		interpolations = append(interpolations, interpolation.Value)
	}
	for _, key := range n.Keys {
		f.next = append(f.next, expr.NewEvaluator(key.Next))
	}
	f.interpolate, f.previous = expr.NewEvaluator(interpolations...), f.defaults()
	f.restart()
	err := x.run(n.Input, func(t *Thread, batch column.Batch) error {
		err := t.AwaitTurn()
		for row := 0; row < batch.Rows && err == nil; row++ {
			f.thread = t
			err = f.add(batch.Slice(row, row+1).Keep(nil))
		}
		if err != nil {
			return err
		}
		return f.flush()
	})
	if err != nil {
		return err
	}
	return x.serially(func(t *Thread) error {
		f.thread = t
		if err := f.fillUpTo(nil); err != nil {
			return err
		}
		return f.flush()
	})
}

func (f *filler) restart() {
	f.current = make([]*column.Vector, len(f.node.Keys))
	f.startFrom(0)
	f.pending = f.current[0] != nil
}

func (f *filler) startFrom(level int) {
	for i := level; i < len(f.current); i++ {
		f.current[i] = f.node.Keys[i].From
	}
}

func (f *filler) add(row column.Batch) error {
	if f.real.Rows > 0 && !sameRow(row.Pick(f.node.Prefix), 0, f.real.Pick(f.node.Prefix), 0) {
		if err := f.fillUpTo(nil); err != nil {
			return err
		}
		f.restart()
	}
	f.real = row
	keys := make([]*column.Vector, len(f.node.Keys))
	for i, key := range f.node.Keys {
		keys[i] = row.Columns[key.Column]
	}
	if f.current[0] == nil && !keys[0].IsNull(0) { // with no FROM, filling starts at the first row
		f.current[0], f.pending = keys[0], len(keys) > 1 && f.current[1] != nil
	}
	if err := f.fillUpTo(keys); err != nil {
		return err
	}
	// The position follows a real row only where that lies on the grid, or where a key had none.
	for i := 0; i < len(keys) && f.current[0] != nil; i++ {
		if f.current[i] == nil {
			f.current[i] = keys[i]
		}
		if f.compare(i, f.current[i], keys[i]) != 0 {
			break
		}
		f.pending = f.pending && i < len(keys)-1
	}
	return f.produce(row)
}

func (f *filler) compare(level int, a, b *column.Vector) int {
	return f.node.Keys[level].Compare(a, 0, b, 0)
}

// fillUpTo produces the positions that come before a real row's keys, or all that are left.
func (f *filler) fillUpTo(keys []*column.Vector) error {
	if keys == nil && !f.isShortOfTheEnd() {
		return nil
	}
	for f.current[0] != nil {
		if f.pending {
			if f.orderOf(keys, len(f.current)) >= 0 {
				return nil
			}
			if err := f.produceFilled(); err != nil {
				return err
			}
		}
		var err error
		if f.pending, err = f.advance(keys); err != nil || !f.pending {
			return err
		}
	}
	return nil
}

// isShortOfTheEnd reports whether the position comes before the TOs. With no TO, nothing follows the last real row.
func (f *filler) isShortOfTheEnd() bool {
	for i, key := range f.node.Keys {
		if key.To != nil && f.current[i] != nil && f.compare(i, f.current[i], key.To) != 0 {
			return f.compare(i, f.current[i], key.To) < 0
		}
	}
	return false
}

// orderOf compares the first levels of the position with a real row's keys. The end of the rows comes after every position.
func (f *filler) orderOf(keys []*column.Vector, levels int) int {
	if keys == nil {
		return -1
	}
	for i := 0; i < levels && f.current[i] != nil; i++ {
		if order := f.compare(i, f.current[i], keys[i]); order != 0 {
			return order
		}
	}
	return 0
}

// advance steps the last key that has room, and reports whether there was one.
func (f *filler) advance(keys []*column.Vector) (bool, error) {
	for level, key := range slices.Backward(f.node.Keys) {
		towards := keys != nil && f.orderOf(keys, level) == 0 && !keys[level].IsNull(0)
		if f.current[level] == nil || key.To == nil && !towards {
			continue
		}
		if towards && f.compare(level, f.current[level], keys[level]) >= 0 {
			return false, nil
		}
		values, err := f.next[level].Run(nil, column.Batch{Columns: f.current[level : level+1], Rows: 1})
		if err != nil {
			return false, err
		}
		next := values[0]
		if f.compare(level, next, f.current[level]) > 0 && (key.To == nil || f.compare(level, next, key.To) < 0) {
			if key.To == nil && f.compare(level, next, keys[level]) > 0 {
				return false, nil
			}
			f.current[level] = next
			f.startFrom(level + 1)
			return true, nil
		}
	}
	return false, nil
}

func (f *filler) produceFilled() error {
	if first := f.node.Keys[0]; first.To != nil && f.compare(0, f.current[0], first.To) >= 0 {
		return nil
	}
	row := f.defaults()
	for i := 0; i < len(f.node.Prefix) && f.real.Rows > 0; i++ {
		row.Columns[f.node.Prefix[i]] = f.real.Columns[f.node.Prefix[i]]
	}
	values, err := f.interpolate.Run(nil, f.previous)
	if err != nil {
		return fault.New(fault.CodeOf(err), "In INTERPOLATE: %w", err)
	}
	for i, interpolation := range f.node.Interpolate {
		row.Columns[interpolation.Column] = values[i]
	}
	for i, key := range f.node.Keys {
		if f.current[i] != nil {
			row.Columns[key.Column] = f.current[i]
		}
	}
	return f.produce(row)
}

func (f *filler) defaults() column.Batch {
	row := column.Batch{Rows: 1}
	for _, t := range f.types {
		row.Columns = append(row.Columns, column.Default(t, 1))
	}
	return row
}

func (f *filler) produce(row column.Batch) error {
	f.previous = row
	if f.rows.Append(row); f.rows.Rows < column.BatchRows {
		return nil
	}
	return f.flush()
}

func (f *filler) flush() error {
	defer f.rows.Reset()
	return f.emit(f.thread, f.out, func() (column.Batch, error) { return f.rows.Batch(), nil })
}
