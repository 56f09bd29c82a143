// Package stage turns inserted rows into parts that are uploaded but not yet committed.
//
// A [Sink] collects the rows of one table, and writes parts whenever it holds enough. Rows reach it
// through a [Feed], which casts them, fills in defaults and checks constraints. A staged part of a
// keyed table has no key twice; package change compares it with other parts.
package stage

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
)

// Larger blocks leave less to merge, take more memory and sort outside the processor's cache.
var (
	blockRows     = settings.Int("min_insert_block_size_rows", 1<<20, "An insert writes parts once it holds this many rows; 0 for no limit.")
	blockBytes    = settings.Int("min_insert_block_size_bytes", 192<<20, "An insert writes parts once it holds this many bytes; at most 1 GiB.")
	maxPartitions = settings.Int("max_partitions_per_insert_block", 100, "The most partitions that one block of an insert may touch; 0 for no limit.")
)

var optimizeOnInsert = settings.Bool("optimize_on_insert", true, "Fold an insert's rows as a merge of a Summing or AggregatingMergeTree would.")

const (
	largestBlock = 1 << 30
	// smallBlock is the size under which a block is not worth keeping for reuse, or writing early to free memory.
	smallBlock = 2 << 20
	// overhead is the memory that a block takes while it is written, as a multiple of its size.
	overhead = 2
)

// Sink writes the parts of one table. It holds two blocks of rows at most: one is filled while the
// one before it is written. Its methods are called by one goroutine at a time.
type Sink struct {
	*build.Target
	// Discards is set if the rows only pass through, on their way to views.
	Discards bool

	ctx     context.Context
	stop    context.CancelFunc
	layout  *layout
	bitmaps *catalog.BitmapWriter
	paths   *paths // nil unless the table has dynamic columns

	maxRows, maxBytes, maxPartitions int
	folds                            bool
	// kept, unless it is negative, is how many rows belong to inputs that have succeeded; see Attempt.
	kept int

	filling, spare *block
	writing        sync.WaitGroup
	// These belong to the goroutine that is writing a block, while there is one.
	parts []catalog.Part
	err   error
}

// block is buffered rows, and the memory to sort them in.
type block struct {
	types []*column.Type
	rows  *buffer
	arena column.Arena
	held  memory.Holding
	loose dynamic.Block
	// target is the table with the columns that the rows need, once they are being written.
	target *build.Target
}

// blocks keeps the memory of large inserts for the next.
var blocks sync.Pool

// NewSink returns an empty sink, which must be closed. The context governs its writes.
func NewSink(ctx context.Context, target *build.Target, values settings.Values) *Sink {
	limit := func(setting settings.Setting[int64]) int {
		return int(min(cmp.Or(setting.Get(values), largestBlock), largestBlock))
	}
	s := &Sink{
		Target: target, Discards: target.Schema.Engine == table.Null, layout: newLayout(target.Schema), bitmaps: target.Store.Bitmaps.NewWriter(target.First),
		maxRows: limit(blockRows), maxBytes: limit(blockBytes), maxPartitions: limit(maxPartitions), kept: -1,
		folds: target.Schema.Folding != nil && optimizeOnInsert.Get(values),
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	if s.Schema.Paths != nil {
		s.paths = s.newPaths()
	}
	return s
}

// AllowAnyPartitions lifts the limit on a block's partitions, for rows that no client chose to send together.
func (s *Sink) AllowAnyPartitions() { s.maxPartitions = largestBlock }

func (s *Sink) newBlock(rows int) *block {
	var loose dynamic.Block
	if rows >= column.BatchRows/32 {
		if b, ok := blocks.Get().(*block); ok && slices.EqualFunc(b.types, s.layout.types, (*column.Type).Equal) {
			b.held = memory.Holding{Budget: s.Budget}
			return b
		} else if ok {
			loose = b.loose // its columns go by name, so it suits a table that has gained some
		}
	}
	return &block{types: s.layout.types, rows: newBuffer(s.layout.types, rows), held: memory.Holding{Budget: s.Budget}, loose: loose}
}

// open returns the block being filled, which is about to get that many rows.
func (s *Sink) open(rows int) *block {
	if s.filling == nil {
		s.filling = s.newBlock(rows)
	}
	return s.filling
}

func (s *Sink) add(batch column.Batch) error {
	if s.Discards {
		return nil
	}
	rows := s.open(batch.Rows).rows
	size := rows.append(&s.filling.arena, batch, s.Schema.Stored+s.layout.computed) + s.filling.loose.Size()
	if err := s.filling.held.Resize(overhead * size); err != nil {
		return err
	}
	// A block ends before the batch that would overflow it, so that its buffers need not double for a few rows.
	if s.kept < 0 && (rows.Rows+batch.Rows > s.maxRows || size >= s.maxBytes || size >= smallBlock && s.Budget.Tight()) {
		return s.Flush()
	}
	return nil
}

// Attempt runs one of several small inputs that share the sink. If that fails, its rows are taken back.
func (s *Sink) Attempt(feed func() error) error {
	if s.kept = 0; s.filling != nil {
		s.kept = s.filling.rows.Rows
	}
	undo := func() {}
	if s.paths != nil {
		undo = s.paths.Mark()
	}
	err := feed()
	if err != nil {
		undo()
	}
	if err != nil && s.filling != nil {
		s.filling.rows.truncate(s.kept)
		s.filling.loose.Truncate(s.kept)
	}
	return err
}

// Flush starts writing the block that was being filled, once the one before it is written.
func (s *Sink) Flush() error {
	s.writing.Wait()
	full := s.filling
	if s.err != nil || full == nil || full.rows.Rows == 0 {
		return s.err
	}
	if full.target, s.err = s.currentTarget(); s.err != nil {
		return s.err
	}
	s.filling, s.spare = s.spare, full
	s.writing.Go(func() {
		defer fault.Recover(&s.err)
		defer full.reset()
		var parts []catalog.Part
		parts, s.err = s.write(full)
		s.parts = append(s.parts, parts...)
	})
	return nil
}

func (b *block) reset() {
	b.rows.truncate(0)
	b.loose.Reset()
	b.target = nil
	b.arena.Rewind(column.Mark{})
	b.held.Release()
}

// Finish writes the remaining rows, and returns what to add to each table, oldest rows first.
func (s *Sink) Finish() ([]*catalog.Write, error) {
	err := s.Flush()
	s.writing.Wait()
	if err = cmp.Or(err, s.err); err != nil {
		return nil, err
	}
	write := s.proposal()
	write.Add = s.parts
	return []*catalog.Write{write}, s.bitmaps.Flush(s.ctx)
}

// Close stops any writing and frees the sink's memory.
func (s *Sink) Close() {
	s.stop()
	s.writing.Wait()
	for _, b := range []*block{s.filling, s.spare} {
		if b == nil {
			continue
		}
		if b.reset(); b.rows.held()+b.loose.Held() >= smallBlock {
			blocks.Put(b)
		} else {
			b.arena.Free()
		}
	}
}
