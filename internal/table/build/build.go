// Package build writes one part of a table, for an insert or a merge. [Target.Write] takes the rows
// a few columns at a time, encodes those on several cores, builds the indexes and uploads the object.
package build

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Target is the table that a job writes parts for, and the means to do it.
type Target struct {
	ID     catalog.TableID
	Name   string
	Schema *table.Schema
	Store  *scan.Store
	// Stored is the table in the job's snapshot, if it is there.
	Stored *catalog.Table
	// First is the snapshot that the keys of new objects carry.
	First    uint64
	Threads  int
	Budget   *memory.Budget
	SpillDir string
	// Step, if set, is called from any goroutine after that many rows of that many columns are encoded.
	Step func(rows, columns int)
}

// Contents is what a part is made of.
type Contents struct {
	Rows int
	Tier catalog.Tier
	// Folded is set by [Target.Fold].
	Folded bool
	// Read passes all the rows to yield, in order, in pieces of that many but for the last. Each batch
	// has a place for every stored column, and values for those at the positions given. It is called
	// about once for each column, and from several goroutines.
	Read func(ctx context.Context, positions []int, pieceRows int, yield func(*column.Arena, column.Batch) error) error
	// Sparse, if set, gives the same values of the loose columns as Read does.
	Sparse Sparse
	// KeyIndex writes the key index, for a table that has one.
	KeyIndex func(ctx context.Context, w io.Writer) (dedup.Summary, error)
}

const (
	// rowsPerThread is the least work that is worth another goroutine.
	rowsPerThread = 2048
	// The key index of a part of up to this many rows is made in memory, so that columns need not wait for it.
	bufferedKeys = 2 << 20
	uploadBuffer = 256 << 10
)

// writer is a part being written.
type writer struct {
	*Target
	contents Contents
	options  part.Options
	result   catalog.Part

	mu  sync.Mutex
	out *part.Writer
}

// Write uploads a part, and returns all but its partition and its mask.
func (t *Target) Write(ctx context.Context, contents Contents) (catalog.Part, error) {
	store, key := t.Store.Hot, catalog.NewPartKey(t.First)
	if contents.Tier == catalog.Cold {
		store = t.Store.Cold
	}
	upload, err := store.Upload(ctx, key)
	if err != nil {
		return catalog.Part{}, fmt.Errorf("write a part of %s: %w", t.Name, err)
	}
	defer upload.Abort()
	buffered := bufio.NewWriterSize(upload, min(uploadBuffer, 4096+64*contents.Rows))
	w := &writer{Target: t, contents: contents, options: part.Options{GranuleRows: t.Schema.Settings.GranuleRows, Zstd: contents.Tier == catalog.Cold}}
	w.out = part.NewWriter(buffered, w.options)
	if err := w.writeAll(ctx); err != nil {
		return catalog.Part{}, err
	}
	summary, err := w.out.Close()
	if err = cmp.Or(err, buffered.Flush()); err == nil {
		err = upload.Commit()
	}
	if err != nil {
		return catalog.Part{}, fmt.Errorf("write a part of %s: %w", t.Name, err)
	}
	p := w.result
	p.Folded = contents.Folded
	p.Location = catalog.Location{Key: key, Tier: contents.Tier, Size: summary.Size, FooterOffset: summary.FooterOffset, FooterLength: summary.FooterLength}
	p.Rows, p.UncompressedBytes, p.Stats = summary.Rows, summary.UncompressedBytes, summary.Stats
	return p, nil
}

func (w *writer) writeAll(ctx context.Context) error {
	var tasks []func(context.Context) error
	if w.contents.KeyIndex != nil {
		tasks = append(tasks, w.writeKeyIndex)
	}
	if len(w.Schema.TTL) > 0 {
		tasks = append(tasks, w.boundTTL)
	}
	for _, p := range passesOf(w.Schema) {
		tasks = append(tasks, func(ctx context.Context) error { return w.writeColumns(ctx, p) })
	}
	threads := min(w.Threads, 1+w.contents.Rows/rowsPerThread)
	err := table.Each(ctx, len(tasks), threads, func(ctx context.Context, i int) error { return tasks[i](ctx) })
	for i := 0; i < len(w.Schema.Projections) && err == nil; i++ {
		err = w.writeProjection(ctx, w.Schema.Projections[i])
	}
	return err
}

// locked gives one goroutine the part's writer.
func (w *writer) locked(write func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return write()
}

var keyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (w *writer) writeKeyIndex(ctx context.Context) error {
	write := func(out io.Writer) error {
		summary, err := w.contents.KeyIndex(ctx, out)
		w.result.UniqueKey = table.RangeOf(summary.Min, summary.Max)
		return err
	}
	if w.contents.Rows > bufferedKeys {
		return w.locked(func() error {
			section := w.out.Section(table.KeyIndexSection)
			return cmp.Or(write(section), section.Close())
		})
	}
	buffer := keyBuffers.Get().(*bytes.Buffer)
	defer keyBuffers.Put(buffer)
	buffer.Reset()
	if err := write(buffer); err != nil {
		return err
	}
	return w.locked(func() error { return w.out.WriteSection(table.KeyIndexSection, buffer.Bytes()) })
}
