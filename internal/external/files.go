package external

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/storage"
)

// Access is what a process lends to the sources that it reaches.
type Access struct {
	// FilesDir is the only place that file() can reach.
	FilesDir string
	// Keys are the server's own, if its store is on S3.
	Keys *storage.Keys
	// Memory, if set, is charged for the buffers of readers and exports.
	Memory *memory.Budget
}

// Files are the files of a source. They are safe for concurrent use, and hold nothing to close.
type Files struct {
	*Source
	settings settings.Values
	store    store
	memory   *memory.Budget
}

// store is one kind of place.
type store interface {
	// list yields the files that the source's pattern matches and that sort after a key.
	list(ctx context.Context, startAfter string) iter.Seq2[File, error]
	open(ctx context.Context, file File) (*content, error)
}

// content is an open file, as it is stored.
type content struct {
	format.Input
	io.Closer
	file File // with what opening it has told
}

// Connect returns a source's files, as a session's user may reach them.
func (a Access) Connect(ctx context.Context, source *Source, session *function.Session) (_ *Files, err error) {
	f := &Files{Source: source, settings: session.Settings, memory: a.Memory}
	switch source.Kind {
	case Local:
		f.store, err = newFolder(a.FilesDir, source.Pattern)
	case S3:
		f.store, err = a.newBucket(ctx, source, session.User)
	case Web:
		f.store = &web{source, session.Settings}
	case Inline:
		f.store = inline(source.Data)
	}
	return f, err
}

// List yields the files that match and that sort after a key, in the order of their keys. URLs keep
// the order of their braces. A pattern without globs that names no file gives [storage.ErrNotFound].
func (f *Files) List(ctx context.Context, startAfter string) iter.Seq2[File, error] {
	return f.store.list(ctx, startAfter)
}

// Reader is the rows of one file.
type Reader struct {
	column.Source
	// File has the size and the time that were found on opening it.
	File File

	files  *Files
	closer io.Closer
}

// Read returns the rows of a file that List gave. It fails if the file has changed since, and every
// error names the file. A file of no bytes has no rows.
func (f *Files) Read(ctx context.Context, file File, options format.ReadOptions) (*Reader, error) {
	in, layout, err := f.open(ctx, file)
	if err != nil {
		return nil, f.failure(file, err)
	}
	r := &Reader{Source: column.SourceOf(), File: in.file, files: f, closer: in}
	if options.Budget = f.memory; layout != nil {
		if r.Source, err = layout.NewReader(in.Input, options); err != nil {
			_ = in.Close() // it was only read
			return nil, f.failure(file, err)
		}
	}
	return r, nil
}

// Cursor implements [column.Source].
func (r *Reader) Cursor() column.Cursor {
	next := r.Source.Cursor()
	return func(a *column.Arena) (column.Batch, int, error) {
		batch, sequence, err := next(a)
		if err != nil && err != io.EOF { //nolint:errorlint // only the bare value means the end
			err = r.files.failure(r.File, err)
		}
		return batch, sequence, err
	}
}

// Close implements [column.Source].
func (r *Reader) Close() {
	r.Source.Close()
	_ = r.closer.Close() // it was only read
}

// layoutOf returns the format and the compression method of the file with a key.
func (f *Files) layoutOf(key string) (layout *format.Format, method string, err error) {
	method, _ = compression.ForFile(f.Path(key))
	if f.Format == "" {
		layout, err = format.ForFile(f.Path(key))
	} else {
		layout, err = format.Lookup(f.Format)
	}
	return layout, strings.TrimPrefix(cmp.Or(f.Compression, method), "none"), err
}

// open returns a file's bytes, decompressed, and their format, which is nil if there are none.
func (f *Files) open(ctx context.Context, file File) (*content, *format.Format, error) {
	layout, method, err := f.layoutOf(file.Key)
	if err != nil {
		return nil, nil, err
	}
	in, err := f.store.open(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	empty := in.file.Size == 0
	if method != "" {
		in.At = nil
		in.Reader, err = compression.NewReader(bufio.NewReaderSize(in.Reader, 256<<10), method)
	}
	if err == nil && in.At == nil {
		buffered := bufio.NewReader(in.Reader)
		if _, err = buffered.Peek(1); err == io.EOF { //nolint:errorlint // only the bare value means the end
			empty, err = true, nil
		}
		in.Reader = buffered
	}
	if err != nil {
		_ = in.Close() // it was only read
		return nil, nil, format.ReadFailure(err)
	}
	if empty {
		layout = nil
	}
	return in, layout, nil
}

// failure names the file in an error, which then never passes for the end of the rows.
func (f *Files) failure(file File, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fault.New(fault.CannotReadAllData, "Cannot read all data: %s", err.Error())
	}
	if f.Kind == Inline {
		return err
	}
	return fmt.Errorf("%w (in the file %s)", err, f.Name(file.Key))
}

// skips reports whether the settings take a file that failed so for one without rows.
func (f *Files) skips(err error) bool {
	if !errors.Is(err, storage.ErrNotFound) {
		return false
	}
	if f.Kind == Web {
		return skipMissing.Get(f.settings) && braces.MatchString(f.Pattern)
	}
	return policies[f.Kind].ignoreMissing.Get(f.settings)
}

// inline is the data of format(), as one file.
type inline string

func (data inline) list(context.Context, string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) { yield(File{Size: int64(len(data))}, nil) }
}

func (data inline) open(_ context.Context, file File) (*content, error) {
	text := strings.NewReader(string(data))
	return &content{format.Input{Reader: text, At: text, Size: text.Size()}, io.NopCloser(text), file}, nil
}
