package table

import (
	"bytes"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/sql"
)

// Altered is a stored column whose values in existing parts a new definition may change, or make unreadable.
type Altered struct {
	// Old and Next are its positions in the two schemas. Old is -1 for a new column.
	Old, Next int
}

// Altered lists the columns of a new schema that have another type, or whose default would give other values.
func (s *Schema) Altered(next *Schema) (altered []Altered) {
	positions := make(map[uint32]int, s.Stored)
	for i := range s.Stored {
		positions[s.id(i)] = i
	}
	order, _ := next.DefaultOrder(next.StoredPositions()) // A compiled schema has no cycle.
	changed := make([]bool, len(next.Columns))
	for _, i := range order {
		if i >= next.Stored {
			continue
		}
		c, inputs := &next.Columns[i], expr.Columns(next.Columns[i].bound)
		old, existed := positions[next.id(i)]
		if existed {
			changed[i] = !s.Columns[old].Type.Plain().Equal(c.Type.Plain()) || !bytes.Equal(s.defaultShape(old), next.defaultShape(i)) ||
				slices.ContainsFunc(inputs, func(input int) bool { return changed[input] })
		} else {
			old, changed[i] = -1, len(inputs) > 0
		}
		if changed[i] {
			altered = append(altered, Altered{old, i})
		}
	}
	return altered
}

func (s *Schema) id(position int) uint32 { return uint32(s.Columns[position].ID) }

func (s *Schema) defaultShape(position int) []byte {
	c := &s.Columns[position]
	switch {
	case c.bound == nil:
		return nil
	case c.bound.Stability() != function.Always: // its bound form holds the time of compiling
		return []byte(sql.Format(c.Default))
	}
	return c.bound.AppendShape(nil, s.id)
}

// Widens reports whether every value of one type converts to another, and loses nothing.
func Widens(from, to *column.Type) bool {
	if from.Nullable && !to.Nullable {
		return false
	}
	switch from, to = from.Base(), to.Base(); {
	case storesAlike(from, to) || to.Kind == column.KindString && from.Width() > 0:
		return true
	case from.Kind == column.KindArray && to.Kind == column.KindArray:
		return Widens(from.Elem, to.Elem)
	}
	return from.IsInteger() && to.IsInteger() && to.Width() > from.Width() && (to.IsSigned() || from.IsUnsigned())
}
