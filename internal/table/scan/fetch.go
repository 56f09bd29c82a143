package scan

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

// Fetch returns columns of the rows with those values of [LocatorColumn], in that order, on the heap.
func (s *Scan) Fetch(ctx context.Context, locators []uint64, columns []plan.ScanColumn) (column.Batch, error) {
	resolved, err := s.matcher.table.resolve(columns)
	if err != nil {
		return column.Batch{}, err
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(locators)))
	var pieces []*column.BatchBuilder
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	types := typesOf(columns)
	for rest := sorted; len(rest) > 0; {
		end, _ := slices.BinarySearch(rest, (rest[0]>>32+1)<<32)
		ofPart, piece := rest[:max(end, 1)], column.NewBatchBuilder(nil, types, end)
		rest, pieces = rest[len(ofPart):], append(pieces, piece)
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return s.fetchPart(ctx, piece, ofPart, resolved)
		})
	}
	if err := group.Wait(); err != nil {
		return column.Batch{}, err
	}
	all := column.NewBatchBuilder(nil, types, len(sorted))
	for _, piece := range pieces {
		all.Append(piece.Batch())
	}
	order := make([]uint32, len(locators))
	for i, locator := range locators {
		at, _ := slices.BinarySearch(sorted, locator)
		order[i] = uint32(at)
	}
	return all.Batch().Gather(nil, order), nil
}

func typesOf(columns []plan.ScanColumn) []*column.Type {
	types := make([]*column.Type, len(columns))
	for i, c := range columns {
		types[i] = c.Type
	}
	return types
}

// fetchPart appends the rows of one part with those locators, which rise.
func (s *Scan) fetchPart(ctx context.Context, out *column.BatchBuilder, locators []uint64, columns []wanted) (err error) {
	position, last := int(locators[0]>>32), uint32(locators[len(locators)-1])
	if position >= len(s.parts) || uint64(last) >= s.parts[position].Rows {
		return fault.New(fault.BadArguments, "No row of table %s has the locator %d", s.matcher.table.Name, locators[len(locators)-1])
	}
	p := &partPlan{openPart: openPart{Part: s.parts[position], table: s.matcher.table, position: position}}
	if err := p.open(ctx, s.store, columns, true); err != nil {
		return err
	}
	var spans []span
	for _, locator := range locators {
		row := int(uint32(locator))
		if granule := row / p.granuleRows; len(spans) == 0 || spans[len(spans)-1].granule != granule {
			spans, p.granules = append(spans, p.span(granule)), append(p.granules, int32(granule))
		}
		latest := &spans[len(spans)-1]
		latest.rows = append(latest.rows, uint32(row-latest.first))
	}
	if err := p.prefetch(ctx, p.granules, func(int, int32) bool { return true }); err != nil {
		return err
	}
	arena, batch := new(column.Arena), column.Batch{Columns: make([]*column.Vector, len(columns))}
	defer arena.Free()
	for _, rows := range spans {
		for i := range columns {
			batch.Columns[i], err = p.read(ctx, arena, i, rows, &s.stats)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
		batch.Rows = rows.count()
		out.Append(batch)
		arena.Rewind(column.Mark{})
	}
	return nil
}
