package write

import (
	"context"
	"io"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
)

var partialUpdate = settings.Bool("partial_update", false,
	"Make an INSERT into a keyed table keep, of a row that exists, the columns that it does not give.")

// patch carries out a partial upsert. Its rows depend on the stored ones, so each attempt makes them anew from its input.
func (w *Writer) patch(in *insert) (uint64, error) {
	// A slow client must not hold up the table's other upserts.
	if in.spool != nil {
		if _, err := io.Copy(io.Discard, in.spool.fromStart()); err != nil {
			return 0, format.ReadFailure(err)
		}
	}
	in.input.Partial = true
	return w.upserts.join(in.table, &staged{ticket: in.ticket, alone: func(ctx context.Context) (uint64, error) {
		var counts job.Inserted
		statement := in.Statement
		statement.Snapshot = w.catalog.Current()
		result, err := w.Transact(ctx, statement, func(ctx context.Context, attempt catalog.Attempt) (_ *catalog.Transaction, err error) {
			if counts = (job.Inserted{}); in.isSettled(attempt.Snapshot) {
				return nil, nil
			}
			tx := attempt.Begin("upsert")
			if in.token.Value != "" {
				tx.Tokens = []catalog.Token{in.token}
			}
			counts, err = w.fill(ctx, attempt.Snapshot, tx, in)
			return tx, err
		})
		if result.Outcome == catalog.Accepted {
			in.count(counts)
		}
		return commitOf(result, err)
	}})
}
