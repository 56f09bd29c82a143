package exec

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

func (x *executor) runScan(n *plan.Scan, out Consumer) error {
	opened := x.opened
	x.opened = nil
	if x.Pushed != nil {
		if push := x.Pushed(n); push != nil {
			return push(out)
		}
	}
	source, err := x.Open(x.ctx, n)
	if err != nil {
		return err
	}
	if opened != nil {
		opened(source)
	}
	return x.drive(source, out)
}

// Narrow makes a source of whole columns, with that schema, into one that answers the scan.
func Narrow(source column.Source, schema column.Schema, scan *plan.Scan) (column.Source, error) {
	n, err := newNarrowing(schema, scan)
	if err != nil {
		source.Close()
		return nil, err
	}
	return &narrowed{source, n}, nil
}

type narrowed struct {
	column.Source
	narrowing
}

func (s *narrowed) Cursor() column.Cursor {
	next, filter := s.Source.Cursor(), expr.NewEvaluator(s.scan.Filter...)
	return func(a *column.Arena) (column.Batch, int, error) {
		batch, sequence, err := next(a)
		if err != nil || batch.Rows == 0 {
			return column.Batch{}, sequence, err
		}
		batch, err = s.apply(a, filter, batch)
		return batch, sequence, err
	}
}

// narrowing answers a scan from batches of whole columns.
type narrowing struct {
	scan      *plan.Scan
	positions []int
}

func newNarrowing(schema column.Schema, scan *plan.Scan) (narrowing, error) {
	n := narrowing{scan, make([]int, len(scan.Columns))}
	for i, wanted := range scan.Columns {
		if n.positions[i] = schema.Index(wanted.Name); n.positions[i] < 0 {
			return n, fault.New(fault.NotFoundColumnInBlock, "There is no column %s in %s", wanted.Name, scan.Relation)
		}
	}
	return n, nil
}

func (n narrowing) apply(a *column.Arena, filter *expr.Evaluator, batch column.Batch) (column.Batch, error) {
	batch = batch.Pick(n.positions)
	for i, wanted := range n.scan.Columns {
		for _, field := range wanted.Path {
			batch.Columns[i] = batch.Columns[i].WithBase(batch.Columns[i].Base().Fields()[field])
		}
	}
	output := column.Batch{Columns: batch.Columns[:n.scan.Output], Rows: batch.Rows}
	if len(n.scan.Filter) == 0 {
		return output, nil
	}
	rows, err := filter.Select(a, batch)
	return output.Filter(a, rows), err
}
