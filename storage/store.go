package storage

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// Store reads and writes the immutable objects of one bucket. A directory is read in place,
// and any other bucket through the cache. It is safe for concurrent use.
type Store struct {
	bucket Bucket

	directory *directoryBucket // set if the bucket is one, with
	prefix    string           // the folder in it
	files     fileTable

	cache     *Cache
	namespace string // what sets this store's objects apart in the cache
	hedger    hedger
	slots     chan struct{} // bounds the requests that fill the cache, and so their memory

	mu      sync.Mutex
	flights map[pageID]*flight
}

// NewStore returns a store over bucket. The id, the store's UUID, keeps its pages apart from
// other stores' in the cache. With a nil cache every read of a remote bucket is a request.
func NewStore(bucket Bucket, cache *Cache, id string) *Store {
	s := &Store{bucket: bucket, cache: cache, slots: make(chan struct{}, maxFetches), flights: map[pageID]*flight{}}
	if prefixed, ok := bucket.(*prefixBucket); ok {
		bucket, s.prefix = prefixed.bucket, prefixed.prefix
	}
	// Tiers and backups share an id, and may hold different bytes under one key.
	s.namespace = id + "\x00" + s.prefix
	switch bucket := bucket.(type) {
	case *directoryBucket:
		s.directory, s.cache = bucket, nil
	case *s3Bucket:
		s.namespace += "\x00" + bucket.bucket
	}
	return s
}

// Bucket returns the bucket that the store reads.
func (s *Store) Bucket() Bucket { return s.bucket }

// Open returns a handle on the object with the given key and size. It does no I/O, and the handle needs no closing.
func (s *Store) Open(key string, size int64) *Object {
	object := &Object{store: s, key: key, size: max(size, 0)}
	if s.cache != nil {
		object.segments = make([]atomic.Pointer[openFile], (object.size+segmentBytes-1)/segmentBytes)
	}
	return object
}

// Upload starts a new object, whose bytes also go to the cache.
func (s *Store) Upload(ctx context.Context, key string) (Upload, error) {
	upload, err := s.bucket.Upload(ctx, key)
	if err != nil || s.cache == nil {
		return upload, err
	}
	return &cachingUpload{upload: upload, store: s, key: key}, nil
}

// Close releases the store's open files. It leaves the cache open.
func (s *Store) Close() error {
	s.files.closeAll()
	return nil
}

// Range is a run of an object's bytes.
type Range struct {
	Offset, Length int64
}

// Object is a handle on an immutable object. It is safe for concurrent use.
type Object struct {
	store    *Store
	key      string
	size     int64
	file     atomic.Pointer[openFile]   // the object itself, in a directory
	segments []atomic.Pointer[openFile] // its files in the cache
}

// Key returns the object's key.
func (o *Object) Key() string { return o.key }

// Size returns the object's length in bytes.
func (o *Object) Size() int64 { return o.size }

// ReadAt fills p from offset off. A range outside the object gives io.ErrUnexpectedEOF.
// A read from a local disk allocates nothing and does not look at the context.
func (o *Object) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := o.check(Range{off, int64(len(p))}); err != nil || len(p) == 0 {
		return err
	}
	switch s := o.store; {
	case s.directory != nil:
		return o.readInPlace(p, off)
	case s.cache == nil:
		return s.hedger.readAt(ctx, s.bucket, o.key, p, off)
	case o.readWarm(p, off):
		return nil
	}
	return o.readCold(ctx, window{p, off})
}

// Prefetch brings the ranges into the cache with a few parallel requests and waits for them.
// Without a cache it does nothing.
func (o *Object) Prefetch(ctx context.Context, ranges []Range) error {
	for _, r := range ranges {
		if err := o.check(r); err != nil {
			return err
		}
	}
	if o.store.cache == nil || !o.store.cache.accepting() {
		return nil
	}
	return o.fetchRuns(ctx, o.missingRuns(ranges), window{})
}

// Evict forgets the cached copy of the object, so that the next read goes to the bucket.
// A reader calls it on a bad checksum.
func (o *Object) Evict() {
	if s := o.store; s.directory != nil {
		s.files.close(s.directory.path(s.prefix + o.key))
	}
	for i := range o.segments {
		o.store.cache.remove(o.segmentName(int64(i)))
	}
}

func (o *Object) check(r Range) error {
	if r.Offset < 0 || r.Length < 0 || r.Offset > o.size-r.Length {
		return keyError("read", o.key, io.ErrUnexpectedEOF)
	}
	return nil
}

func (o *Object) readInPlace(p []byte, off int64) error {
	for {
		file := o.file.Load()
		if !file.usable() {
			var err error
			if file, err = o.store.openInPlace(o.key); err != nil {
				return fileReadError(o.key, err)
			}
			o.file.Store(file)
		}
		if err := readFull(file.File, p, off); err == nil {
			return nil
		} else if !errors.Is(err, os.ErrClosed) {
			return fileReadError(o.key, err)
		}
	}
}

func (s *Store) openInPlace(key string) (*openFile, error) {
	path := s.directory.path(s.prefix + key)
	if err := checkKey(s.prefix + key); err != nil {
		return nil, err
	}
	return s.files.get(path, func() (*openFile, error) {
		file, err := os.Open(path)
		return &openFile{File: file}, err
	})
}
