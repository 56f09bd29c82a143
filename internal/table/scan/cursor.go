package scan

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/simd"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// cursor reads granules for one goroutine.
type cursor struct {
	*Scan
	written []*condition     // the filter, as written
	ranked  []*condition     // the same, best first
	none    []*column.Vector // the columns of an empty batch

	// The granule being read:
	arena *column.Arena
	plan  *partPlan
	span  span             // the rows in hand
	mask  rowSet           // which of those survive so far; nil if all do
	held  []*column.Vector // the columns read so far, for the rows in hand
}

// condition is one of the filter's, with what it has cost and achieved of late.
type condition struct {
	position             int
	evaluator            *expr.Evaluator
	spent, seen, dropped float64
}

func (c *condition) observe(spent time.Duration, seen, dropped int) {
	const kept = 0.875 // of the past, so that ranks follow the data
	c.spent, c.seen, c.dropped = kept*c.spent+float64(spent), kept*c.seen+float64(seen), kept*c.dropped+float64(dropped)
}

// rank is the time that the condition takes to drop a row. One that has never run comes first.
func (c *condition) rank() float64 { return c.spent / (c.dropped + c.seen/1e5 + 1e-3) }

// Cursor returns a reader for one goroutine.
func (s *Scan) Cursor() column.Cursor {
	c := &cursor{Scan: s}
	for i, e := range s.node.Filter {
		c.written = append(c.written, &condition{position: i, evaluator: expr.NewEvaluator(e)})
	}
	c.ranked = slices.Clone(c.written)
	return c.read
}

func (c *cursor) read(a *column.Arena) (column.Batch, int, error) {
	if err := c.ctx.Err(); err != nil {
		return column.Batch{}, 0, err
	}
	sequence := int(c.next.Add(1) - 1)
	if sequence >= len(c.tasks) {
		return column.Batch{}, 0, io.EOF
	}
	t := c.tasks[sequence]
	c.arena, c.plan = a, c.plans[t.part]
	if b := c.bound.Load(); b != nil && c.plan.isBeyond(b, int(t.granule)) {
		c.stats.beyond.Add(1)
		return c.empty(), sequence, nil
	}
	if err := c.ahead.await(c.Scan, sequence); err != nil {
		return column.Batch{}, 0, err
	}
	if err := c.filter(int(t.granule)); err != nil {
		return column.Batch{}, 0, err
	}
	batch, err := c.finish()
	c.stats.granules.Add(1)
	c.stats.rows.Add(int64(c.span.size))
	c.stats.matched.Add(int64(batch.Rows))
	return batch, sequence, err
}

func (c *cursor) empty() column.Batch {
	if c.none == nil {
		c.none = column.NewBatchBuilder(nil, typesOf(c.node.Columns[:c.node.Output]), 0).Batch().Columns
	}
	return column.Batch{Columns: slices.Clone(c.none)}
}

// filter leaves the rows of a granule that survive in span and mask.
func (c *cursor) filter(granule int) error {
	slices.SortStableFunc(c.ranked, func(a, b *condition) int { return cmp.Compare(a.rank(), b.rank()) })
	if c.apply(granule, c.ranked, false) == nil {
		return nil
	}
	// The failure counts only if it is on a live row that meets the conditions written before.
	return c.apply(granule, c.written, true)
}

// apply runs conditions in turn. Unless it is strict, they also see rows that are already out.
func (c *cursor) apply(granule int, conditions []*condition, strict bool) error {
	c.span, c.held = c.plan.span(granule), make([]*column.Vector, len(c.node.Columns))
	var err error
	if c.mask, err = c.plan.visibleRows(c.ctx, c.arena, c.span); err != nil {
		return err
	}
	alive := c.countAlive()
	for _, condition := range conditions {
		if c.plan.verdicts[condition.position][granule] == ranges.True {
			continue
		}
		// Gathering the survivors costs more than a cheap condition does on all the rows, unless they are few.
		if strict || alive < c.span.count()/4 {
			c.narrow()
		}
		start := time.Now()
		if err := c.evaluate(condition); err != nil {
			return err
		}
		left := c.countAlive()
		condition.observe(time.Since(start), alive, alive-left)
		if alive = left; alive == 0 {
			c.span.rows, c.mask = []uint32{}, nil
			break
		}
	}
	return nil
}

func (c *cursor) countAlive() int {
	if c.mask == nil {
		return c.span.count()
	}
	return simd.CountOnes(c.mask)
}

func (c *cursor) evaluate(condition *condition) error {
	for _, i := range c.inputs[condition.position] {
		if err := c.hold(i); err != nil {
			return err
		}
	}
	values, err := condition.evaluator.Run(c.arena, column.Batch{Columns: c.held, Rows: c.span.count()})
	if err != nil {
		return err
	}
	if c.mask == nil {
		c.mask = allRows(c.arena, c.span.count())
	}
	if v := values[0]; v.IsFlat() && v.Type.Width() == 1 && v.Nulls() == nil {
		simd.KeepNonZero(c.mask, v.Raw())
	} else {
		simd.KeepNonZero(c.mask, v.Truth(c.arena))
	}
	return nil
}

// hold reads a column for the rows in hand, unless it already has.
func (c *cursor) hold(i int) error {
	if c.held[i] != nil {
		return nil
	}
	v, err := c.plan.read(c.ctx, c.arena, i, c.span, &c.stats)
	if err != nil {
		return err
	}
	c.held[i] = v.WithType(c.node.Columns[i].Type)
	c.stats.bytes.Add(int64(valueBytes(v)))
	return nil
}

// valueBytes is the size of a vector without a dictionary that it shares.
func valueBytes(v *column.Vector) int {
	if v.Base().Identity() != 0 {
		return 4 * v.Len()
	}
	return v.Size()
}

// narrow makes the survivors the rows in hand.
func (c *cursor) narrow() {
	mask, alive := c.mask, c.countAlive()
	if c.mask = nil; alive == c.span.count() {
		return
	}
	kept := simd.ListOnes(column.Alloc[uint32](c.arena, alive+simd.ListRoom), mask)
	c.held = column.Batch{Columns: c.held, Rows: c.span.count()}.Filter(c.arena, kept).Columns
	if c.span.rows != nil {
		column.GatherValues(kept, c.span.rows, kept)
	}
	c.span.rows = kept
}

// finish reads the columns to produce, for the survivors.
func (c *cursor) finish() (column.Batch, error) {
	if c.node.Output == 0 {
		return column.Batch{Rows: c.countAlive()}, nil
	}
	if c.countAlive() == 0 {
		return c.empty(), nil
	}
	c.held = c.held[:c.node.Output]
	c.narrow()
	for i := range c.held {
		if err := c.hold(i); err != nil {
			return column.Batch{}, err
		}
	}
	return column.Batch{Columns: c.held, Rows: c.span.count()}, nil
}
