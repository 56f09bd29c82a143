package scan

import (
	"context"
	"math"
	"runtime"
	"sync"
	"weak"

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

// rowSet has a bit for each of some rows, and zeros after the last.
type rowSet = []uint64

func allRows(a *column.Arena, count int) rowSet {
	set := column.Alloc[uint64](a, (count+63)/64)
	for i := range set {
		set[i] = math.MaxUint64
	}
	if count%64 != 0 {
		set[len(set)-1] >>= 64 - count%64
	}
	return set
}

// visible returns the rows of a granule that are not hidden, or perhaps nil if none is.
func (p *partPlan) visible(a *column.Arena, rows span) rowSet {
	first, end := uint64(rows.first), uint64(rows.first+rows.size)
	if p.denseHidden == nil && (p.hidden.IsEmpty() || !p.hidden.IntersectsWithInterval(first, end)) {
		return nil
	}
	set := allRows(a, rows.size)
	if p.denseHidden != nil {
		words, shift := p.denseHidden[min(rows.first/64, len(p.denseHidden)):], first%64
		for i := range set[:min(len(set), len(words))] {
			if set[i] &^= words[i] >> shift; i+1 < len(words) {
				set[i] &^= words[i+1] << (64 - shift)
			}
		}
		return set
	}
	var iterator roaring.IntIterator
	iterator.Initialize(p.hidden)
	for iterator.AdvanceIfNeeded(uint32(first)); iterator.HasNext(); {
		row := uint64(iterator.Next())
		if row >= end {
			break
		}
		set[(row-first)/64] &^= 1 << ((row - first) % 64)
	}
	return set
}

// denseForms maps a weak pointer to a bitmap to its bits, for as long as the bitmap is cached or in use.
var denseForms sync.Map

// denseForm returns a bitmap's bits, or nil if it is so sparse that walking it is as quick.
func denseForm(bitmap *roaring.Bitmap, rows uint64) rowSet {
	if bitmap.GetCardinality() <= rows/128 {
		return nil
	}
	key := weak.Make(bitmap)
	dense, ok := denseForms.Load(key)
	if !ok {
		if dense, ok = denseForms.LoadOrStore(key, bitmap.ToDense()); !ok {
			runtime.AddCleanup(bitmap, func(key weak.Pointer[roaring.Bitmap]) { denseForms.Delete(key) }, key)
		}
	}
	return dense.(rowSet)
}
