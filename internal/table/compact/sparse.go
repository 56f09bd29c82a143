package compact

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// sparseInputs moves the few values of a loose column straight to their rows in the output.
type sparseInputs struct {
	*merger
	readers []*part.Reader
	// placed holds, for each input, the output row of each of its rows.
	placed [][]uint32
}

func (m *merger) openSparse(ctx context.Context) (*sparseInputs, error) {
	s := &sparseInputs{merger: m, readers: make([]*part.Reader, len(m.inputs))}
	for input := range m.inputs {
		s.placed = append(s.placed, m.rowMap.Expand(input))
	}
	return s, table.Each(ctx, len(m.inputs), table.RequestsAtOnce, func(ctx context.Context, i int) (err error) {
		s.readers[i], err = m.Store.Open(ctx, m.inputs[i])
		return err
	})
}

func (s *sparseInputs) info(input, position int) (info part.ColumnInfo) {
	if id, ok := s.inputs[input].StoredID(s.Schema.Columns[position].ID); ok {
		info, _ = s.readers[input].Info(uint32(id))
	}
	return info
}

func (s *sparseInputs) Count(position int) (count int) {
	for input := range s.inputs {
		count += s.info(input, position).Filled
	}
	return count
}

func (s *sparseInputs) Values(ctx context.Context, a *column.Arena, position int) ([]uint32, *column.Vector, error) {
	values := column.NewBuilder(nil, s.Schema.Columns[position].Type, 0)
	var pairs []uint64 // a row of the output, then the place of its value
	for input, placed := range s.placed {
		err := s.eachFilled(ctx, a, input, position, func(rows []uint32, v *column.Vector) {
			for i, row := range rows {
				if int(row) < len(placed) && placed[row] != dedup.NoRow {
					pairs = append(pairs, uint64(placed[row])<<32|uint64(values.Len()+i))
				}
			}
			values.AppendVector(v)
		})
		if err != nil {
			return nil, nil, err
		}
	}
	slices.Sort(pairs)
	rows, order := column.Alloc[uint32](a, len(pairs)), column.Alloc[uint32](a, len(pairs))
	for i, pair := range pairs {
		rows[i], order[i] = uint32(pair>>32), uint32(pair)
	}
	return rows, values.Vector().Gather(a, order), nil
}

// eachFilled passes to yield the rows of an input that have a value in a column, and those values.
func (s *sparseInputs) eachFilled(ctx context.Context, a *column.Arena, input, position int, yield func([]uint32, *column.Vector)) error {
	info := s.info(input, position)
	if info.Filled == 0 {
		return nil
	}
	stored, err := s.readers[input].Column(info.ID)
	if err != nil {
		return err
	}
	if stored.IsFolded() && stored.Type.Equal(s.Schema.Columns[position].Type) {
		return stored.EachRun(ctx, a, yield)
	}
	stream, err := s.Schema.NewStream(ctx, s.Store, s.described, s.inputs[input], []int{position}, scan.LocatorColumn)
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		if more, err := stream.Next(); !more {
			return err
		}
		v, locators := stream.Batch.Columns[position], stream.Batch.Columns[s.Schema.Stored]
		filled := v.Filled(stream.Arena)
		rows := column.Alloc[uint32](stream.Arena, len(filled))
		for i, row := range filled {
			rows[i] = uint32(locators.Uint64(int(row)))
		}
		yield(rows, v.Gather(stream.Arena, filled))
	}
}
