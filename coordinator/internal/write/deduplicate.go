package write

import (
	"context"
	"math"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Deduplicate deletes each row of the selected parts that equals an earlier one in some columns, or with none in all.
func (w *Writer) Deduplicate(ctx context.Context, statement Statement, id catalog.TableID, within table.Selection, by []string) (uint64, error) {
	return commitOf(w.Transact(ctx, statement, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		t, schema, err := table.Find(attempt.Snapshot, id)
		if err != nil {
			return nil, err
		}
		compared, err := comparedColumns(schema, by)
		parts := within.Among(t.Parts())
		// Those engines leave one row for each sort key anyway, and the others' equal rows each count.
		if err != nil || len(parts) == 0 || schema.Folding != nil || schema.Engine == table.Replacing {
			return nil, err
		}
		rows := schema.ScanOf(compared, scan.LocatorColumn)
		rows.Relation = &table.Relation{Table: id, Name: t.Name.String(), Parts: table.IDs(parts), Ordered: true}
		repeats := &plan.LimitBy{Input: rows, Keys: schema.StoredPositions()[:len(compared)], Offset: 1, Count: math.MaxInt64}
		j := statement.job(attempt.Snapshot, id)
		j.Delete = &job.Delete{Target: job.Target{Table: id, First: attempt.First}, Search: job.Search{
			Table: id, Parts: table.IDs(parts), Rows: job.Plan{Root: &plan.Project{Input: repeats, Exprs: []*expr.Expr{expr.Column(len(compared), column.UInt64)}}},
		}}
		result, err := w.workers.Run(ctx, j, job.Streams{Progress: statement.Progress})
		if err != nil || len(result.Writes[0].Delete) == 0 {
			return nil, err
		}
		tx := attempt.Begin("deduplicate")
		tx.Writes = result.Writes
		tx.Write(id).Depends.AllRows = true // or a row that is kept could be deleted meanwhile
		return tx, nil
	}))
}

func comparedColumns(schema *table.Schema, names []string) (positions []int, _ error) {
	if len(names) == 0 {
		return schema.StoredPositions(), nil
	}
	for _, name := range names {
		position, err := schema.Position(name)
		if err != nil || position >= schema.Stored {
			return nil, fault.New(fault.ThereIsNoColumn, "DEDUPLICATE BY takes stored columns, and %s is not one", name)
		}
		if !slices.Contains(positions, position) {
			positions = append(positions, position)
		}
	}
	for _, key := range expr.Columns(slices.Concat(schema.PartitionKey, schema.SortKey)...) {
		if !slices.Contains(positions, key) {
			return nil, fault.New(fault.ThereIsNoColumn, "DEDUPLICATE BY must include every column of the sort and partition keys, and lacks %s", schema.Columns[key].Name)
		}
	}
	return positions, nil
}
