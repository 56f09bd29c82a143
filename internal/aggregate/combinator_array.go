package aggregate

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	registerCombinator(Combinator{Suffix: "Array", bind: bindArray, Summary: "Takes arrays, and treats their elements as rows."})
	registerCombinator(Combinator{Suffix: "ForEach", bind: bindForEach, Summary: "Takes arrays, and gives an array with a result for each position."})
	registerCombinator(Combinator{Suffix: "Map", bind: bindMap, Summary: "Takes a map, and gives a map with a result for each key."})
	registerCombinator(Combinator{Suffix: "Distinct", bind: bindDistinct, Summary: "Takes each distinct row of arguments once."})
}

// bindElements binds a function for the elements of the call's arrays.
func bindElements(c *call, name string) (*Function, error) {
	if _, err := c.lastArgument(); err != nil {
		return nil, err
	}
	if err := c.require(isArray, "an array", 0, len(c.args)); err != nil {
		return nil, err
	}
	elems := make([]*column.Type, len(c.args))
	for i, t := range c.args {
		elems[i] = t.Elem
	}
	return bind(name, c.parameters, elems)
}

// Elements returns the elements of arrays that must have the same lengths, and their offsets from 0.
func Elements(a *column.Arena, arrays []*column.Vector) (offsets []uint32, elems []*column.Vector, err error) {
	for i, array := range arrays {
		own, values := array.TightList(a)
		if i > 0 && !slices.Equal(own, offsets) {
			return nil, nil, fault.New(fault.SizesOfArraysDontMatch, "The arrays given to an aggregate function must have the same length")
		}
		offsets, elems = own, append(elems, values)
	}
	return offsets, elems, nil
}

// splitArrays makes a row of each element.
func splitArrays(a *column.Arena, to target, arrays []*column.Vector) (target, []*column.Vector, error) {
	offsets, elems, err := Elements(a, arrays)
	if err != nil {
		return to, nil, err
	}
	if to.groups == nil {
		return target{group: to.group, rows: elems[0].Len()}, elems, nil
	}
	return to.gather(a, column.Owners(a, offsets)), elems, nil
}

func bindArray(c *call, inner string) (*Function, error) {
	f, err := bindElements(c, inner)
	if err != nil {
		return nil, err
	}
	return f.with(f.Result, func(s store) store { return &unnesting{s} }), nil
}

// unnesting adds the elements of arrays. Its state is the inner one.
type unnesting struct{ store }

func (s *unnesting) add(a *column.Arena, to target, args []*column.Vector) error {
	to, elems, err := splitArrays(a, to, args)
	if err != nil || to.rows == 0 {
		return err
	}
	return s.store.add(a, to, elems)
}

func (s *unnesting) merge(into []uint32, other store, from int) {
	s.store.merge(into, other.(*unnesting).store, from)
}

// around returns a keyed function that stands for f with a combinator.
func (k keying) around(f *Function, result *column.Type, suffix string) *Function {
	outer := k.function(result)
	outer.Name, outer.OrderSensitive, outer.form = f.Name, f.OrderSensitive, f.form+suffix+column.TupleOf(k.keys...).String()
	return outer
}

// bindForEach keys the inner states by position, a UInt32 from 0.
func bindForEach(c *call, inner string) (*Function, error) {
	f, err := bindElements(c, inner)
	if err != nil {
		return nil, err
	}
	result := column.ArrayOf(f.Result)
	return keying{
		keys: []*column.Type{column.UInt32}, newInner: f.newStore, sorted: true,
		split: func(a *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error) {
			offsets, _ := args[0].TightList(a)
			positions := column.Owners(a, offsets)
			for i, row := range positions {
				positions[i] = uint32(i) - offsets[row]
			}
			to, elems, err := splitArrays(a, to, args)
			return to, append([]*column.Vector{column.FromValues(column.UInt32, positions)}, elems...), err
		},
		render: func(_ *column.Arena, m members) (*column.Vector, error) {
			return column.FromList(result, m.offsets, m.results), nil
		},
	}.around(f, result, "ForEach"), nil
}

func bindMap(c *call, inner string) (*Function, error) {
	if len(c.args) != 1 {
		return nil, fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes one argument, a map", c.name)
	}
	if c.args[0].Kind != column.KindMap {
		return nil, c.illegalType(0, "a map")
	}
	entry := c.args[0].Elem.Fields
	f, err := bind(inner, c.parameters, entry[1:])
	if err != nil {
		return nil, err
	}
	result := column.MapOf(entry[0], f.Result)
	return keying{
		keys: entry[:1], newInner: f.newStore, sorted: true,
		split: func(a *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error) {
			to, entries, err := splitArrays(a, to, args)
			return to, entries[0].Fields(), err
		},
		render: func(_ *column.Arena, m members) (*column.Vector, error) {
			entries := column.FromFields(result.Elem, m.results.Len(), []*column.Vector{m.keys[0], m.results})
			return column.FromList(result, m.offsets, entries), nil
		},
	}.around(f, result, "Map"), nil
}

// bindDistinct keeps the set of rows, and runs the function over it when a result is wanted.
func bindDistinct(c *call, inner string) (*Function, error) {
	if _, err := c.lastArgument(); err != nil {
		return nil, err
	}
	if definition := Lookup(inner); definition != nil && definition.Name == "count" {
		f, err := bind("uniqExact", c.parameters, c.declared)
		if err == nil {
			f.Name = definition.Name
		}
		return f, err
	}
	f, err := bind(inner, c.parameters, c.declared)
	if err != nil {
		return nil, err
	}
	return keying{keys: c.args, render: func(a *column.Arena, m members) (*column.Vector, error) {
		s := f.newStore()
		s.grow(m.groups())
		if groups := column.Owners(a, m.offsets); len(groups) > 0 {
			if err := s.add(a, toGroups(groups), m.keys); err != nil {
				return nil, err
			}
		}
		return s.finish(a, 0, m.groups())
	}}.around(f, f.Result, "Distinct"), nil
}
