package storage

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// uploadMarker starts the name of a file being written. No key's segment starts with a dot.
const uploadMarker = ".upload-"

func (b *directoryBucket) Create(ctx context.Context, key string, data []byte) error {
	upload, err := b.startUpload(ctx, key, 1)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if _, err := upload.Write(data); err != nil {
		return err
	}
	return upload.Commit()
}

func (b *directoryBucket) Upload(ctx context.Context, key string) (Upload, error) {
	upload, err := b.startUpload(ctx, key, 64<<10)
	if err != nil {
		return nil, err
	}
	return upload, nil
}

func (b *directoryBucket) startUpload(ctx context.Context, key string, bufferBytes int) (*fileUpload, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	count(ctx, writeRequest, 1, 0)
	file, err := b.createBeside(b.path(key))
	if err != nil {
		return nil, keyError("write", key, err)
	}
	return &fileUpload{ctx, b, key, file, bufio.NewWriterSize(file, bufferBytes)}, nil
}

// createBeside makes a temporary file in the target's folder, and so on the target's disk.
func (b *directoryBucket) createBeside(target string) (*os.File, error) {
	folder, name := filepath.Dir(target), filepath.Base(target)
	temporary := filepath.Join(folder, fmt.Sprintf("%s%.48s-%s", uploadMarker, name, rand.Text()))
	// A Delete may remove the new folder again while it is empty.
	const attempts = 100
	for attempt := 1; ; attempt++ {
		file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return file, err
		}
		b.making.Lock()
		err = makeFolder(folder, b.root)
		b.making.Unlock()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// makeFolder durably creates a folder and its missing parents under root. It never creates
// root itself: a store that has vanished must not start again half empty.
func makeFolder(folder, root string) error {
	info, err := os.Stat(folder)
	if err == nil && !info.IsDir() {
		return &fs.PathError{Op: "open", Path: folder, Err: syscall.ENOTDIR}
	}
	parent := filepath.Dir(folder)
	if !errors.Is(err, fs.ErrNotExist) || parent == folder || !strings.HasPrefix(folder, root) {
		return err
	}
	if err := makeFolder(parent, root); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(folder string) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

type fileUpload struct {
	ctx    context.Context
	bucket *directoryBucket
	key    string
	file   *os.File      // nil once ended
	buffer *bufio.Writer // remembers a failed write, so that Commit fails too
}

func (u *fileUpload) Write(p []byte) (int, error) {
	if u.file == nil {
		return 0, errUploadEnded
	}
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := u.buffer.Write(p)
	count(u.ctx, writeRequest, 0, n)
	return n, keyError("write", u.key, err)
}

func (u *fileUpload) Commit() error {
	if u.file == nil {
		return errUploadEnded
	}
	defer u.Abort()
	return keyError("write", u.key, u.publish())
}

// publish links the file to its name. Unlike a rename, a link fails if the name is taken.
func (u *fileUpload) publish() error {
	if err := errors.Join(u.ctx.Err(), u.buffer.Flush()); err != nil {
		return err
	}
	if err := u.file.Sync(); err != nil {
		return err
	}
	target := u.bucket.path(u.key)
	err := os.Link(u.file.Name(), target)
	if errors.Is(err, fs.ErrExist) {
		return ErrExists
	}
	if err != nil {
		return err
	}
	// Another goroutine may have made the folder and still be syncing its parent.
	u.bucket.making.Lock()
	u.bucket.making.Unlock() //nolint:staticcheck // waiting is the point
	return syncFolder(filepath.Dir(target))
}

func (u *fileUpload) Abort() {
	if u.file != nil {
		// A file that cannot be removed now is left to AbortUploads.
		_, _ = u.file.Close(), os.Remove(u.file.Name())
		u.file = nil
	}
}
