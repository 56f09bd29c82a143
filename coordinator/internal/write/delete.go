package write

import (
	"context"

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

// Expression binds an expression over a table's columns, as [bind.Binder.ExpressionOver] does. Its
// subqueries read the snapshot. It is called again for each attempt.
type Expression func(snapshot *catalog.Snapshot, columns []bind.Column) (*expr.Expr, error)

// condition binds a WHERE clause.
func (e Expression) condition(snapshot *catalog.Snapshot, columns []bind.Column) (*expr.Expr, error) {
	condition, err := e(snapshot, columns)
	if err != nil {
		return nil, err
	}
	if kind := condition.Type; !kind.IsInteger() && !kind.IsFloat() && kind.Kind != column.KindNothing {
		return nil, fault.New(fault.IllegalTypeOfColumnForFilter, "The condition after WHERE must be a number, and cannot be %s", kind)
	}
	return condition, nil
}

// Delete deletes the rows of the selected parts that meet a condition.
func (w *Writer) Delete(ctx context.Context, statement Statement, id catalog.TableID, within table.Selection, where Expression) (uint64, error) {
	return w.rewriteRows(ctx, statement, "delete", id, within, where, nil)
}

// successor returns the values, over the table's readable columns, of the row that takes the place
// of one that is deleted, and describes them in the job.
type successor func(snapshot *catalog.Snapshot, schema *table.Schema, j *job.Delete) ([]*expr.Expr, error)

// rewriteRows deletes the rows that meet a condition, and adds their successors if that is not nil.
func (w *Writer) rewriteRows(ctx context.Context, statement Statement, operation string, id catalog.TableID, within table.Selection, where Expression, next successor) (uint64, error) {
	var previous *expr.Expr
	return commitOf(w.Transact(ctx, statement, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		t, schema, err := table.Find(attempt.Snapshot, id)
		if err != nil {
			return nil, err
		}
		j, columns := statement.job(attempt.Snapshot, id), schema.Readable()
		j.Delete = &job.Delete{Target: job.Target{Table: id, First: attempt.First}}
		condition, err := where.condition(attempt.Snapshot, columns)
		var values []*expr.Expr
		if err == nil && next != nil {
			values, err = next(attempt.Snapshot, schema, j.Delete)
		}
		if err != nil {
			return nil, err
		}
		// What an attempt found is of use only if the subqueries still give what they gave.
		var found *job.Found
		if previous != nil && previous.Equal(condition) {
			found = foundBy(attempt)
		}
		previous = condition
		if j.Delete.Search = *search(t, within.Among(found.Among(t)), columns, condition, values); len(j.Delete.Search.Parts) == 0 {
			return nil, nil
		}
		result, err := w.workers.Run(ctx, j, job.Streams{Progress: statement.Progress})
		if err != nil || len(result.Writes[0].Delete) == 0 {
			return nil, err
		}
		tx := attempt.Begin(operation)
		tx.Writes = result.Writes
		tx.Write(id).Depends.Searched = scopeOf(within)
		return tx, nil
	}))
}

// search finds the rows of some parts that meet a condition, and computes any values for each. Both read the columns.
func search(t *catalog.Table, parts []*catalog.Part, columns []bind.Column, condition *expr.Expr, values []*expr.Expr) *job.Search {
	relation := &table.Relation{Table: t.ID, Name: t.Name.String(), Parts: table.IDs(parts)}
	node, exprs := table.ScanFor(relation, []string{scan.LocatorColumn}, columns, append([]*expr.Expr{condition}, values...)...)
	if node.Filter, exprs[0] = expr.Conjuncts(exprs[0]), expr.Column(0, column.UInt64); len(values) == 0 {
		node.Output = 1
	}
	return &job.Search{Table: t.ID, Parts: relation.Parts, Rows: job.Plan{Root: &plan.Project{Input: node, Exprs: exprs}}}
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
	return commitOf(w.Transact(ctx, statement, func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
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
