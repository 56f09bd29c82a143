package storage

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxOpenFiles bounds each table. Past it, reads pay for opening files again.
	maxOpenFiles = 1024

	// A file unused for this long is closed, within twice that. A deleted file holds its disk space until then.
	idleFileTime = 20 * time.Second
)

// openFile is a file that many goroutines read. Its table may close it at any time: an os.File
// lets reads in progress finish and fails later ones, whose callers then open it again.
type openFile struct {
	*os.File
	used, closed atomic.Bool
	segment      // only in the cache
}

// usable reports whether f, which may be nil, is still open, and marks it as in use.
func (f *openFile) usable() bool {
	if f == nil || f.closed.Load() {
		return false
	}
	if !f.used.Load() { // Loading first keeps the cache line shared among cores.
		f.used.Store(true)
	}
	return true
}

// fileTable is a bounded set of open files by path. Readers keep the files that they get, so
// its lock is off the path of a read. Its zero value is ready.
type fileTable struct {
	mu     sync.RWMutex
	files  map[string]*openFile
	reaper *time.Timer // runs while any file is open
}

// get returns the open file at path, calling open if there is none.
func (t *fileTable) get(path string, open func() (*openFile, error)) (*openFile, error) {
	t.mu.RLock()
	file := t.files[path]
	t.mu.RUnlock()
	if file.usable() {
		return file, nil
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	file.used.Store(true)

	t.mu.Lock()
	defer t.mu.Unlock()
	if rival := t.files[path]; rival != nil {
		_ = file.Close()
		return rival, nil
	}
	for len(t.files) >= maxOpenFiles {
		t.closeIdle(1)
	}
	if t.files == nil {
		t.files = map[string]*openFile{}
	}
	t.files[path] = file
	if t.reaper == nil {
		t.reaper = time.AfterFunc(idleFileTime, t.reap)
	}
	return file, nil
}

// closeIdle closes up to limit files that were not used since it last passed them.
func (t *fileTable) closeIdle(limit int) {
	for path, file := range t.files {
		if !file.used.Swap(false) {
			t.closeLocked(path)
			if limit--; limit == 0 {
				return
			}
		}
	}
}

func (t *fileTable) reap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closeIdle(maxOpenFiles)
	if len(t.files) == 0 {
		t.reaper = nil
	} else {
		t.reaper = time.AfterFunc(idleFileTime, t.reap)
	}
}

func (t *fileTable) close(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closeLocked(path)
}

func (t *fileTable) closeLocked(path string) {
	if file := t.files[path]; file != nil {
		file.closed.Store(true)
		_ = file.Close() // Nothing written through a table has to be durable.
		delete(t.files, path)
	}
}

func (t *fileTable) closeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for path := range t.files {
		t.closeLocked(path)
	}
	if t.reaper != nil && t.reaper.Stop() {
		t.reaper = nil
	}
}
