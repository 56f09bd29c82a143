package dedup

import (
	"context"
	"io"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/internal/fault"
)

// RowMap says where a merge put the rows of its inputs. It relies on each input's rows keeping
// their order, so that the nth row kept is the nth placed, and takes a few bits for each row.
type RowMap struct {
	inputs []mappedInput
	rows   uint32
}

type mappedInput struct {
	// kept holds rows of the input, and placed rows of the output.
	kept, placed *roaring.Bitmap
	// Rows reach the bitmaps in bulk, which is much quicker.
	pendingKept, pendingPlaced []uint32
	// next is the least row that may still be appended.
	next uint32
}

const pendingRows = 4096

// NewRowMap returns the empty map of a merge of so many inputs. It is not safe for concurrent use.
func NewRowMap(inputs int) *RowMap {
	m := &RowMap{inputs: make([]mappedInput, inputs)}
	for i := range m.inputs {
		m.inputs[i] = mappedInput{kept: roaring.New(), placed: roaring.New()}
	}
	return m
}

// Append records that the output's next rows are count rows of an input, from first on.
// It panics if the input's rows do not ascend from call to call.
func (m *RowMap) Append(input int, first, count uint32) {
	in := &m.inputs[input]
	if first < in.next {
		panic("dedup: a merge took an input's rows out of order")
	}
	if count >= pendingRows {
		in.flush()
		in.kept.AddRange(uint64(first), uint64(first)+uint64(count))
		in.placed.AddRange(uint64(m.rows), uint64(m.rows)+uint64(count))
	} else {
		for i := range count {
			in.pendingKept, in.pendingPlaced = append(in.pendingKept, first+i), append(in.pendingPlaced, m.rows+i)
		}
		if len(in.pendingKept) >= pendingRows {
			in.flush()
		}
	}
	in.next, m.rows = first+count, m.rows+count
}

func (in *mappedInput) flush() {
	in.kept.AddMany(in.pendingKept)
	in.placed.AddMany(in.pendingPlaced)
	in.pendingKept, in.pendingPlaced = in.pendingKept[:0], in.pendingPlaced[:0]
}

// Rows returns the number of rows in the output.
func (m *RowMap) Rows() uint32 { return m.rows }

// Carry returns the output rows that the given rows of an input became. It ignores those that
// the merge left out, so it can be passed all of the input's deleted rows.
func (m *RowMap) Carry(input int, rows *roaring.Bitmap) *roaring.Bitmap {
	in := &m.inputs[input]
	in.flush()
	carried := roaring.And(rows, in.kept).ToArray()
	// Finding one row by rank costs about as much as expanding this many.
	const rankCost = 512
	if len(carried) > int(in.next/rankCost) {
		placed := in.expand()
		for i, row := range carried {
			carried[i] = placed[row]
		}
	} else {
		for i, row := range carried {
			carried[i], _ = in.placed.Select(uint32(in.kept.Rank(row) - 1)) // As many are placed as kept.
		}
	}
	return roaring.BitmapOf(carried...)
}

// expand returns the output row, or NoRow, of each input row up to the last that was kept.
func (in *mappedInput) expand() []uint32 {
	in.flush()
	expanded := make([]uint32, in.next)
	for i := range expanded {
		expanded[i] = NoRow
	}
	kept, placed := in.kept.ManyIterator(), in.placed.ManyIterator()
	from, to := make([]uint32, pendingRows), make([]uint32, pendingRows)
	for n := kept.NextMany(from); n > 0; n = kept.NextMany(from) {
		placed.NextMany(to[:n])
		for i, row := range from[:n] {
			expanded[row] = to[i]
		}
	}
	return expanded
}

// MergeIndexes writes the index of a merge's output from those of its inputs, without sorting.
// The row map alone decides which entries stay, and each output row must have one.
func MergeIndexes(ctx context.Context, w io.Writer, inputs []Index, rows *RowMap) (Summary, error) {
	placed := make([][]uint32, len(inputs))
	for i := range placed {
		placed[i] = rows.inputs[i].expand()
	}
	mapping := func(input int, s *scanner) uint32 {
		if int(s.row) >= len(placed[input]) {
			return NoRow
		}
		return placed[input][s.row]
	}
	out := newIndexWriter(w)
	err := mergeEntries(ctx, inputs, mapping, func(s *scanner, row uint32) error { return out.add(s.key, row, s.version) })
	if err != nil {
		return Summary{}, err
	}
	if out.summary.Keys != int(rows.rows) {
		return Summary{}, fault.New(fault.CorruptedData, "A merge kept %d rows, but their key indexes have %d entries", rows.rows, out.summary.Keys)
	}
	return out.close()
}
