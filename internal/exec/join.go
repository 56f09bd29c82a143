package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

// join probes a table of the right rows with the left rows.
type join struct {
	*executor
	*joinTable
	node             *plan.Join
	keys, conditions perThread[expr.Evaluator]
	out              Consumer

	oneEachLeft    bool // a left row takes only its first partner
	oneEachRight   bool // a right row takes only its first
	keepsPairs     bool
	keepsLoneLeft  bool
	keepsLoneRight bool
	// taken marks the right rows that have a partner: per thread, or in the first
	// thread's alone where it matters which partner came first.
	taken perThread[[]uint8]
}

func (x *executor) runJoin(n *plan.Join, out Consumer) error {
	builder, held := newJoinBuilder(n), memory.Holding{Budget: x.Budget}
	defer held.Release()
	var spill *joinSpill
	defer func() { spill.close() }()
	err := x.run(n.Right, func(t *Thread, batch column.Batch) (err error) {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		if spill != nil {
			return spill.right.add(t, batch)
		}
		if err := builder.add(t.Arena, batch); err != nil {
			return err
		}
		if len(n.Keys) == 0 || !x.shouldSpill(builder.size()) {
			return held.Resize(builder.size())
		}
		held.Release()
		spill, err = x.spillJoin(t, n, builder.rows.Batch())
		builder = nil
		return err
	})
	switch {
	case err != nil:
		return err
	case spill != nil:
		return spill.run(out)
	}
	return x.probe(n, builder.finish(), out, func(probe Consumer) error { return x.run(n.Left, probe) })
}

// probe joins the table with the rows that left pushes.
func (x *executor) probe(n *plan.Join, table *joinTable, out Consumer, left func(Consumer) error) error {
	picks := n.Strictness == plan.Any || n.Strictness == plan.Semi || n.Strictness == plan.Anti
	j := &join{
		executor: x, joinTable: table, node: n, out: out,
		keys: x.evaluators(joinKeys(n, leftKey)...), conditions: x.evaluators(n.Conditions...),
		oneEachLeft:    picks && n.Kind != plan.Right,
		oneEachRight:   n.Strictness == plan.Any && n.Kind == plan.Inner || picks && n.Strictness != plan.Anti && n.Kind == plan.Right,
		keepsPairs:     n.Strictness != plan.Anti,
		keepsLoneLeft:  n.Strictness != plan.Semi && (n.Kind == plan.Left || n.Kind == plan.Full),
		keepsLoneRight: n.Strictness != plan.Semi && (n.Kind == plan.Right || n.Kind == plan.Full),
		taken:          newPerThread(x, func() *[]uint8 { return new(make([]uint8, table.rows.Rows+1)) }),
	}
	if table.rows.Rows == 0 && !j.keepsLoneLeft {
		return nil
	}
	if err := left(j.consume); err != nil || !j.keepsLoneRight {
		return err
	}
	return x.serially(j.emitLoneRight)
}

// pairs is candidate matches for some of a batch's rows, in the left rows' order.
type pairs struct {
	batch       column.Batch
	left, right []uint32
	matched     []uint8 // per left row
	settled     int     // the left rows before this one have had all their pairs
}

func (j *join) consume(t *Thread, batch column.Batch) error {
	keys, err := j.keys.get(t).Run(t.Arena, batch)
	if err != nil {
		return err
	}
	ids := j.index.Find(t.Arena, keys[:len(j.node.Keys)], batch.Rows)
	for _, row := range unmatchable(t.Arena, j.node, keys) {
		ids[row] = hashtable.Missing
	}
	firstOnly := j.oneEachLeft && len(j.node.Conditions) == 0
	if (firstOnly || j.isUnique && len(j.node.Conditions) == 0) && j.asOf == nil && j.keepsPairs && !j.oneEachRight && !j.keepsLoneRight {
		return j.emit(t, j.out, func() (column.Batch, error) { return j.lookUp(t.Arena, batch, keys, ids), nil })
	}
	p := pairs{
		batch: batch, matched: column.AllocZeroed[uint8](t.Arena, batch.Rows),
		left: column.Alloc[uint32](t.Arena, column.BatchRows)[:0], right: column.Alloc[uint32](t.Arena, column.BatchRows)[:0],
	}
	for _, hit := range hashtable.Found(t.Arena, ids) {
		row, candidates := int(hit), j.candidates(ids[hit])
		if j.asOf != nil {
			candidates = j.nearest(j.node.AsOf, candidates, keys[len(keys)-1], row)
		}
		for _, candidate := range candidates {
			if len(p.left) == column.BatchRows {
				if err := j.flush(t, &p, row); err != nil {
					return err
				}
			}
			if p.left, p.right = append(p.left, uint32(row)), append(p.right, candidate); firstOnly {
				break
			}
		}
	}
	return j.flush(t, &p, batch.Rows)
}

// lookUp joins rows that take at most the first partner of their key's number.
func (j *join) lookUp(a *column.Arena, batch column.Batch, keys []*column.Vector, ids []uint32) column.Batch {
	first, absent := j.first, j.absent()
	if first == nil {
		for row, id := range ids {
			ids[row] = min(id, absent)
		}
	} else {
		for row, id := range ids {
			ids[row] = first[min(id, uint32(len(first)-1))]
		}
	}
	if j.keepsLoneLeft {
		return column.Batch{Columns: slices.Concat(batch.Columns, repeatRows(a, j.rows, ids).Columns), Rows: len(ids)}
	}
	hits, count := column.Alloc[uint32](a, len(ids)), 0
	for row, partner := range ids {
		hits[count], ids[count] = uint32(row), partner
		count += int(column.Flag(partner != absent))
	}
	columns := slices.Clip(batch.Filter(a, hits[:count]).Columns)
	for i, v := range j.rows.Columns {
		// A right key equals the left one, which is in cache.
		source, rows := v, ids[:count]
		if key := slices.IndexFunc(j.node.Keys, func(key plan.JoinKey) bool { return isCopyOfLeft(key, i) }); key >= 0 {
			source, rows = keys[key], hits[:count]
		}
		columns = append(columns, repeatRows(a, column.Batch{Columns: []*column.Vector{source}}, rows).Columns[0])
	}
	return column.Batch{Columns: columns, Rows: count}
}

// isCopyOfLeft reports whether a right column holds, in every pair, just what the key's left side gives.
func isCopyOfLeft(key plan.JoinKey, right int) bool {
	t := key.Right.Type
	return key.Right.Kind == expr.KindColumn && key.Right.Index == right && t.Equal(key.Left.Type) && t.Width() > 0 && !t.IsFloat()
}

// flush emits the pairs that match. No more pairs will come for the left rows before settled.
func (j *join) flush(t *Thread, p *pairs, settled int) error {
	left, right := p.left, p.right
	p.left, p.right = left[:0], right[:0]
	return j.emit(t, j.out, func() (column.Batch, error) {
		if len(j.node.Conditions) > 0 && len(left) > 0 {
			passed, err := j.conditions.get(t).Select(t.Arena, j.pair(t.Arena, p.batch, left, right))
			if err != nil {
				return column.Batch{}, err
			}
			column.GatherValues(left, left, passed)
			column.GatherValues(right, right, passed)
			left, right = left[:len(passed)], right[:len(passed)]
		}
		kept, err := j.choose(t, p.matched, left, right)
		if left, right = left[:kept], right[:kept]; j.keepsLoneLeft {
			left, right = j.addLoneLeft(t.Arena, p, left, right, settled)
		}
		if err != nil || len(left) == 0 {
			return column.Batch{}, err
		}
		return j.pair(t.Arena, p.batch, left, right), nil
	})
}

// choose notes which rows have partners, moves the pairs that are kept to the front, and counts them.
func (j *join) choose(t *Thread, matched []uint8, left, right []uint32) (kept int, err error) {
	var taken []uint8
	if j.oneEachRight {
		if err := t.AwaitTurn(); err != nil {
			return 0, err
		}
		taken = *j.taken.get(j.threads[0])
	} else if j.keepsLoneRight {
		taken = *j.taken.get(t)
	}
	for i, row := range left {
		partner := right[i]
		keep := j.keepsPairs && (!j.oneEachLeft || matched[row] == 0) && (!j.oneEachRight || taken[partner] == 0)
		if matched[row] = 1; taken != nil {
			taken[partner] = 1
		}
		left[kept], right[kept] = row, partner
		kept += int(column.Flag(keep))
	}
	return kept, nil
}

// addLoneLeft puts the settled rows that found no partner among the pairs, in order.
func (j *join) addLoneLeft(a *column.Arena, p *pairs, left, right []uint32, settled int) (allLeft, allRight []uint32) {
	most := len(left) + settled - p.settled
	allLeft, allRight = column.Alloc[uint32](a, most)[:0], column.Alloc[uint32](a, most)[:0]
	for row := uint32(p.settled); int(row) < settled; row++ {
		for ; len(left) > 0 && left[0] == row; left, right = left[1:], right[1:] {
			allLeft, allRight = append(allLeft, row), append(allRight, right[0])
		}
		if p.matched[row] == 0 {
			allLeft, allRight = append(allLeft, row), append(allRight, j.absent())
		}
	}
	p.settled = settled
	return append(allLeft, left...), append(allRight, right...)
}

func (j *join) emitLoneRight(t *Thread) error {
	taken := make([]uint8, j.rows.Rows)
	for _, own := range j.taken.all() {
		for row := range taken {
			taken[row] |= (*own)[row]
		}
	}
	lone := column.Unselected(t.Arena, taken)
	return j.emitPieces(t, len(lone), j.out, func(from, to int) (column.Batch, error) {
		var defaults []*column.Vector
		for _, typ := range j.node.Left.Types() {
			defaults = append(defaults, column.Default(typ, to-from))
		}
		return column.Batch{Columns: slices.Concat(defaults, j.rows.Gather(t.Arena, lone[from:to]).Columns), Rows: to - from}, nil
	})
}
