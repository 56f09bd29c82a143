package exec

import (
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/plan"
)

// joinTable is a join's right side, with its rows listed by key.
type joinTable struct {
	rows   column.Batch // flat, and then one more row, of defaults
	index  *hashtable.Index
	order  []uint32 // the rows, those of each key together
	starts []uint32 // where each key's are
	asOf   *column.Vector
	// first holds each key's first row, or the absent one; the last is for a key that is missing.
	// It is nil if each key's number is its row.
	first    []uint32
	isUnique bool // no key has two rows
}

// joinKeys returns one side's key expressions, the ASOF key last.
func joinKeys(n *plan.Join, side func(plan.JoinKey) *expr.Expr) []*expr.Expr {
	var keys []*expr.Expr
	for _, key := range n.Keys {
		keys = append(keys, side(key))
	}
	if n.AsOf != nil {
		keys = append(keys, side(n.AsOf.JoinKey))
	}
	return keys
}

func leftKey(key plan.JoinKey) *expr.Expr  { return key.Left }
func rightKey(key plan.JoinKey) *expr.Expr { return key.Right }

// unmatchable returns the rows that a NULL among their keys keeps from matching anything.
func unmatchable(a *column.Arena, n *plan.Join, keys []*column.Vector) []uint32 {
	var strict []*column.Vector
	for i, key := range keys {
		if i == len(n.Keys) || !n.Keys[i].NullSafe {
			strict = append(strict, key)
		}
	}
	return column.Selected(a, column.AnyNull(a, strict...))
}

// joinBuilder collects a joinTable.
type joinBuilder struct {
	node *plan.Join
	keys *expr.Evaluator
	rows *column.BatchBuilder
	asOf *column.Builder
	ids  []uint32
	joinTable
}

func newJoinBuilder(n *plan.Join) *joinBuilder {
	b := &joinBuilder{node: n, keys: expr.NewEvaluator(joinKeys(n, rightKey)...), rows: column.NewBatchBuilder(nil, n.Right.Types(), 0)}
	var types []*column.Type
	for _, key := range n.Keys {
		types = append(types, key.Right.Type.WithNullable(key.NullSafe && (key.Left.Type.Nullable || key.Right.Type.Nullable)))
	}
	if b.index = hashtable.NewIndex(types); n.AsOf != nil {
		b.asOf = column.NewBuilder(nil, n.AsOf.Right.Type, 0)
	}
	return b
}

func (b *joinBuilder) add(a *column.Arena, batch column.Batch) error {
	keys, err := b.keys.Run(a, batch)
	if err != nil {
		return err
	}
	ids := b.index.Insert(a, keys[:len(b.node.Keys)], batch.Rows)
	for _, row := range unmatchable(a, b.node, keys) {
		ids[row] = hashtable.Missing
	}
	if b.ids = append(b.ids, ids...); b.asOf != nil {
		b.asOf.AppendVector(keys[len(keys)-1])
	}
	b.rows.Append(batch)
	return nil
}

func (b *joinBuilder) size() int { return b.rows.Size() + b.index.Size() + 12*cap(b.ids) }

// sharedRows is the largest right side whose text is worth treating as a dictionary.
const sharedRows = 1 << 16

func (b *joinBuilder) finish() *joinTable {
	b.index.Freeze()
	table, keys := b.joinTable, b.index.Len()
	for _, builder := range b.rows.Columns {
		builder.AppendDefault()
	}
	for row, id := range b.ids {
		b.ids[row] = min(id, uint32(keys)) // the unmatchable rows go last, under a number that no key has
	}
	if table.rows = b.rows.Batch(); table.rows.Rows <= sharedRows {
		for i, v := range table.rows.Columns {
			table.rows.Columns[i] = v.Share()
		}
	}
	if table.order, table.starts = groupRows(nil, b.ids, keys+1); b.asOf != nil {
		table.asOf = b.asOf.Vector()
		column.SortRows(nil, []column.SortKey{
			{Values: column.FromValues(column.UInt32, b.ids)},
			{Values: table.asOf, Order: column.Order{Descending: b.node.AsOf.Reversed}},
		}, table.order)
	}
	table.isUnique = true
	if keys == table.rows.Rows && int(table.starts[keys]) == keys {
		return &table // every row brought a new key, and none is unmatchable
	}
	table.first = column.Alloc[uint32](nil, keys+1)
	for id := range table.first {
		table.first[id] = table.absent()
	}
	for id := range keys {
		if rows := table.candidates(uint32(id)); len(rows) > 0 {
			table.first[id], table.isUnique = rows[0], table.isUnique && len(rows) == 1
		}
	}
	return &table
}

// absent is the row of defaults.
func (j *joinTable) absent() uint32 { return uint32(j.rows.Rows) }

// candidates returns the right rows whose key has that number.
func (j *joinTable) candidates(id uint32) []uint32 {
	return j.order[j.starts[id]:j.starts[id+1]]
}

// nearest narrows candidates to the one that an ASOF join takes for a row of values, if any.
func (j *joinTable) nearest(key *plan.AsOfKey, candidates []uint32, values *column.Vector, row int) []uint32 {
	order := column.Order{Descending: key.Reversed}
	beyond := sort.Search(len(candidates), func(i int) bool {
		return order.Compare(j.asOf, int(candidates[i]), values, row) > -int(column.Flag(key.Strict))
	})
	return candidates[max(beyond-1, 0):beyond]
}

// pair returns left rows, which must be in order, beside right rows.
func (j *joinTable) pair(a *column.Arena, left column.Batch, leftRows, rightRows []uint32) column.Batch {
	if int(leftRows[len(leftRows)-1]-leftRows[0]) != len(leftRows)-1 || hasRepeats(leftRows) {
		left = repeatRows(a, left, leftRows)
	} else {
		left = left.Filter(a, leftRows)
	}
	return column.Batch{Columns: slices.Concat(left.Columns, repeatRows(a, j.rows, rightRows).Columns), Rows: len(leftRows)}
}

func hasRepeats(sorted []uint32) bool {
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return true
		}
	}
	return false
}
