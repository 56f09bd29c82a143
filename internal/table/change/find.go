package change

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
)

// Rows names rows of stored parts.
type Rows map[*catalog.Part]*roaring.Bitmap

// Find returns the rows that a plan gives. It scans those parts, and its first column is the
// locator. Its batches go to also as well, if that is set.
func Find(ctx context.Context, runtime exec.Runtime, parts []*catalog.Part, search plan.Node, also exec.Consumer) (Rows, error) {
	var mu sync.Mutex
	found := Rows{}
	err := runtime.RunParallel(ctx, search, func(thread *exec.Thread, batch column.Batch) error {
		locators := column.Values[uint64](batch.Columns[0].Flatten(thread.Arena))
		set := rowsAt(thread.Arena, locators)
		mu.Lock()
		found.unite(parts[locators[0]>>32], set)
		mu.Unlock()
		if also == nil {
			return nil
		}
		return also(thread, batch)
	})
	return found, err
}

// Add adds the rows with some locators of one batch, from a scan of those parts.
func (r Rows) Add(parts []*catalog.Part, locators []uint64) {
	if len(locators) > 0 {
		r.unite(parts[locators[0]>>32], rowsAt(nil, locators))
	}
}

// rowsAt takes the locators of a batch, which comes from one granule, and so from one part.
func rowsAt(a *column.Arena, locators []uint64) *roaring.Bitmap {
	rows := column.Alloc[uint32](a, len(locators))
	for i, locator := range locators {
		rows[i] = uint32(locator)
	}
	return roaring.BitmapOf(rows...)
}

// unite adds rows of a part, and takes their bitmap over.
func (r Rows) unite(p *catalog.Part, rows *roaring.Bitmap) {
	if known := r[p]; known != nil {
		known.Or(rows)
	} else if !rows.IsEmpty() {
		r[p] = rows
	}
}

// Delete adds the deletion of the rows to a write.
func (r Rows) Delete(ctx context.Context, bitmaps *catalog.BitmapWriter, write *catalog.Write) error {
	parts := slices.Collect(maps.Keys(r))
	return table.Each(ctx, len(parts), table.RequestsAtOnce, func(ctx context.Context, i int) error {
		return bitmaps.Delete(ctx, write, parts[i], r[parts[i]])
	})
}
