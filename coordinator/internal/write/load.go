package write

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/format/debezium"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
)

// Load is some files or messages of a pipe.
type Load struct {
	Table catalog.TableID
	// Inputs are planned on the statement's snapshot.
	Inputs []job.Input
	// Staged is told what became of each input, and whether any rows reached a keyed table. It
	// returns the rider that enters them in the ledger.
	Staged func(inserted []job.Inserted, keyed bool) (catalog.Rider, error)
}

// Load inserts the inputs in one commit, which it makes even if they have no rows.
func (w *Writer) Load(ctx context.Context, statement Statement, load Load) error {
	t, schema, err := table.Find(statement.Snapshot, load.Table)
	if err != nil {
		return err
	}
	if err := w.Merges.Throttle(ctx, t, schema.Settings.PartsToDelayInsert); err != nil {
		return err
	}
	defer w.Merges.Loading(t.ID)()
	statement.Session, statement.spread = withChangeColumns(statement.Session, schema), rand.Uint64()
	inserts := make([]*insert, len(load.Inputs))
	for i, input := range load.Inputs {
		input.Session, input.Snapshot = *statement.Session, statement.Snapshot.Commit
		inserts[i] = &insert{Statement: statement, table: t.ID, input: input}
	}
	for on, stagings := statement.Snapshot, 1; ; on, stagings = w.catalog.Current(), stagings+1 {
		s, result, err := w.runInsert(ctx, on, nil, inserts)
		if err != nil {
			return err
		}
		rider, err := load.Staged(result.Inserted, s.keyed)
		if err != nil {
			return err
		}
		s.spread = 0
		if _, err = w.commit(catalog.WithRider(ctx, rider), s); !errors.Is(err, errStale) || stagings == maxStagings {
			return err
		}
	}
}

// withChangeColumns returns a session in which change events fill a table's version and is_deleted.
func withChangeColumns(session *function.Session, schema *table.Schema) *function.Session {
	if schema.Version == nil {
		return session
	}
	changed, deleted := *session, ""
	if schema.IsDeleted != nil {
		deleted = schema.Columns[schema.IsDeleted.Index].Name
	}
	changed.Settings = debezium.For(session.Settings, schema.Columns[schema.Version.Index].Name, deleted)
	return &changed
}
