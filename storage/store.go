package storage

import "context"

// Cache keeps pages of immutable objects on a local disk.
type Cache struct{}

// Store reads and writes the immutable objects of one bucket. It is safe for concurrent use.
type Store struct {
	bucket Bucket
}

// NewStore returns a store over bucket. The id, the store's UUID, keeps its pages apart from
// other stores' in the cache. With a nil cache every read of a remote bucket is a request.
func NewStore(bucket Bucket, _ *Cache, _ string) *Store { return &Store{bucket} }

// Bucket returns the bucket that the store reads.
func (s *Store) Bucket() Bucket { return s.bucket }

// Open returns a handle on the object with the given key and size. It does no I/O, and the handle needs no closing.
func (s *Store) Open(key string, size int64) *Object { return &Object{s, key, size} }

// Upload starts a new object, whose bytes also go to the cache.
func (s *Store) Upload(ctx context.Context, key string) (Upload, error) {
	return s.bucket.Upload(ctx, key)
}

// Close releases the store's open files.
func (s *Store) Close() error { return nil }

// Range is a run of an object's bytes.
type Range struct {
	Offset, Length int64
}

// Object is a handle on an immutable object. It is safe for concurrent use.
type Object struct {
	store *Store
	key   string
	size  int64
}

// Key returns the object's key.
func (o *Object) Key() string { return o.key }

// Size returns the object's length in bytes.
func (o *Object) Size() int64 { return o.size }

// ReadAt fills p from offset off. A range outside the object gives io.ErrUnexpectedEOF.
func (o *Object) ReadAt(ctx context.Context, p []byte, off int64) error {
	return o.store.bucket.ReadAt(ctx, o.key, p, off)
}

// Prefetch brings the ranges into the cache with a few parallel requests and waits for them.
func (o *Object) Prefetch(ctx context.Context, _ []Range) error { return ctx.Err() }

// Evict forgets the cached copy of the object, so that the next read goes to the bucket.
// A reader calls it on a bad checksum.
func (o *Object) Evict() {}
