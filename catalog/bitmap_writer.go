package catalog

import (
	"context"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
)

const (
	// inlineBytes bounds a bitmap kept in the catalog. Raising it saves PUTs and spurious
	// conflicts, and costs memory and checkpoint size for every part.
	inlineBytes = 2048
	// layerRatio is the least by which a layer outweighs the next. Raising it leaves fewer
	// layers to read, and rewrites each deleted row more often.
	layerRatio = 4
)

// BitmapWriter prepares the bitmaps of one attempt at a transaction, and packs all the large
// ones into one object. It is safe for concurrent use and never changes its arguments' bitmaps.
type BitmapWriter struct {
	bitmaps *Bitmaps
	first   uint64

	mu   sync.Mutex
	key  string
	data []byte
}

// NewWriter returns a writer for a transaction whose first snapshot is first.
// Call [BitmapWriter.Flush] before committing.
func (b *Bitmaps) NewWriter(first uint64) *BitmapWriter {
	return &BitmapWriter{bitmaps: b, first: first}
}

// Mask returns the mask for a new part. Either bitmap may be nil.
func (w *BitmapWriter) Mask(deleted, tombstones *roaring.Bitmap) Mask {
	deleted, tombstones = cloneOrEmpty(deleted), cloneOrEmpty(tombstones)
	mask := Mask{
		DeletedRows:   deleted.GetCardinality(),
		TombstoneRows: tombstones.GetCardinality() - tombstones.AndCardinality(deleted),
		Tombstones:    w.store(tombstones, w.bitmaps.inline),
	}
	if stored := w.store(deleted, w.bitmaps.inline); stored.Key != "" {
		mask.Layers = []Bitmap{stored}
	} else {
		mask.Recent = stored.Inline
	}
	return mask
}

// Delete adds to a write the deletion of rows from a part of the transaction's snapshot. Rows
// already deleted are ignored. Call it at most once for each part.
func (w *BitmapWriter) Delete(ctx context.Context, write *Write, part *Part, rows *roaring.Bitmap) error {
	if rows == nil || rows.IsEmpty() {
		return nil
	}
	if last := rows.Maximum(); uint64(last) >= part.Rows {
		return impossible("part %d has no row %d to delete", part.ID, last)
	}
	deletion, err := w.deletion(ctx, part, rows)
	if err != nil || deletion.Rows == 0 {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	write.Delete = append(write.Delete, deletion)
	return nil
}

func (w *BitmapWriter) deletion(ctx context.Context, part *Part, rows *roaring.Bitmap) (Deletion, error) {
	deleted, err := w.bitmaps.Deleted(ctx, part)
	if err != nil {
		return Deletion{}, err
	}
	tombstones, err := w.bitmaps.Tombstones(ctx, part)
	if err != nil {
		return Deletion{}, err
	}
	rows = roaring.AndNot(rows, deleted)
	rows.RunOptimize()
	d := Deletion{Part: part.ID, Before: part.Mask.DeletedRows, Rows: rows.GetCardinality(), Tombstones: rows.AndCardinality(tombstones)}
	mask := &part.Mask
	size := int64(rows.GetSerializedSizeInBytes()) + int64(len(mask.Recent))
	if size <= int64(w.bitmaps.inline) {
		d.Bitmap.Inline = encodeBitmap(rows)
		return d, nil
	}
	for d.Keep = len(mask.Layers); d.Keep > 0 && mask.Layers[d.Keep-1].Length < layerRatio*size; d.Keep-- {
		size += mask.Layers[d.Keep-1].Length
	}
	for _, source := range mask.deleted()[d.Keep:] {
		absorbed, err := w.bitmaps.load(ctx, source)
		if err != nil {
			return Deletion{}, err
		}
		rows.Or(absorbed)
	}
	d.Bitmap = w.store(rows, -1)
	return d, nil
}

// store takes over rows, and keeps them inline if they fit the limit.
func (w *BitmapWriter) store(rows *roaring.Bitmap, inlineLimit int) Bitmap {
	data := encodeBitmap(rows)
	if len(data) <= inlineLimit {
		return Bitmap{Inline: data}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.key == "" {
		w.key = newObjectKey(BitmapPrefix, w.first)
	}
	stored := Bitmap{Key: w.key, Offset: int64(len(w.data)), Length: int64(len(data)), Checksum: crc32.Checksum(data, castagnoli)}
	w.data = append(w.data, data...)
	w.bitmaps.cache.put(string(stored.appendCacheKey(nil)), rows)
	return stored
}

// Flush uploads the bitmaps that were too large to go inline, if there are any.
func (w *BitmapWriter) Flush(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.key == "" {
		return nil
	}
	if _, err := createOnce(ctx, w.bitmaps.bucket, w.key, w.data, uploadAttempts); err != nil {
		return fmt.Errorf("write bitmaps: %w", err)
	}
	w.key, w.data = "", nil
	return nil
}

// NewRowSet names rows of a part that a write depends on.
func NewRowSet(part PartID, rows *roaring.Bitmap) RowSet {
	return RowSet{Part: part, Rows: must(cloneOrEmpty(rows).ToBytes())}
}

func cloneOrEmpty(rows *roaring.Bitmap) *roaring.Bitmap {
	if rows == nil {
		return roaring.New()
	}
	return rows.Clone()
}
