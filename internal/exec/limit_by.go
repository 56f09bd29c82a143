package exec

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// produced is the rows that a function pushes, which lets one operator use another.
type produced struct {
	types []*column.Type
	push  func(Consumer) error
}

func (n *produced) Types() []*column.Type { return n.types }
func (n *produced) Inputs() []*plan.Node  { return nil }

// limitBy counts each key's rows in a hash table, and passes on those in range as they come.
//
// Once the table outgrows memory, the remaining rows go to sorts, which spill: by key to be counted,
// and then back into their order. There a row has two more columns, its packed key and its number.
// Each key of the table goes along as a row whose number is its count, negated, so that it sorts first.
type limitBy struct {
	*executor
	*plan.LimitBy
	codec *hashtable.Codec
	width int
}

func (x *executor) runLimitBy(n *plan.LimitBy, out Consumer) error {
	types := n.Types()
	l := &limitBy{x, n, hashtable.NewCodec(pick(types, n.Keys)), len(types)}
	key, number := plan.SortKey{Column: l.width}, plan.SortKey{Column: l.width + 1}
	types = append(slices.Clip(types), l.codec.KeyType(), column.Int64)
	byKey := &plan.Sort{Keys: []plan.SortKey{key, number}, Input: &produced{types, func(later Consumer) error { return l.countInTable(out, later) }}}
	inOrder := &plan.Sort{Keys: []plan.SortKey{number}, Input: &produced{types, func(kept Consumer) error { return x.runSort(byKey, l.countSorted(kept)) }}}
	return x.runSort(inOrder, func(t *Thread, batch column.Batch) error {
		return out(t, column.Batch{Columns: batch.Columns[:l.width:l.width], Rows: batch.Rows})
	})
}

func (l *limitBy) keeps(earlier uint64) bool {
	return earlier >= l.Offset && earlier < l.Offset+min(l.Count, math.MaxUint64-l.Offset)
}

func (l *limitBy) countInTable(out, later Consumer) error {
	index, held := hashtable.NewIndex(pick(l.Types(), l.Keys)), memory.Holding{Budget: l.Budget}
	defer held.Release()
	var seen []uint64
	var numbered int64
	return l.run(l.Input, func(t *Thread, batch column.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		keys := batch.Pick(l.Keys).Columns
		if index == nil {
			vector, numbers := column.Make[int64](t.Arena, column.Int64, batch.Rows)
			for i := range numbers {
				numbers[i], numbered = numbered, numbered+1
			}
			batch.Columns = append(slices.Clip(batch.Columns), l.codec.Encode(t.Arena, keys, batch.Rows), vector)
			return later(t, batch)
		}
		ids, kept := index.Insert(t.Arena, keys, batch.Rows), 0
		seen = append(seen, make([]uint64, index.Len()-len(seen))...)
		for row, id := range ids {
			ids[kept] = uint32(row)
			kept += int(column.Flag(l.keeps(seen[id])))
			seen[id]++
		}
		if kept > 0 {
			if err := out(t, batch.Filter(t.Arena, ids[:kept])); err != nil {
				return err
			}
		}
		// The table grows by doubling, so it is given up while there is room for that.
		size := index.Size() + 8*cap(seen)
		if err := held.Resize(2 * size); err == nil && !l.shouldSpill(size) {
			return nil
		}
		known, counts := index.Keys(), seen
		index, seen = nil, nil
		defer held.Release()
		if err := held.Resize(known.Size() + 8*cap(counts)); err != nil {
			return err
		}
		return l.passCounts(t, known, counts, later)
	})
}

func (l *limitBy) passCounts(t *Thread, keys *column.Vector, counts []uint64, later Consumer) error {
	return l.emitPieces(t, len(counts), later, func(from, to int) (column.Batch, error) {
		batch := column.Batch{Rows: to - from}
		for _, typ := range l.Types() {
			batch.Columns = append(batch.Columns, column.Default(typ, batch.Rows))
		}
		vector, numbers := column.Make[int64](t.Arena, column.Int64, batch.Rows)
		for i, count := range counts[from:to] {
			numbers[i] = -int64(count)
		}
		batch.Columns = append(batch.Columns, keys.Slice(from, to), vector)
		return batch, nil
	})
}

func (l *limitBy) countSorted(out Consumer) Consumer {
	var last *column.Vector
	var seen uint64
	return func(t *Thread, batch column.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		keys, kept := batch.Columns[l.width], column.Alloc[uint32](t.Arena, batch.Rows)[:0]
		before, at := last, 0
		for row, number := range column.Values[int64](batch.Columns[l.width+1].Flatten(t.Arena)) {
			if before == nil || column.Compare(keys, row, before, at) != 0 {
				seen = 0
			}
			if before, at = keys, row; number < 0 {
				seen = uint64(-number)
				continue
			}
			if l.keeps(seen) {
				kept = append(kept, uint32(row))
			}
			seen++
		}
		if last = keys.Slice(at, at+1).Keep(nil); len(kept) == 0 {
			return nil
		}
		return out(t, batch.Filter(t.Arena, kept))
	}
}
