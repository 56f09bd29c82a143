package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
)

// StaleError names parts that must be rewritten, by [Writer.Refresh], before another definition reads them rightly.
type StaleError struct {
	Table catalog.TableID
	Parts []catalog.PartID
}

func (e *StaleError) Error() string { return "Old parts of the table kept needing to be rewritten" }

// Trial tries a new definition of a table on its parts, over the attempts of one statement.
type Trial struct {
	// The parts added up to a commit were found to fit, when the table had that id and version.
	table            catalog.TableID
	version, through uint64
}

// Try makes a transaction depend on the selected rows of a table fitting another definition. It fails
// if they do not, or with a [*StaleError].
func (w *Writer) Try(ctx context.Context, statement Statement, trial *Trial, tx *catalog.Transaction, t *catalog.Table, within table.Selection, next *catalog.Definition) error {
	before, err := table.Of(t)
	if err != nil {
		return err
	}
	after, err := table.Compile(next)
	if err != nil || len(before.Altered(after)) == 0 {
		return err
	}
	// A merge matters too: its output may lack a column that its inputs stored, and so read the new default.
	parts, depends := within.Among(t.Parts()), &tx.Write(t.ID).Depends
	depends.Searched = scopeOf(within)
	for _, p := range parts {
		depends.Rows = append(depends.Rows, catalog.RowSet{Part: p.ID})
	}
	if trial.table != t.ID || trial.version != t.Version {
		*trial = Trial{table: t.ID, version: t.Version}
	}
	parts = slices.DeleteFunc(parts, func(p *catalog.Part) bool { return p.Added <= trial.through })
	if len(parts) > 0 {
		j := statement.job(statement.Snapshot, t.ID)
		j.Try = &job.Try{Target: job.Target{Table: t.ID}, Next: next, Parts: table.IDs(parts)}
		result, err := w.workers.Run(ctx, j, job.Streams{Progress: statement.Progress})
		if err != nil {
			return err
		}
		if len(result.Stale) > 0 {
			return &StaleError{Table: t.ID, Parts: result.Stale}
		}
	}
	trial.through = statement.Snapshot.Commit
	return nil
}

// Refresh rewrites stale parts with the columns and types that their table has now. No query can tell.
func (w *Writer) Refresh(ctx context.Context, statement Statement, stale *StaleError) error {
	_, err := w.merge(ctx, statement, merge.Request{Table: stale.Table, Omit: table.Omission{Sparseness: true}}, func(t *catalog.Table) (groups [][]*catalog.Part, _ error) {
		for _, id := range stale.Parts {
			if p := t.Part(id); p != nil {
				groups = append(groups, []*catalog.Part{p})
			}
		}
		return groups, nil
	})
	return err
}
