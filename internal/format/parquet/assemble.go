package parquet

import (
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
)

// reader builds the vectors of a node, or of some of its fields, from the runs of a group's leaves.
type reader struct {
	node     *node
	typ      *column.Type
	children []*reader
	leaf     int // the first below it, whose levels give its shape
}

// newReader adds to the group the leaves that a type needs of a node.
func (g *group) newReader(f *file, stored *meta.RowGroup, n *node, t *column.Type) *reader {
	r := &reader{node: n, typ: t, leaf: len(g.leaves)}
	switch t.Layout() {
	case column.List:
		r.children = []*reader{g.newReader(f, stored, n.children[0], t.Elem)}
	case column.Fields:
		for i, name := range t.Names {
			r.children = append(r.children, g.newReader(f, stored, n.children[slices.Index(n.typ.Names, name)], t.Fields[i]))
		}
	default:
		g.leaves = append(g.leaves, newLeaf(f, n, &stored.Columns[n.chunk]))
	}
	return r
}

// assemble returns a vector that must have that many rows.
func (r *reader) assemble(a *column.Arena, runs []run, rows int) (v *column.Vector, err error) {
	switch r.typ.Layout() {
	case column.List:
		offsets := r.offsets(a, &runs[r.leaf])
		if v, err = r.children[0].assemble(a, runs, int(offsets[len(offsets)-1])); err != nil {
			return nil, err
		}
		v = column.FromList(r.typ, offsets, v.Flatten(a))
	case column.Fields:
		fields := make([]*column.Vector, len(r.children))
		for i, child := range r.children {
			if v, err = child.assemble(a, runs, rows); err != nil {
				return nil, err
			}
			fields[i] = v.Flatten(a)
		}
		v = column.FromFields(r.typ, rows, fields)
	default:
		v = r.values(a, &runs[r.leaf])
	}
	if v.Len() != rows {
		return nil, damaged("column %s has %d values where its neighbours have %d", r.node.path, v.Len(), rows)
	}
	return v, nil
}

// offsets finds a list's rows among a leaf's entries. A missing list is empty.
func (r *reader) offsets(a *column.Arena, leaf *run) []uint32 {
	slot, own := r.node.slot, r.node.levels
	offsets, rows, elements := column.Alloc[uint32](a, leaf.entries+1), 0, uint32(0)
	for i, repetition := range leaf.repetitions {
		definition := leaf.definitions[i]
		offsets[rows] = elements
		rows += int(column.Flag(repetition <= slot.repetition) & column.Flag(definition >= slot.definition))
		elements += uint32(column.Flag(repetition <= own.repetition) & column.Flag(definition >= own.definition))
	}
	offsets[rows] = elements
	return offsets[:rows+1]
}

// missing returns a one for each of a leaf's places that has no value, or nil if all have.
func (r *reader) missing(a *column.Arena, leaf *run, present int) []uint8 {
	if present == leaf.entries {
		return nil
	}
	mask, places := column.Alloc[uint8](a, leaf.entries), 0
	whole, slot := r.node.levels.definition, r.node.slot.definition
	for _, definition := range leaf.definitions {
		mask[places] = column.Flag(definition != whole)
		places += int(column.Flag(definition >= slot))
	}
	if places == present {
		return nil
	}
	return mask[:places]
}

func (r *reader) values(a *column.Arena, leaf *run) *column.Vector {
	if leaf.values == nil && leaf.dictionary != nil {
		codes := leaf.codes
		if missing := r.missing(a, leaf, len(codes)); missing != nil {
			codes = spreadCodes(a, codes, missing, uint32(leaf.dictionary.Len()-1))
		}
		if r.typ.Width() > 0 { // a number costs no more than its code
			return leaf.dictionary.Gather(a, codes)
		}
		return column.FromCodes(leaf.dictionary, codes)
	}
	v := leaf.spell(a, r.typ, 0).Vector()
	missing := r.missing(a, leaf, v.Len())
	switch {
	case missing == nil:
		return v
	case r.typ.Kind != column.KindString || !r.typ.Nullable:
		return v.Spread(a, column.Unselected(a, missing), len(missing))
	}
	ends, text := v.Strings()
	offsets, present := column.Alloc[uint32](a, len(missing)+1), 0
	offsets[0] = ends[0]
	for i, gap := range missing {
		present += int(gap ^ 1)
		offsets[i+1] = ends[present]
	}
	return column.FromStrings(r.typ, offsets, text).WithNulls(missing)
}

// spreadCodes needs at least one code.
func spreadCodes(a *column.Arena, codes []uint32, missing []uint8, filler uint32) []uint32 {
	spread, next, last := column.Alloc[uint32](a, len(missing)), 0, len(codes)-1
	for i, gap := range missing {
		code := codes[min(next, last)]
		if gap != 0 {
			code = filler
		}
		spread[i] = code
		next += int(gap ^ 1)
	}
	return spread
}
