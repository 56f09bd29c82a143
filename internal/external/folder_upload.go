package external

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/eskerdb/esker/storage"
)

// unfinishedPrefix starts the name of a file that an export is still writing. No glob matches one.
const unfinishedPrefix = ".esker-unfinished-"

// inRoot does something to a path in the folder, which it makes if need be.
func (d *folder) inRoot(key string, do func(root *os.Root, name string) error) error {
	name, err := within(d.dir, key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.dir, 0o750); err != nil {
		return fileError(key, err)
	}
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return fileError(key, err)
	}
	defer func() { _ = root.Close() }() // it holds no data
	if err = do(root, name); errors.Is(err, storage.ErrExists) {
		return err
	}
	return fileError(key, err)
}

func (d *folder) exists(_ context.Context, key string) (bool, error) {
	err := d.inRoot(key, func(root *os.Root, name string) error {
		_, err := root.Lstat(name)
		return err
	})
	return found(err)
}

func (d *folder) remove(_ context.Context, key string) error { return d.inRoot(key, (*os.Root).Remove) }

func (d *folder) upload(_ context.Context, key string, replace bool) (storage.Upload, error) {
	u := &fileUpload{folder: d, key: key, replace: replace}
	return u, d.inRoot(key, func(root *os.Root, name string) (err error) {
		u.unfinished = path.Join(path.Dir(name), unfinishedPrefix+rand.Text())
		if err = root.MkdirAll(path.Dir(name), 0o750); err == nil {
			u.file, err = root.OpenFile(u.unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		}
		return err
	})
}

// fileUpload writes a file under a hidden name, and gives it its own once it is whole.
type fileUpload struct {
	folder          *folder
	key, unfinished string
	replace         bool
	file            *os.File
}

func (u *fileUpload) Write(p []byte) (int, error) {
	n, err := u.file.Write(p)
	return n, fileError(u.key, err)
}

func (u *fileUpload) Commit() error {
	defer u.Abort()
	return u.folder.inRoot(u.key, func(root *os.Root, name string) error {
		if err := u.file.Sync(); err != nil {
			return err
		}
		publish := root.Link
		if u.replace {
			publish = root.Rename
		}
		if err := publish(u.unfinished, name); errors.Is(err, fs.ErrExist) && !u.replace {
			return storage.ErrExists
		} else if err != nil {
			return err
		}
		parent, err := root.Open(path.Dir(name))
		if err != nil {
			return err
		}
		return cmp.Or(parent.Sync(), parent.Close())
	})
}

func (u *fileUpload) Abort() {
	// After a commit both may fail, with nothing left to undo.
	_ = u.file.Close()
	_ = u.folder.inRoot(u.unfinished, (*os.Root).Remove)
}
