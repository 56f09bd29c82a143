package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

func (x *executor) arrayJoin(n *plan.ArrayJoin, out Consumer) Consumer {
	evaluators := x.evaluators(n.Arrays...)
	return func(t *Thread, batch column.Batch) error {
		elems, err := evaluators.get(t).Run(t.Arena, batch)
		if err != nil {
			return err
		}
		var offsets []uint32
		for i, array := range elems {
			var own []uint32
			if own, elems[i] = array.TightList(t.Arena); i > 0 && !slices.Equal(own, offsets) {
				return fault.New(fault.SizesOfArraysDontMatch, "Sizes of ARRAY-JOIN-ed arrays do not match")
			}
			offsets = own
		}
		if n.Left {
			offsets = padEmpty(t.Arena, offsets, elems)
		}
		for i, v := range elems {
			elems[i] = v.PreferCodes()
		}
		owners := column.Owners(t.Arena, offsets)
		return x.emitPieces(t, len(owners), out, func(from, to int) (column.Batch, error) {
			piece := repeatRows(t.Arena, batch, owners[from:to])
			piece.Columns = append(piece.Columns, column.Batch{Columns: elems, Rows: len(owners)}.Slice(from, to).Columns...)
			return piece, nil
		})
	}
}

// padEmpty gives each empty list one default element, in each of elems, and returns the new offsets.
func padEmpty(a *column.Arena, offsets []uint32, elems []*column.Vector) []uint32 {
	padded, places := column.AllocZeroed[uint32](a, len(offsets)), column.Alloc[uint32](a, elems[0].Len())
	for row := range len(offsets) - 1 {
		for i := offsets[row]; i < offsets[row+1]; i++ {
			places[i] = padded[row] + i - offsets[row]
		}
		padded[row+1] = padded[row] + max(offsets[row+1]-offsets[row], 1)
	}
	for i, v := range elems {
		elems[i] = v.Spread(a, places, int(padded[len(padded)-1]))
	}
	return padded
}

// repeatRows is a gather in which rows repeat, so it refers to text and lists instead of copying them.
func repeatRows(a *column.Arena, batch column.Batch, rows []uint32) column.Batch {
	repeated := column.Batch{Columns: make([]*column.Vector, len(batch.Columns)), Rows: len(rows)}
	for i, v := range batch.Columns {
		if v.IsFlat() && v.Type.Width() == 0 {
			repeated.Columns[i] = column.FromCodes(v, rows)
		} else {
			repeated.Columns[i] = v.Gather(a, rows)
		}
	}
	return repeated
}
