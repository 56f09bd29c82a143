package expr

import (
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
)

// Set is rows to look keys up in: the right side of IN, or a dictionary's keys.
type Set struct {
	Rows column.Batch // flat; rows may repeat

	built    sync.Once
	index    *hashtable.Index
	firstRow []uint32 // by number in the index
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

func (s *Set) build() {
	types := make([]*column.Type, len(s.Rows.Columns))
	for i, v := range s.Rows.Columns {
		types[i] = v.Type.WithNullable(v.Nulls() != nil)
	}
	s.index = hashtable.NewIndex(types)
	var arena column.Arena
	defer arena.Free()
	for from := 0; from < s.Rows.Rows; from += column.BatchRows {
		batch := s.Rows.Slice(from, min(from+column.BatchRows, s.Rows.Rows))
		for row, id := range s.index.Insert(&arena, batch.Columns, batch.Rows) {
			if int(id) == len(s.firstRow) {
				s.firstRow = append(s.firstRow, uint32(from+row))
			}
		}
		arena.Rewind(column.Mark{})
	}
	s.index.Freeze()
}

// find returns each key's number in the index, or [hashtable.Missing].
func (s *Set) find(a *column.Arena, keys []*column.Vector, rows int) []uint32 {
	s.built.Do(s.build)
	ids := s.index.Find(a, keys, rows)
	for i, key := range keys {
		if s.Rows.Columns[i].Nulls() == nil { // the index saw what lies under the key's NULLs
			for _, row := range column.Selected(a, column.AnyNull(a, key)) {
				ids[row] = hashtable.Missing
			}
		}
	}
	return ids
}

func (s *step) applySet(a *column.Arena, keys []*column.Vector, rows int) *column.Vector {
	if key := keys[0]; len(keys) == 1 && key.Base().Len() < rows {
		return key.WithBase(s.applySet(a, []*column.Vector{key.Base()}, key.Base().Len()))
	}
	ids, found := s.Set.find(a, keys, rows), column.Alloc[uint8](a, rows)
	for row, id := range ids {
		found[row] = column.Flag(id != hashtable.Missing)
	}
	if s.Kind == KindLookup {
		hits := column.Selected(a, found)
		places := column.Alloc[uint32](a, len(hits))
		for i, row := range hits {
			places[i] = s.Set.firstRow[ids[row]]
		}
		return s.Value.Gather(a, places).Spread(a, hits, rows)
	}
	result := column.FromValues(s.Type, found)
	if s.Type.Nullable {
		result = result.WithNulls(column.AnyNull(a, keys...))
	}
	return result
}
