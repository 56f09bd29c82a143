package part

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
)

// statsBudget is the size past which a part's stats take no more columns. They are in every
// snapshot's memory, so a very wide table keeps them only for the columns written first.
const statsBudget = 2048

// appendStats adds a column's id, its type, and each stream's bounds over the whole part.
func appendStats(stats []byte, e *Encoder) []byte {
	var streams []byte
	for _, s := range e.streams {
		whole := NewBoundsBuilder(s.typ)
		if HasBounds(s.typ) {
			whole.AddUnion(s.bounds.Bounds())
		}
		streams = appendCounted(streams, whole.Bounds().Append(nil))
	}
	grown := appendCounted(appendCounted(appendCount(stats, e.id), e.typ.String()), streams)
	if len(streams) <= len(e.streams) || len(grown) > statsBudget {
		return stats
	}
	return grown
}

// StatsBounds returns, as one zone for each of some parts, the bounds of a column of type t, or
// of the field at a path in it, from the parts' [Summary.Stats]. Stored gives a part's stats and
// the id that it has the column under. Known is 0 for a part whose stats lack the column, or
// have it as another type; its bounds mean nothing.
func StatsBounds(parts int, t *column.Type, path []int, stored func(part int) (stats []byte, id uint32)) (bounds Bounds, known []uint8) {
	name, stream := t.String(), 0
	for _, position := range path {
		stream += len(streamTypes(nil, column.TupleOf(t.Fields[:position]...)))
		t = t.Fields[position]
	}
	b, known := NewBoundsBuilder(t), make([]uint8, parts)
	for i := range parts {
		stats, id := stored(i)
		err := parse(func() {
			b.unpack(findStats(&input{stats}, id, name, stream), 1)
		})
		if known[i] = column.Flag(err == nil); err != nil {
			b.min.Truncate(i)
			b.max.Truncate(i)
			b.holds = b.holds[:i]
			b.add(nil, -1, nil, -1, 0)
		}
	}
	return b.Bounds(), known
}

func findStats(in *input, id uint32, typeName string, stream int) *input {
	for {
		storedID, storedType, streams := in.count(math.MaxUint32), in.counted(), input{in.counted()}
		if storedID == int(id) && string(storedType) == typeName {
			for range stream {
				streams.counted()
			}
			return &input{streams.counted()}
		}
	}
}
