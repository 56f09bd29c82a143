package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table/ranges"
	"github.com/eskerdb/esker/internal/table/skipindex"
)

// partPlan is what a scan will read of one part. It does not change once the scan runs.
type partPlan struct {
	openPart
	opened      []partColumn // for each of the scan's columns
	granuleRows int
	hidden      *roaring.Bitmap    // the rows that may not show
	denseHidden rowSet             // the same, if they are many
	projection  string             // the section that is read in place of the part, if any
	outerRows   *part.Column       // set if the hidden rows are known by these numbers, and not by their places
	verdicts    [][]ranges.Verdict // [condition][granule]
	granules    []int32            // those to read
	survivors   []int              // how many were left after their bounds, and after each probe
}

func (p *partPlan) granuleCount() int { return (int(p.Rows) + p.granuleRows - 1) / p.granuleRows }

func (p *partPlan) span(granule int) span {
	first := granule * p.granuleRows
	return span{granule: granule, first: first, size: min(p.granuleRows, int(p.Rows)-first)}
}

// open prepares the columns. Without stored values it needs no I/O, and only the virtual ones can be read.
func (p *partPlan) open(ctx context.Context, store *Store, columns []wanted, stored bool) (err error) {
	if p.granuleRows = column.BatchRows; stored {
		if p.reader, err = store.Open(ctx, p.Part); err != nil {
			return err
		}
		if p.projection != "" {
			if p.reader, err = store.OpenProjection(ctx, p.reader, p.projection); err != nil {
				return err
			}
		}
		if p.granuleRows = p.reader.GranuleRows(); uint64(p.reader.Rows()) != p.Rows {
			return fault.New(fault.CorruptedData, "Part %s has %d rows, and the catalog says %d", p.Key, p.reader.Rows(), p.Rows)
		}
	}
	p.opened, err = p.columns(columns)
	return err
}

func (p *partPlan) read(ctx context.Context, a *column.Arena, i int, rows span, stats *counters) (*column.Vector, error) {
	for _, stored := range p.opened[i].stored {
		stats.storedBytes.Add(int64(stored.StoredBytes(rows.granule)))
	}
	return p.opened[i].read(ctx, a, rows)
}

// planPart chooses a part's granules, given each condition's verdict on the whole of it.
func (s *Scan) planPart(ctx context.Context, position int, whole []ranges.Verdict) (*partPlan, error) {
	p := &partPlan{openPart: openPart{Part: s.parts[position], table: s.matcher.table, position: position}}
	hidden := s.loadHidden(ctx, p.Part)
	isStored := func(i int) bool { return s.matcher.columns[i].position >= 0 }
	stored := slices.ContainsFunc(s.matcher.columns[:s.node.Output], func(c wanted) bool { return c.position >= 0 })
	for i, verdict := range whole {
		stored = stored || verdict != ranges.True && slices.ContainsFunc(s.inputs[i], isStored)
	}
	if stored && p.Projection(s.options.Projection) != nil {
		p.projection = s.options.Projection
	}
	err := p.open(ctx, s.store, s.matcher.columns, stored)
	if err == nil {
		err = s.chooseGranules(ctx, p, whole)
	}
	bitmap, hiddenErr := hidden()
	if err = cmp.Or(err, hiddenErr); err != nil {
		return nil, err
	}
	if p.hidden = bitmap; !bitmap.IsEmpty() && len(p.granules) > 0 {
		if p.denseHidden = denseForm(bitmap, p.Rows); p.projection != "" {
			return p, p.hideByOuterRow()
		}
		p.granules = slices.DeleteFunc(p.granules, func(granule int32) bool {
			rows := p.span(int(granule))
			return bitmap.Contains(uint32(rows.first)) && countHidden(bitmap, rows) == rows.size
		})
	}
	return p, nil
}

func (s *Scan) chooseGranules(ctx context.Context, p *partPlan, whole []ranges.Verdict) error {
	count := p.granuleCount()
	p.granules, p.survivors = make([]int32, count), make([]int, 1+len(s.probes))
	for granule := range p.granules {
		p.granules[granule] = int32(granule)
	}
	for i, verdict := range whole {
		verdicts, err := s.judgeGranules(p, i, verdict)
		if err != nil {
			return err
		}
		p.verdicts = append(p.verdicts, verdicts)
	}
	for stage := range p.survivors {
		if stage > 0 && len(p.granules) > 0 && p.reader != nil {
			if err := p.probe(ctx, s.probes[stage-1]); err != nil {
				return err
			}
		}
		p.granules = slices.DeleteFunc(p.granules, func(granule int32) bool { return !isPossible(p.verdicts, int(granule)) })
		p.survivors[stage] = len(p.granules)
	}
	return nil
}

// judgeGranules narrows a condition's verdict on a part by the bounds of its columns in each granule.
func (s *Scan) judgeGranules(p *partPlan, condition int, whole ranges.Verdict) (verdicts []ranges.Verdict, err error) {
	if whole == ranges.True {
		return slices.Repeat([]ranges.Verdict{whole}, p.granuleCount()), nil
	}
	verdicts = s.matcher.judges[condition].Judge(nil, p.granuleCount(), func(e *expr.Expr) (part.Bounds, bool) {
		if e.Kind != expr.KindColumn {
			return part.Bounds{}, false
		}
		bounds, ok, failure := p.opened[s.matcher.scanned[e.Index]].bounds()
		err = cmp.Or(err, failure)
		return bounds, ok
	})
	for granule := range verdicts {
		verdicts[granule] &= whole
	}
	return verdicts, err
}

func (c *partColumn) bounds() (part.Bounds, bool, error) {
	if !c.direct {
		return part.Bounds{}, false, nil
	}
	return c.stored[0].Bounds()
}

func (p *partPlan) probe(ctx context.Context, probe *skipindex.Probe) error {
	for _, position := range expr.Columns(probe.Index.Exprs...) {
		// A column that the part lacks follows its default, which may have changed since.
		if stored, err := p.stored(position); stored == nil {
			return err
		}
	}
	section := probe.Index.Section(func(position int) uint32 {
		id, _ := p.StoredID(p.table.Columns[position].ID)
		return uint32(id)
	})
	return probe.Narrow(ctx, nil, p.reader, section, p.verdicts)
}

// isBeyond reports whether every row of a granule sorts after a bound.
func (p *partPlan) isBeyond(b *bound, granule int) bool {
	bounds, ok, _ := p.opened[b.column].bounds() // damage shows when a condition or a check reads them
	if !ok {
		return false
	}
	held, best := bounds.Holds[granule], bounds.Min
	if b.order.Descending {
		best = bounds.Max
	}
	// NULLs and NaNs that come last are after every value, so they are beyond if a value is.
	if held&part.HoldsValue == 0 || b.order.NullsFirst && held != part.HoldsValue {
		return false
	}
	return b.order.Compare(best, granule, b.value, 0) > 0
}
