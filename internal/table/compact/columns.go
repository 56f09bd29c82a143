package compact

import (
	"bytes"
	"context"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/table"
)

// interleaver puts some columns of the inputs in the output's order.
type interleaver struct {
	*merger
	positions []int
	streams   []*table.Stream
	taken     []int // how many rows of each stream's batch are used up
	// pooled holds the rows of one piece of the output, input after input.
	pooled *column.BatchBuilder
}

// read is the Read of the output's contents.
func (m *merger) read(ctx context.Context, positions []int, pieceRows int, yield func(*column.Arena, column.Batch) error) error {
	streams, closeAll, err := m.streams(ctx, positions)
	defer closeAll()
	if err != nil {
		return err
	}
	v := &interleaver{
		merger: m, positions: positions, streams: streams, taken: make([]int, len(streams)),
		pooled: column.NewBatchBuilder(nil, m.Schema.Fields(positions).Types(), min(pieceRows, len(m.sources))),
	}
	a := new(column.Arena)
	defer a.Free()
	placed := column.Batch{Columns: make([]*column.Vector, m.Schema.Stored)}
	for sources := range slices.Chunk(m.sources, pieceRows) {
		a.Rewind(column.Mark{})
		piece, err := v.piece(a, sources)
		if err != nil {
			return err
		}
		placed.Rows = piece.Rows
		for i, position := range positions {
			placed.Columns[position] = piece.Columns[i]
		}
		if err := yield(a, placed); err != nil {
			return err
		}
	}
	return nil
}

// piece returns the next rows, which come from those inputs.
func (v *interleaver) piece(a *column.Arena, sources []uint8) (column.Batch, error) {
	v.pooled.Reset()
	if bytes.Count(sources, sources[:1]) == len(sources) {
		err := v.pull(int(sources[0]), len(sources))
		return v.pooled.Batch(), err
	}
	var next [256]uint32 // for each input, the place of its next row among the pooled ones
	for input := range v.streams {
		next[input] = uint32(v.pooled.Rows)
		if err := v.pull(input, bytes.Count(sources, []byte{uint8(input)})); err != nil {
			return column.Batch{}, err
		}
	}
	order := column.Alloc[uint32](a, len(sources))
	for i, input := range sources {
		order[i] = next[input]
		next[input]++
	}
	return v.pooled.Batch().Gather(a, order), nil
}

// pull adds an input's next rows to the pooled ones.
func (v *interleaver) pull(input, rows int) error {
	stream, taken := v.streams[input], &v.taken[input]
	for rows > 0 {
		if *taken == stream.Batch.Rows {
			if more, err := stream.Next(); err != nil {
				return err
			} else if !more {
				return fault.New(fault.CorruptedData, "A column of part %s ends early", v.inputs[input].Key)
			}
			*taken = 0
		}
		count := min(rows, stream.Batch.Rows-*taken)
		for i, position := range v.positions {
			v.pooled.Columns[i].AppendRange(stream.Batch.Columns[position], *taken, *taken+count)
		}
		*taken, rows, v.pooled.Rows = *taken+count, rows-count, v.pooled.Rows+count
	}
	return nil
}
