package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	// bypassTime is how long the cache takes no writes after one has failed.
	bypassTime = 10 * time.Second

	// A process counts the folder again each time it has written one rescanShare-th of the
	// capacity, which is therefore how far each other process can push it over.
	rescanShare = 16
)

// Cache keeps pages of immutable objects on a local disk, across restarts. Its folder may be
// deleted at any time, and shared by stores and by processes. A failing or full disk only
// makes reads go to the bucket.
type Cache struct {
	dir      string
	capacity int64
	files    fileTable

	missBytes     atomic.Int64
	bypassedUntil atomic.Int64 // in Unix nanoseconds

	mu        sync.Mutex
	index     cacheIndex
	unscanned int64 // bytes written since the last scan began
	scanning  bool
	closed    bool
	scans     sync.WaitGroup
}

// CacheStats describes a cache. Its counters start when the cache is opened.
type CacheStats struct {
	Capacity, Bytes int64
	HitBytes        int64 // read from the cache
	MissBytes       int64 // fetched from buckets
}

// OpenCache returns a cache of capacity bytes in dir, which is created if missing.
// It touches no files there but its own.
func OpenCache(dir string, capacity int64) (*Cache, error) {
	if capacity <= 0 {
		return nil, fault.New(fault.BadArguments, "The cache's size must be positive, not %d", capacity)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the cache's directory: %w", err)
	}
	c := &Cache{dir: dir, capacity: capacity, scanning: true}
	c.index = cacheIndex{capacity: capacity, entries: map[segmentName]*cacheEntry{}}
	c.scans.Go(c.scan)
	return c, nil
}

// Stats returns the cache's present state.
func (c *Cache) Stats() CacheStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return CacheStats{c.capacity, c.index.bytes(), c.index.servedBytes(), c.missBytes.Load()}
}

// Close releases the cache's open files. What it holds stays on the disk.
func (c *Cache) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.scans.Wait()
	c.files.closeAll()
	return nil
}

func (c *Cache) path(name segmentName) string { return filepath.Join(c.dir, name.fileName()) }

func (c *Cache) accepting() bool { return time.Now().UnixNano() >= c.bypassedUntil.Load() }

// writeFailed stops writes for a while, unless the file had merely been closed or deleted.
func (c *Cache) writeFailed(err error) {
	if !errors.Is(err, os.ErrClosed) && !errors.Is(err, fs.ErrNotExist) && c.accepting() {
		c.bypassedUntil.Store(time.Now().Add(bypassTime).UnixNano())
		slog.Warn("bypassing the disk cache", "for", bypassTime, "cause", err)
	}
}

// open returns a segment, or nil if there is none and none can be made.
func (c *Cache) open(name segmentName, create bool) *openFile {
	path := c.path(name)
	create = create && c.accepting()
	file, err := c.files.get(path, func() (*openFile, error) {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if create && errors.Is(err, fs.ErrNotExist) {
			// ErrExist comes from a folder that others made and deleted meanwhile.
			if err = os.MkdirAll(c.dir, 0o700); err == nil || errors.Is(err, fs.ErrExist) {
				file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
			}
		}
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		return &openFile{File: file, segment: segment{entry: c.index.admit(name, max(diskUsage(info), minFileBytes))}}, nil
	})
	if err != nil && create {
		c.writeFailed(err)
	}
	return file
}

// write caches consecutive pages in a segment.
func (c *Cache) write(file *openFile, firstPage int64, data []byte) {
	if !c.writeData(file, firstPage, data) {
		return
	}
	var hashes []uint64
	for page := range slices.Chunk(data, pageBytes) {
		hashes = append(hashes, xxh3.Hash(page))
	}
	if err := file.writeChecksums(file.entry.name, firstPage, hashes); err != nil {
		c.writeFailed(err)
		return
	}
	for i := range hashes {
		file.markVerified(firstPage + int64(i))
	}
}

// writeData makes room for pages and writes their bytes.
func (c *Cache) writeData(file *openFile, firstPage int64, data []byte) bool {
	c.mu.Lock()
	indexed := c.index.grow(file.entry, int64(len(data)))
	victims := c.index.evict()
	if c.unscanned += int64(len(data)); c.unscanned > c.capacity/rescanShare && !c.scanning && !c.closed {
		c.unscanned, c.scanning = 0, true
		c.scans.Go(c.scan)
	}
	c.mu.Unlock()

	c.unlink(victims...)
	if !indexed {
		c.files.close(file.Name())
		return false
	}
	_, err := file.WriteAt(data, headerBytes+firstPage*pageBytes)
	if err != nil {
		c.writeFailed(err)
	}
	return err == nil
}

func (c *Cache) remove(name segmentName) {
	c.mu.Lock()
	c.index.forget(name)
	c.mu.Unlock()
	c.unlink(name)
}

func (c *Cache) unlink(names ...segmentName) {
	for _, name := range names {
		_ = os.Remove(c.path(name)) // If it stays, the next scan finds it.
		c.files.close(c.path(name))
	}
}

// scan brings the index into line with the folder, which other processes change too.
func (c *Cache) scan() {
	c.mu.Lock()
	known := c.index.resident()
	c.mu.Unlock()

	found := c.listSegments()

	c.mu.Lock()
	for _, file := range found {
		// An entry that was evicted during the listing must not come back.
		if _, seen := known[file.name]; !seen || c.index.holds(file.name) {
			c.index.admit(file.name, file.bytes)
		}
		delete(known, file.name)
	}
	for name := range known {
		c.index.forget(name)
	}
	victims := c.index.evict()
	c.scanning = false
	c.mu.Unlock()

	for name := range known {
		c.files.close(c.path(name))
	}
	c.unlink(victims...)
}

type segmentFile struct {
	name     segmentName
	bytes    int64
	modified time.Time
}

// listSegments returns the folder's segments, oldest first.
func (c *Cache) listSegments() []segmentFile {
	entries, _ := os.ReadDir(c.dir) // A folder that cannot be read caches nothing.
	var found []segmentFile
	for _, entry := range entries {
		if name, ok := parseSegmentName(entry.Name()); ok {
			if info, err := entry.Info(); err == nil {
				found = append(found, segmentFile{name, diskUsage(info), info.ModTime()})
			}
		}
	}
	slices.SortFunc(found, func(a, b segmentFile) int { return a.modified.Compare(b.modified) })
	return found
}
