package skipindex

import (
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// filter is a Bloom filter of 64-bit hashes. An empty one holds nothing.
type filter []byte

// nextBit returns a hash's bit in a filter of that many bits, and the hash for the next probe.
func nextBit(hash, size uint64) (bit, next uint64) {
	bit, _ = bits.Mul64(hash, size)
	return bit, hash * 0x9E3779B97F4A7C15
}

func (f filter) add(hashes []uint64, probes int) {
	size := 8 * uint64(len(f))
	for _, hash := range hashes {
		for range probes {
			var bit uint64
			bit, hash = nextBit(hash, size)
			f[bit/8] |= 1 << (bit % 8)
		}
	}
}

func (f filter) hasAll(hashes []uint64, probes int) bool {
	for _, hash := range hashes {
		for range probes {
			var bit uint64
			if bit, hash = nextBit(hash, 8*uint64(len(f))); len(f) == 0 || f[bit/8]>>(bit%8)&1 == 0 {
				return false
			}
		}
	}
	return true
}

// bloom is what the three Bloom filter indexes share: a filter for each block and expression.
type bloom struct{ probes int }

func (bloom) decode(summaries [][]byte, types []*column.Type) (*contents, error) {
	c := &contents{blocks: len(summaries), filters: make([][]filter, len(summaries))}
	for block, summary := range summaries {
		pieces, err := split(summary, len(types))
		if err != nil {
			return nil, err
		}
		for _, piece := range pieces {
			c.filters[block] = append(c.filters[block], piece)
		}
	}
	return c, nil
}

// wanting returns the judge of a condition that can hold only where the filter of the expression
// at that position has all the hashes of one of the alternatives.
func (b bloom) wanting(position int, alternatives [][]uint64) judge {
	return func(a *column.Arena, c *contents) []ranges.Verdict {
		verdicts := column.Alloc[ranges.Verdict](a, c.blocks)
		for block, filters := range c.filters {
			verdicts[block] = mayHold(slices.ContainsFunc(alternatives, func(hashes []uint64) bool {
				return filters[position].hasAll(hashes, b.probes)
			}))
		}
		return verdicts
	}
}

// scalar returns the type of the values that a filter of an expression holds.
func scalar(t *column.Type) *column.Type {
	if t.Kind == column.KindArray {
		return t.Elem
	}
	return t
}

// scalars returns a flat vector with at least every value that v has, or that its arrays have.
func scalars(a *column.Arena, v *column.Vector) *column.Vector {
	switch {
	case v.Type.Kind == column.KindArray:
		_, elems := v.TightList(a)
		return elems
	case v.IsConstant():
		return v.Base()
	}
	return v.Flatten(a)
}

// search is a condition that needs an indexed expression to hold constants, or text like them.
type search struct {
	position int
	function string         // as if the expression were its first argument
	values   *column.Vector // flat, and without NULLs
	every    bool           // every value is needed, not just one
	exact    bool           // the values already have the expression's layout
}

// searchOf reads a condition as a search of one of the expressions.
func searchOf(exprs []*expr.Expr, e *expr.Expr) (s search, ok bool) {
	// With more values nearly every filter would seem to hold one.
	const mostValues = 4096
	if e.Kind == expr.KindIn && len(e.Args) == 1 && e.Args[0].Type.Kind != column.KindArray {
		s = search{position: slices.IndexFunc(exprs, e.Args[0].Equal), function: "equals", values: e.Set.Rows.Columns[0], exact: true}
	} else if s, ok = searchByCall(exprs, e); !ok {
		return s, false
	}
	return s, s.position >= 0 && s.values.Len() <= mostValues && !slices.Contains(s.values.Nulls(), 1)
}

func searchByCall(exprs []*expr.Expr, e *expr.Expr) (s search, ok bool) {
	if e.Kind != expr.KindCall || len(e.Args) != 2 {
		return s, false
	}
	subject, constant := e.Args[0], e.Args[1]
	if s.function = e.Name(); s.function == "equals" && subject.Kind == expr.KindConstant {
		subject, constant = constant, subject
	}
	if constant.Kind != expr.KindConstant {
		return s, false
	}
	s.position, s.values = slices.IndexFunc(exprs, subject.Equal), constant.Value
	isArray, takesArray := subject.Type.Kind == column.KindArray, constant.Type.Kind == column.KindArray
	switch s.function {
	case "mapContains", "mapContainsKey":
		s.function = "equals"
		s.position = slices.IndexFunc(exprs, func(e *expr.Expr) bool { return e.Name() == "mapKeys" && e.Args[0].Equal(subject) })
		return s, !takesArray
	case "has":
		s.function = "equals"
		return s, isArray && !takesArray
	case "hasAny", "hasAll":
		s.function, s.every, s.values = "equals", s.function == "hasAll", scalars(nil, s.values)
		return s, isArray && takesArray
	case "multiSearchAny":
		s.values = scalars(nil, s.values)
		return s, !isArray
	}
	return s, !isArray && !takesArray
}

// alternatives arranges the hashes that each value needs for [bloom.wanting].
func (s search) alternatives(hashesOf func(row int) []uint64) [][]uint64 {
	alternatives := make([][]uint64, s.values.Len())
	for row := range alternatives {
		alternatives[row] = hashesOf(row)
	}
	if s.every {
		return [][]uint64{slices.Concat(alternatives...)}
	}
	return alternatives
}
