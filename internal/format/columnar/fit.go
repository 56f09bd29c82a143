package columnar

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

// fit converts what is decoded, of type from, to type to.
type fit struct {
	from, to *column.Type
	convert  cast.Converter
}

func unchanged(_ *column.Arena, v *column.Vector) (*column.Vector, error) { return v, nil }

// fitPath returns the way from the value at a path in a type to a wanted one. The outermost value
// is left for [format.Adapter] to cast, since that also reports the NULLs that it replaces.
func fitPath(from *column.Type, path []int, to *column.Type, values settings.Values, outermost bool) (fit, error) {
	switch {
	case len(path) > 0 && from.Kind == column.KindTuple:
		inner, err := fitPath(from.Fields[path[0]], path[1:], to, values, outermost)
		if err != nil {
			return fit{}, err
		}
		return fit{
			column.NamedTupleOf([]string{from.Names[path[0]]}, []*column.Type{inner.from}), inner.to,
			func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
				return inner.convert(a, v.Flatten(a).Fields()[0])
			},
		}, nil
	case from.Elem != nil && to.Elem != nil:
		return fitList(from, path, to, values)
	case len(path) > 0:
		return fit{}, fault.New(fault.TypeMismatch, "A field inside %s must be read as an array, not as %s", from, to)
	case from.Kind == column.KindTuple && to.Kind == column.KindTuple:
		return fitTuple(from, matchFields(from, to), to, values)
	}
	return fitValue(from, to, values, outermost)
}

func fitList(from *column.Type, path []int, to *column.Type, values settings.Values) (_ fit, err error) {
	var elem fit
	if len(path) == 0 && (from.Kind == column.KindMap || to.Kind == column.KindMap) && len(from.Elem.Fields) == 2 && len(to.Elem.Fields) == 2 {
		elem, err = fitTuple(from.Elem, []int{0, 1}, to.Elem, values)
	} else {
		elem, err = fitPath(from.Elem, path, to.Elem, values, false)
	}
	if err != nil {
		return fit{}, err
	}
	return fit{column.ArrayOf(elem.from), to, func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		offsets, elems := v.TightList(a)
		elems, err := elem.convert(a, elems)
		if err != nil {
			return nil, err
		}
		return column.FromList(to, offsets, elems.Flatten(a)), nil
	}}, nil
}

// matchFields returns the given field for each wanted one, or -1: by name if any match, else by
// position. It returns nil if neither will do.
func matchFields(from, to *column.Type) []int {
	var wanted column.Schema
	for i, name := range to.Names {
		wanted = append(wanted, column.Field{Name: name, Type: to.Fields[i]})
	}
	targets, sources := format.MatchNames(from.Names, wanted), make([]int, len(to.Fields))
	byName := slices.ContainsFunc(targets, func(target int) bool { return target >= 0 })
	if !byName && len(from.Fields) != len(to.Fields) {
		return nil
	}
	for i := range sources {
		if sources[i] = i; byName {
			sources[i] = slices.Index(targets, i)
		}
	}
	return sources
}

func fitTuple(from *column.Type, sources []int, to *column.Type, values settings.Values) (fit, error) {
	if sources == nil {
		return fit{}, fault.New(fault.TypeMismatch, "Cannot read %s as %s: their fields match neither by name nor in number", from, to)
	}
	var names []string
	var types []*column.Type
	fits := make([]fit, len(sources))
	for i, source := range sources {
		if source < 0 {
			continue
		}
		var err error
		if fits[i], err = fitPath(from.Fields[source], nil, to.Fields[i], values, false); err != nil {
			return fit{}, fmt.Errorf("field %s: %w", from.Names[source], err)
		}
		names, types = append(names, from.Names[source]), append(types, fits[i].from)
	}
	return fit{column.NamedTupleOf(names, types), to, func(a *column.Arena, v *column.Vector) (_ *column.Vector, err error) {
		given, fields := v.Flatten(a).Fields(), make([]*column.Vector, len(fits))
		for i, f := range fits {
			if f.convert == nil {
				fields[i] = column.Default(to.Fields[i], v.Len())
			} else if fields[i], err = f.convert(a, given[0]); err != nil {
				return nil, err
			} else {
				given = given[1:]
			}
			fields[i] = fields[i].Flatten(a)
		}
		return column.FromFields(to, v.Len(), fields), nil
	}}, nil
}

func fitValue(from, to *column.Type, values settings.Values, outermost bool) (_ fit, err error) {
	f := fit{from, from, unchanged}
	if from.Kind == column.KindFixedString && IsKeptAsBytes(to) && from.Size == to.Width() {
		f.to = to.Base().WithNullable(from.Nullable)
		f.convert = func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
			return FromBytes(a, v.Flatten(a), f.to), nil
		}
	}
	if outermost {
		return f, nil
	}
	newCast := cast.New
	if textcodec.FormatOptions(values).NullAsDefault {
		newCast = cast.NewForInsert
	}
	finish, err := newCast(f.to, to, values)
	return fit{from, to, func(a *column.Arena, v *column.Vector) (_ *column.Vector, err error) {
		if v, err = f.convert(a, v); err != nil {
			return nil, err
		}
		return finish(a, v)
	}}, err
}
