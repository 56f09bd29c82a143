package part

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// copyBytes is how much of a part a copy fetches and holds at once.
const copyBytes = 16 << 20

// Recompress writes a copy of a part whose blocks are compressed for another tier, on that many
// goroutines. Rows, bounds and sections stay as they are, and so do encodings but for wide numbers that repeat.
// The summary has only the copy's size and its footer's place.
func Recompress(ctx context.Context, r *Reader, out io.Writer, options Options, threads int) (Summary, error) {
	w := NewWriter(out, Options{GranuleRows: r.granuleRows})
	c := &recompressor{from: r, to: w, zstd: options.Zstd, threads: threads}
	for _, entry := range r.columns {
		if err := c.copyColumn(ctx, entry); err != nil {
			return Summary{}, err
		}
	}
	for _, entry := range r.sections {
		if err := c.copySection(ctx, r.Section(entry.name)); err != nil {
			return Summary{}, err
		}
	}
	w.footer.rows = r.rows
	return w.Close()
}

type recompressor struct {
	from    *Reader
	to      *Writer
	zstd    bool
	threads int
}

// streams returns the columns that hold a column's blocks, in the footer's order.
func (c *Column) streams() (leaves []*Column) {
	if c.Type.Kind != column.KindTuple {
		return []*Column{c}
	}
	for _, field := range c.fields {
		leaves = append(leaves, field.streams()...)
	}
	return leaves
}

func (c *recompressor) copyColumn(ctx context.Context, entry columnEntry) error {
	stored, err := c.from.Column(entry.ID)
	if err != nil {
		return err
	}
	if entry.Bytes, entry.marks = 0, nil; entry.Folded {
		entry.marks = appendRuns(nil, stored.runs)
	}
	for _, stream := range stored.streams() {
		copied, err := c.copyStream(ctx, stream)
		if err != nil {
			return err
		}
		entry.Bytes += copied.storedBytes()
		entry.marks = appendCounted(appendCounted(entry.marks, copied.append(nil)), stream.packedBounds)
	}
	c.to.footer.columns = append(c.to.footer.columns, entry)
	return nil
}

func (c *recompressor) copyStream(ctx context.Context, stream *Column) (marks, error) {
	switch isNumbers := stream.Type.Width() > 0 && !stream.Type.Nullable && !stream.IsFolded(); {
	case isNumbers && !c.zstd && len(stream.dictionaries) > 0:
		return c.dropDictionaries(ctx, stream)
	case isNumbers && c.zstd && len(stream.dictionaries) == 0 && stream.storedBytes() >= codeBytes*int64(c.from.rows):
		return c.addDictionaries(ctx, stream)
	}
	copied := stream.marks
	copied.blocks, copied.dictionaries = slices.Clone(copied.blocks), slices.Clone(copied.dictionaries)
	return copied, c.copyExtents(ctx, stream, inOrder(copied.blocks, copied.dictionaries))
}

func (c *recompressor) copyExtents(ctx context.Context, stream *Column, rest []*extent) error {
	for len(rest) > 0 {
		n := 0
		for size := 0; n < len(rest) && size < copyBytes; n++ {
			size += rest[n].length
		}
		if err := c.copyBlocks(ctx, stream, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// inOrder points at the extents of some lists as they lie in the object.
func inOrder(lists ...[]extent) (all []*extent) {
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	slices.SortFunc(all, func(a, b *extent) int { return cmp.Compare(a.offset, b.offset) })
	return all
}

// copyBlocks writes some blocks of a stream, and changes their extents to those of the copies.
func (c *recompressor) copyBlocks(ctx context.Context, stream *Column, extents []*extent) error {
	var ranges []storage.Range
	for _, e := range extents {
		ranges = appendRange(ranges, *e)
	}
	if err := c.from.Prefetch(ctx, ranges); err != nil {
		return err
	}
	blocks := make([][]byte, len(extents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(c.threads, 1))
	for i, e := range extents {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			blocks[i], err = c.reframe(ctx, stream, *e)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, block := range blocks {
		*extents[i] = extent{c.to.offset, len(block), xxh3.Hash(block)}
		c.to.write(block)
	}
	return c.to.err
}

func (c *recompressor) reframe(ctx context.Context, stream *Column, e extent) ([]byte, error) {
	work := takeWorkspace()
	defer work.release()
	d, err := stream.readBlock(ctx, work.arena, e)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	work.begin()
	work.out = append(work.out, d.data...)
	return bytes.Clone((&compression{zstd: c.zstd}).frame(work, stream.Type)), nil
}

func (c *recompressor) copySection(ctx context.Context, section *Section) error {
	out, buffer := c.to.Section(section.entry.name), make([]byte, min(copyBytes, section.Size()))
	for at := int64(0); at < section.Size(); at += copyBytes {
		piece := buffer[:min(copyBytes, section.Size()-at)]
		if err := section.Prefetch(ctx, []storage.Range{{Offset: at, Length: int64(len(piece))}}); err != nil {
			return err
		}
		if err := section.ReadAt(ctx, piece, at); err != nil {
			return err
		}
		if _, err := out.Write(piece); err != nil {
			return err
		}
	}
	return out.Close()
}
