package testenv

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/storage"
)

// ErrInjected is the failure that a [Faulty] bucket makes up.
var ErrInjected = errors.New("injected fault")

// Op is a set of kinds of request.
type Op uint8

// The kinds of request. An upload is one request, at its Commit; a Delete is one for each key.
const (
	Get Op = 1 << iota
	ReadAt
	Create
	Upload
	List
	Delete

	Reads  = Get | ReadAt
	Writes = Create | Upload
	AnyOp  = Reads | Writes | List | Delete
)

// Hook stands in for a request, whose key (or a listing's prefix) it is given. It may call
// send to carry the request out, and what it returns is what the caller sees.
type Hook func(ctx context.Context, key string, send func() error) error

// Faulty is a bucket whose requests pass through hooks. A rule applies to requests of the
// given kinds whose keys start with the given prefix; earlier rules wrap later ones.
type Faulty struct {
	storage.Bucket

	mu    sync.Mutex
	rules []*rule
}

type rule struct {
	ops    Op
	prefix string
	hook   Hook
}

// NewFaulty wraps a bucket, with no rules yet.
func NewFaulty(bucket storage.Bucket) *Faulty { return &Faulty{Bucket: bucket} }

// On applies hook to every matching request until remove is called.
func (f *Faulty) On(ops Op, prefix string, hook Hook) (remove func()) {
	added := &rule{ops, prefix, hook}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = append(f.rules, added)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.rules = slices.DeleteFunc(f.rules, func(r *rule) bool { return r == added })
	}
}

// Once applies hook to the next matching request only. The hook may itself use the bucket.
func (f *Faulty) Once(ops Op, prefix string, hook Hook) {
	var fired atomic.Bool
	f.On(ops, prefix, func(ctx context.Context, key string, send func() error) error {
		if fired.Swap(true) {
			return send()
		}
		return hook(ctx, key, send)
	})
}

// Count returns a counter of matching requests from now on.
func (f *Faulty) Count(ops Op, prefix string) *atomic.Int64 {
	var requests atomic.Int64
	f.On(ops, prefix, func(_ context.Context, _ string, send func() error) error {
		requests.Add(1)
		return send()
	})
	return &requests
}

// Hold stops the next matching request before it is sent. The channel closes when the request
// arrives, and release lets it go on.
func (f *Faulty) Hold(ops Op, prefix string) (arrived <-chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	f.Once(ops, prefix, func(ctx context.Context, _ string, send func() error) error {
		close(reached)
		select {
		case <-released:
			return send()
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return reached, sync.OnceFunc(func() { close(released) })
}

// Fail is the hook of a request that never reaches the store.
func Fail(context.Context, string, func() error) error { return ErrInjected }

// LoseReply is the hook of a request that is carried out but reported as failed.
func LoseReply(_ context.Context, _ string, send func() error) error {
	_ = send() // This is the reply that gets lost.
	return ErrInjected
}

// Delay returns a hook that waits before each request.
func Delay(latency time.Duration) Hook {
	return func(ctx context.Context, _ string, send func() error) error {
		select {
		case <-time.After(latency):
			return send()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *Faulty) request(ctx context.Context, op Op, key string, send func() error) error {
	f.mu.Lock()
	for _, r := range slices.Backward(f.rules) {
		if r.ops&op != 0 && strings.HasPrefix(key, r.prefix) {
			inner := send
			send = func() error { return r.hook(ctx, key, inner) }
		}
	}
	f.mu.Unlock()
	return send()
}

// Get implements [storage.Bucket].
func (f *Faulty) Get(ctx context.Context, key string) ([]byte, error) {
	var data []byte
	err := f.request(ctx, Get, key, func() (err error) {
		data, err = f.Bucket.Get(ctx, key)
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// ReadAt implements [storage.Bucket].
func (f *Faulty) ReadAt(ctx context.Context, key string, p []byte, off int64) error {
	return f.request(ctx, ReadAt, key, func() error { return f.Bucket.ReadAt(ctx, key, p, off) })
}

// Create implements [storage.Bucket]. A hook may keep send and call it after returning, to
// play a write that lands late.
func (f *Faulty) Create(ctx context.Context, key string, data []byte) error {
	data = slices.Clone(data)
	if err := ctx.Err(); err != nil {
		return err
	}
	return f.request(ctx, Create, key, func() error { return f.Bucket.Create(context.WithoutCancel(ctx), key, data) })
}

// Upload implements [storage.Bucket].
func (f *Faulty) Upload(ctx context.Context, key string) (storage.Upload, error) {
	upload, err := f.Bucket.Upload(ctx, key)
	if err != nil {
		return nil, err
	}
	return faultyUpload{upload, func() error {
		defer upload.Abort()
		return f.request(ctx, Upload, key, upload.Commit)
	}}, nil
}

type faultyUpload struct {
	storage.Upload
	commit func() error
}

func (u faultyUpload) Commit() error { return u.commit() }

// List implements [storage.Bucket]. The listing is taken whole inside send.
func (f *Faulty) List(ctx context.Context, prefix, startAfter string) iter.Seq2[storage.ObjectInfo, error] {
	return func(yield func(storage.ObjectInfo, error) bool) {
		var objects []storage.ObjectInfo
		err := f.request(ctx, List, prefix, func() error {
			for object, err := range f.Bucket.List(ctx, prefix, startAfter) {
				if err != nil {
					return err
				}
				objects = append(objects, object)
			}
			return nil
		})
		if err != nil {
			yield(storage.ObjectInfo{}, err)
			return
		}
		for _, object := range objects {
			if !yield(object, nil) {
				return
			}
		}
	}
}

// Delete implements [storage.Bucket].
func (f *Faulty) Delete(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if err := f.request(ctx, Delete, key, func() error { return f.Bucket.Delete(ctx, key) }); err != nil {
			return err
		}
	}
	return nil
}
