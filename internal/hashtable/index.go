package hashtable

import (
	"github.com/eskerdb/esker/internal/column"
)

// Index numbers the distinct rows of some key columns, which may be of any form. NULL equals NULL.
// Find may be called from many goroutines while nothing is inserted.
type Index struct {
	*Codec
	Table

	shared   uint64   // the identity of the shared dictionary that byCode is for
	byCode   []uint32 // each entry's number plus one, or 0 until it is met
	combined Table    // scratch for collapse
	skips    int      // batches to leave uncollapsed, after one that barely shrank
	memo     *memo    // made once the index has had enough rows to repay it, and dropped if it does not
	rows     int
}

// NewIndex returns an empty index for columns of these types.
func NewIndex(types []*column.Type) *Index {
	codec := NewCodec(types)
	return &Index{Codec: codec, Table: NewTable(codec.key)}
}

// Insert returns each row's number, adding the rows that are new.
func (x *Index) Insert(a *column.Arena, columns []*column.Vector, rows int) []uint32 {
	ids := column.Alloc[uint32](a, rows)
	if len(columns) == 1 && columns[0].IsCoded() && columns[0].Base().Identity() != 0 {
		x.insertShared(a, columns[0], ids)
		return ids
	}
	if x.rows < column.BatchRows && x.rows+rows >= column.BatchRows && x.key.Width() == 0 {
		x.memo = newMemo(x.types)
	}
	x.rows += rows
	distinct := x.collapse(a, columns, ids)
	if distinct == nil {
		x.insertAll(a, columns, ids)
		return ids
	}
	numbers := column.Alloc[uint32](a, len(distinct))
	x.insertAll(a, column.Batch{Columns: columns}.Gather(a, distinct).Columns, numbers)
	column.GatherValues(ids, numbers, ids)
	return ids
}

func (x *Index) insertAll(a *column.Arena, columns []*column.Vector, ids []uint32) {
	if x.memo != nil && x.memo.insert(a, columns, ids, func(rows []uint32) []uint32 { return x.insertRows(a, columns, rows) }) {
		return
	}
	x.memo = nil
	x.Table.Insert(a, x.Encode(a, columns, len(ids)), nil, ids)
}

func (x *Index) insertRows(a *column.Arena, columns []*column.Vector, rows []uint32) []uint32 {
	ids := column.Alloc[uint32](a, len(rows))
	x.Table.Insert(a, x.Encode(a, column.Batch{Columns: columns}.Gather(a, rows).Columns, len(rows)), nil, ids)
	return ids
}

// insertShared looks each entry of a shared dictionary up once, when a row first has it.
func (x *Index) insertShared(a *column.Arena, v *column.Vector, ids []uint32) {
	dictionary, codes := v.Base(), v.Codes()
	if x.shared != dictionary.Identity() {
		x.shared, x.byCode = dictionary.Identity(), append(x.byCode[:0], make([]uint32, dictionary.Len())...)
	}
	byCode, fresh := x.byCode, column.Alloc[uint32](a, len(codes))[:0]
	for i, code := range codes {
		if ids[i] = byCode[code] - 1; ids[i] == Missing {
			byCode[code], fresh = Missing, append(fresh, code)
		}
	}
	if len(fresh) == 0 {
		return
	}
	for i, id := range x.insertRows(a, []*column.Vector{dictionary}, fresh) {
		byCode[fresh[i]] = id + 1
	}
	for i, code := range codes {
		ids[i] = byCode[code] - 1
	}
}

// Find returns each row's number, or [Missing].
func (x *Index) Find(a *column.Arena, columns []*column.Vector, rows int) []uint32 {
	if len(columns) == 1 && columns[0].Base().Len() < rows {
		v := columns[0]
		entries := x.Find(a, []*column.Vector{v.Base()}, v.Base().Len())
		return column.Values[uint32](v.WithBase(column.FromValues(column.UInt32, entries)).Flatten(a))
	}
	ids := column.Alloc[uint32](a, rows)
	x.Table.Find(a, x.Encode(a, columns, rows), ids)
	return ids
}

// Reset empties the index and keeps its memory.
func (x *Index) Reset() {
	x.Table.Reset()
	x.shared, x.memo = 0, nil
}

// Size returns the bytes held.
func (x *Index) Size() int { return x.Table.Size() + x.memo.size() + 4*cap(x.byCode) }
