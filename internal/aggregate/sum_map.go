package aggregate

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/hashtable"
)

func init() {
	const syntax = "keys[, values, ...]"
	for inner, what := range map[string]string{"sum": "sum", "min": "least value", "max": "greatest value"} {
		register(Definition{Name: inner + "Map", Aliases: []string{inner + "MappedArrays"}, Syntax: syntax, bind: bindMapped(inner),
			Summary: "Gives the " + what + " for each key, of a map or of an array of keys and arrays of values."})
	}
	register(Definition{Name: "sumMapWithOverflow", Syntax: syntax, bind: bindMapped("sumWithOverflow"),
		Summary: "Is sumMap in the values' own types, wrapping around."})
	register(Definition{Name: "sumMapFiltered", Parameters: "wanted", Syntax: syntax, bind: bindMapped("sum"),
		Summary: "Is sumMap for only an array of wanted keys."})
	register(Definition{Name: "sumMapFilteredWithOverflow", Parameters: "wanted", Syntax: syntax, bind: bindMapped("sumWithOverflow"),
		Summary: "Is sumMapWithOverflow for only an array of wanted keys."})
}

// mappedArrays aggregates arrays of values by an array of keys. Its state is keyed's, over the
// function's state for each array of values.
type mappedArrays struct {
	result    *column.Type
	wanted    *hashtable.Index // or nil for all keys
	dropsZero bool
}

func bindMapped(inner string) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		arrays := c.args
		if arrays[0].Kind == column.KindMap && len(c.parameters) == 0 {
			return bindMap(c, inner)
		} else if len(arrays) == 1 && arrays[0].Kind == column.KindTuple {
			arrays = arrays[0].Fields
		}
		if len(arrays) < 2 {
			return nil, fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes a map, or arrays of keys and values", c.name)
		}
		if slices.ContainsFunc(arrays, func(t *column.Type) bool { return !isArray(t) }) {
			return nil, fault.New(fault.IllegalTypeOfArgument, "Aggregate function %s takes a map or arrays, not %s", c.name, c.args)
		}
		results, newInner, err := bindEachArray(inner, arrays[1:])
		if err != nil {
			return nil, err
		}
		m := mappedArrays{result: column.TupleOf(append(arrays[:1:1], results...)...), dropsZero: inner != "min" && inner != "max"}
		keys := []*column.Type{arrays[0].Elem}
		if len(c.parameters) > 0 {
			wanted, err := c.converted(0, arrays[0])
			if err != nil {
				return nil, err
			}
			_, elems := wanted.TightList(nil)
			m.wanted = hashtable.NewIndex(keys)
			m.wanted.Insert(nil, []*column.Vector{elems}, elems.Len())
		}
		return keying{keys: keys, newInner: newInner, split: m.split, sorted: true, render: m.render}.function(m.result), nil
	}
}

// sumInOwnType keeps a Decimal's precision, which sumWithOverflow rounds up.
var sumInOwnType = Definition{Name: "sumWithOverflow", Syntax: "x", bind: func(c *call) (*Function, error) { return sumAs(c.args[0], c.args[0]), nil }}

// bindEachArray returns the type of the results for each array of values, and a store of them all.
func bindEachArray(name string, arrays []*column.Type) (results []*column.Type, newStore func() store, err error) {
	functions, fields := make([]*Function, len(arrays)), make([]*column.Type, len(arrays))
	for i, array := range arrays {
		if strings.HasPrefix(name, "sum") && array.Elem.Kind == column.KindDecimal {
			elem := []*column.Type{array.Elem.Plain()}
			functions[i], err = sumInOwnType.resolve(&call{name: name, args: elem, declared: elem})
		} else {
			functions[i], err = bind(name, nil, []*column.Type{array.Elem})
		}
		if err != nil {
			return nil, nil, err
		}
		fields[i] = functions[i].Result
		results = append(results, column.ArrayOf(fields[i].WithNullable(false)))
	}
	tuple := column.TupleOf(fields...)
	return results, func() store {
		all := &together{result: tuple}
		for _, f := range functions {
			all.parts = append(all.parts, f.newStore())
		}
		return all
	}, nil
}

func (m mappedArrays) split(a *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error) {
	if len(args) == 1 {
		args = args[0].Flatten(a).Fields()
	}
	to, elems, err := splitArrays(a, to, args)
	if err != nil {
		return to, nil, fault.New(fault.BadArguments, "The arrays of keys and of values must have the same length")
	}
	if m.wanted == nil {
		return to, elems, nil
	}
	found := m.wanted.Find(a, elems[:1], to.rows)
	rows := slices.DeleteFunc(column.Sequence(a, to.rows), func(row uint32) bool { return found[row] == hashtable.Missing })
	return to.gather(a, rows), column.Batch{Columns: elems}.Gather(a, rows).Columns, nil
}

func (m mappedArrays) render(a *column.Arena, all members) (*column.Vector, error) {
	columns, offsets := slices.Concat(all.keys, all.results.Fields()), all.offsets
	if m.dropsZero {
		keep := column.AllocZeroed[uint8](a, all.results.Len())
		for _, sums := range columns[1:] {
			for i, nonZero := range sums.Truth(a) {
				keep[i] |= nonZero
			}
		}
		rows := column.Selected(a, keep)
		for i, offset := range offsets {
			kept, _ := slices.BinarySearch(rows, offset)
			offsets[i] = uint32(kept)
		}
		columns = column.Batch{Columns: columns}.Gather(a, rows).Columns
	}
	for i, t := range m.result.Fields {
		columns[i] = column.FromList(t, offsets, columns[i].WithType(t.Elem))
	}
	return column.FromFields(m.result, all.groups(), columns), nil
}
