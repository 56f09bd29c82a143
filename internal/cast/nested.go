package cast

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func mismatch(from, to *column.Type) error {
	return fault.New(fault.TypeMismatch, "Cannot convert %s to %s: they differ in shape", from, to)
}

func depth(t *column.Type) (levels int, innermost *column.Type) {
	for ; t.Kind == column.KindArray; t = t.Elem {
		levels++
	}
	return levels, t
}

func (p policy) toList(from, to *column.Type) (step, error) {
	if from.Kind == column.KindTuple && to.Kind == column.KindMap {
		return p.zipToMap(from, to)
	}
	if from.Layout() != column.List {
		return nil, mismatch(from, to)
	}
	source, target := from.Elem, to.Elem
	if from.Kind != to.Kind { // keys and values go by position
		source, target = unnamed(source), unnamed(target)
	} else {
		have, innermost := depth(from)
		if want, _ := depth(to); have != want && innermost.Kind != column.KindNothing {
			return nil, mismatch(from, to)
		}
	}
	convert, err := p.converter(source, target)
	if err != nil {
		return nil, err
	}
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		offsets, elems := v.TightList(a)
		elems, err := convert(a, elems)
		if err != nil {
			return nil, err
		}
		return column.FromList(to, offsets, elems.Flatten(a)), nil
	}, nil
}

func unnamed(t *column.Type) *column.Type {
	if t.Kind != column.KindTuple {
		return t
	}
	return column.TupleOf(t.Fields...)
}

// zipToMap converts a tuple of keys and values.
func (p policy) zipToMap(from, to *column.Type) (step, error) {
	if len(from.Fields) != 2 || !everyKind(from.Fields, column.KindArray) {
		return nil, mismatch(from, to)
	}
	pairs := column.ArrayOf(column.TupleOf(from.Fields[0].Elem, from.Fields[1].Elem))
	zip := func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		offsets, keys := v.Fields()[0].TightList(a)
		others, values := v.Fields()[1].TightList(a)
		if !slices.Equal(offsets, others) {
			return nil, fault.New(fault.TypeMismatch, "Cannot convert %s to %s: there must be as many keys as values", from, to)
		}
		return column.FromList(pairs, offsets, column.FromFields(pairs.Elem, keys.Len(), []*column.Vector{keys, values})), nil
	}
	convert, err := p.toList(pairs, to)
	return chain(zip, pairs, convert), err
}

// toTuple matches fields by name if both tuples have names, and else by position.
func (p policy) toTuple(from, to *column.Type) (_ step, err error) {
	byName := from.Names != nil && to.Names != nil
	if from.Kind != column.KindTuple || !byName && len(from.Fields) != len(to.Fields) {
		return nil, mismatch(from, to)
	}
	sources, converters := make([]int, len(to.Fields)), make([]Converter, len(to.Fields))
	for i, field := range to.Fields {
		if sources[i] = i; byName {
			sources[i] = slices.Index(from.Names, to.Names[i])
		}
		if sources[i] < 0 {
			continue
		}
		if converters[i], err = p.converter(from.Fields[sources[i]], field); err != nil {
			return nil, err
		}
	}
	return func(a *column.Arena, v *column.Vector) (_ *column.Vector, err error) {
		fields := make([]*column.Vector, len(sources))
		for i, source := range sources {
			if source < 0 {
				fields[i] = column.Default(to.Fields[i], v.Len())
			} else if fields[i], err = converters[i](a, v.Fields()[source]); err != nil {
				return nil, err
			}
			fields[i] = fields[i].Flatten(a)
		}
		return column.FromFields(to, v.Len(), fields), nil
	}, nil
}
