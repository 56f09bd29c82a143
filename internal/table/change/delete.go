package change

import (
	"context"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
)

// Delete returns the write that deletes the rows that a scan finds. The scan's relation lists the
// parts of the table to search, and its first column is the locator.
func Delete(ctx context.Context, runtime exec.Runtime, bitmaps *catalog.BitmapWriter, t *catalog.Table, search *plan.Scan) (*catalog.Write, error) {
	parts, err := table.PartsByID(t, search.Relation.(*table.Relation).Parts)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	found := map[*catalog.Part]*roaring.Bitmap{}
	err = runtime.RunParallel(ctx, search, func(thread *exec.Thread, batch column.Batch) error {
		// A batch comes from one granule, and so from one part.
		locators, rows := column.Values[uint64](batch.Columns[0].Flatten(thread.Arena)), column.Alloc[uint32](thread.Arena, batch.Rows)
		for i, locator := range locators {
			rows[i] = uint32(locator)
		}
		set := roaring.BitmapOf(rows...)
		mu.Lock()
		defer mu.Unlock()
		unite(found, parts[locators[0]>>32], set)
		return nil
	})
	if err != nil {
		return nil, err
	}
	write := &catalog.Write{Table: t.ID}
	return write, deleteRows(ctx, bitmaps, write, found)
}
