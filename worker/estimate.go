package worker

import (
	"context"

	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
)

// estimate does a scan's skipping, and reads no rows.
func (t *task) estimate(ctx context.Context, j *job.Estimate) (*job.Result, error) {
	rows, err := table.Open(ctx, t.store, t.snapshot, &t.job.Session, j.Scan.Root.(*plan.Scan))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	stats := rows.Stats()
	return &job.Result{Estimated: &job.Estimated{Parts: stats.Parts, Stages: stats.Stages, Rows: rows.Rows()}}, nil
}
