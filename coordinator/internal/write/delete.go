package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Condition binds a WHERE clause over a table's columns, as [bind.Binder.ExpressionOver] does. Its
// subqueries read the snapshot. It is called again for each attempt.
type Condition func(snapshot *catalog.Snapshot, columns []bind.Column) (*expr.Expr, error)

// Delete deletes the rows of the selected parts that meet a condition.
func (w *Writer) Delete(ctx context.Context, statement Statement, id catalog.TableID, within table.Selection, where Condition) (uint64, error) {
	var previous *expr.Expr
	return commitOf(w.catalog.Run(ctx, statement.Snapshot, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		t, schema, err := table.Find(attempt.Snapshot, id)
		if err != nil {
			return nil, err
		}
		columns := schema.Readable()
		condition, err := where(attempt.Snapshot, columns)
		if err != nil {
			return nil, err
		}
		if kind := condition.Type; !kind.IsInteger() && !kind.IsFloat() && kind.Kind != column.KindNothing {
			return nil, fault.New(fault.IllegalTypeOfColumnForFilter, "The condition of a DELETE must be a number, and cannot be %s", kind)
		}
		// What an attempt found is of use only if the subqueries still give what they gave.
		var found *job.Found
		if previous != nil && previous.Equal(condition) {
			found = foundBy(attempt)
		}
		previous = condition
		relation := &table.Relation{Table: id, Name: t.Name.String(), Parts: table.IDs(within.Among(found.Among(t)))}
		if len(relation.Parts) == 0 {
			return nil, nil
		}
		j := statement.job(attempt.Snapshot, id)
		j.Delete = &job.Delete{Target: job.Target{Table: id, First: attempt.First}, Search: job.Plan{Root: search(schema, relation, columns, condition)}}
		result, err := w.workers.Run(ctx, j, job.Streams{Progress: statement.Progress})
		if err != nil || len(result.Writes[0].Delete) == 0 {
			return nil, err
		}
		tx := attempt.Begin("delete")
		tx.Writes = result.Writes
		tx.Write(id).Depends.Searched = scopeOf(within)
		return tx, nil
	}))
}

// search returns a scan of the locators of the rows that meet a condition over some columns.
func search(schema *table.Schema, relation *table.Relation, columns []bind.Column, condition *expr.Expr) *plan.Scan {
	node, read := schema.ScanOf(nil, scan.LocatorColumn), expr.Columns(condition)
	for _, position := range read {
		node.Columns = append(node.Columns, plan.ScanColumn{Name: columns[position].Name, Type: columns[position].Type})
	}
	node.Relation = relation
	node.Filter = expr.Conjuncts(condition.Renumber(func(position int) int { return 1 + slices.Index(read, position) }))
	return node
}

func scopeOf(selection table.Selection) *catalog.Scope {
	if selection.Partition == "" {
		return &catalog.Scope{}
	}
	return &catalog.Scope{Partitions: []string{selection.Partition}}
}

// Truncate deletes every row of a table.
func (w *Writer) Truncate(ctx context.Context, statement Statement, id catalog.TableID) (uint64, error) {
	return w.remove(ctx, statement, "truncate", id, table.Selection{})
}

// DropPartition deletes the selected parts, with their tombstones.
func (w *Writer) DropPartition(ctx context.Context, statement Statement, id catalog.TableID, selection table.Selection) (uint64, error) {
	return w.remove(ctx, statement, "drop partition", id, selection)
}

func (w *Writer) remove(ctx context.Context, statement Statement, operation string, id catalog.TableID, selection table.Selection) (uint64, error) {
	return commitOf(w.catalog.Run(ctx, statement.Snapshot, func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		t, _, err := table.Find(attempt.Snapshot, id)
		if err != nil {
			return nil, err
		}
		parts, err := selection.Of(t)
		if len(parts) == 0 {
			return nil, err
		}
		tx := attempt.Begin(operation)
		write := tx.Write(id)
		write.Remove, write.Depends.Searched = table.IDs(parts), scopeOf(selection)
		return tx, nil
	}))
}
