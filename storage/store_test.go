package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

const (
	page = storage.PageBytes
	mib  = 1 << 20
)

// remote is a store over a bucket that is not a directory.
type remote struct {
	*storage.Store
	bucket *testenv.Faulty
	cache  *storage.Cache
	dir    string
}

func newRemote(t testing.TB, capacity int64) remote {
	return remote{bucket: testenv.NewFaulty(storage.NewMemory()), dir: filepath.Join(t.TempDir(), "cache")}.another(t, capacity)
}

// another returns what a second process, or this one after a restart, would have.
func (r remote) another(t testing.TB, capacity int64) remote {
	cache, err := storage.OpenCache(r.dir, capacity)
	check(t, err)
	t.Cleanup(func() { check(t, cache.Close()) })
	cache.Settle()
	r.cache, r.Store = cache, storage.NewStore(r.bucket, cache, "uuid")
	r.StopHedging()
	return r
}

func (r remote) files(t testing.TB) []string {
	files, err := filepath.Glob(filepath.Join(r.dir, "*"))
	check(t, err)
	return files
}

// put stores an object behind the cache's back.
func put(t testing.TB, store *storage.Store, key string, data []byte) *storage.Object {
	check(t, store.Bucket().Create(t.Context(), key, data))
	return store.Open(key, int64(len(data)))
}

// read checks a range of an object against the whole of its data, and returns the requests made.
func read(t testing.TB, object *storage.Object, data []byte, off, length int) storage.Usage {
	t.Helper()
	var meter storage.Meter
	p := make([]byte, length)
	if err := object.ReadAt(storage.WithMeter(t.Context(), &meter), p, int64(off)); err != nil || !bytes.Equal(p, data[off:off+length]) {
		t.Errorf("wrong answer for %d bytes at %d of %s: %v", length, off, object.Key(), err)
	}
	return meter.Usage()
}

func wantFetched(t testing.TB, got storage.Usage, requests, bytes int64) {
	t.Helper()
	if got.Reads != requests || got.BytesRead != bytes {
		t.Errorf("fetched %d bytes in %d requests, want %d in %d", got.BytesRead, got.Reads, bytes, requests)
	}
}

// TestStoresReadRightUnderChurn reads at random through caches that are too small, shared and deleted.
func TestStoresReadRightUnderChurn(t *testing.T) {
	first := newRemote(t, 6*mib)
	stores := []*storage.Store{
		first.Store, first.another(t, 64*mib).Store, storage.NewStore(first.bucket, nil, "uuid"),
		storage.NewStore(storage.WithPrefix(testenv.Open(t, t.TempDir()), "cold"), first.cache, "uuid"),
	}
	data := noise(1, storage.SegmentBytes+3*page+5)
	check(t, startUpload(t, stores[1], "a", data).Commit())
	check(t, startUpload(t, stores[3], "a", data).Commit())

	var wg sync.WaitGroup
	for i, store := range stores {
		object := store.Open("a", int64(len(data)))
		wantError(t, object.ReadAt(t.Context(), make([]byte, 2), object.Size()-1), io.ErrUnexpectedEOF)
		wantError(t, object.Prefetch(t.Context(), []storage.Range{{Offset: -1, Length: 1}}), io.ErrUnexpectedEOF)
		wantError(t, store.Open("b", 1).ReadAt(t.Context(), make([]byte, 1), 0), storage.ErrNotFound)
		for worker := range 3 {
			wg.Go(func() { churn(t, rand.New(rand.NewPCG(uint64(i), uint64(worker))), object, data, first.dir) })
		}
	}
	wg.Wait()
}

func churn(t *testing.T, random *rand.Rand, object *storage.Object, data []byte, dir string) {
	for range 100 {
		length := random.IntN(1 << random.IntN(23))
		off := len(data) - length - random.IntN(min(len(data)-length, 1<<random.IntN(26)))
		switch random.IntN(30) {
		case 0:
			object.Evict()
		case 1:
			_ = os.RemoveAll(dir) // Others are writing there.
		case 2, 3, 4:
			if err := object.Prefetch(t.Context(), []storage.Range{{Offset: int64(off), Length: int64(length)}}); err != nil {
				t.Error(err)
			}
		}
		read(t, object, data, off, length)
	}
}

func TestCacheFetchesOnlyMissingPages(t *testing.T) {
	r, data := newRemote(t, 64*mib), noise(1, 800*page+10)
	object := put(t, r.Store, "a", data)
	wantFetched(t, read(t, object, data, page+1, 10), 1, page)
	wantFetched(t, read(t, object, data, page, page), 0, 0)
	wantFetched(t, read(t, object, data, 0, 4*page), 2, 3*page)
	wantFetched(t, read(t, object, data, len(data)-1, 1), 1, 10)

	prefetch := func(pages ...int64) storage.Usage {
		var meter storage.Meter
		var ranges []storage.Range
		for _, first := range pages {
			ranges = append(ranges, storage.Range{Offset: first * page, Length: page})
		}
		check(t, object.Prefetch(storage.WithMeter(t.Context(), &meter), ranges))
		return meter.Usage()
	}
	wantFetched(t, prefetch(13, 10, 11, 2), 1, 4*page) // across a small gap
	wantFetched(t, prefetch(20, 25), 2, 2*page)        // but not to many more bytes
	wantFetched(t, prefetch(10, 20), 0, 0)
	wantFetched(t, read(t, object, data, 10*page, 4*page), 0, 0)

	object.Evict()
	wantFetched(t, read(t, object, data, 0, len(data)), 4, int64(len(data)))
	if stats := r.cache.Stats(); stats.HitBytes != 6*page || stats.MissBytes != int64(len(data))+10*page+10 {
		t.Errorf("got %+v", stats)
	}
}

func TestCacheIsFilledOnWriteAndOutlivesTheProcess(t *testing.T) {
	r, data := newRemote(t, 128*mib), noise(1, storage.SegmentBytes+page+1)
	check(t, startUpload(t, r, "a", data).Commit())
	for _, r := range []remote{r, r.another(t, 128*mib)} {
		wantFetched(t, read(t, r.Open("a", int64(len(data))), data, 0, len(data)), 0, 0)
	}

	// Neither an aborted upload nor a refused one leaves anything.
	startUpload(t, r, "b", data[:mib]).Abort()
	wantError(t, startUpload(t, r, "a", noise(2, len(data))).Commit(), storage.ErrExists)
	wantFetched(t, read(t, r.Open("a", int64(len(data))), data, 0, len(data)), 0, 0)
	if files := r.files(t); len(files) != 2 {
		t.Errorf("the cache holds %q", files)
	}
}

func TestCacheKeepsStoresApart(t *testing.T) {
	cache, bucket := newRemote(t, 64*mib).cache, storage.NewMemory()
	for i, store := range []*storage.Store{
		storage.NewStore(bucket, cache, "one"), storage.NewStore(storage.NewMemory(), cache, "two"),
		storage.NewStore(storage.WithPrefix(bucket, "cold"), cache, "one"),
	} {
		data := noise(byte(i), 100)
		read(t, put(t, store, "a", data), data, 0, len(data))
	}
}

func TestCacheNeverServesWhatACrashTore(t *testing.T) {
	r, data := newRemote(t, 64*mib), noise(1, 4*page)
	read(t, put(t, r.Store, "a", data), data, 0, len(data))
	read(t, put(t, r.Store, "b", data[page:]), data[page:], 0, 3*page)
	var contents [2][]byte
	for i, file := range r.files(t) {
		var err error
		contents[i], err = os.ReadFile(file)
		check(t, err)
	}
	for name, damage := range map[string]func(own, other []byte) []byte{
		"a flipped bit":     func(own, _ []byte) []byte { own[len(own)-page] ^= 1; return own },
		"unwritten pages":   func(own, _ []byte) []byte { clear(own[len(own)-2*page:]); return own },
		"a short file":      func(own, _ []byte) []byte { return own[:len(own)-1] },
		"an empty file":     func([]byte, []byte) []byte { return nil },
		"another's content": func(_, other []byte) []byte { return other },
	} {
		for i, file := range r.files(t) {
			check(t, os.WriteFile(file, damage(bytes.Clone(contents[i]), contents[1-i]), 0o600))
		}
		restarted := r.another(t, 64*mib)
		if read(t, restarted.Open("a", 4*page), data, 0, 4*page).Reads == 0 || read(t, restarted.Open("b", 3*page), data[page:], 0, 3*page).Reads == 0 {
			t.Errorf("%s went unnoticed", name)
		}
		wantFetched(t, read(t, restarted.Open("a", 4*page), data, 0, 4*page), 0, 0)
	}
}

func TestCacheIsBoundedAndOutlastsAScan(t *testing.T) {
	const capacity = 8 * mib
	r, data := newRemote(t, capacity), noise(1, mib/2)
	stranger := filepath.Join(r.dir, "notes.pages")
	check(t, os.WriteFile(stranger, data, 0o600))
	readAll := func(name string, objects int) (requests int64) {
		for i := range objects {
			key := fmt.Sprint(name, i)
			if err := r.bucket.Create(t.Context(), key, data); !errors.Is(err, storage.ErrExists) {
				check(t, err)
			}
			for off := 0; off < len(data); off += page / 2 {
				requests += read(t, r.Open(key, mib/2), data, off, page/2).Reads
			}
			if used := r.cache.DiskUsage(); used > capacity+capacity/16 {
				t.Fatalf("the cache takes %d bytes", used)
			}
		}
		return requests
	}
	for range 3 {
		readAll("hot", 8)
	}
	readAll("scan", 60)
	if requests := readAll("hot", 8); requests != 0 {
		t.Errorf("after a scan the hot objects took %d requests", requests)
	}
	for range 4 {
		readAll("next", 10)
	}
	if requests := readAll("next", 10); requests != 0 {
		t.Errorf("a new working set still takes %d requests", requests)
	}

	if used := r.another(t, 2*mib).cache.DiskUsage(); used > 2*mib {
		t.Errorf("a smaller cache kept %d bytes", used)
	}
	_, err := os.Stat(stranger)
	check(t, err)
}

func TestCacheThatCannotWriteIsBypassed(t *testing.T) {
	r, data := newRemote(t, 64*mib), noise(1, 4*page)
	check(t, os.Remove(r.dir))
	check(t, os.WriteFile(r.dir, nil, 0o600))
	check(t, startUpload(t, r, "a", data).Commit())
	object := r.Open("a", int64(len(data)))
	read(t, object, data, 0, 10)
	wantFetched(t, read(t, object, data, 5, 10), 1, 10)
}

func TestOneReaderFillsAPageForAll(t *testing.T) {
	r, data := newRemote(t, 64*mib), noise(1, page)
	object := put(t, r.Store, "a", data)

	// The first filler is cancelled, which must not fail those that wait for it.
	arrived, _ := r.bucket.Hold(testenv.ReadAt, "a")
	requests := r.bucket.Count(testenv.ReadAt, "a")
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := make(chan error)
	go func() { cancelled <- object.ReadAt(ctx, make([]byte, 1), 0) }()
	<-arrived
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() { read(t, r.Open("a", page), data, i, 100) })
	}
	cancel()
	wantError(t, <-cancelled, context.Canceled)
	wg.Wait()
	if requests.Load() != 1 {
		t.Errorf("the page was fetched %d times", requests.Load())
	}
}

func TestSlowReadIsHedged(t *testing.T) {
	bucket, data := testenv.NewFaulty(storage.NewMemory()), noise(1, 100)
	object := put(t, storage.NewStore(bucket, nil, "uuid"), "a", data)
	read(t, object, data, 0, 1)
	bucket.Hold(testenv.ReadAt, "a") // for ever
	read(t, object, data, 10, 90)
}

func TestDirectoryStoreBoundsItsOpenFiles(t *testing.T) {
	dir := t.TempDir()
	store := storage.NewStore(testenv.Open(t, dir), nil, "uuid")
	var objects []*storage.Object
	for i := range storage.MaxOpenFiles + 50 {
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte{byte(i)}, 0o600))
		objects = append(objects, store.Open(fmt.Sprint(i), 1))
	}
	for range 2 {
		for i, object := range objects {
			read(t, object, []byte{byte(i)}, 0, 1)
		}
	}
	if open := store.OpenFiles(); open != storage.MaxOpenFiles {
		t.Errorf("%d files are open", open)
	}
	store.ReapFiles()
	store.ReapFiles()
	if open := store.OpenFiles(); open != 0 {
		t.Errorf("%d idle files are open", open)
	}
	wantMessage(t, store.Open("../a", 1).ReadAt(t.Context(), make([]byte, 1), 0), "invalid object key")
}

// warmObjects returns an object in a directory and the same in a cache.
func warmObjects(t testing.TB, size int) map[string]*storage.Object {
	data, objects := noise(1, size), map[string]*storage.Object{}
	for name, store := range map[string]*storage.Store{
		"directory": storage.NewStore(testenv.Open(t, t.TempDir()), nil, "uuid"), "cache": newRemote(t, 256*mib).Store,
	} {
		check(t, startUpload(t, store, "a", data).Commit())
		objects[name] = store.Open("a", int64(size))
		read(t, objects[name], data, 0, size)
	}
	return objects
}

func TestWarmReadsDoNotAllocate(t *testing.T) {
	p := make([]byte, page)
	for name, object := range warmObjects(t, mib) {
		if allocs := testing.AllocsPerRun(100, func() { check(t, object.ReadAt(t.Context(), p, 100)) }); allocs != 0 {
			t.Errorf("a read from the %s makes %v allocations", name, allocs)
		}
	}
}

func BenchmarkWarmRead(b *testing.B) {
	const size = 32 * mib
	objects := warmObjects(b, size)
	for _, length := range []int64{4 << 10, 64 << 10} {
		for _, name := range []string{"directory", "cache"} {
			b.Run(fmt.Sprint(name, "/", length), func(b *testing.B) {
				ctx, object, p := b.Context(), objects[name], make([]byte, length)
				b.SetBytes(length)
				for off := int64(0); b.Loop(); off = (off + length + 8) % (size - length) {
					if err := object.ReadAt(ctx, p, off); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
