package part

import (
	"context"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
)

// Ids and hashes repeat too far apart for a block's compression to notice. The cold tier lists each
// once, in a dictionary for a long stretch of granules, at the cost of fetching that to read any.
const (
	// codeBytes is about what a code takes. Narrower values have nothing to gain.
	codeBytes = 4
	// A stretch ends at this many entries or rows, which bounds the memory of a move and of a read.
	stretchEntries, stretchRows = 2 << 20, 16 << 20
	// hopelessRows is how many rows, nearly all distinct, show that a stream does not repeat.
	hopelessRows = 1 << 20
)

// eachGranule passes a stream's granules, from the first on, to a function until that returns false.
func (c *recompressor) eachGranule(ctx context.Context, stream *Column, first int, use func(*workspace, *column.Vector) bool) error {
	const fetchedTogether = 128
	work := takeWorkspace()
	defer work.release()
	for granule := first; granule < len(stream.blocks); granule++ {
		if (granule-first)%fetchedTogether == 0 {
			if err := c.from.Prefetch(ctx, stream.AppendRanges(nil, granule, min(granule+fetchedTogether, len(stream.blocks)))); err != nil {
				return err
			}
		}
		work.arena.Rewind(column.Mark{})
		v, err := stream.Read(ctx, work.arena, granule, nil)
		if err != nil {
			return err
		}
		if !use(work, v) {
			break
		}
	}
	return ctx.Err()
}

// emit writes the workspace's block.
func (c *recompressor) emit(work *workspace, t *column.Type, m *marks) extent {
	m.largest = max(m.largest, len(work.out), work.largest)
	block := (&compression{zstd: c.zstd}).frame(work, t)
	e := extent{c.to.offset, len(block), xxh3.Hash(block)}
	c.to.write(block)
	return e
}

func (c *recompressor) dropDictionaries(ctx context.Context, stream *Column) (copied marks, _ error) {
	err := c.eachGranule(ctx, stream, 0, func(work *workspace, v *column.Vector) bool {
		work.begin()
		work.vector(v)
		copied.blocks = append(copied.blocks, c.emit(work, stream.Type, &copied))
		return true
	})
	return copied, err
}

func (c *recompressor) addDictionaries(ctx context.Context, stream *Column) (marks, error) {
	copied := marks{largest: stream.largest, blocks: slices.Clone(stream.blocks)}
	for first := 0; first < len(copied.blocks); {
		index, rows, stored := hashtable.NewIndex([]*column.Type{stream.Type}), 0, 0
		var codes [][]uint32
		err := c.eachGranule(ctx, stream, first, func(work *workspace, v *column.Vector) bool {
			stored, rows = stored+copied.blocks[first+len(codes)].length, rows+v.Len()
			codes = append(codes, slices.Clone(index.Insert(work.arena, []*column.Vector{v}, v.Len())))
			return index.Len() < stretchEntries && rows < stretchRows && (rows < hopelessRows || index.Len() < rows/20*19)
		})
		if err != nil {
			return marks{}, err
		}
		if coded := index.Len()*stream.Type.Width() + rows*bits.Len(uint(index.Len()))/8; coded > stored/4*3 {
			return copied, c.copyExtents(ctx, stream, inOrder(copied.blocks[first:]))
		}
		if err := c.writeStretch(stream.Type, &copied, first, index, codes); err != nil {
			return marks{}, err
		}
		first += len(codes)
	}
	return copied, nil
}

func (c *recompressor) writeStretch(t *column.Type, m *marks, first int, index *hashtable.Index, codes [][]uint32) error {
	work := takeWorkspace()
	defer work.release()
	for i, granule := range codes {
		work.begin()
		work.appendByte(formShared)
		work.integers(widen(work.arena, granule), 0)
		m.blocks[first+i] = c.emit(work, t, m)
		work.arena.Rewind(column.Mark{})
	}
	entries, err := index.Decode(work.arena, index.Keys())
	if err != nil {
		return err
	}
	work.begin()
	work.entries(entries[0])
	m.dictionaries, m.starts = append(m.dictionaries, c.emit(work, t, m)), append(m.starts, first)
	return c.to.err
}
