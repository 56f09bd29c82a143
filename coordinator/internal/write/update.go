package write

import (
	"context"
	"fmt"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// Assignment is one column = value of an UPDATE.
type Assignment struct {
	Column string
	Value  Expression
}

// Update replaces the rows of the selected parts that meet a condition. Every value reads the old row.
func (w *Writer) Update(ctx context.Context, statement Statement, id catalog.TableID, within table.Selection, set []Assignment, where Expression) (uint64, error) {
	return w.rewriteRows(ctx, statement, "update", id, within, where, func(snapshot *catalog.Snapshot, schema *table.Schema, j *job.Delete) ([]*expr.Expr, error) {
		assigned, err := assignedColumns(schema, set)
		if err != nil {
			return nil, err
		}
		derived := schema.Derived(assigned)
		if j.Moves, err = checkKeys(schema, slices.Concat(assigned, derived)); err != nil {
			return nil, err
		}
		j.Rewritten = schema.StoredBut(derived)
		columns, values := schema.Readable(), make([]*expr.Expr, len(j.Rewritten))
		for i, position := range j.Rewritten {
			c := &schema.Columns[position]
			values[i] = expr.Column(slices.IndexFunc(columns, func(other bind.Column) bool { return other.Name == c.Name }), c.Type)
			if at := slices.Index(assigned, position); at >= 0 {
				if values[i], err = set[at].Value(snapshot, columns); err == nil {
					values[i], err = expr.Cast(statement.Session, values[i], c.Type)
				}
			}
			if err != nil {
				return nil, fmt.Errorf("the new value of column %s: %w", c.Name, err)
			}
		}
		return values, nil
	})
}

func assignedColumns(schema *table.Schema, set []Assignment) (positions []int, _ error) {
	for _, assignment := range set {
		position, err := schema.Position(assignment.Column)
		if err != nil {
			return nil, err
		}
		switch c := &schema.Columns[position]; {
		case slices.Contains(positions, position):
			return nil, fault.New(fault.MultipleAssignmentsToColumn, "Column %s is assigned more than once", c.Name)
		case c.Hidden:
			return nil, fault.New(fault.CannotUpdateColumn, "Cannot UPDATE the hidden column %s", c.Name)
		case position >= schema.Stored || c.Kind == sql.MaterializedColumn:
			return nil, fault.New(fault.CannotUpdateColumn, "Cannot UPDATE column %s, which is %s", c.Name, c.Kind)
		}
		positions = append(positions, position)
	}
	return positions, nil
}

// checkKeys refuses to change a column that identifies a row. It reports whether a changed row could meet another with its key.
func checkKeys(schema *table.Schema, changed []int) (moves bool, _ error) {
	changes := func(key ...*expr.Expr) (name string) {
		for _, position := range expr.Columns(key...) {
			if slices.Contains(changed, position) {
				name = schema.Columns[position].Name
			}
		}
		return name
	}
	if schema.Engine == table.Unique {
		if name := changes(schema.UniqueKey...); name != "" {
			return false, fault.New(fault.CannotUpdateColumn, "Cannot UPDATE column %s, which is part of the UNIQUE KEY", name)
		}
		return schema.KeysPerPartition() && changes(schema.PartitionKey...) != "", nil
	}
	if name := changes(slices.Concat(schema.PartitionKey, schema.SortKey, []*expr.Expr{schema.Version})...); name != "" {
		return false, fault.New(fault.CannotUpdateColumn, "Cannot UPDATE key column %s in a table without a UNIQUE KEY", name)
	}
	return false, nil
}
