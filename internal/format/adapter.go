package format

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec"
)

// Adapter turns the batches of a format with its own types into what [ReadOptions] ask for:
// it matches columns by name, casts them, and fills and masks what is omitted.
// It is safe for concurrent use.
type Adapter struct {
	from          column.Schema
	options       ReadOptions
	nullAsDefault bool
	sources       []int // for each wanted column its place in from, or -1
	converters    []cast.Converter
}

// NewAdapter returns the adapter of batches with that schema.
func NewAdapter(from column.Schema, options ReadOptions) (*Adapter, error) {
	d := &Adapter{
		from: from, options: options, nullAsDefault: textcodec.FormatOptions(options.Settings).NullAsDefault,
		sources: slices.Repeat([]int{-1}, len(options.Schema)), converters: make([]cast.Converter, len(options.Schema)),
	}
	targets, err := MatchHeader(Header(from), options)
	if err != nil {
		return nil, err
	}
	for source, i := range targets {
		if i < 0 {
			continue
		}
		given, wanted := from[source].Type, options.Schema[i].Type
		if d.sources[i] = source; !wanted.Nullable {
			given = given.WithNullable(false)
		}
		if given.Plain().WithNullable(wanted.Nullable).Equal(wanted.Plain()) || given.Kind == column.KindNothing {
			continue
		}
		if d.converters[i], err = cast.New(given, wanted, options.Settings); err != nil {
			return nil, fmt.Errorf("column %s: %w", from[source].Name, err)
		}
	}
	return d, nil
}

// Fits reports whether the adapter was made for that schema.
func (d *Adapter) Fits(from column.Schema) bool {
	return slices.EqualFunc(d.from, from, func(a, b column.Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Adapt returns a batch with the columns of [ReadOptions.BatchSchema].
func (d *Adapter) Adapt(a *column.Arena, batch column.Batch) (column.Batch, error) {
	columns, masks := make([]*column.Vector, len(d.sources)), make([]*column.Vector, len(d.sources))
	for i, field := range d.options.Schema {
		var err error
		if columns[i], masks[i], err = d.adaptColumn(a, batch, i); err != nil {
			return column.Batch{}, fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	for _, i := range d.options.Masked {
		if masks[i] == nil {
			masks[i] = UniformMask(0, batch.Rows)
		}
		columns = append(columns, masks[i])
	}
	return column.Batch{Columns: columns, Rows: batch.Rows}, nil
}

// UniformMask returns a mask with one mark for every row.
func UniformMask(mark uint8, rows int) *column.Vector {
	return column.Of(column.UInt8, mark).Repeat(0, rows)
}

func (d *Adapter) adaptColumn(a *column.Arena, batch column.Batch, i int) (values, mask *column.Vector, err error) {
	wanted := d.options.Schema[i].Type
	if d.sources[i] < 0 {
		return column.Default(wanted, batch.Rows), UniformMask(Absent, batch.Rows), nil
	}
	v := batch.Columns[d.sources[i]]
	if v.Type.Nullable && !wanted.Nullable {
		if v = v.Flatten(a); slices.Contains(v.Nulls(), 1) {
			return d.replaceNulls(a, v, i)
		}
		v = v.WithType(v.Type.WithNullable(false))
	}
	values, err = d.convert(a, v, i)
	return values, nil, err
}

func (d *Adapter) convert(a *column.Arena, v *column.Vector, i int) (*column.Vector, error) {
	switch wanted := d.options.Schema[i].Type; {
	case v.Type.Kind == column.KindNothing:
		return column.Default(wanted, v.Len()), nil
	case d.converters[i] == nil:
		return v.WithType(wanted), nil
	}
	return d.converters[i](a, v)
}

// replaceNulls converts only the rows that are not NULL, since what lies under one may not convert.
func (d *Adapter) replaceNulls(a *column.Arena, v *column.Vector, i int) (values, mask *column.Vector, err error) {
	wanted := d.options.Schema[i].Type
	if !d.nullAsDefault {
		return nil, nil, fault.New(fault.CannotInsertNullInOrdinaryColumn, "Cannot store NULL as %s", wanted)
	}
	given, err := d.convert(a, v.WithType(v.Type.WithNullable(false)).Gather(a, column.Unselected(a, v.Nulls())), i)
	if err != nil {
		return nil, nil, err
	}
	mask, marks := column.Make[uint8](a, column.UInt8, v.Len())
	rows, next := column.Alloc[uint32](a, v.Len()), uint32(1)
	for row, null := range v.Nulls() {
		marks[row], rows[row] = null*d.options.NullMark(), next*uint32(1-null)
		next += uint32(1 - null)
	}
	return column.Concat(a, wanted, column.Default(wanted, 1), given).Gather(a, rows), mask, nil
}

// Source returns the adapted batches of a source.
func (d *Adapter) Source(from column.Source) column.Source { return adapted{from, d} }

type adapted struct {
	column.Source
	adapter *Adapter
}

func (s adapted) Cursor() column.Cursor {
	next := s.Source.Cursor()
	return func(a *column.Arena) (column.Batch, int, error) {
		batch, sequence, err := next(a)
		if err == nil {
			batch, err = s.adapter.Adapt(a, batch)
		}
		return batch, sequence, err
	}
}
