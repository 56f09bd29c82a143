package exec

import (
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
	f.current = make([]*column.Vector, len(n.Keys))
	f.startAt(make([]*column.Vector, len(n.Keys))) // for an input with no rows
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
		if err := f.finishRun(); err != nil {
			return err
		}
		return f.flush()
	})
}

// startFrom takes the keys from a level on back to their FROM, and a key without one to a fallback.
func (f *filler) startFrom(level int, fallback []*column.Vector) {
	for i := level; i < len(f.current); i++ {
		if f.current[i] = f.node.Keys[i].From; f.current[i] == nil && fallback != nil {
			f.current[i] = fallback[i]
		}
	}
}

func (f *filler) add(row column.Batch) error {
	keys := make([]*column.Vector, len(f.node.Keys))
	for i, key := range f.node.Keys {
		if keys[i] = row.Columns[key.Column]; keys[i].IsNull(0) {
			keys[i] = nil
		}
	}
	startsRun := f.real.Rows == 0 || !sameRow(row.Pick(f.node.Prefix), 0, f.real.Pick(f.node.Prefix), 0)
	if startsRun && f.real.Rows > 0 {
		if err := f.finishRun(); err != nil {
			return err
		}
	}
	if f.real = row; startsRun || f.current[0] == nil {
		f.startAt(keys)
	}
	for i, key := range f.node.Keys {
		if keys[i] == nil && !key.NullsFirst { // every value up to TO comes before a NULL
			keys[i] = key.To
		}
	}
	if err := f.fillUpTo(keys); err != nil {
		return err
	}
	f.pending = f.pending && f.orderOf(keys) != 0
	return f.produce(row)
}

// startAt takes the position of a run's first row, as far as the first key whose FROM is elsewhere.
func (f *filler) startAt(keys []*column.Vector) {
	f.pending = false
	for i, key := range f.node.Keys {
		if key.From != nil && (keys[i] == nil || f.compare(i, key.From, keys[i]) != 0) {
			f.startFrom(i, nil)
			f.pending = true
			return
		}
		f.current[i] = keys[i]
	}
}

// finishRun produces the positions between the last real row and the TOs.
func (f *filler) finishRun() error {
	ends := make([]*column.Vector, len(f.node.Keys))
	for i, key := range f.node.Keys {
		ends[i] = key.To
	}
	if f.orderOf(ends) >= 0 {
		return nil
	}
	return f.fillUpTo(ends)
}

// compare orders two values of a key. One that is missing is level with any.
func (f *filler) compare(level int, a, b *column.Vector) int {
	if a == nil || b == nil {
		return 0
	}
	return f.node.Keys[level].Compare(a, 0, b, 0)
}

// orderOf compares the position with other keys.
func (f *filler) orderOf(keys []*column.Vector) int {
	for i := range keys {
		if order := f.compare(i, f.current[i], keys[i]); order != 0 {
			return order
		}
	}
	return 0
}

// fillUpTo produces the positions that come before those keys.
func (f *filler) fillUpTo(keys []*column.Vector) error {
	for {
		if f.pending && f.orderOf(keys) < 0 {
			if err := f.produceFilled(); err != nil {
				return err
			}
			f.pending = false
		}
		if moved, err := f.advance(keys); err != nil || !moved {
			return err
		}
		f.pending = true
	}
}

// advance moves towards those keys, if there is room. The keys after the first that falls short run up to their TO first.
func (f *filler) advance(keys []*column.Vector) (moved bool, err error) {
	short := 0
	for short < len(keys) && f.compare(short, f.current[short], keys[short]) == 0 {
		short++
	}
	if short == len(keys) || f.compare(short, f.current[short], keys[short]) > 0 {
		return false, nil
	}
	for level := len(keys) - 1; level >= short; level-- {
		to := f.node.Keys[level].To
		if f.current[level] == nil || to == nil && level > short {
			continue
		}
		values, err := f.next[level].Run(nil, column.Batch{Columns: f.current[level : level+1], Rows: 1})
		if err != nil {
			return false, err
		}
		next := values[0]
		wraps, ends := f.compare(level, next, f.current[level]) <= 0, to != nil && f.compare(level, next, to) >= 0
		if wraps || ends || level == short && f.compare(level, next, keys[level]) > 0 {
			continue
		}
		if f.current[level] = next; level == short && f.compare(level, next, keys[level]) == 0 {
			f.startFrom(level+1, keys)
		} else {
			f.startFrom(level+1, nil)
		}
		return true, nil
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
