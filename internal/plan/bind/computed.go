package bind

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
)

// Computed is a relation whose rows are made while binding, once it is known which of them a
// query needs. The finished plan holds the rows in its place.
type Computed interface {
	plan.Relation
	// Compute returns exactly the rows and columns that a scan asks for, on the heap.
	Compute(scan *plan.Scan) (column.Batch, error)
}

// finish returns a plan that is ready to run.
func (s *scope) finish(root plan.Node) plan.Node {
	root = optimize.Plan(s.session, root)
	compute(&root)
	return root
}

func compute(node *plan.Node) {
	if scan, ok := (*node).(*plan.Scan); ok {
		if relation, ok := scan.Relation.(Computed); ok {
			*node = &plan.Values{Columns: scan.Types(), Batches: []column.Batch{must(relation.Compute(scan))}}
		}
	}
	for _, input := range (*node).Inputs() {
		compute(input)
	}
}
