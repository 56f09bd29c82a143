package optimize

import (
	"math"

	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// Counted is a [plan.Relation] that knows roughly how many rows it has, without reading them.
type Counted interface{ RowCount() int64 }

// holdSmallerSide swaps the sides of a join whose right one, which is held in memory, is surely
// much the larger. Small joins are left as written, and keep the order of their left rows.
func holdSmallerSide(join *plan.Join) plan.Node {
	const fewestRows = 100_000
	_, leftMost := rowBounds(join.Left)
	rightLeast, _ := rowBounds(join.Right)
	if join.Strictness != plan.All || len(join.Keys) == 0 || rightLeast < fewestRows || rightLeast/2 < leftMost {
		return join
	}
	leftWidth, rightWidth := len(join.Left.Types()), len(join.Right.Types())
	moved := func(i int) int { return (i + rightWidth) % (leftWidth + rightWidth) }
	swapped := &plan.Join{
		Left: join.Right, Right: join.Left,
		Kind: [...]plan.JoinKind{plan.Inner: plan.Inner, plan.Left: plan.Right, plan.Right: plan.Left, plan.Full: plan.Full}[join.Kind],
		Keys: mapped(join.Keys, func(key plan.JoinKey) plan.JoinKey {
			return plan.JoinKey{Left: key.Right, Right: key.Left, NullSafe: key.NullSafe}
		}),
		Conditions: mapped(join.Conditions, func(e *expr.Expr) *expr.Expr { return e.Renumber(moved) }),
	}
	return pick(swapped, mapped(sequence(leftWidth+rightWidth), moved))
}

// rowBounds returns the fewest and the most rows that a node can produce.
func rowBounds(node plan.Node) (least, most uint64) {
	switch n := node.(type) {
	case *plan.Scan:
		if counted, ok := n.Relation.(Counted); ok && len(n.Filter) > 0 {
			return 0, uint64(counted.RowCount())
		} else if ok {
			return uint64(counted.RowCount()), uint64(counted.RowCount())
		}
	case *plan.Numbers:
		return n.Count, n.Count
	case *plan.Values:
		for _, batch := range n.Batches {
			most += uint64(batch.Rows)
		}
		return most, most
	case *plan.Project:
		return rowBounds(n.Input)
	case *plan.Limit:
		if n.Ties == nil {
			return 0, n.Count
		}
	case *plan.Filter, *plan.LimitBy, *plan.Sort:
		_, most = rowBounds(*n.Inputs()[0])
		return 0, most
	}
	return 0, math.MaxUint64
}
