package aggregate

import (
	"cmp"
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/hashtable"
)

func init() {
	register(Definition{Name: "groupUniqArray", Parameters: "[n]", Syntax: "x", Summary: "Gives an array of the distinct values, or of n of them.",
		bind: func(c *call) (*Function, error) {
			limit, err := c.limit(0)
			result := column.ArrayOf(c.args[0])
			return keying{keys: c.args, limit: limit, render: func(_ *column.Arena, m members) (*column.Vector, error) {
				return column.FromList(result, m.offsets, m.keys[0]), nil
			}}.function(result), err
		}})
	register(Definition{Name: "singleValueOrNull", Syntax: "x", bind: bindSingleValue,
		Summary: "Gives the value if all rows have the same one, and else NULL."})
	register(Definition{Name: "entropy", Syntax: "x, ...", Summary: "Gives the Shannon entropy of the values, in bits.",
		bind: func(c *call) (*Function, error) {
			return keying{keys: c.args, newInner: newCounts, render: renderEntropy}.function(column.Float64), nil
		}})
	register(Definition{Name: "groupArrayIntersect", Syntax: "array", bind: bindIntersect, Summary: "Gives the elements that every array has."})
	register(Definition{Name: "groupArrayInsertAt", Parameters: "[filler[, length]]", Syntax: "x, position", ordered: true, bind: bindInsertAt,
		Summary: "Gives an array with each value at its position, from 0."})
}

func newCounts() store { return new(counts) }

func bindSingleValue(c *call) (*Function, error) {
	if !canBeNull(c.args[0]) {
		return nil, c.illegalType(0, "of a type that can be Nullable")
	}
	result := c.args[0].WithNullable(true)
	return keying{keys: c.args, limit: 2, render: func(a *column.Arena, m members) (*column.Vector, error) {
		out := column.NewBuilder(a, result, m.groups())
		for group := range m.groups() {
			if from, to := m.of(group); to == from+1 {
				out.AppendRow(m.keys[0], from)
			} else {
				out.AppendNull()
			}
		}
		return out.Vector(), nil
	}}.function(result), nil
}

func renderEntropy(a *column.Arena, m members) (*column.Vector, error) {
	result, out := column.Make[float64](a, column.Float64, m.groups())
	for group := range out {
		from, to := m.of(group)
		counts := column.Values[uint64](m.results)[from:to]
		rows, entropy := total[uint64, float64](counts), 0.0
		for _, count := range counts {
			entropy -= float64(count) / rows * math.Log2(float64(count)/rows)
		}
		out[group] = entropy
	}
	return result, nil
}

// bindIntersect counts the arrays that have each element, and keeps those that are in as many as
// there were. Its state is keyed's over counts, and then a count of the arrays.
func bindIntersect(c *call) (*Function, error) {
	t := c.args[0]
	if !isArray(t) {
		return nil, c.illegalType(0, "an array")
	}
	entries := column.ArrayOf(column.TupleOf(t.Elem, column.UInt64))
	elements := keying{keys: []*column.Type{t.Elem}, newInner: newCounts, split: splitDistinctElements,
		render: func(_ *column.Arena, m members) (*column.Vector, error) {
			return column.FromList(entries, m.offsets, column.FromFields(entries.Elem, m.results.Len(), append(m.keys, m.results))), nil
		}}.function(entries)
	return elements.with(t, func(s store) store {
		return &intersection{together{[]store{s, newCounts()}, column.TupleOf(entries, column.UInt64)}, t}
	}), nil
}

func splitDistinctElements(a *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error) {
	offsets, elems := args[0].TightList(a)
	index := hashtable.NewIndex([]*column.Type{column.UInt32, elems.Type})
	index.Insert(a, []*column.Vector{column.FromValues(column.UInt32, column.Owners(a, offsets)), elems}, elems.Len())
	distinct, err := index.Decode(a, index.Keys())
	if err != nil {
		return to, nil, err
	}
	return to.gather(a, column.Values[uint32](distinct[0])), distinct[1:], nil
}

type intersection struct {
	together
	array *column.Type
}

func (s *intersection) add(a *column.Arena, to target, args []*column.Vector) error {
	return s.together.add(a, to, []*column.Vector{args[0], args[0]})
}

func (s *intersection) merge(into []uint32, other store, from int) {
	s.together.merge(into, &other.(*intersection).together, from)
}

func (s *intersection) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	counted, err := s.together.finish(a, from, to)
	if err != nil {
		return nil, err
	}
	out := column.NewBuilder(a, s.array, to-from)
	for group, arrays := range column.Values[uint64](counted.Fields()[1]) {
		entries, start, end := counted.Fields()[0].Elements(group)
		for i := start; i < end; i++ {
			if entries.Fields()[1].Uint64(i) == arrays {
				out.Elems().AppendRow(entries.Fields()[0], i)
			}
		}
		out.EndList()
	}
	return out.Vector(), nil
}

// bindInsertAt keeps the first value for each position.
func bindInsertAt(c *call) (*Function, error) {
	const maxLength = 1<<24 - 1
	length, err := c.integer(1, 0, 1, maxLength, fault.TooLargeArraySize)
	if err = cmp.Or(err, c.require(func(t *column.Type) bool { return t.IsUnsigned() && isWord(t) }, "an unsigned integer", 1, 2)); err != nil {
		return nil, err
	}
	filler, result := column.Default(c.args[0], 1), column.ArrayOf(c.args[0])
	if len(c.parameters) > 0 {
		if filler, err = c.converted(0, c.args[0]); err != nil {
			return nil, err
		}
	}
	values, err := bind("any", nil, c.args[:1])
	if err != nil {
		return nil, err
	}
	return keying{
		keys: c.args[1:], newInner: values.newStore, sorted: true,
		split: func(_ *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error) {
			return to, []*column.Vector{args[1], args[0]}, nil
		},
		render: func(a *column.Arena, m members) (*column.Vector, error) {
			out := column.NewBuilder(a, result, m.groups())
			for group := range m.groups() {
				next, to := m.of(group)
				end := uint64(length)
				if length == 0 && to > next {
					if end = min(m.keys[0].Uint64(to-1), maxLength) + 1; end > maxLength {
						return nil, fault.New(fault.TooLargeArraySize, "The positions of %s must be under %d", c.name, maxLength)
					}
				}
				for position := range end {
					if next < to && m.keys[0].Uint64(next) == position {
						out.Elems().AppendRow(m.results, next)
						next++
					} else {
						out.Elems().AppendRow(filler, 0)
					}
				}
				out.EndList()
			}
			return out.Vector(), nil
		},
	}.function(result), nil
}
