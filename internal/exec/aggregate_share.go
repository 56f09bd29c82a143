package exec

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/plan"
)

// shareFilter returns a function that keeps the rows of an aggregation's inputs that are of its [plan.Share].
func shareFilter(share plan.Share, types []*column.Type, keys []int, args [][]int) func(*column.Arena, column.Batch) column.Batch {
	if share.Count <= 1 {
		return func(_ *column.Arena, inputs column.Batch) column.Batch { return inputs }
	}
	if len(keys) == 0 {
		keys = args[0]
	}
	codec := hashtable.NewCodec(pick(types, keys))
	return func(a *column.Arena, inputs column.Batch) column.Batch {
		rows, kept := column.Alloc[uint32](a, inputs.Rows), 0
		for row, hash := range stableHashes(a, codec.Encode(a, pick(inputs.Columns, keys), inputs.Rows).Flatten(a)) {
			rows[kept] = uint32(row)
			kept += int(column.Flag(hash>>32*uint64(share.Count)>>32 == uint64(share.Index)))
		}
		return inputs.Filter(a, rows[:kept])
	}
}

// stableHashes is the same in every process, which [hashtable.Hash] is not.
func stableHashes(a *column.Arena, packed *column.Vector) []uint64 {
	hashes := column.Alloc[uint64](a, packed.Len())
	switch width := packed.Type.Width(); width {
	case 0:
		offsets, data := packed.Strings()
		for row := range hashes {
			hashes[row] = xxh3.Hash(data[offsets[row]:offsets[row+1]])
		}
	case 8:
		data := packed.Raw()
		for row := range hashes {
			word := binary.LittleEndian.Uint64(data[8*row:])
			hashes[row] = (word ^ word>>32) * 0xbf58476d1ce4e5b9
		}
	default:
		data := packed.Raw()
		for row := range hashes {
			hashes[row] = xxh3.Hash(data[row*width : (row+1)*width])
		}
	}
	return hashes
}
