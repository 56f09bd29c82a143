package storage_test

import (
	"os"
	"testing"
)

func TestCacheOnAFullDiskIsBypassed(t *testing.T) {
	r, data := newRemote(t, 64*mib), noise(1, 4*page)
	read(t, put(t, r.Store, "a", data), data, 0, 1)
	segment := r.files(t)[0]
	check(t, os.Remove(segment))
	check(t, os.Symlink("/dev/full", segment))

	object := r.another(t, 64*mib).Open("a", int64(len(data)))
	wantFetched(t, read(t, object, data, 0, 10), 1, page)
	wantFetched(t, read(t, object, data, 0, 10), 1, 10)
}
