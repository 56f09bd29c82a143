package catalog

import (
	"container/list"
	"context"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// maxBitmapBytes is above the size of any serialized set of 32-bit row numbers.
const maxBitmapBytes = 1 << 30

// Bitmaps loads the bitmaps of parts through a bounded cache. It is safe for concurrent use.
// The bitmaps that it returns are never nil and are shared: clone one before changing it.
type Bitmaps struct {
	bucket storage.Bucket
	cache  bitmapCache
	// inline is inlineBytes, but in some tests.
	inline int
}

// Deleted returns the part's deleted rows.
func (b *Bitmaps) Deleted(ctx context.Context, part *Part) (*roaring.Bitmap, error) {
	return b.union(ctx, part.Mask.deleted())
}

// Tombstones returns the rows that were written as tombstones, deleted since or not.
func (b *Bitmaps) Tombstones(ctx context.Context, part *Part) (*roaring.Bitmap, error) {
	return b.load(ctx, part.Mask.Tombstones)
}

// Hidden returns the rows that queries skip: the deleted ones and the tombstones.
func (b *Bitmaps) Hidden(ctx context.Context, part *Part) (*roaring.Bitmap, error) {
	return b.union(ctx, part.Mask.deleted().with(part.Mask.Tombstones))
}

// bitmapList names the bitmaps whose union is wanted.
type bitmapList []Bitmap

func (m *Mask) deleted() bitmapList { return bitmapList(m.Layers).with(Bitmap{Inline: m.Recent}) }

func (l bitmapList) with(b Bitmap) bitmapList {
	if b.Key == "" && len(b.Inline) == 0 {
		return l
	}
	return append(l[:len(l):len(l)], b)
}

func (b Bitmap) appendCacheKey(key []byte) []byte {
	return fmt.Appendf(key, "%s@%d:%d:%s", b.Key, b.Offset, len(b.Inline), b.Inline)
}

func (b *Bitmaps) union(ctx context.Context, sources bitmapList) (*roaring.Bitmap, error) {
	switch len(sources) {
	case 0:
		return roaring.New(), nil
	case 1:
		return b.load(ctx, sources[0])
	}
	var key []byte
	for _, source := range sources {
		key = source.appendCacheKey(key)
	}
	return b.cache.fetch(string(key), func() (*roaring.Bitmap, error) {
		loaded := make([]*roaring.Bitmap, len(sources))
		group, ctx := errgroup.WithContext(ctx)
		for i, source := range sources {
			group.Go(func() (err error) {
				defer fault.Recover(&err)
				loaded[i], err = b.load(ctx, source)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		union := loaded[0].Clone()
		for _, rows := range loaded[1:] {
			union.Or(rows)
		}
		return union, nil
	})
}

func (b *Bitmaps) load(ctx context.Context, source Bitmap) (*roaring.Bitmap, error) {
	if source.Key == "" {
		return decodeBitmap(source.Inline)
	}
	return b.cache.fetch(string(source.appendCacheKey(nil)), func() (*roaring.Bitmap, error) {
		if source.Length < 0 || source.Length > maxBitmapBytes {
			return nil, damaged(source.Key, "a bitmap's length is impossible")
		}
		data := make([]byte, source.Length)
		if err := b.bucket.ReadAt(ctx, source.Key, data, source.Offset); err != nil {
			return nil, fmt.Errorf("read bitmap %s: %w", source.Key, err)
		}
		if crc32.Checksum(data, castagnoli) != source.Checksum {
			return nil, damaged(source.Key, "a bitmap's checksum does not match")
		}
		return decodeBitmap(data)
	})
}

// encodeBitmap gives nil for the empty set. It may change how rows is held in memory.
func encodeBitmap(rows *roaring.Bitmap) []byte {
	if rows.IsEmpty() {
		return nil
	}
	rows.RunOptimize()
	return must(rows.ToBytes())
}

func decodeBitmap(data []byte) (*roaring.Bitmap, error) {
	rows := roaring.New()
	if len(data) == 0 {
		return rows, nil
	}
	err := rows.UnmarshalBinary(data)
	if err == nil {
		err = rows.Validate()
	}
	if err != nil {
		return nil, fault.New(fault.CorruptedData, "A bitmap of rows is damaged: %w", err)
	}
	return rows, nil
}

// bitmapCache drops the least recently used bitmaps once they outgrow its limit.
type bitmapCache struct {
	limit uint64

	mu    sync.Mutex
	size  uint64
	byKey map[string]*list.Element
	byUse list.List
}

type cachedBitmap struct {
	key  string
	rows *roaring.Bitmap
	size uint64
}

func (c *bitmapCache) fetch(key string, load func() (*roaring.Bitmap, error)) (*roaring.Bitmap, error) {
	c.mu.Lock()
	element := c.byKey[key]
	if element != nil {
		c.byUse.MoveToFront(element)
	}
	c.mu.Unlock()
	if element != nil {
		return element.Value.(cachedBitmap).rows, nil
	}
	rows, err := load()
	if err == nil {
		c.put(key, rows)
	}
	return rows, err
}

func (c *bitmapCache) put(key string, rows *roaring.Bitmap) {
	const overhead = 256
	size := rows.GetSizeInBytes() + uint64(len(key)) + overhead
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey[key] != nil || size > c.limit {
		return
	}
	c.byKey[key] = c.byUse.PushFront(cachedBitmap{key, rows, size})
	for c.size += size; c.size > c.limit; {
		oldest := c.byUse.Remove(c.byUse.Back()).(cachedBitmap)
		delete(c.byKey, oldest.key)
		c.size -= oldest.size
	}
}
