package worker

import (
	"context"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// open reads a relation of one of the kinds that a plan can bring to a worker.
func (t *task) open(ctx context.Context, node *plan.Scan) (column.Source, error) {
	switch relation := node.Relation.(type) {
	case *table.Relation:
		return t.openTable(ctx, relation, node)
	case *table.ColumnSizes:
		return relation.Open(ctx, t.store, t.snapshot)
	case *external.Relation:
		return t.files().Open(ctx, relation, node, &t.job.Session, t.streams.Progress)
	case *pipe.Chunk:
		return t.piped.Scan(ctx, node, dynamic.DocumentColumn)
	case *external.Input:
		return t.openInput(relation, node)
	case *external.Random:
		return relation.Open(node)
	default:
		return nil, fault.New(fault.LogicalError, "A worker cannot read %s", node.Relation)
	}
}

func (t *task) openTable(ctx context.Context, relation *table.Relation, node *plan.Scan) (_ column.Source, err error) {
	snapshot := t.snapshot
	if relation.Commit != 0 {
		if snapshot, err = t.snapshotAt(ctx, relation.Commit); err != nil {
			return nil, err
		}
	}
	rows, err := table.Open(ctx, t.store, snapshot, &t.job.Session, node)
	if err != nil {
		return nil, err
	}
	stages := rows.Stats().Stages
	t.streams.Progress.Add(job.RowsToRead, rows.Rows())
	t.streams.Progress.Add(job.PartsRead, int64(stages[len(stages)-1].Parts))
	return &countedScan{Scan: rows, progress: t.streams.Progress, newPacer: t.newPacer}, nil
}

// countedScan adds what a scan reads to a job's progress.
type countedScan struct {
	*scan.Scan
	progress *job.Progress
	newPacer func() func()

	mu                    sync.Mutex
	granules, rows, bytes int64 // already added
}

func (s *countedScan) Cursor() column.Cursor {
	const countEvery = 32
	next, pace := s.Scan.Cursor(), s.newPacer()
	return func(a *column.Arena) (column.Batch, int, error) {
		pace()
		batch, sequence, err := next(a)
		if sequence%countEvery == countEvery-1 {
			s.count()
		}
		return batch, sequence, err
	}
}

func (s *countedScan) Close() {
	s.Scan.Close()
	s.count()
}

func (s *countedScan) count() {
	s.mu.Lock()
	defer s.mu.Unlock()
	granules, rows, bytes := s.Counts()
	s.progress.Add(job.GranulesRead, granules-s.granules)
	s.progress.Add(job.RowsRead, rows-s.rows)
	s.progress.Add(job.BytesRead, bytes-s.bytes)
	s.granules, s.rows, s.bytes = granules, rows, bytes
}
