package scan

import (
	"context"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/ranges"
	"github.com/eskerdb/esker/internal/table/skipindex"
)

// Options change which rows a scan sees.
type Options struct {
	// Projection names a section. Parts that have it are read from the part inside it.
	Projection string
	// Tombstones shows the rows that were written as tombstones. Deleted rows never show.
	Tombstones bool
	// Only limits the parts that it lists to those rows. Other parts are read whole.
	Only map[catalog.PartID]*roaring.Bitmap
	// Slices limits the parts that it lists to the granules that start in those rows.
	Slices map[catalog.PartID][]Slice
}

// Scan is the [column.Source] of a table's rows. Its order is that of its parts, then of their rows.
type Scan struct {
	ctx     context.Context
	stop    context.CancelFunc
	store   *Store
	node    *plan.Scan
	options Options
	matcher *Matcher
	probes  []*skipindex.Probe
	inputs  [][]int // the columns that each condition reads

	parts []*catalog.Part
	plans []*partPlan // for each part; nil for one that is skipped
	tasks []task
	rows  int64
	next  atomic.Int64 // the first task that no cursor has taken

	ahead prefetcher
	bound atomic.Pointer[bound]
	stats counters
}

// task is one granule to read.
type task struct{ part, granule int32 }

// partsAtOnce bounds the parts whose footers, bitmaps and indexes are being fetched.
const partsAtOnce = 32

// New plans a scan of some parts of a table. It reads the footers, bitmaps and indexes of the
// parts that it cannot rule out, and no values. The context also governs the scan's cursors.
func New(ctx context.Context, store *Store, table *Table, parts []*catalog.Part, node *plan.Scan, options Options) (*Scan, error) {
	matcher, err := NewMatcher(table, node)
	if err != nil {
		return nil, err
	}
	s := &Scan{store: store, node: node, options: options, matcher: matcher, parts: parts, plans: make([]*partPlan, len(parts))}
	for _, condition := range node.Filter {
		s.inputs = append(s.inputs, expr.Columns(condition))
	}
	for _, index := range table.Indexes {
		if probe := index.Probe(table.Session, matcher.conditions); probe != nil {
			s.probes = append(s.probes, probe)
		}
	}
	if err := s.planParts(ctx); err != nil {
		return nil, err
	}
	for position, p := range s.plans {
		if p == nil {
			continue
		}
		p.keepSlices(options.Slices[parts[position].ID])
		for _, granule := range p.granules {
			s.tasks = append(s.tasks, task{int32(position), granule})
			s.rows += int64(p.span(int(granule)).size)
		}
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	s.ahead.divide(s)
	return s, nil
}

func (s *Scan) planParts(ctx context.Context) error {
	verdicts := s.matcher.judgeParts(nil, s.parts)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for position, p := range s.parts {
		only, limited := s.options.Only[p.ID]
		if !isPossible(verdicts, position) || s.visibleRows(p) == 0 || limited && only.IsEmpty() {
			continue
		}
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			whole := make([]ranges.Verdict, len(verdicts))
			for i := range whole {
				whole[i] = verdicts[i][position]
			}
			s.plans[position], err = s.planPart(ctx, position, whole)
			return err
		})
	}
	return group.Wait()
}

func (s *Scan) visibleRows(p *catalog.Part) uint64 {
	if s.options.Tombstones {
		return p.Rows - p.Mask.DeletedRows
	}
	return p.LiveRows()
}

// Rows returns the rows in the granules that must be read.
func (s *Scan) Rows() int64 { return s.rows }

// Close stops reading ahead. [Scan.Fetch] and [Scan.Stats] still work after it.
func (s *Scan) Close() {
	s.stop()
	s.ahead.running.Wait()
}

// bound is the last value that a running top-N still wants.
type bound struct {
	column int
	order  column.Order
	value  *column.Vector
}

// Tighten tells the scan that rows are of no more use if the column at that position of its
// Columns sorts strictly after a row of v, which it copies. The scan then skips the granules that
// hold only such rows. Any goroutine may call it, at any time, with the same column and order.
func (s *Scan) Tighten(position int, order column.Order, v *column.Vector, row int) {
	next := &bound{position, order, v.Slice(row, row+1).Copy(nil)}
	for {
		last := s.bound.Load()
		if last != nil && order.Compare(last.value, 0, next.value, 0) <= 0 || s.bound.CompareAndSwap(last, next) {
			return
		}
	}
}
