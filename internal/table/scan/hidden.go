package scan

import (
	"context"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// loadHidden starts fetching the rows of a part that the scan may not show, and returns a wait for them.
func (s *Scan) loadHidden(ctx context.Context, p *catalog.Part) func() (*roaring.Bitmap, error) {
	load := sync.OnceValues(func() (hidden *roaring.Bitmap, err error) {
		defer fault.Recover(&err)
		switch {
		case s.visibleRows(p) == p.Rows:
			hidden = roaring.New()
		case s.options.Tombstones:
			hidden, err = s.store.Bitmaps.Deleted(ctx, p)
		default:
			hidden, err = s.store.Bitmaps.Hidden(ctx, p)
		}
		if only, limited := s.options.Only[p.ID]; limited && err == nil {
			hidden = roaring.Or(hidden, roaring.Flip(only, 0, p.Rows))
		}
		return hidden, err
	})
	if len(p.Mask.Layers) > 0 || p.Mask.Tombstones.Key != "" {
		go load() //nolint:errcheck // The wait returns the same result.
	}
	return load
}

func countHidden(hidden *roaring.Bitmap, rows span) int {
	return int(hidden.CardinalityInRange(uint64(rows.first), uint64(rows.first+rows.size)))
}

// visible returns a byte for each row of a granule, 0 if it is hidden, or nil if none is.
func visible(a *column.Arena, hidden *roaring.Bitmap, rows span) []uint8 {
	first, end := uint64(rows.first), uint64(rows.first+rows.size)
	if hidden.IsEmpty() || !hidden.IntersectsWithInterval(first, end) {
		return nil
	}
	mask := column.Alloc[uint8](a, rows.size)
	mask[0] = 1
	for done := 1; done < len(mask); done *= 2 {
		copy(mask[done:], mask[:done])
	}
	var iterator roaring.IntIterator
	iterator.Initialize(hidden)
	for iterator.AdvanceIfNeeded(uint32(first)); iterator.HasNext(); {
		row := uint64(iterator.Next())
		if row >= end {
			break
		}
		mask[row-first] = 0
	}
	return mask
}
