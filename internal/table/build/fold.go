package build

import (
	"bytes"
	"context"
	"slices"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
)

// folded is sorted rows, seen as one row for each run of equal sort keys.
type folded struct {
	schema *table.Schema
	input  Contents
	// starts has a 1 for the first row of each run, and another after the last row.
	starts []uint8
	// kept has a 1 for each run that gives a row. Nil keeps all.
	kept []uint8
}

// Fold returns the contents that the table's engine makes of some sorted rows. They may have no rows.
// It reads the sort key and any sums that drop a row now, and the other columns when they are asked for.
func (t *Target) Fold(ctx context.Context, input Contents) (Contents, error) {
	f := &folded{schema: t.Schema, input: input}
	if err := f.findRuns(ctx); err != nil {
		return Contents{}, err
	}
	output := input
	output.Sparse = nil
	output.Folded, output.Read, output.Rows = true, f.read, bytes.Count(f.starts, []byte{1})-1
	if keep := t.Schema.Folding.Keep; keep != nil {
		kept := make([]uint8, 0, output.Rows)
		err := f.each(ctx, nil, []*expr.Expr{keep}, func(a *column.Arena, _, closed column.Batch) error {
			if closed.Rows > 0 {
				kept = append(kept, closed.Columns[0].Truth(a)...)
			}
			return nil
		})
		if err != nil {
			return Contents{}, err
		}
		f.kept, output.Rows = kept, bytes.Count(kept, []byte{1})
	}
	return output, nil
}

func (f *folded) findRuns(ctx context.Context) error {
	key := f.schema.SortKey
	f.starts = make([]uint8, f.input.Rows+1)
	f.starts[0], f.starts[f.input.Rows] = 1, 1
	if len(key) == 0 {
		return nil
	}
	evaluator, done, last := expr.NewEvaluator(key...), 0, make([]*column.Vector, len(key))
	return f.input.Read(ctx, expr.Columns(key...), column.BatchRows, func(a *column.Arena, batch column.Batch) error {
		values, err := evaluator.Run(a, batch)
		for i, v := range values {
			if v.Changes(a, f.starts[done:][:batch.Rows]); done > 0 && column.Compare(last[i], 0, v, 0) != 0 {
				f.starts[done] = 1
			}
			last[i] = v.Slice(batch.Rows-1, batch.Rows).Copy(nil)
		}
		done += batch.Rows
		return err
	})
}

// each reads the input once. For each piece it yields the columns at some positions of the rows that
// open a run, and the values of some expressions over the calls' results for the runs that close.
func (f *folded) each(ctx context.Context, positions []int, exprs []*expr.Expr, yield func(a *column.Arena, opened, closed column.Batch) error) error {
	calls, needed := f.schema.Folding.Calls, slices.Clone(positions)
	var runs []*runAccumulator
	for _, i := range expr.Columns(exprs...) {
		runs = append(runs, &runAccumulator{AggregateCall: calls[i], place: i, args: expr.NewEvaluator(calls[i].Args...)})
		needed = append(needed, expr.Columns(calls[i].Args...)...)
	}
	slices.Sort(needed)
	evaluator, results, done := expr.NewEvaluator(exprs...), make([]*column.Vector, len(calls)), 0
	return f.input.Read(ctx, slices.Compact(needed), column.BatchRows, func(a *column.Arena, batch column.Batch) (err error) {
		starts := f.starts[done:][:batch.Rows+1]
		done += batch.Rows
		groups, closed := column.Alloc[uint32](a, batch.Rows), column.Batch{}
		for i := range groups {
			groups[i] = uint32(closed.Rows)
			closed.Rows += int(starts[i+1])
		}
		for _, run := range runs {
			if results[run.place], err = run.add(a, batch, groups, closed.Rows); err != nil {
				return err
			}
		}
		if closed.Rows > 0 {
			if closed.Columns, err = evaluator.Run(a, column.Batch{Columns: results, Rows: closed.Rows}); err != nil {
				return err
			}
		}
		return yield(a, batch.Pick(positions).Filter(a, column.Selected(a, starts[:batch.Rows])), closed)
	})
}

// runAccumulator holds one call's states for the runs of one piece.
type runAccumulator struct {
	plan.AggregateCall
	place  int
	args   *expr.Evaluator
	states aggregate.Accumulator
	// closed counts the states whose runs ended in the last piece, and open says that another follows them.
	closed int
	open   bool
}

// add takes a piece, whose first row belongs to any run that is open, and returns the results of the runs that close.
func (r *runAccumulator) add(a *column.Arena, batch column.Batch, groups []uint32, closed int) (*column.Vector, error) {
	switch last := r.states; {
	case last == nil:
		r.states = r.Function.New()
	case !r.open:
		last.Reset()
	case r.closed > 0:
		r.states = r.Function.New()
		r.states.Grow(1)
		r.states.Merge([]uint32{0}, last, r.closed)
	}
	count := int(groups[len(groups)-1]) + 1
	r.closed, r.open = closed, count > closed
	r.states.Grow(count)
	args, err := r.args.Run(a, batch)
	if err == nil {
		err = r.states.Add(a, groups, args)
	}
	if err != nil || closed == 0 {
		return nil, err
	}
	return r.states.Finish(a, 0, closed)
}

// read is the Read of the folded contents.
func (f *folded) read(ctx context.Context, positions []int, pieceRows int, yield func(*column.Arena, column.Batch) error) error {
	var first, computed []int
	var exprs []*expr.Expr
	out := newPieces(f.schema, positions, pieceRows, yield)
	for _, position := range positions {
		if e := f.schema.Folding.Columns[position]; e != nil {
			computed, exprs = append(computed, position), append(exprs, e)
		} else {
			first = append(first, position)
		}
	}
	var begun, ended int // runs
	err := f.each(ctx, first, exprs, func(a *column.Arena, opened, closed column.Batch) error {
		out.add(first, f.keep(a, opened, begun))
		closedRows := f.keep(a, closed, ended)
		out.add(computed, closedRows)
		begun, ended, out.whole = begun+opened.Rows, ended+closed.Rows, out.whole+closedRows.Rows
		return out.flush(a, pieceRows)
	})
	if err != nil {
		return err
	}
	return out.flush(nil, 1)
}

// keep returns those rows of some runs that stay.
func (f *folded) keep(a *column.Arena, runs column.Batch, from int) column.Batch {
	if f.kept == nil || runs.Rows == 0 {
		return runs
	}
	return runs.Filter(a, column.Selected(a, f.kept[from:][:runs.Rows]))
}

// pieces cuts rows into pieces of one size.
type pieces struct {
	rows      int
	positions []int
	pending   []*column.Builder // by position
	whole     int               // how many pending rows have all their columns
	yield     func(*column.Arena, column.Batch) error
}

func newPieces(schema *table.Schema, positions []int, rows int, yield func(*column.Arena, column.Batch) error) *pieces {
	p := &pieces{rows: rows, positions: positions, pending: make([]*column.Builder, schema.Stored), yield: yield}
	for _, position := range positions {
		p.pending[position] = column.NewBuilder(nil, schema.Columns[position].Type, 0)
	}
	return p
}

func (p *pieces) add(positions []int, rows column.Batch) {
	for i, v := range rows.Columns {
		p.pending[positions[i]].AppendVector(v)
	}
}

// flush yields pieces while there are that many whole rows.
func (p *pieces) flush(a *column.Arena, least int) error {
	for p.whole >= least {
		piece := column.Batch{Columns: make([]*column.Vector, len(p.pending)), Rows: min(p.whole, p.rows)}
		for _, position := range p.positions {
			piece.Columns[position] = p.pending[position].Vector().Slice(0, piece.Rows)
		}
		if err := p.yield(a, piece); err != nil {
			return err
		}
		for _, position := range p.positions {
			builder := p.pending[position]
			rest := builder.Vector().Slice(piece.Rows, builder.Len()).Copy(a)
			builder.Truncate(0)
			builder.AppendVector(rest)
		}
		p.whole -= piece.Rows
	}
	return nil
}
