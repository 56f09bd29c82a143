package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantMessage(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

func wantObject(t testing.TB, bucket storage.Bucket, key string, want []byte) {
	t.Helper()
	got, err := bucket.Get(t.Context(), key)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds the wrong bytes: %d for %d", key, len(got), len(want))
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func collect(listing iter.Seq2[storage.ObjectInfo, error]) ([]storage.ObjectInfo, error) {
	var objects []storage.ObjectInfo
	for object, err := range listing {
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func listKeys(t testing.TB, bucket storage.Bucket, prefix, startAfter string) []string {
	t.Helper()
	objects, err := collect(bucket.List(t.Context(), prefix, startAfter))
	check(t, err)
	var keys []string
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	return keys
}

type uploader interface {
	Upload(ctx context.Context, key string) (storage.Upload, error)
}

// startUpload writes data in uneven slices, and leaves the upload open.
func startUpload(t testing.TB, to uploader, key string, data []byte) storage.Upload {
	t.Helper()
	upload, err := to.Upload(t.Context(), key)
	check(t, err)
	for size := 1; len(data) > 0; size = min(7*size, 1<<20+1) {
		n, err := upload.Write(data[:min(size, len(data))])
		check(t, err)
		data = data[n:]
	}
	return upload
}

// TestBuckets holds every kind of bucket to one contract.
func TestBuckets(t *testing.T) {
	suite := func(t *testing.T, bucket storage.Bucket, keepsUploads bool) {
		for name, test := range map[string]func(*testing.T, storage.Bucket){
			"create": testCreate, "race": testRace, "ranges": testRanges, "list": testList, "many": testManyKeys,
			"upload": testUpload, "keys": testKeys, "cancel": testCancel, "meter": testMeter,
			"probe": func(t *testing.T, bucket storage.Bucket) {
				check(t, storage.Probe(t.Context(), bucket))
				if left := listKeys(t, bucket, "", ""); left != nil {
					t.Errorf("the probe left %q", left)
				}
			},
		} {
			t.Run(name, func(t *testing.T) { test(t, storage.WithPrefix(bucket, name)) })
		}
		if keepsUploads {
			t.Run("abandoned", func(t *testing.T) { testAbandoned(t, bucket) })
		}
	}
	t.Run("memory", func(t *testing.T) { suite(t, storage.NewMemory(), false) })
	testenv.EachLocation(t, func(t *testing.T, location string) {
		t.Parallel()
		suite(t, testenv.Open(t, location), true)
	})
}

func testCreate(t *testing.T, bucket storage.Bucket) {
	ctx := t.Context()
	_, err := bucket.Get(ctx, "a/b")
	wantError(t, err, storage.ErrNotFound)
	check(t, bucket.Create(ctx, "a/b", []byte("first")))
	wantError(t, bucket.Create(ctx, "a/b", []byte("second")), storage.ErrExists)
	for _, key := range []string{"a", "a/b/c"} {
		_, err = bucket.Get(ctx, key)
		wantError(t, err, storage.ErrNotFound)
	}
	wantObject(t, bucket, "a/b", []byte("first"))

	check(t, bucket.Delete(ctx))
	check(t, bucket.Delete(ctx, "missing"))
	check(t, bucket.Delete(ctx, "a/b", "missing"))
	check(t, bucket.Create(ctx, "a/b", nil))
	wantObject(t, bucket, "a/b", nil)
}

func testRace(t *testing.T, bucket storage.Bucket) {
	for round := range 5 {
		key := fmt.Sprintf("%d/log", round)
		results := make([]error, 8)
		var wg sync.WaitGroup
		for writer := range results {
			wg.Go(func() { results[writer] = bucket.Create(t.Context(), key, []byte{byte(writer)}) })
		}
		wg.Wait()
		winner := slices.Index(results, nil)
		wantObject(t, bucket, key, []byte{byte(winner)})
		for _, err := range slices.Delete(results, winner, winner+1) {
			wantError(t, err, storage.ErrExists)
		}
	}
}

func testRanges(t *testing.T, bucket storage.Bucket) {
	ctx, data := t.Context(), noise(1, 1000)
	check(t, bucket.Create(ctx, "a", data))
	for _, r := range [][2]int{{0, 1000}, {0, 1}, {999, 1}, {123, 456}, {1000, 0}} {
		p := make([]byte, r[1])
		check(t, bucket.ReadAt(ctx, "a", p, int64(r[0])))
		if !bytes.Equal(p, data[r[0]:][:r[1]]) {
			t.Errorf("wrong bytes in %v", r)
		}
	}
	for _, r := range [][2]int{{0, 1001}, {999, 2}, {1000, 1}, {5000, 1}, {-1, 1}} {
		wantError(t, bucket.ReadAt(ctx, "a", make([]byte, r[1]), int64(r[0])), io.ErrUnexpectedEOF)
	}
	wantError(t, bucket.ReadAt(ctx, "b", make([]byte, 1), 0), storage.ErrNotFound)
}

func testList(t *testing.T, bucket storage.Bucket) {
	keys := []string{"a b+é%20&<", "a-b", "a.b", "a/b/c", "a/b0", "a/c", "a0", "ab/c", "b"}
	for _, key := range keys {
		check(t, bucket.Create(t.Context(), key, []byte(key)))
	}
	for _, prefix := range []string{"", "a", "a/", "a/b", "a/b/c", "c", "b/"} {
		for _, startAfter := range []string{"", "0", "a", "a/", "a/b/c", "a/bz", "a0", "b"} {
			want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.HasPrefix(key, prefix) || key <= startAfter })
			if got := listKeys(t, bucket, prefix, startAfter); !slices.Equal(got, want) {
				t.Errorf("List(%q, %q) = %q, want %q", prefix, startAfter, got, want)
			}
		}
	}
	for object, err := range bucket.List(t.Context(), "", "") {
		check(t, err)
		if object.Size != int64(len(object.Key)) || object.ETag == "" || object.ETag[0] == '"' || time.Since(object.Modified).Abs() > time.Hour {
			t.Errorf("listed %+v", object)
		}
		break
	}
}

// testManyKeys passes S3's limit on a page of a listing and on a batch of deletes.
func testManyKeys(t *testing.T, bucket storage.Bucket) {
	keys := make([]string, 1003)
	var wg sync.WaitGroup
	for worker := range 8 {
		wg.Go(func() {
			for i := worker; i < len(keys); i += 8 {
				keys[i] = fmt.Sprintf("%04d", i)
				if err := bucket.Create(t.Context(), keys[i], []byte{1}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if got := listKeys(t, bucket, "", keys[0]); !slices.Equal(got, keys[1:]) {
		t.Errorf("listed %d keys", len(got))
	}
	check(t, bucket.Delete(t.Context(), keys[1:]...))
	if got := listKeys(t, bucket, "", ""); !slices.Equal(got, keys[:1]) {
		t.Errorf("%d keys are left", len(got))
	}
}

func testUpload(t *testing.T, bucket storage.Bucket) {
	data := noise(2, 4*storage.PieceBytes+1)
	for _, size := range []int{0, 100, storage.PieceBytes, len(data)} {
		key := fmt.Sprint(size)
		upload := startUpload(t, bucket, key, data[:size])
		if got := listKeys(t, bucket, key, ""); got != nil {
			t.Errorf("%q is visible before its commit", got)
		}
		check(t, upload.Commit())
		upload.Abort()
		wantObject(t, bucket, key, data[:size])
	}
	for _, size := range []int{100, storage.PieceBytes + 1} {
		upload := startUpload(t, bucket, "aborted", data[:size])
		upload.Abort()
		wantMessage(t, upload.Commit(), "already ended")
		_, err := bucket.Get(t.Context(), "aborted")
		wantError(t, err, storage.ErrNotFound)
	}
	if left, err := bucket.AbortUploads(t.Context(), "", time.Now().Add(time.Hour)); left != 0 || err != nil {
		t.Errorf("%d uploads were left: %v", left, err)
	}
}

func testAbandoned(t *testing.T, bucket storage.Bucket) {
	data := noise(3, storage.PieceBytes+1)
	abandoned, other := startUpload(t, bucket, "swept/a/b", data), startUpload(t, bucket, "spared/a", data)
	for _, c := range []struct {
		after time.Duration
		want  int
	}{{-time.Hour, 0}, {time.Hour, 1}, {time.Hour, 0}} {
		if got, err := bucket.AbortUploads(t.Context(), "swept/", time.Now().Add(c.after)); got != c.want || err != nil {
			t.Errorf("aborted %d uploads, want %d: %v", got, c.want, err)
		}
	}
	if abandoned.Commit() == nil {
		t.Error("an aborted upload was committed")
	}
	check(t, other.Commit())
}

func testKeys(t *testing.T, bucket storage.Bucket) {
	ctx := t.Context()
	for _, key := range []string{"", "/a", "a/", "a//b", "..", "../a", "a/../../b", ".a", `..\a`, "a\x00", "\xff", strings.Repeat("a", 256)} {
		_, getErr := bucket.Get(ctx, key)
		_, uploadErr := bucket.Upload(ctx, key)
		for _, err := range []error{getErr, uploadErr, bucket.Create(ctx, key, nil), bucket.ReadAt(ctx, key, nil, 0), bucket.Delete(ctx, key)} {
			wantMessage(t, err, "invalid object key")
		}
	}
	longest := strings.Repeat("a", 255)
	check(t, bucket.Create(ctx, longest, []byte{1}))
	wantObject(t, bucket, longest, []byte{1})
}

func testCancel(t *testing.T, bucket storage.Bucket) {
	ctx, cancel := context.WithCancel(t.Context())
	upload, err := bucket.Upload(ctx, "a")
	check(t, err)
	cancel()
	wantError(t, upload.Commit(), context.Canceled)
	wantError(t, bucket.Create(ctx, "a", nil), context.Canceled)
	_, err = bucket.Get(t.Context(), "a")
	wantError(t, err, storage.ErrNotFound)
}

func testMeter(t *testing.T, bucket storage.Bucket) {
	check(t, bucket.Create(t.Context(), "a", make([]byte, 10)))
	var meter storage.Meter
	ctx, before := storage.WithMeter(t.Context(), &meter), storage.TotalUsage()
	check(t, bucket.Create(ctx, "b", make([]byte, 7)))
	check(t, bucket.ReadAt(ctx, "a", make([]byte, 4), 0))
	check(t, bucket.Delete(ctx, "a", "b"))
	got := meter.Usage()
	if got.Reads < 1 || got.Writes < 1 || got.Deletes < 1 || got.Lists != 0 || got.BytesRead != 4 || got.BytesWritten != 7*got.Writes {
		t.Errorf("counted %+v", got)
	}
	if storage.TotalUsage().Writes <= before.Writes {
		t.Error("the total did not grow")
	}
}
