package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// Optimize merges the selected parts of each partition into one. With final it also rewrites a
// partition's only part, unless that is a merge's output and has no deleted row.
func (w *Writer) Optimize(ctx context.Context, statement Statement, id catalog.TableID, selection table.Selection, final bool) (uint64, error) {
	t, _, err := table.Find(statement.Snapshot, id)
	if err != nil {
		return 0, err
	}
	// Rows written after the statement began are left alone, or it might never end.
	var newest uint64
	for _, p := range t.Parts() {
		newest = max(newest, p.MaxOrder)
	}
	return w.merge(ctx, statement, merge.Request{Table: id}, func(t *catalog.Table) (groups [][]*catalog.Part, _ error) {
		parts, err := selection.Of(t)
		for _, group := range merge.Whole(slices.DeleteFunc(parts, func(p *catalog.Part) bool { return p.MinOrder > newest })) {
			stale := final && group[0].Added <= statement.Snapshot.Commit && (group[0].Level == 0 || group[0].Mask.DeletedRows > 0)
			if len(group) > 1 || stale {
				groups = append(groups, group)
			}
		}
		return groups, err
	})
}

// Rewrite asks for parts to be written again, each by itself: without their deleted rows, and with
// all the columns and indexes that the table has now.
type Rewrite struct {
	Table  catalog.TableID
	Within table.Selection
	// OnlyDeleted leaves the parts alone that have no deleted row, as APPLY DELETED MASK does.
	OnlyDeleted bool
	// Materialize names the columns of MATERIALIZE COLUMN. Those that are MATERIALIZED are computed anew.
	Materialize []string
	// Clear names the columns that take their defaults.
	Clear []string
	// Omit is left out of the new parts.
	Omit table.Omission
	// Projection, if set, leaves the parts alone that already have that projection, or that lack it if it is omitted.
	Projection string
}

// Rewrite rewrites parts in one commit.
func (w *Writer) Rewrite(ctx context.Context, statement Statement, request Rewrite) (uint64, error) {
	_, schema, err := table.Find(statement.Snapshot, request.Table)
	if err != nil {
		return 0, err
	}
	merging := merge.Request{Table: request.Table, Omit: request.Omit}
	if merging.Recompute, err = recomputed(schema, request); err != nil {
		return 0, err
	}
	choose := func(snapshot *catalog.Snapshot) (groups [][]*catalog.Part, _ error) {
		t, schema, err := table.Find(snapshot, request.Table)
		if err == nil && len(merging.Recompute) > 0 {
			err = requireUnread(snapshot, t, merging.Recompute)
		}
		if err != nil {
			return nil, err
		}
		parts, err := request.Within.Of(t)
		for _, p := range parts {
			if request.concerns(schema, p) {
				groups = append(groups, []*catalog.Part{p})
			}
		}
		return groups, err
	}
	if len(merging.Recompute) > 0 {
		merging.Within, merging.Regroup = scopeOf(request.Within), choose
	}
	defer w.Merges.Hold(request.Table)()
	merging.Session, merging.Progress = statement.Session, statement.Progress
	for {
		merging.Snapshot = w.catalog.Current()
		if merging.Groups, err = choose(merging.Snapshot); err != nil || len(merging.Groups) == 0 {
			return merging.Snapshot.Commit, err
		}
		if commit, err := w.Merges.Run(ctx, merging); err != nil || commit != 0 {
			return commit, err
		}
	}
}

func (r Rewrite) concerns(schema *table.Schema, p *catalog.Part) bool {
	switch projection := schema.Projection(r.Projection); {
	case projection == nil:
		return !r.OnlyDeleted || p.Mask.DeletedRows > 0
	case r.Omit.Projection != "":
		return p.Projection(projection.Section) != nil
	default:
		return p.Projection(projection.Section) == nil || !projection.Serves(p) && p.Mask.DeletedRows > 0
	}
}

func recomputed(schema *table.Schema, request Rewrite) (recompute []string, _ error) {
	keys := expr.Columns(slices.Concat(schema.PartitionKey, schema.SortKey, schema.UniqueKey, []*expr.Expr{schema.Version, schema.IsDeleted})...)
	for _, name := range request.Clear {
		if position, err := schema.Position(name); err != nil || position >= schema.Stored || schema.Columns[position].Hidden || slices.Contains(keys, position) {
			return nil, fault.New(fault.AlterOfColumnIsForbidden, "Cannot clear column %s, which is in a key of the table or is not stored", name)
		}
		recompute = append(recompute, name)
	}
	for _, name := range request.Materialize {
		position, err := schema.Position(name)
		switch {
		case err != nil:
			return nil, err
		case position >= schema.Stored || schema.Columns[position].Default == nil:
			return nil, fault.New(fault.BadArguments, "Cannot materialize column %s, which is neither DEFAULT nor MATERIALIZED", name)
		case slices.Contains(keys, position):
			return nil, fault.New(fault.CannotUpdateColumn, "Cannot materialize column %s, which a key of the table uses", name)
		case schema.Columns[position].Kind == sql.MaterializedColumn:
			recompute = append(recompute, name)
		}
	}
	return recompute, nil
}

// merge commits the merges that choose asks for, until it asks for none.
func (w *Writer) merge(ctx context.Context, statement Statement, request merge.Request, choose func(*catalog.Table) ([][]*catalog.Part, error)) (uint64, error) {
	defer w.Merges.Hold(request.Table)()
	request.Session, request.Progress = statement.Session, statement.Progress
	for {
		request.Snapshot = w.catalog.Current()
		t, _, err := table.Find(request.Snapshot, request.Table)
		if err != nil {
			return 0, err
		}
		if request.Groups, err = choose(t); err != nil || len(request.Groups) == 0 {
			return request.Snapshot.Commit, err
		}
		if _, err := w.Merges.Run(ctx, request); err != nil {
			return 0, err
		}
	}
}

// Check reads the selected parts back, and returns the first damage that it finds.
func (w *Writer) Check(ctx context.Context, statement Statement, id catalog.TableID, selection table.Selection) (uint64, error) {
	t, _, err := table.Find(statement.Snapshot, id)
	if err != nil {
		return 0, err
	}
	parts, err := selection.Of(t)
	if err != nil {
		return 0, err
	}
	j := statement.job(statement.Snapshot, id)
	j.Check = &job.Check{Target: job.Target{Table: id}, Parts: table.IDs(parts)}
	_, err = w.workers.Run(ctx, j, job.Streams{Progress: statement.Progress})
	return statement.Snapshot.Commit, err
}
