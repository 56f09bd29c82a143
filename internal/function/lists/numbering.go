package lists

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
)

// Numbering gives equal elements equal numbers, counting from 0, so that a slice can stand for a set of them.
type Numbering struct{ index *hashtable.Index }

// NewNumbering returns a numbering of elements that have a part of each of these types.
func NewNumbering(types ...*column.Type) Numbering { return Numbering{hashtable.NewIndex(types)} }

// Add returns the number of each element, giving new ones the next.
func (n Numbering) Add(a *column.Arena, parts ...*column.Vector) []uint32 {
	if len(parts) == 1 {
		parts = []*column.Vector{parts[0].PreferCodes()}
	}
	return n.index.Insert(a, parts, parts[0].Len())
}

// Find returns the number of each element, or [Numbering.Len] for one that was never added.
func (n Numbering) Find(a *column.Arena, elems *column.Vector) []uint32 {
	ids, missing := n.index.Find(a, []*column.Vector{elems.PreferCodes()}, elems.Len()), uint32(n.Len())
	for i, id := range ids {
		ids[i] = min(id, missing)
	}
	return ids
}

// Len returns how many distinct elements were added.
func (n Numbering) Len() int { return n.index.Len() }

// Set is a set of a numbering's numbers, which is emptied in constant time.
type Set struct {
	stamps []uint32
	now    uint32
}

// NewSet returns an empty set.
func (n Numbering) NewSet(a *column.Arena) Set {
	return Set{column.AllocZeroed[uint32](a, n.Len()+1), 1}
}

// Add adds a number, and reports whether it is new.
func (s *Set) Add(id uint32) bool {
	isNew := s.stamps[id] != s.now
	s.stamps[id] = s.now
	return isNew
}

// Has reports whether the set has a number.
func (s *Set) Has(id uint32) bool { return s.stamps[id] == s.now }

// Reset makes the set hold just these numbers.
func (s *Set) Reset(ids ...uint32) {
	s.now++
	for _, id := range ids {
		s.stamps[id] = s.now
	}
}
