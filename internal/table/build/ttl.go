package build

import (
	"context"
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
)

// boundTTL finds when the part's first and last rows are due, under each of the table's rules.
func (w *writer) boundTTL(ctx context.Context) error {
	dues := w.Schema.Dues()
	for _, rule := range w.Schema.TTL {
		w.result.TTL = append(w.result.TTL, rule.EmptyBound())
	}
	evaluator := expr.NewEvaluator(dues...)
	return w.contents.Read(ctx, expr.Columns(dues...), column.BatchRows, func(a *column.Arena, batch column.Batch) error {
		values, err := evaluator.Run(a, batch)
		if err != nil {
			return fmt.Errorf("TTL: %w", err)
		}
		for i, v := range values {
			times, bound := column.Values[int64](v.Flatten(a)), &w.result.TTL[i]
			bound.Min, bound.Max = min(bound.Min, slices.Min(times)), max(bound.Max, slices.Max(times))
		}
		return ctx.Err()
	})
}
