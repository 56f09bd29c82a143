package external

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/eskerdb/esker/storage"
)

// Find describes the object with a key, if the source is a bucket that has it and the pattern matches it.
func (f *Files) Find(ctx context.Context, key string) (_ File, ok bool, _ error) {
	b, isBucket := f.store.(*bucket)
	if !isBucket || strings.HasSuffix(key, "/") || !b.glob.Match(key) {
		return File{}, false, nil
	}
	file, err := b.Stat(ctx, key)
	if errors.Is(err, storage.ErrNotFound) {
		return File{}, false, nil
	}
	return file, err == nil, err
}

// Watch is [storage.Foreign.Watch] for the keys that match.
func (f *Files) Watch(ctx context.Context, created func(key string)) error {
	b, isBucket := f.store.(*bucket)
	if !isBucket {
		return errors.ErrUnsupported
	}
	return b.Watch(ctx, guardedTransport, b.glob.Prefix, func(key string) {
		if b.glob.Match(key) {
			created(key)
		}
	})
}

// FormatOf returns the name of the format of the file with a key.
func (s Source) FormatOf(key string) (string, error) {
	layout, _, err := (&Files{Source: &s}).layoutOf(key)
	if err != nil {
		return "", err
	}
	return layout.Name, nil
}

// Fetched returns the same files, but with one of them read from memory.
func (f *Files) Fetched(ctx context.Context, file File) (*Files, error) {
	in, err := f.store.open(ctx, file)
	if err != nil {
		return nil, f.failure(file, err)
	}
	defer func() { _ = in.Close() }() // it was only read
	data := make([]byte, file.Size)
	if _, err := io.ReadFull(in.Reader, data); err != nil {
		return nil, f.failure(file, err)
	}
	fetched := *f
	fetched.store = inline(data)
	return &fetched, nil
}
