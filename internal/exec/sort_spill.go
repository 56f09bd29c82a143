package exec

import (
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan"
)

// spilledRows is how many rows of each sorted run are in memory while the runs are merged.
const spilledRows = 2048

// spillSorted writes the rows that a thread holds as one sorted run.
func (x *executor) spillSorted(t *Thread, n *plan.Sort, in *sortInput) (err error) {
	defer in.drop()
	if in.file == nil {
		if in.file, err = x.newSpillFile(); err != nil {
			return err
		}
	}
	all := concatPieces(&in.arena, n.Types(), in.pieces)
	var run []spilled
	for rows := range slices.Chunk(column.SortOrder(&in.arena, sortKeys(n.Keys, all), all.Rows), spilledRows) {
		mark := t.Arena.Mark()
		place, err := in.file.write(t.Arena, all.Gather(t.Arena, rows))
		if err != nil {
			return err
		}
		run = append(run, place)
		t.Arena.Rewind(mark)
	}
	in.runs = append(in.runs, run)
	return nil
}

// runReader is what is left of a sorted run.
type runReader struct {
	head column.Batch
	rest []spilled
}

func (x *executor) mergeSpilled(n *plan.Sort, inputs []*sortInput, out Consumer) error {
	err := x.each(len(inputs), len(inputs), func(t *Thread, i int) error { return x.spillSorted(t, n, inputs[i]) })
	if err != nil {
		return err
	}
	var readers []*runReader
	for _, in := range inputs {
		for _, run := range in.runs {
			readers = append(readers, &runReader{rest: run})
		}
	}
	types := n.Types()
	return x.serially(func(t *Thread) error {
		for {
			readers = slices.DeleteFunc(readers, func(r *runReader) bool { return r.head.Rows == 0 && len(r.rest) == 0 })
			if len(readers) == 0 {
				return nil
			}
			if err := x.emit(t, out, func() (column.Batch, error) { return mergeHeads(t.Arena, n.Keys, types, readers) }); err != nil {
				return err
			}
		}
	})
}

// mergeHeads takes, sorted, the rows up to the earliest point where some run must be read further.
func mergeHeads(a *column.Arena, keys []plan.SortKey, types []*column.Type, readers []*runReader) (column.Batch, error) {
	compare := func(x column.Batch, i int, y column.Batch, j int) int {
		for _, key := range keys {
			if order := key.Compare(x.Columns[key.Column], i, y.Columns[key.Column], j); order != 0 {
				return order
			}
		}
		return 0
	}
	var bound column.Batch
	for _, r := range readers {
		if r.head.Rows < spilledRows/2 && len(r.rest) > 0 {
			more, err := r.rest[0].read(a, types)
			if err != nil {
				return column.Batch{}, err
			}
			pieces := []sortPiece{{Batch: r.head}, {Batch: more}}
			r.head, r.rest = concatPieces(nil, types, pieces[column.Flag(r.head.Rows == 0):]), r.rest[1:]
		}
		if bound.Rows == 0 || compare(r.head, r.head.Rows-1, bound, bound.Rows-1) < 0 {
			bound = r.head
		}
	}
	taken := make([]sortPiece, len(readers))
	for i, r := range readers {
		head := r.head
		count := sort.Search(head.Rows, func(row int) bool { return compare(head, row, bound, bound.Rows-1) > 0 })
		taken[i].Batch, r.head = head.Slice(0, count), head.Slice(count, head.Rows)
	}
	all := concatPieces(a, types, taken)
	return all.Gather(a, column.SortOrder(a, sortKeys(keys, all), all.Rows)), nil
}
