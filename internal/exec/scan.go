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
	positions := make([]int, len(scan.Columns))
	for i, wanted := range scan.Columns {
		if positions[i] = schema.Index(wanted.Name); positions[i] < 0 {
			source.Close()
			return nil, fault.New(fault.NotFoundColumnInBlock, "There is no column %s in %s", wanted.Name, scan.Relation)
		}
	}
	return &narrowed{source, scan, positions}, nil
}

type narrowed struct {
	column.Source
	scan      *plan.Scan
	positions []int
}

func (s *narrowed) Cursor() column.Cursor {
	next, filter := s.Source.Cursor(), expr.NewEvaluator(s.scan.Filter...)
	return func(a *column.Arena) (column.Batch, int, error) {
		batch, sequence, err := next(a)
		if err != nil || batch.Rows == 0 {
			return column.Batch{}, sequence, err
		}
		batch = batch.Pick(s.positions)
		for i, wanted := range s.scan.Columns {
			for _, field := range wanted.Path {
				batch.Columns[i] = batch.Columns[i].WithBase(batch.Columns[i].Base().Fields()[field])
			}
		}
		output := column.Batch{Columns: batch.Columns[:s.scan.Output], Rows: batch.Rows}
		if len(s.scan.Filter) == 0 {
			return output, sequence, nil
		}
		rows, err := filter.Select(a, batch)
		return output.Filter(a, rows), sequence, err
	}
}
