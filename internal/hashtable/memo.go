package hashtable

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
)

// memo remembers an index's numbers by a short key, in which each text column is replaced by the
// number of its value. Rows that have been met before are then found without packing their text.
type memo struct {
	texts   []*Index // for each column; nil where it is of fixed width
	codec   *Codec
	table   Table
	numbers []uint32 // the index's, by the table's
	rows    int
}

// newMemo returns nil for columns that it cannot help with.
func newMemo(types []*column.Type) *memo {
	if len(types) < 2 {
		return nil
	}
	m, short := &memo{texts: make([]*Index, len(types))}, make([]*column.Type, len(types))
	for i, t := range types {
		if short[i] = t; t.Width() == 0 {
			m.texts[i], short[i] = NewIndex(types[i:i+1]), column.UInt16
		}
	}
	if m.codec = NewCodec(short); m.codec.key.Width() == 0 {
		return nil
	}
	m.table = NewTable(m.codec.key)
	return m
}

// insert is [Index.Insert], given the function that numbers some of the rows the long way. It
// reports false, having numbered none, once the keys have proved too many to be worth remembering.
func (m *memo) insert(a *column.Arena, columns []*column.Vector, ids []uint32, number func(rows []uint32) []uint32) bool {
	const trialKeys, mostKeys = 1 << 15, 1 << 18
	if known := len(m.numbers); known > mostKeys || known > trialKeys && known > m.rows/4*3 {
		return false
	}
	short := make([]*column.Vector, len(columns))
	for i, text := range m.texts {
		if short[i] = columns[i]; text == nil {
			continue
		}
		var narrow []uint16
		short[i], narrow = column.Make[uint16](a, column.UInt16, len(ids))
		for row, id := range text.Insert(a, columns[i:i+1], len(ids)) {
			narrow[row] = uint16(id)
		}
		if text.Len() > math.MaxUint16 {
			return false
		}
	}
	m.table.Insert(a, m.codec.Encode(a, short, len(ids)), nil, ids)
	if known := len(m.numbers); m.table.Len() > known {
		fresh := column.Alloc[uint32](a, m.table.Len()-known)[:0]
		for row, id := range ids {
			if int(id) == known+len(fresh) {
				fresh = append(fresh, uint32(row))
			}
		}
		m.numbers = append(m.numbers, number(fresh)...)
	}
	column.GatherValues(ids, m.numbers, ids)
	m.rows += len(ids)
	return true
}

func (m *memo) size() int {
	if m == nil {
		return 0
	}
	size := m.table.Size() + 4*cap(m.numbers)
	for _, text := range m.texts {
		if text != nil {
			size += text.Size()
		}
	}
	return size
}
