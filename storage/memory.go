package storage

import (
	"bytes"
	"context"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
)

// NewMemory returns an empty bucket that lives in this process's memory.
func NewMemory() Bucket {
	return &memoryBucket{objects: map[string]memoryObject{}}
}

type memoryBucket struct {
	mu      sync.RWMutex
	objects map[string]memoryObject
}

type memoryObject struct {
	data []byte
	info ObjectInfo
}

func (b *memoryBucket) find(ctx context.Context, key string) ([]byte, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	object, ok := b.objects[key]
	if !ok {
		return nil, keyError("read", key, ErrNotFound)
	}
	return object.data, nil
}

func (b *memoryBucket) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := b.find(ctx, key)
	count(ctx, readRequest, 1, len(data))
	return bytes.Clone(data), err
}

func (b *memoryBucket) ReadAt(ctx context.Context, key string, p []byte, off int64) error {
	count(ctx, readRequest, 1, len(p))
	data, err := b.find(ctx, key)
	if err != nil {
		return err
	}
	if off < 0 || off > int64(len(data)-len(p)) {
		return keyError("read", key, io.ErrUnexpectedEOF)
	}
	copy(p, data[off:])
	return nil
}

func (b *memoryBucket) Create(ctx context.Context, key string, data []byte) error {
	if err := checkRequest(ctx, key); err != nil {
		return err
	}
	count(ctx, writeRequest, 1, len(data))
	object := memoryObject{bytes.Clone(data), ObjectInfo{
		Key: key, Size: int64(len(data)), ETag: strconv.FormatUint(xxh3.Hash(data), 16), Modified: time.Now(),
	}}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, taken := b.objects[key]; taken {
		return keyError("create", key, ErrExists)
	}
	b.objects[key] = object
	return nil
}

func (b *memoryBucket) Upload(ctx context.Context, key string) (Upload, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	return &memoryUpload{create: func(data []byte) error { return b.Create(ctx, key, data) }}, nil
}

func (b *memoryBucket) List(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error] {
	return func(yield func(ObjectInfo, error) bool) {
		if err := ctx.Err(); err != nil {
			yield(ObjectInfo{}, err)
			return
		}
		count(ctx, listRequest, 1, 0)
		var found []ObjectInfo
		b.mu.RLock()
		for key, object := range b.objects {
			if strings.HasPrefix(key, prefix) && key > startAfter {
				found = append(found, object.info)
			}
		}
		b.mu.RUnlock()
		slices.SortFunc(found, func(x, y ObjectInfo) int { return strings.Compare(x.Key, y.Key) })
		for _, info := range found {
			if !yield(info, nil) {
				return
			}
		}
	}
}

func (b *memoryBucket) Delete(ctx context.Context, keys ...string) error {
	count(ctx, deleteRequest, 1, 0)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		if err := checkRequest(ctx, key); err != nil {
			return err
		}
		delete(b.objects, key)
	}
	return nil
}

// AbortUploads has nothing to do: the garbage collector frees an abandoned upload.
func (b *memoryBucket) AbortUploads(ctx context.Context, _ string, _ time.Time) (int, error) {
	return 0, ctx.Err()
}

type memoryUpload struct {
	create func(data []byte) error
	data   []byte
	ended  bool
}

func (u *memoryUpload) Write(p []byte) (int, error) {
	if u.ended {
		return 0, errUploadEnded
	}
	u.data = append(u.data, p...)
	return len(p), nil
}

func (u *memoryUpload) Commit() error {
	if u.ended {
		return errUploadEnded
	}
	defer u.Abort()
	return u.create(u.data)
}

func (u *memoryUpload) Abort() { u.data, u.ended = nil, true }
