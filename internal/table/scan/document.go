package scan

import (
	"context"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/part"
)

var assemblers = sync.Pool{New: func() any { return new(dynamic.Assembler) }}

// document opens the column that rebuilds each row's document from the others.
func (p *openPart) document() (partColumn, error) {
	var document partColumn
	var names []string
	var inputs []partColumn
	for position, c := range p.table.Columns {
		if !c.InDocument {
			continue
		}
		stored, err := p.stored(position)
		if err == nil && stored == nil && c.Default == nil && (c.Type.Nullable || c.Dynamic) {
			continue
		}
		input, err := p.column(position, nil, nil)
		if err != nil {
			return partColumn{}, err
		}
		names, inputs, document.stored = append(names, c.Name), append(inputs, input), append(document.stored, input.stored...)
	}
	document.read = func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error) {
		assembler := assemblers.Get().(*dynamic.Assembler)
		defer assemblers.Put(assembler)
		assembler.Start(s.count())
		for i, input := range inputs {
			mark := a.Mark()
			v, err := input.read(ctx, a, s)
			if err != nil {
				return nil, err
			}
			assembler.Add(a, names[i], v)
			a.Rewind(mark)
		}
		return assembler.Finish(a), nil
	}
	return document, nil
}

// becameText reports whether a dynamic column is a String now, and was not when a part stored it.
func becameText(stored *part.Column, c *Column) bool {
	return c.Dynamic && c.Type.Kind == column.KindString && c.Type.Nullable && dynamic.IsNatural(stored.Type)
}

func asText(stored *part.Column, c *Column) partColumn {
	return partColumn{stored: []*part.Column{stored}, read: func(ctx context.Context, a *column.Arena, s span) (*column.Vector, error) {
		v, err := stored.Read(ctx, a, s.granule, s.rows)
		if err != nil {
			return nil, err
		}
		return dynamic.AsText(a, v).WithType(c.Type), nil
	}}
}
