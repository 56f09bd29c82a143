package external

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/storage"
)

const (
	partitionMark = "{_partition_id}"
	// mostPartitions bounds the files of one export, each of which holds buffers until the end.
	mostPartitions = 1000
)

// writable is a store that takes exports.
type writable interface {
	exists(ctx context.Context, key string) (bool, error)
	// upload starts a file that is invisible until committed.
	upload(ctx context.Context, key string, replace bool) (storage.Upload, error)
	remove(ctx context.Context, key string) error
}

// found turns the outcome of looking for a file into whether it exists.
func found(err error) (bool, error) {
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Export writes rows of the source's Schema to one file, or to one for each partition. No file
// appears before [Export.Commit]. It serves one goroutine.
type Export struct {
	ctx         context.Context
	files       *Files
	store       writable
	partitioned bool
	byPartition map[string]*exported
	outputs     []*exported
}

// exported is one file of an export.
type exported struct {
	key        string
	replaces   bool
	upload     storage.Upload
	sent       int
	compresses bool
	held       memory.Holding
	buffer     *bufio.Writer
	encoder    io.WriteCloser
	writer     format.Writer
	rows       []uint32 // of the batch being divided
}

// NewExport starts an export. If it is partitioned, each batch has one more column, a String that
// takes the place of {_partition_id} in the pattern. Defer [Export.Abort].
func (f *Files) NewExport(ctx context.Context, partitioned bool) (*Export, error) {
	store, ok := f.store.(writable)
	switch {
	case !ok:
		return nil, fault.New(fault.NotImplemented, "Cannot insert into %s: only s3() and file() can be written", f.Source)
	case partitioned != strings.Contains(f.Pattern, partitionMark):
		return nil, fault.New(fault.BadArguments, "PARTITION BY and %s in the path go together, and %s has only one of them", partitionMark, f.Source)
	case strings.ContainsAny(strings.ReplaceAll(f.Pattern, partitionMark, ""), globCharacters):
		return nil, fault.New(fault.DatabaseAccessDenied, "Cannot insert into %s, whose path holds globs", f.Source)
	}
	e := &Export{ctx: ctx, files: f, store: store, partitioned: partitioned, byPartition: map[string]*exported{}}
	if !partitioned {
		if _, err := e.start(f.Pattern); err != nil {
			e.Abort()
			return nil, err
		}
	}
	return e, nil
}

// Write adds rows.
func (e *Export) Write(batch column.Batch) error {
	if !e.partitioned {
		if err := e.outputs[0].writer.Write(batch); err != nil {
			return err
		}
		return e.chargeFor(e.outputs[0])
	}
	last := len(batch.Columns) - 1
	partitions := batch.Columns[last].Flatten(nil)
	batch.Columns = batch.Columns[:last]
	for row := range batch.Rows {
		out, err := e.outputOf(partitions.Bytes(row))
		if err != nil {
			return err
		}
		out.rows = append(out.rows, uint32(row))
	}
	for _, out := range e.outputs {
		if len(out.rows) > 0 {
			if err := out.writer.Write(batch.Filter(nil, out.rows)); err != nil {
				return err
			}
			out.rows = out.rows[:0]
			if err := e.chargeFor(out); err != nil {
				return err
			}
		}
	}
	return nil
}

// Write counts what goes to the upload.
func (out *exported) Write(p []byte) (int, error) {
	out.sent += len(p)
	return out.upload.Write(p)
}

// chargeFor counts a file's buffers. Where memory is tight, it has them written out first.
func (e *Export) chargeFor(out *exported) error {
	const worthFlushing, encoderBytes, uploadBytes = 1 << 20, 4 << 20, 32 << 20
	size := out.buffer.Size()
	if writer, ok := out.writer.(format.Buffering); ok {
		if writer.Held() >= worthFlushing && e.files.memory.Tight() {
			if err := writer.Flush(); err != nil {
				return err
			}
		}
		size += writer.Held()
	}
	if out.compresses {
		size += encoderBytes
	}
	if e.files.Kind == S3 {
		size += min(out.sent, uploadBytes)
	}
	return out.held.Resize(size)
}

func (e *Export) outputOf(partition []byte) (out *exported, err error) {
	if out := e.byPartition[string(partition)]; out != nil {
		return out, nil
	}
	id := string(partition)
	switch {
	case len(e.outputs) == mostPartitions:
		return nil, fault.New(fault.TooManyPartitions, "An export writes at most %d partitions", mostPartitions)
	case strings.Trim(id, ".") == "" || !utf8.ValidString(id) || strings.ContainsAny(id, globCharacters+`}/\`) || strings.ContainsFunc(id, unicode.IsControl):
		return nil, fault.New(fault.BadArguments, "The partition %.80q cannot be part of a file's name; encodeURLComponent makes most text fit", id)
	}
	e.byPartition[id], err = e.start(strings.ReplaceAll(e.files.Pattern, partitionMark, id))
	return e.byPartition[id], err
}

func (e *Export) start(key string) (*exported, error) {
	layout, method, err := e.files.layoutOf(key)
	if err != nil {
		return nil, err
	}
	out := &exported{compresses: method != "", held: memory.Holding{Budget: e.files.memory}}
	if out.key, out.replaces, err = e.claim(key); err != nil {
		return nil, err
	}
	if out.upload, err = e.store.upload(e.ctx, out.key, out.replaces); err != nil {
		return nil, err
	}
	e.outputs, out.buffer = append(e.outputs, out), bufio.NewWriterSize(out, 64<<10)
	if out.encoder, err = compression.NewWriter(out.buffer, method); err != nil {
		return nil, err
	}
	out.writer, err = layout.NewWriter(out.encoder, e.files.Schema, format.WriteOptions{Settings: e.files.settings})
	return out, err
}

// claim returns the key to write in place of one that may be taken.
func (e *Export) claim(wanted string) (key string, replaces bool, err error) {
	policy, values := policies[e.files.Kind], e.files.settings
	folder, name := path.Split(wanted)
	stem, _, _ := strings.Cut(name, ".")
	key = wanted
	for n := 1; ; n++ {
		taken, err := e.store.exists(e.ctx, key)
		switch {
		case err != nil || !taken || policy.replace.Get(values):
			return key, taken, err
		case !policy.numberNew.Get(values):
			return "", false, e.taken(key)
		}
		key = fmt.Sprintf("%s%s.%d%s", folder, stem, n, name[len(stem):])
	}
}

func (e *Export) taken(key string) error {
	policy := policies[e.files.Kind]
	return fault.New(fault.BadArguments, "The file %s already exists, and an export never appends; %s = 1 replaces it, and %s = 1 writes beside it",
		e.files.Name(key), policy.replace.Name(), policy.numberNew.Name())
}

// Commit makes the files appear, each whole. If one cannot, those that were new are removed again.
func (e *Export) Commit() error {
	for _, out := range e.outputs {
		err := out.writer.Close(format.Statistics{})
		if err == nil {
			err = out.encoder.Close()
		}
		if err == nil {
			err = out.buffer.Flush()
		}
		if err != nil {
			return err
		}
	}
	for i, out := range e.outputs {
		if err := out.upload.Commit(); errors.Is(err, storage.ErrExists) {
			return errors.Join(e.taken(out.key), e.withdraw(e.outputs[:i]))
		} else if err != nil {
			return errors.Join(err, e.withdraw(e.outputs[:i]))
		}
	}
	return nil
}

func (e *Export) withdraw(outputs []*exported) error {
	for _, out := range slices.Backward(outputs) {
		if !out.replaces {
			if err := e.store.remove(context.WithoutCancel(e.ctx), out.key); err != nil {
				return fmt.Errorf("the files of some partitions are left: %w", err)
			}
		}
	}
	return nil
}

// Abort discards what has not been committed.
func (e *Export) Abort() {
	for _, out := range e.outputs {
		out.upload.Abort()
		out.held.Release()
	}
}
