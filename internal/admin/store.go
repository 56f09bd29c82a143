// Package admin works on a whole store from outside any server, and never writes to it.
//
// [Open] returns a [Store]. [Store.Check] verifies it, and [Store.Backup] copies its latest snapshot.
package admin

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/tiering"
)

// Location is where a store's tiers are. Cold may be empty, for its default.
type Location struct{ Hot, Cold string }

// Store is a store that is open for reading.
type Store struct {
	catalog *catalog.Catalog
	parts   *scan.Store
	// cache turns the reads of blocks into a few large requests. It starts empty, so every byte comes from the bucket.
	cache    *storage.Cache
	cacheDir string
}

const (
	cacheBytes  = 2 << 30
	readerBytes = 64 << 20
)

// atOnce is how many objects are worked on together. It is more than the cores, as each waits for the bucket too.
func atOnce() int { return max(8, runtime.GOMAXPROCS(0)) }

// Open opens the store at a location, which must exist.
func Open(ctx context.Context, at Location) (_ *Store, err error) {
	for _, location := range []string{at.Hot, at.Cold} {
		if location != "" && !strings.Contains(location, "://") {
			if _, err := os.Stat(location); err != nil {
				return nil, fmt.Errorf("there is no store: %w", err)
			}
		}
	}
	hot, cold, err := tiering.Open(ctx, at.Hot, at.Cold)
	if err != nil {
		return nil, err
	}
	s := new(Store)
	if s.catalog, err = catalog.Open(ctx, hot, catalog.Options{ReadOnly: true}); err != nil {
		return nil, err
	}
	if s.cacheDir, err = os.MkdirTemp("", "esker-"); err == nil {
		s.cache, err = storage.OpenCache(s.cacheDir, cacheBytes)
	}
	s.parts = s.reading(hot, cold, "source")
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) reading(hot, cold storage.Bucket, id string) *scan.Store {
	return &scan.Store{
		Hot: storage.NewStore(hot, s.cache, id), Cold: storage.NewStore(cold, s.cache, id),
		Bitmaps: s.catalog.Bitmaps(), Readers: part.NewCache(readerBytes),
	}
}

// Close frees what the store holds. It has only read, so nothing can be lost.
func (s *Store) Close() {
	s.catalog.Close()
	_, _ = s.parts.Hot.Close(), s.parts.Cold.Close()
	if s.cache != nil {
		_ = s.cache.Close()
	}
	_ = os.RemoveAll(s.cacheDir)
}

func tierOf(store *scan.Store, tier catalog.Tier) *storage.Store {
	if tier == catalog.Cold {
		return store.Cold
	}
	return store.Hot
}

func bucketOf(store *scan.Store, tier catalog.Tier) storage.Bucket {
	return tierOf(store, tier).Bucket()
}

// object names an object of a store.
type object struct {
	tier catalog.Tier
	key  string
}

// listObjects returns the size of each of a store's parts and bitmaps.
func listObjects(ctx context.Context, store *scan.Store) (map[object]int64, error) {
	sizes := map[object]int64{}
	for _, under := range []object{{catalog.Hot, catalog.PartPrefix}, {catalog.Hot, catalog.BitmapPrefix}, {catalog.Hot, catalog.LedgerPrefix}, {catalog.Cold, catalog.PartPrefix}} {
		for info, err := range bucketOf(store, under.tier).List(ctx, under.key, "") {
			if err != nil {
				return nil, err
			}
			if _, ours := catalog.FirstSnapshotOf(info.Key); ours {
				sizes[object{under.tier, info.Key}] = info.Size
			}
		}
	}
	return sizes, nil
}

// verifyPart reads every byte of a part's object.
func verifyPart(ctx context.Context, store *scan.Store, at catalog.Location) error {
	reader, err := store.Open(ctx, &catalog.Part{Location: at})
	if err != nil {
		return err
	}
	return reader.Verify(ctx)
}
