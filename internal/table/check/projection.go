package check

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// checkProjections verifies that each projection that queries may use answers as the part's own rows do.
func (c *checker) checkProjections(ctx context.Context, outer *part.Reader) error {
	for _, p := range c.Schema.Projections {
		if !p.Serves(c.part) {
			continue
		}
		if err := c.checkProjection(ctx, outer, p); err != nil {
			return fmt.Errorf("projection %s: %w", p.Name, err)
		}
	}
	return nil
}

func (c *checker) checkProjection(ctx context.Context, outer *part.Reader, p *table.Projection) error {
	inner, err := c.Store.OpenProjection(ctx, outer, p.Section)
	if err != nil {
		return err
	}
	if err := inner.Verify(ctx); err != nil {
		return err
	}
	var plain, projected plan.Node
	var compared []int
	if p.Grouped == nil {
		plain = c.Schema.ScanOf(p.Held[:len(p.Held)-1])
		projected = plain
	} else {
		plain = &plan.Aggregate{Input: p.Grouped.Input, Keys: p.Grouped.Keys, Calls: p.Grouped.Calls}
		projected = &plan.Aggregate{Input: p.Schema.ScanOf(p.Held), Keys: p.Grouped.Keys, Calls: p.Grouped.Calls, Phase: plan.Final}
	}
	for i := range plain.Types() {
		if p.Grouped == nil || i < len(p.Grouped.Keys) || isExact(p.Grouped.Calls[i-len(p.Grouped.Keys)]) {
			compared = append(compared, i)
		}
	}
	parts := []*catalog.Part{c.part}
	want, err := c.digest(ctx, plain, compared, func(ctx context.Context, node *plan.Scan) (column.Source, error) {
		return scan.New(ctx, c.Store, c.described, parts, node, scan.Options{})
	})
	if err != nil {
		return err
	}
	got, err := c.digest(ctx, projected, compared, func(ctx context.Context, node *plan.Scan) (column.Source, error) {
		return p.Scan(ctx, c.Store, c.described, parts, node, scan.Options{})
	})
	if err == nil && got != want {
		return damaged("it does not match the part's rows")
	}
	return err
}

// isExact reports whether a call's result is the same however its rows are divided and ordered.
func isExact(call plan.AggregateCall) bool {
	return slices.Contains([]string{"count", "countIf", "sum", "sumIf", "min", "max", "uniqExact"}, call.Function.Name) && !call.Function.Result.IsFloat()
}

// digest sums the hashes of some columns of a plan's rows, so that their order does not count.
func (c *checker) digest(ctx context.Context, node plan.Node, columns []int, open func(context.Context, *plan.Scan) (column.Source, error)) (uint64, error) {
	var total atomic.Uint64
	runtime := exec.Runtime{Open: open, Threads: 1, Budget: c.Budget, SpillDir: c.SpillDir}
	err := runtime.RunParallel(ctx, node, func(t *exec.Thread, batch column.Batch) error {
		values := batch.Pick(columns).Columns
		for i, v := range values {
			values[i] = v.WithType(node.Types()[columns[i]])
		}
		keys := column.EncodeKeys(t.Arena, values, batch.Rows)
		for row := range batch.Rows {
			total.Add(xxh3.Hash(keys.Bytes(row)))
		}
		return nil
	})
	return total.Load(), err
}
