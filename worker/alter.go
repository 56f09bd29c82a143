package worker

import (
	"context"

	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/check"
)

func (t *task) try(ctx context.Context, j *job.Try) (*job.Result, error) {
	target, parts, err := t.targetParts(j.Target, j.Parts)
	if err != nil {
		return nil, err
	}
	next, err := table.Compile(j.Next)
	if err != nil {
		return nil, err
	}
	stale, err := check.Change(ctx, target, &t.job.Session, next, parts)
	return &job.Result{Stale: stale}, err
}
