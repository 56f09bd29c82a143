package storage

import (
	"context"
	"iter"
	"strings"
	"time"
)

// WithPrefix returns the part of a bucket that lies under the folder prefix, such as "cold/".
// The final slash is optional.
func WithPrefix(bucket Bucket, prefix string) Bucket {
	prefix = strings.TrimSuffix(prefix, "/")
	if prefix == "" {
		return bucket
	}
	if inner, ok := bucket.(*prefixBucket); ok {
		return &prefixBucket{inner.bucket, inner.prefix + prefix + "/"}
	}
	return &prefixBucket{bucket, prefix + "/"}
}

type prefixBucket struct {
	bucket Bucket
	prefix string
}

func (b *prefixBucket) Get(ctx context.Context, key string) ([]byte, error) {
	return b.bucket.Get(ctx, b.prefix+key)
}

func (b *prefixBucket) ReadAt(ctx context.Context, key string, p []byte, off int64) error {
	return b.bucket.ReadAt(ctx, b.prefix+key, p, off)
}

func (b *prefixBucket) Create(ctx context.Context, key string, data []byte) error {
	return b.bucket.Create(ctx, b.prefix+key, data)
}

func (b *prefixBucket) Upload(ctx context.Context, key string) (Upload, error) {
	return b.bucket.Upload(ctx, b.prefix+key)
}

func (b *prefixBucket) List(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error] {
	if startAfter != "" {
		startAfter = b.prefix + startAfter
	}
	return func(yield func(ObjectInfo, error) bool) {
		for info, err := range b.bucket.List(ctx, b.prefix+prefix, startAfter) {
			info.Key = strings.TrimPrefix(info.Key, b.prefix)
			if !yield(info, err) {
				return
			}
		}
	}
}

func (b *prefixBucket) Delete(ctx context.Context, keys ...string) error {
	full := make([]string, len(keys))
	for i, key := range keys {
		full[i] = b.prefix + key
	}
	return b.bucket.Delete(ctx, full...)
}

func (b *prefixBucket) AbortUploads(ctx context.Context, prefix string, before time.Time) (int, error) {
	return b.bucket.AbortUploads(ctx, b.prefix+prefix, before)
}
