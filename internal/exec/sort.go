package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

func sortKeys(keys []plan.SortKey, batch column.Batch) []column.SortKey {
	bound := make([]column.SortKey, len(keys))
	for i, key := range keys {
		bound[i] = column.SortKey{Values: batch.Columns[key.Column], Order: key.Order}
	}
	return bound
}

// sortInput is the rows that one thread has kept for a sort.
type sortInput struct {
	arena  column.Arena
	pieces []sortPiece
	bytes  int
	held   memory.Holding
	file   *spillFile
	runs   [][]spilled // each sorted
}

type sortPiece struct {
	column.Batch
	position Position
}

func (x *executor) runSort(n *plan.Sort, out Consumer) error {
	if n.Limit > 0 && n.Limit <= mostTopRows && len(n.Keys) > 0 {
		return x.runTop(n, out)
	}
	inputs := newPerThread(x, func() *sortInput { return &sortInput{held: memory.Holding{Budget: x.Budget}} })
	defer func() {
		for _, in := range inputs.all() {
			in.drop()
			in.file.close()
		}
	}()
	err := x.run(n.Input, func(t *Thread, batch column.Batch) error {
		in := inputs.get(t)
		batch = batch.Flatten(t.Arena)
		in.pieces = append(in.pieces, sortPiece{batch.Keep(&in.arena), t.position})
		// Sorting needs the rows again in one piece, and some words for each.
		if in.bytes += 2*batch.Size() + 20*batch.Rows; x.shouldSpill(in.bytes) {
			return x.spillSorted(t, n, in)
		}
		return in.held.Resize(in.bytes)
	})
	if err != nil {
		return err
	}
	all := inputs.all()
	if len(all) == 0 {
		return nil
	}
	if slices.ContainsFunc(all, func(in *sortInput) bool { return in.file != nil }) {
		return x.mergeSpilled(n, all, out)
	}
	return x.sortInMemory(n, all, out)
}

func (in *sortInput) drop() {
	in.arena.Free()
	in.held.Release()
	in.pieces, in.bytes = nil, 0
}

func concatColumn(a *column.Arena, t *column.Type, pieces []sortPiece, index int) *column.Vector {
	vectors := make([]*column.Vector, len(pieces))
	for i, piece := range pieces {
		vectors[i] = piece.Columns[index]
	}
	return column.Concat(a, t, vectors...)
}

func concatPieces(a *column.Arena, types []*column.Type, pieces []sortPiece) (all column.Batch) {
	for i, t := range types {
		all.Columns = append(all.Columns, concatColumn(a, t, pieces, i))
	}
	for _, piece := range pieces {
		all.Rows += piece.Rows
	}
	return all
}

func (x *executor) sortInMemory(n *plan.Sort, inputs []*sortInput, out Consumer) error {
	var pieces []sortPiece
	for _, in := range inputs {
		pieces = append(pieces, in.pieces...)
	}
	slices.SortStableFunc(pieces, func(a, b sortPiece) int { return a.position.Compare(b.position) })
	types, all := n.Types(), concatPieces(nil, nil, pieces)
	all.Columns = make([]*column.Vector, len(types))
	threads := all.Rows/rowsPerThread + 1
	err := x.each(len(types), threads, func(_ *Thread, i int) error {
		all.Columns[i] = concatColumn(nil, types[i], pieces, i)
		return nil
	})
	if err != nil {
		return err
	}
	order, err := x.sortInParallel(sortKeys(n.Keys, all), all.Rows)
	if err != nil {
		return err
	}
	if n.Limit > 0 {
		order = order[:min(uint64(len(order)), n.Limit)]
	}
	return x.each((len(order)+column.BatchRows-1)/column.BatchRows, threads, func(t *Thread, i int) error {
		return out(t, all.Gather(t.Arena, order[i*column.BatchRows:min((i+1)*column.BatchRows, len(order))]))
	})
}

// sortInParallel divides the rows at evenly spaced values from a sample, and sorts each share on its own.
func (x *executor) sortInParallel(keys []column.SortKey, rows int) ([]uint32, error) {
	const sampleRows = 1024
	shares := min(len(x.threads), rows/(4*rowsPerThread))
	if shares < 2 {
		return column.SortOrder(nil, keys, rows), nil
	}
	sample := make([]uint32, sampleRows)
	for i := range sample {
		sample[i] = uint32(i * rows / sampleRows)
	}
	column.SortRows(nil, keys, sample)
	shareOf := make([]uint16, rows) // counted from the last
	err := x.each((rows+column.BatchRows-1)/column.BatchRows, shares, func(t *Thread, i int) error {
		from, to := i*column.BatchRows, min((i+1)*column.BatchRows, rows)
		piece, bound := slices.Clone(keys), make([]*column.Vector, len(keys))
		for share := 1; share < shares; share++ {
			for k, key := range keys {
				piece[k].Values, bound[k] = key.Values.Slice(from, to), key.Values.Repeat(int(sample[share*sampleRows/shares]), 1)
			}
			for _, row := range column.RowsBefore(t.Arena, piece, bound, to-from) {
				shareOf[from+int(row)]++
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for row, share := range shareOf {
		shareOf[row] = uint16(shares-1) - share
	}
	order, starts := groupRows(nil, shareOf, shares)
	return order, x.each(shares, shares, func(_ *Thread, share int) error {
		column.SortRows(nil, keys, order[starts[share]:starts[share+1]])
		return nil
	})
}

// groupRows returns the rows in order of their bucket, and where each bucket starts among them.
func groupRows[T uint8 | uint16 | uint32](a *column.Arena, bucketOf []T, buckets int) (order, starts []uint32) {
	order, starts = column.Alloc[uint32](a, len(bucketOf)), make([]uint32, buckets+2)
	next := starts[1:]
	for _, bucket := range bucketOf {
		next[int(bucket)+1]++
	}
	for i := range buckets {
		next[i+1] += next[i]
	}
	for row, bucket := range bucketOf {
		order[next[bucket]] = uint32(row)
		next[bucket]++
	}
	return order, starts[:buckets+1]
}
