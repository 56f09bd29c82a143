package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
)

// Transfer gives one table some parts of another. The two then share the objects.
type Transfer struct {
	From, To *catalog.Table
	Within   table.Selection
	// Replace drops the selected parts of To, and Move those of From.
	Replace, Move bool
	Trial         *Trial
}

// Transfer adds a transfer to a transaction that is planned on the statement's snapshot, and that
// may create the receiving table. In a keyed one the rows are upserted. It may fail with a [*StaleError].
func (w *Writer) Transfer(ctx context.Context, statement Statement, tx *catalog.Transaction, request Transfer) error {
	from, to := request.From, request.To
	adoption, err := table.Adopt(from.Definition, to.Definition)
	if err != nil {
		return fault.New(fault.CodeOf(err), "Table %s cannot take parts of %s: %w", to.Name, from.Name, err)
	}
	parts, err := request.Within.Of(from)
	if err != nil {
		return err
	}
	if err := w.Try(ctx, statement, request.Trial, tx, from, request.Within, adoption.Reading); err != nil {
		return err
	}
	source, target := tx.Write(from.ID), tx.Write(to.ID)
	source.Depends.Searched = scopeOf(request.Within)
	for _, p := range parts {
		source.Depends.Rows, target.Add = append(source.Depends.Rows, catalog.RowSet{Part: p.ID}), append(target.Add, adoption.Part(p))
	}
	if request.Move {
		source.Remove = table.IDs(parts)
	}
	if request.Replace {
		target.Remove, target.Depends.Searched = table.IDs(request.Within.Among(to.Parts())), scopeOf(request.Within)
	}
	if !adoption.Keyed || statement.Snapshot.TableByID(to.ID) == nil {
		return nil
	}
	staying := slices.DeleteFunc(table.IDs(to.Parts()), func(id catalog.PartID) bool { return slices.Contains(target.Remove, id) })
	return w.resolveAmong(ctx, statement, tx, target, staying)
}

// resolveAmong compares the parts that a write adds with some that the table has.
func (w *Writer) resolveAmong(ctx context.Context, statement Statement, tx *catalog.Transaction, write *catalog.Write, stored []catalog.PartID) error {
	j := statement.job(statement.Snapshot, write.Table)
	j.Resolve = &job.Resolve{
		Target: job.Target{Table: write.Table, First: tx.First}, Staged: []*catalog.Write{{Table: write.Table, Add: write.Add}},
		Earlier: &job.Found{Snapshot: statement.Snapshot.Commit, Parts: stored},
	}
	result, err := w.workers.Run(ctx, j, job.Streams{})
	if err != nil {
		return err
	}
	resolved := result.Writes[0]
	write.Add, write.Delete, write.Depends.Probed = resolved.Add, resolved.Delete, resolved.Depends.Probed
	write.Depends.Rows = append(write.Depends.Rows, resolved.Depends.Rows...)
	return nil
}

// Restore adds to a transaction the return of a table to what it was in an older snapshot.
func Restore(tx *catalog.Transaction, now *catalog.Table, then *catalog.Snapshot) error {
	old := then.TableByID(now.ID)
	if old == nil {
		return fault.New(fault.UnknownTable, "Table %s did not exist at commit %d; if another had its name, see UNDROP and the setting as_of_commit", now.Name, then.Commit)
	}
	tx.First = min(tx.First, then.Commit)
	if old.Version != now.Version {
		tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Alter, Table: now.ID, Definition: old.Definition})
	}
	write := tx.Write(now.ID)
	write.Remove, write.Depends.AllRows = table.IDs(now.Parts()), true
	for _, p := range old.Parts() {
		write.Add = append(write.Add, *p)
	}
	return nil
}
