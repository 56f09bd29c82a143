package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
)

// Move asks for parts to be in a tier.
type Move struct {
	Table catalog.TableID
	To    catalog.Tier
	// Choose returns the parts. It is asked again if one is merged away during the move.
	Choose func(*catalog.Table) ([]*catalog.Part, error)
	// Background makes one try, and lets merges go on.
	Background bool
}

// Move copies parts to a tier, and then swaps their locations in one commit. Their rows keep their
// numbers, so writes go on meanwhile.
func (w *Writer) Move(ctx context.Context, statement Statement, request Move) (uint64, error) {
	if !request.Background {
		defer w.Merges.Hold(request.Table)()
	}
	for {
		result, err := w.catalog.Run(ctx, statement.Snapshot, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
			return w.planMove(ctx, statement, request, attempt)
		})
		if err != nil || result.Outcome != catalog.DropJob || request.Background {
			return commitOf(result, err)
		}
		statement.Snapshot = result.Snapshot
	}
}

func (w *Writer) planMove(ctx context.Context, statement Statement, request Move, attempt catalog.Attempt) (*catalog.Transaction, error) {
	t, _, err := table.Find(attempt.Snapshot, request.Table)
	if err != nil {
		return nil, err
	}
	parts, err := request.Choose(t)
	if parts = slices.DeleteFunc(parts, func(p *catalog.Part) bool { return p.Tier == request.To }); len(parts) == 0 {
		return nil, err
	}
	tx := attempt.Begin("move")
	tx.Moves = make([]catalog.Move, len(parts))
	atOnce := 4
	if request.Background {
		atOnce = 1
	}
	return tx, table.Each(ctx, len(parts), atOnce, func(ctx context.Context, i int) error {
		j := statement.job(attempt.Snapshot, t.ID)
		j.Affinity, j.Queued = uint64(parts[i].ID), request.Background
		j.Move = &job.Move{Target: job.Target{Table: t.ID, First: attempt.First}, Part: parts[i].ID, To: request.To}
		result, err := w.workers.Run(ctx, j, job.Streams{})
		if err == nil {
			tx.Moves[i] = catalog.Move{Table: t.ID, Part: parts[i].ID, To: result.Moved}
		}
		return err
	})
}
