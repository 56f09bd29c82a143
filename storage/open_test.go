package storage_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

func TestOpenRefusesBadLocations(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	for location, want := range map[string]string{
		"":                                  "empty",
		file:                                "not a directory",
		"gs://b":                            `"gs" is not supported`,
		"s3:///p":                           "bucket's name",
		"s3://localhost:9000/b":             "endpoint=",
		"s3://key:hunter2@b":                "AWS_ACCESS_KEY_ID",
		"s3://key:hunter2/x@b":              "well-formed",
		"s3://b/a/../c":                     `".."`,
		"s3://b?secret=hunter2":             `unknown option "secret"`,
		"s3://b?region=a&region=b":          "twice",
		"s3://b?endpoint=localhost:9000":    "http://host:port",
		"s3://b?storage_class=glacier":      "without a restore",
		"s3://b?storage_class=DEEP_ARCHIVE": "without a restore",
		"s3://b?storage_class=COLD":         "not known",
	} {
		_, err := storage.Open(t.Context(), location)
		wantMessage(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret shows in %q", err)
		}
	}
}

func TestVanishedDirectoryIsNotRecreated(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "store")
	bucket := testenv.Open(t, dir)
	check(t, os.Remove(dir))
	wantError(t, bucket.Create(t.Context(), "log/1", nil), os.ErrNotExist)
}

func TestDirectoryCreatesWhileFoldersAreRemoved(t *testing.T) {
	dir := t.TempDir()
	bucket := testenv.Open(t, dir)
	var wg sync.WaitGroup
	for _, key := range []string{"a/b/1", "a/b/2", "a/c/3"} {
		wg.Go(func() {
			for range 100 {
				if err := errors.Join(bucket.Create(t.Context(), key, nil), bucket.Delete(t.Context(), key)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}

// carelessBucket checks that a key is free and then writes it, in two steps.
type carelessBucket struct {
	storage.Bucket
	taken func(ctx context.Context, key string) bool
	mu    sync.Mutex
}

func (b *carelessBucket) Create(ctx context.Context, key string, data []byte) error {
	if b.taken(ctx, key) {
		return storage.ErrExists
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return errors.Join(b.Delete(ctx, key), b.Bucket.Create(ctx, key, data))
}

func TestProbeRefusesUnsafeStores(t *testing.T) {
	overwrites := &carelessBucket{Bucket: storage.NewMemory(), taken: func(context.Context, string) bool { return false }}
	wantMessage(t, storage.Probe(t.Context(), overwrites), "2 of 2 writers that created one key one after another succeeded")

	// Every racer checks before any writes.
	var checked sync.WaitGroup
	checked.Add(6)
	racy := &carelessBucket{Bucket: storage.NewMemory()}
	racy.taken = func(ctx context.Context, key string) bool {
		_, err := racy.Get(ctx, key)
		if strings.HasSuffix(key, "racing") {
			checked.Done()
			checked.Wait()
		}
		return err == nil
	}
	wantMessage(t, storage.Probe(t.Context(), racy), "6 of 6 writers that created one key at the same time succeeded")

	broken := testenv.NewFaulty(storage.NewMemory())
	broken.Once(testenv.Create, "", testenv.LoseReply)
	wantError(t, storage.Probe(t.Context(), broken), testenv.ErrInjected)
}

func BenchmarkProbe(b *testing.B) {
	for name, location := range map[string]string{"directory": b.TempDir(), "minio": testenv.MinIO(b).NewLocation(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check(b, storage.Probe(b.Context(), testenv.Open(b, location)))
			}
		})
	}
}

func BenchmarkDirectoryMiss(b *testing.B) {
	bucket := testenv.Open(b, b.TempDir())
	for b.Loop() {
		_, _ = bucket.Get(b.Context(), "log/00000000000000000001")
	}
}
