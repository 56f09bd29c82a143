package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// directoryBucket keeps each object in the file that its key names. Symbolic links are
// followed, so that a folder can live on another disk.
type directoryBucket struct {
	root string // absolute, with a final separator

	// making is held from a folder's creation until its parent is synced.
	making sync.Mutex
}

func openDirectory(dir string) (Bucket, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		err = makeFolder(root, "")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the store's directory: %w", err)
	}
	const separator = string(filepath.Separator)
	return &directoryBucket{root: strings.TrimSuffix(root, separator) + separator}, nil
}

func (b *directoryBucket) path(key string) string { return b.root + filepath.FromSlash(key) }

// isAbsent reports whether err says that no file is at a path.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
}

func fileReadError(key string, err error) error {
	if isAbsent(err) {
		err = ErrNotFound
	}
	return keyError("read", key, err)
}

func (b *directoryBucket) Get(ctx context.Context, key string) ([]byte, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(b.path(key))
	count(ctx, readRequest, 1, len(data))
	if err != nil {
		return nil, fileReadError(key, err)
	}
	return data, nil
}

func (b *directoryBucket) ReadAt(ctx context.Context, key string, p []byte, off int64) error {
	if err := checkRequest(ctx, key); err != nil {
		return err
	}
	count(ctx, readRequest, 1, len(p))
	file, err := os.Open(b.path(key))
	if err != nil {
		return fileReadError(key, err)
	}
	return fileReadError(key, errors.Join(readFull(file, p, off), file.Close()))
}

func (b *directoryBucket) Delete(ctx context.Context, keys ...string) error {
	count(ctx, deleteRequest, 1, 0)
	folders := map[string]bool{}
	for _, key := range keys {
		if err := checkRequest(ctx, key); err != nil {
			return err
		}
		if err := syscall.Unlink(b.path(key)); err != nil && !isAbsent(err) {
			return keyError("delete", key, err)
		}
		folders[path.Dir(key)] = true
	}
	for folder := range folders {
		// Rmdir fails on a folder that is in use.
		for folder != "." && syscall.Rmdir(b.path(folder)) == nil {
			folder = path.Dir(folder)
		}
	}
	return nil
}

func (b *directoryBucket) List(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error] {
	return func(yield func(ObjectInfo, error) bool) {
		count(ctx, listRequest, 1, 0)
		walk := folderWalk{bucket: b, prefix: prefix, startAfter: startAfter}
		err := walk.folder(ctx, "", func(key string, file fs.FileInfo) error {
			etag := fmt.Sprintf("%x-%x", file.ModTime().UnixNano(), file.Size())
			if !yield(ObjectInfo{key, file.Size(), etag, file.ModTime()}, nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil && !errors.Is(err, fs.SkipAll) {
			yield(ObjectInfo{}, keyError("list", prefix, err))
		}
	}
}

func (b *directoryBucket) AbortUploads(ctx context.Context, prefix string, before time.Time) (int, error) {
	aborted := 0
	walk := folderWalk{bucket: b, prefix: prefix, marker: uploadMarker}
	err := walk.folder(ctx, "", func(key string, file fs.FileInfo) error {
		if !file.ModTime().Before(before) {
			return nil
		}
		err := os.Remove(b.path(path.Join(path.Dir(key), file.Name())))
		if err == nil {
			aborted++
		} else if !isAbsent(err) {
			return err
		}
		return nil
	})
	return aborted, keyError("abort uploads under", prefix, err)
}

// folderWalk visits files in the order of their keys, entering only folders that can hold a match.
type folderWalk struct {
	bucket             *directoryBucket
	prefix, startAfter string
	marker             string // starts the name of each wanted file, and is not part of its key
}

func (w *folderWalk) folder(ctx context.Context, folder string, visit func(key string, file fs.FileInfo) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	names, err := w.names(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		var err error
		if strings.HasSuffix(name, "/") {
			err = w.folder(ctx, folder+name, visit)
		} else {
			var file fs.FileInfo
			if file, err = os.Stat(w.bucket.path(folder + w.marker + name)); err == nil {
				err = visit(folder+name, file)
			}
		}
		if err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}

// names returns the matching entries of a folder, sorted, with a slash after each subfolder.
func (w *folderWalk) names(folder string) ([]string, error) {
	entries, err := os.ReadDir(w.bucket.path(folder))
	var names []string
	for _, entry := range entries {
		name, marked := strings.CutPrefix(entry.Name(), w.marker)
		if w.isFolder(folder, entry) {
			if name = entry.Name() + "/"; name[0] != '.' && w.mayHoldMatch(folder+name) {
				names = append(names, name)
			}
		} else if key := folder + name; marked && !strings.HasPrefix(name, ".") && strings.HasPrefix(key, w.prefix) && key > w.startAfter {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (w *folderWalk) isFolder(parent string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	target, err := os.Stat(w.bucket.path(parent + entry.Name()))
	return err == nil && target.IsDir()
}

func (w *folderWalk) mayHoldMatch(folder string) bool {
	return (strings.HasPrefix(folder, w.prefix) || strings.HasPrefix(w.prefix, folder)) &&
		(folder > w.startAfter || strings.HasPrefix(w.startAfter, folder))
}
