package worker

import (
	"context"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

// open reads a relation of one of the kinds that a plan can bring to a worker.
func (t *task) open(_ context.Context, scan *plan.Scan) (column.Source, error) {
	return nil, fault.New(fault.LogicalError, "A worker cannot read %s", scan.Relation)
}
