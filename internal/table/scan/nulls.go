package scan

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/part"
)

// withoutNulls reads a column that is no longer Nullable, with its default in place of each NULL.
func (p *openPart) withoutNulls(stored *part.Column, position int, filling []int) (partColumn, error) {
	t := p.table.Columns[position].Type
	filled, err := p.filled(position, filling)
	if err != nil {
		return partColumn{}, err
	}
	convert, err := cast.New(stored.Type.WithNullable(false), t, p.table.Session.Settings)
	read := func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error) {
		v, err := stored.Read(ctx, a, s.granule, s.rows)
		if err != nil {
			return nil, err
		}
		v = v.Flatten(a)
		if v.Nulls() == nil {
			return convert(a, v.WithType(stored.Type.WithNullable(false)))
		}
		given, absent := column.Unselected(a, v.Nulls()), column.Selected(a, v.Nulls())
		values, err := convert(a, v.Gather(a, given).WithType(stored.Type.WithNullable(false)))
		if err != nil || len(absent) == 0 {
			return values, err
		}
		places := column.Alloc[uint32](a, v.Len())
		for i, row := range slices.Concat(given, absent) {
			places[row] = uint32(i)
		}
		if s.rows != nil {
			column.GatherValues(absent, s.rows, absent)
		}
		s.rows = absent
		defaults, err := filled.read(ctx, a, s)
		if err != nil {
			return nil, err
		}
		return column.Concat(a, t, values, defaults).Gather(a, places), nil
	}
	return partColumn{stored: append([]*part.Column{stored}, filled.stored...), read: read}, err
}
