// Package compact merges parts. [Merge] first works out the order of the rows from the sort key
// alone, and then streams each column through that order, so its memory is a few bytes for each row
// however wide the table is. [Carry] applies the deletes that were committed meanwhile.
package compact

import (
	"context"
	"io"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
)

// MaxInputs is the most parts that one merge takes. Each costs a buffer on every thread.
const MaxInputs = 32

// BytesPerRow is the memory of a merge: the source, the row map, and that expanded for the key index or for sparse columns.
const BytesPerRow = 6

// Merged is the output of a merge.
type Merged struct {
	Part catalog.Part
	// RowMap is the encoded [dedup.RowMap] from the inputs to the part.
	RowMap []byte
	// Folding says that rows were combined, so that there is no such map. The part may then have no rows.
	Folding bool
}

// merger is a merge in progress.
type merger struct {
	*build.Target
	described *scan.Table
	inputs    []*catalog.Part
	// sources holds the input that each row of the output comes from.
	sources []uint8
	rowMap  *dedup.RowMap
}

// Merge writes one part with the rows of some parts of a partition that are not deleted. Rows that
// tie keep the order of the inputs. The columns at the positions in recompute take their defaults anew.
func Merge(ctx context.Context, target *build.Target, session *function.Session, inputs []*catalog.Part, recompute []int) (_ *Merged, err error) {
	m := &merger{Target: target, inputs: inputs, rowMap: dedup.NewRowMap(len(inputs))}
	if m.described, err = m.Schema.Describe(m.Name, session); err != nil {
		return nil, err
	}
	for _, position := range recompute {
		m.described.Columns[position].ID = 0 // which no part has
	}
	rows, tier := uint64(0), catalog.Hot // nothing leaves the cold tier unasked
	for _, p := range inputs {
		rows, tier = rows+p.Rows-p.Mask.DeletedRows, max(tier, p.Tier)
	}
	if len(inputs) > MaxInputs || rows >= part.MaxRows {
		return nil, fault.New(fault.LogicalError, "Cannot merge %d parts with %d rows into one", len(inputs), rows)
	}
	held := memory.Holding{Budget: m.Budget}
	defer held.Release()
	if err := held.Resize(BytesPerRow * int(rows)); err != nil {
		return nil, err
	}
	m.sources = make([]uint8, 0, rows)
	if err := m.order(ctx); err != nil {
		return nil, err
	}
	if uint64(len(m.sources)) != rows {
		return nil, fault.New(fault.CorruptedData, "Parts of table %s hold %d rows where the catalog counts %d", m.Name, len(m.sources), rows)
	}
	return m.write(ctx, tier)
}

func (m *merger) write(ctx context.Context, tier catalog.Tier) (*Merged, error) {
	contents := build.Contents{Rows: len(m.sources), Tier: tier, Read: m.read}
	if m.Schema.Folding != nil {
		return m.writeFolded(ctx, contents)
	}
	if m.Schema.Paths != nil {
		sparse, err := m.openSparse(ctx)
		if err != nil {
			return nil, err
		}
		contents.Sparse = sparse
	}
	if m.Schema.IsKeyed() {
		contents.KeyIndex = func(ctx context.Context, w io.Writer) (dedup.Summary, error) {
			indexes, err := table.KeyIndexes(ctx, m.Store, m.inputs)
			if err != nil {
				return dedup.Summary{}, err
			}
			return dedup.MergeIndexes(ctx, w, indexes, m.rowMap)
		}
	}
	output, err := m.Write(ctx, contents)
	if err != nil {
		return nil, err
	}
	output.Partition, output.PartitionValue = m.inputs[0].Partition, m.inputs[0].PartitionValue
	if output.Mask, err = maskOf(ctx, m.Target, m.inputs, m.rowMap); err != nil {
		return nil, err
	}
	encoded, err := m.rowMap.MarshalBinary()
	return &Merged{Part: output, RowMap: encoded}, err
}

func (m *merger) writeFolded(ctx context.Context, contents build.Contents) (*Merged, error) {
	contents, err := m.Fold(ctx, contents)
	merged := &Merged{Folding: true}
	if err == nil && contents.Rows > 0 {
		merged.Part, err = m.Write(ctx, contents)
	}
	merged.Part.Partition, merged.Part.PartitionValue = m.inputs[0].Partition, m.inputs[0].PartitionValue
	return merged, err
}

// Carry returns a merge's output with the rows deleted that have since been deleted from its inputs.
func Carry(ctx context.Context, target *build.Target, inputs []*catalog.Part, merged Merged) (_ *Merged, err error) {
	rowMap := new(dedup.RowMap)
	if err := rowMap.UnmarshalBinary(merged.RowMap); err != nil {
		return nil, err
	}
	merged.Part.Mask, err = maskOf(ctx, target, inputs, rowMap)
	return &merged, err
}

// maskOf translates the inputs' deleted rows and tombstones to the output's.
func maskOf(ctx context.Context, target *build.Target, inputs []*catalog.Part, rowMap *dedup.RowMap) (catalog.Mask, error) {
	bitmaps := target.Store.Bitmaps
	loaders := []func(context.Context, *catalog.Part) (*roaring.Bitmap, error){bitmaps.Deleted, bitmaps.Tombstones}
	carried := []*roaring.Bitmap{roaring.New(), roaring.New()}
	for i, input := range inputs {
		for kind, load := range loaders {
			rows, err := load(ctx, input)
			if err != nil {
				return catalog.Mask{}, err
			}
			carried[kind].Or(rowMap.Carry(i, rows))
		}
	}
	writer := bitmaps.NewWriter(target.First)
	mask := writer.Mask(carried[0], carried[1])
	return mask, writer.Flush(ctx)
}

// streams opens a stream of each input.
func (m *merger) streams(ctx context.Context, positions []int, virtual ...string) (_ []*table.Stream, closeAll func(), _ error) {
	streams := make([]*table.Stream, len(m.inputs))
	closeAll = func() {
		for _, stream := range streams {
			if stream != nil {
				stream.Close()
			}
		}
	}
	err := table.Each(ctx, len(streams), table.RequestsAtOnce, func(_ context.Context, i int) (err error) {
		streams[i], err = m.Schema.NewStream(ctx, m.Store, m.described, m.inputs[i], positions, virtual...)
		return err
	})
	return streams, closeAll, err
}
