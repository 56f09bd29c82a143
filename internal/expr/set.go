package expr

import (
	"github.com/eskerdb/esker/internal/column"
)

// Set is rows to look keys up in: the right side of IN, or a dictionary's keys.
type Set struct {
	Rows column.Batch // flat; rows may repeat
}

// NewSet returns a set of the rows, which must be flat and on the heap.
func NewSet(rows column.Batch) *Set { return &Set{Rows: rows} }

func (s *Set) equal(other *Set) bool {
	const longestCompared = 1024
	if s == other {
		return true
	}
	if s == nil || other == nil || s.Rows.Rows != other.Rows.Rows || s.Rows.Rows > longestCompared {
		return false
	}
	for i, v := range s.Rows.Columns {
		for row := range s.Rows.Rows {
			if column.Compare(v, row, other.Rows.Columns[i], row) != 0 {
				return false
			}
		}
	}
	return true
}

func (s *step) applySet(*column.Arena, []*column.Vector, int) *column.Vector { panic("not written") }
