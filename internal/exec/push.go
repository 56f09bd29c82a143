package exec

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// Narrowing is [Narrow] for rows that are pushed: it takes whole columns, and gives the consumer what the scan asks for.
func (r Runtime) Narrowing(schema column.Schema, scan *plan.Scan, out Consumer) (Consumer, error) {
	n, err := newNarrowing(schema, scan)
	filters := make([]*expr.Evaluator, r.ThreadCount())
	return func(t *Thread, batch column.Batch) error {
		if filters[t.ID] == nil {
			filters[t.ID] = expr.NewEvaluator(scan.Filter...)
		}
		batch, err := n.apply(t.Arena, filters[t.ID], batch)
		if err != nil || batch.Rows == 0 {
			return err
		}
		return out(t, batch)
	}, err
}
