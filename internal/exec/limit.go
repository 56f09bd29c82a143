package exec

import (
	"errors"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan"
)

func (x *executor) runLimit(n *plan.Limit, out Consumer) error {
	if n.Count == 0 {
		return nil
	}
	enough := errors.New("the limit is reached") // this limit's own, which no other stops at
	skip, wanted := n.Offset, n.Count
	var last column.Batch // the row that others may tie with
	err := x.run(n.Input, func(t *Thread, batch column.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		from := int(min(skip, uint64(batch.Rows)))
		to := from + int(min(wanted, uint64(batch.Rows-from)))
		skip, wanted = skip-uint64(from), wanted-uint64(to-from)
		if wanted == 0 && n.Ties != nil {
			keys := batch.Pick(n.Ties)
			if last.Rows == 0 {
				last = keys.Slice(to-1, to).Keep(nil)
			}
			for to < batch.Rows && sameRow(keys, to, last, 0) {
				to++
			}
		}
		if from < to {
			if err := out(t, batch.Slice(from, to)); err != nil {
				return err
			}
		}
		if wanted == 0 && (n.Ties == nil || to < batch.Rows) {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

func sameRow(a column.Batch, i int, b column.Batch, j int) bool {
	for k, v := range a.Columns {
		if column.Compare(v, i, b.Columns[k], j) != 0 {
			return false
		}
	}
	return true
}

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}
