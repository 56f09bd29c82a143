package scan

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/plan"
)

// wanted is a column that a scan reads.
type wanted struct {
	plan.ScanColumn
	position int // in the table, or -1 if it is virtual
}

func (t *Table) resolve(columns []plan.ScanColumn) ([]wanted, error) {
	resolved := make([]wanted, len(columns))
	for i, c := range columns {
		if resolved[i] = (wanted{c, t.position(c.Name)}); resolved[i].position < 0 && Virtual.Index(c.Name) < 0 {
			return nil, fault.New(fault.NoSuchColumnInTable, "There is no column %s in table %s", c.Name, t.Name)
		}
	}
	return resolved, nil
}

// span is some rows of one granule.
type span struct {
	granule int
	first   int      // the granule's first row in the part
	size    int      // the granule's rows
	rows    []uint32 // those wanted, counted from the first and rising; nil for all
}

func (s span) count() int {
	if s.rows == nil {
		return s.size
	}
	return len(s.rows)
}

// partColumn is how one part yields a column.
type partColumn struct {
	read func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error)
	// stored lists what that reads, and direct is set if it returns those values unchanged.
	stored []*part.Column
	direct bool
}

// openPart is a part and the means to read it.
type openPart struct {
	*catalog.Part
	table    *Table
	position int          // in the scan's list
	reader   *part.Reader // nil if nothing stored is needed
}

func (p *openPart) columns(columns []wanted) ([]partColumn, error) {
	opened := make([]partColumn, len(columns))
	for i, c := range columns {
		var err error
		if c.position < 0 {
			opened[i] = p.virtual(c)
		} else if p.reader != nil {
			opened[i], err = p.column(c.position, c.Path, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return opened, nil
}

// stored returns the table's column at a position as the part has it, or nil.
func (p *openPart) stored(position int) (*part.Column, error) {
	id, ok := p.StoredID(p.table.Columns[position].ID)
	if !ok {
		return nil, nil
	}
	return p.reader.Column(uint32(id))
}

// column opens a table's column, or a field of it, on behalf of the defaults of those in filling.
func (p *openPart) column(position int, path []int, filling []int) (partColumn, error) {
	c := &p.table.Columns[position]
	stored, err := p.stored(position)
	var whole partColumn
	switch {
	case err != nil:
	case c.IsDocument:
		return p.document()
	case stored == nil:
		whole, err = p.filled(position, filling)
	case stored.Type.Plain().Equal(c.Type.Plain()):
		field := stored.Field(path...)
		return partColumn{reading(field), []*part.Column{field}, true}, nil
	case stored.Type.Nullable && !c.Type.Nullable:
		whole, err = p.withoutNulls(stored, position, filling)
	case becameText(stored, c):
		whole = asText(stored, c)
	default:
		whole, err = p.converted(stored, c)
	}
	return partColumn{stored: whole.stored, read: func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error) {
		v, err := whole.read(ctx, a, s)
		if err != nil {
			return nil, fmt.Errorf("column %s of part %s: %w", c.Name, p.Name(), err)
		}
		for _, field := range path {
			v = v.WithBase(v.Base().Fields()[field])
		}
		return v, nil
	}}, err
}

func reading(stored *part.Column) func(context.Context, *column.Arena, span) (*column.Vector, error) {
	return func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error) {
		return stored.Read(ctx, a, s.granule, s.rows)
	}
}

func (p *openPart) converted(stored *part.Column, c *Column) (partColumn, error) {
	convert, err := cast.New(stored.Type, c.Type, p.table.Session.Settings)
	return partColumn{stored: []*part.Column{stored}, read: func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error) {
		v, err := stored.Read(ctx, a, s.granule, s.rows)
		if err != nil {
			return nil, err
		}
		if converted, err := convert(a, v); err == nil || v.IsFlat() {
			return converted, err
		}
		return convert(a, v.Flatten(a)) // a dictionary may hold the values of deleted rows, which need not convert
	}}, err
}

// filled computes a column that the part lacks.
func (p *openPart) filled(position int, filling []int) (partColumn, error) {
	c := &p.table.Columns[position]
	if slices.Contains(filling, position) {
		return partColumn{}, fault.New(fault.CyclicAliases, "The default of column %s depends on itself", c.Name)
	}
	value := c.Default
	if value == nil {
		value = expr.Constant(column.Default(c.Type, 1))
	}
	var filled partColumn
	positions := expr.Columns(value)
	inputs := make([]partColumn, len(positions))
	for i, input := range positions {
		var err error
		if inputs[i], err = p.column(input, nil, append(filling, position)); err != nil {
			return partColumn{}, err
		}
		filled.stored = append(filled.stored, inputs[i].stored...)
	}
	value = value.Renumber(func(input int) int { return slices.Index(positions, input) })
	evaluators := sync.Pool{New: func() any { return expr.NewEvaluator(value) }}
	filled.read = func(ctx context.Context, a *column.Arena, s span) (_ *column.Vector, err error) {
		batch := column.Batch{Columns: make([]*column.Vector, len(inputs)), Rows: s.count()}
		for i, input := range inputs {
			if batch.Columns[i], err = input.read(ctx, a, s); err != nil {
				return nil, err
			}
		}
		evaluator := evaluators.Get().(*expr.Evaluator)
		defer evaluators.Put(evaluator)
		values, err := evaluator.Run(a, batch)
		if err != nil {
			return nil, err
		}
		return values[0], nil
	}
	return filled, nil
}

// label returns a virtual column's value if it is the same for all of a part's rows.
func label(p *catalog.Part, name string) (string, bool) {
	if name == PartColumn {
		return p.Name(), true
	}
	return p.Partition, name == PartitionIDColumn
}

func (p *openPart) virtual(c wanted) partColumn {
	if text, ok := label(p.Part, c.Name); ok {
		value := column.OfStrings(text)
		return partColumn{read: func(_ context.Context, _ *column.Arena, s span) (*column.Vector, error) {
			return value.Repeat(0, s.count()), nil
		}}
	}
	var base uint64
	if c.Name == LocatorColumn {
		base = uint64(p.position) << 32
	}
	return partColumn{read: func(_ context.Context, a *column.Arena, s span) (*column.Vector, error) {
		v, values := column.Make[uint64](a, column.UInt64, s.count())
		first := base + uint64(s.first)
		for i, row := range s.rows {
			values[i] = first + uint64(row)
		}
		for i := len(s.rows); i < len(values); i++ {
			values[i] = first + uint64(i)
		}
		return v, nil
	}}
}
