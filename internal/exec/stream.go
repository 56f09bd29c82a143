package exec

import (
	"io"
	"math"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

func (x *executor) evaluators(exprs ...*expr.Expr) perThread[expr.Evaluator] {
	return newPerThread(x, func() *expr.Evaluator { return expr.NewEvaluator(exprs...) })
}

func (x *executor) filter(conditions []*expr.Expr, out Consumer) Consumer {
	evaluators := x.evaluators(conditions...)
	return func(t *Thread, batch column.Batch) error {
		rows, err := evaluators.get(t).Select(t.Arena, batch)
		if err != nil || len(rows) == 0 {
			return err
		}
		return out(t, batch.Filter(t.Arena, rows))
	}
}

func (x *executor) project(exprs []*expr.Expr, out Consumer) Consumer {
	evaluators := x.evaluators(exprs...)
	return func(t *Thread, batch column.Batch) (err error) {
		if batch.Columns, err = evaluators.get(t).Run(t.Arena, batch); err != nil {
			return err
		}
		return out(t, batch)
	}
}

func (x *executor) runUnion(n *plan.Union, out Consumer) error {
	for _, branch := range n.Branches {
		if err := x.run(branch, out); err != nil {
			return err
		}
	}
	return nil
}

type numbers struct {
	*plan.Numbers
	generated func(rows int)
	taken     atomic.Uint64
}

func (x *executor) numbers(n *plan.Numbers) column.Source {
	return &numbers{Numbers: n, generated: x.Generated}
}

func (s *numbers) Rows() int64 { return int64(min(s.Count, math.MaxInt64)) }
func (s *numbers) Close()      {}

func (s *numbers) Cursor() column.Cursor {
	return func(a *column.Arena) (column.Batch, int, error) {
		sequence := s.taken.Add(1) - 1
		first := sequence * column.BatchRows
		if first >= s.Count {
			return column.Batch{}, 0, io.EOF
		}
		v, values := column.Make[uint64](a, column.UInt64, int(min(s.Count-first, column.BatchRows)))
		next, step := s.Start+first*s.Step, s.Step
		for i := range values {
			values[i], next = next, next+step
		}
		if s.generated != nil {
			s.generated(len(values))
		}
		return column.Batch{Columns: []*column.Vector{v}, Rows: len(values)}, int(sequence), nil
	}
}
