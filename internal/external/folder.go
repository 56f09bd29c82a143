package external

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/storage"
)

// folder is the files of file(). Every call goes through an [os.Root], so neither .. nor a link leads out.
type folder struct {
	dir  string
	glob *Glob
}

func newFolder(dir, pattern string) (*folder, error) {
	if dir == "" {
		return nil, fault.New(fault.PathAccessDenied, "file() is turned off, as --files-dir is empty")
	}
	pattern, err := within(dir, pattern)
	if err != nil {
		return nil, err
	}
	glob, err := CompileGlob(pattern)
	return &folder{dir, glob}, err
}

// within returns a path as seen from the folder.
func within(dir, name string) (string, error) {
	relative := filepath.Clean(name)
	if whole, err := filepath.Abs(dir); err == nil && filepath.IsAbs(name) {
		relative, _ = filepath.Rel(whole, name) // a failure leaves it empty, which is not local
	}
	if !filepath.IsLocal(relative) {
		return "", outside(name)
	}
	return filepath.ToSlash(relative), nil
}

func outside(name string) error {
	return fault.New(fault.PathAccessDenied, "The path %s leads out of --files-dir", name)
}

// fileError gives an error of the file system its code.
func fileError(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path may be the server's
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.FileDoesntExist, "Cannot open %s under --files-dir: %w", name, storage.ErrNotFound)
	case strings.Contains(err.Error(), "path escapes"): // package os has no name for it
		return outside(name)
	}
	return fault.New(fault.CannotOpenFile, "Cannot use the file %s: %w", name, err)
}

func describe(name string, info fs.FileInfo) File {
	return File{Key: name, Size: info.Size(), Modified: info.ModTime(), ETag: fmt.Sprintf("%x-%x", info.ModTime().UnixNano(), info.Size())}
}

// statFile refuses all but plain files: opening a named pipe would never return.
func statFile(root *os.Root, name string) (File, error) {
	info, err := root.Stat(name)
	switch {
	case err != nil:
		return File{}, fileError(name, err)
	case !info.Mode().IsRegular():
		return File{}, fault.New(fault.CannotOpenFile, "%s is not a plain file; a folder's files are %s", name, path.Join(name, "*"))
	}
	return describe(name, info), nil
}

func (d *folder) list(ctx context.Context, startAfter string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		files, err := d.find(ctx)
		if err != nil && (d.glob.IsLiteral() || !errors.Is(err, storage.ErrNotFound)) {
			yield(File{}, err)
			return
		}
		slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Key, b.Key) })
		for _, file := range files {
			if file.Key > startAfter && !yield(file, nil) {
				return
			}
		}
	}
}

func (d *folder) find(ctx context.Context) (files []File, _ error) {
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return nil, fileError(d.glob.Prefix, err)
	}
	defer func() { _ = root.Close() }() // it was only read
	if d.glob.IsLiteral() {
		file, err := statFile(root, d.glob.Prefix)
		return []File{file}, err
	}
	start := path.Dir(d.glob.Prefix + "x")
	err = fs.WalkDir(root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return fileError(name, err)
		case entry.IsDir() && name != start && !d.glob.mayEnter(name):
			return fs.SkipDir
		case d.glob.Match(name) && !strings.HasPrefix(entry.Name(), unfinishedPrefix):
			// A link that is broken or leads out is no file of the folder's.
			if info, err := root.Stat(name); err == nil && info.Mode().IsRegular() {
				files = append(files, describe(name, info))
			}
		}
		return ctx.Err()
	})
	return files, err
}

func (d *folder) open(_ context.Context, file File) (*content, error) {
	opened, err := os.OpenInRoot(d.dir, file.Key)
	if err != nil {
		return nil, fileError(file.Key, err)
	}
	info, err := opened.Stat()
	if err == nil && describe(file.Key, info).ETag != file.ETag {
		err = errors.New("it changed after it was listed")
	}
	if err != nil {
		_ = opened.Close() // it was only read
		return nil, fileError(file.Key, err)
	}
	whole := io.NewSectionReader(unshrinking{opened}, 0, file.Size)
	return &content{format.Input{Reader: whole, At: whole, Size: file.Size}, opened, file}, nil
}

// unshrinking is a file that is read only within its size, so that its end means that it was cut meanwhile.
type unshrinking struct{ io.ReaderAt }

func (f unshrinking) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, off)
	if n < len(p) && errors.Is(err, io.EOF) {
		err = fault.New(fault.CannotReadAllData, "The file shrank while it was being read")
	}
	return n, err
}
