package write

import (
	"context"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/view"
	"github.com/eskerdb/esker/internal/view/maintain"
)

// Transact plans a transaction and commits it, as [catalog.Catalog.Run] does, together with all that
// it means for views. Every change to a table's rows or definition must be made through it. It needs
// nothing of the planner: it compares the tables before and after, and has each maintained view follow
// the rows that went and came, or be rebuilt if its meaning has changed, or else refuses the transaction.
func (w *Writer) Transact(ctx context.Context, statement Statement, plan func(context.Context, catalog.Attempt) (*catalog.Transaction, error)) (catalog.Result, error) {
	return w.catalog.Run(ctx, statement.Snapshot, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		tx, err := plan(ctx, attempt)
		if tx == nil || err != nil {
			return nil, err
		}
		return tx, w.follow(ctx, statement, attempt.Snapshot, tx)
	})
}

// follow adds the changes to views that a transaction needs.
func (w *Writer) follow(ctx context.Context, statement Statement, snapshot *catalog.Snapshot, tx *catalog.Transaction) error {
	after, rebuild, err := view.Reconcile(snapshot, tx, statement.binders(snapshot))
	if err != nil {
		return err
	}
	views := maintain.Affected(after, tx.Writes, rebuild)
	if len(views) == 0 {
		return nil
	}
	j := statement.job(snapshot, views[0].Source.ID)
	j.Maintain = &job.Maintain{Transaction: tx, Rebuild: rebuild}
	result, err := w.workers.Run(ctx, j, job.Streams{})
	if err != nil {
		return err
	}
	include(tx, result.Writes)
	return nil
}

// include adds writes to a transaction that makes no other change to the rows of their tables.
func include(tx *catalog.Transaction, writes []*catalog.Write) {
	for _, write := range writes {
		planned := tx.Write(write.Table)
		write.Depends.AllRows = write.Depends.AllRows || planned.Depends.AllRows
		*planned = *write
	}
}

// route adds to a staging job the views that its rows pass through, and notes what its commit will need.
func (s *staged) route(j *job.Insert) error {
	reached := []*catalog.Table{s.table}
	if s.on.TableByID(s.table.ID) != nil {
		route, err := view.NewRoute(s.on, s.on.TableByID(s.table.ID))
		if err != nil {
			return err
		}
		if j.Views, err = route.Bind(s.binders(s.on)); err != nil {
			return err
		}
		if s.replace != nil {
			guard, err := s.replace.guard(s.on, route)
			if err != nil {
				return err
			}
			j.Views = append(j.Views, guard)
		}
		reached = route.Tables()
	}
	for _, t := range reached {
		_, schema, err := table.FindDefined(s.on, j.Defined, t.ID)
		if err != nil {
			return err
		}
		s.keyed = s.keyed || schema.IsKeyed()
		s.followed = s.followed || len(maintain.Downstream(s.on, t.ID)) > 0
	}
	return nil
}

// requireUnread refuses to compute columns anew in a merge, which maintained views would not see.
func requireUnread(snapshot *catalog.Snapshot, t *catalog.Table, columns []string) error {
	if keeper := view.Maintainer(snapshot, t); keeper != nil {
		return fault.New(fault.TableIsReadOnly, "Cannot clear or materialize a column of %s, which is the target of the maintained view %s", t.Name, keeper.Name)
	}
	for _, stored := range snapshot.ViewsFrom(t) {
		if !stored.Maintained {
			continue
		}
		v, err := maintain.Compile(snapshot, stored)
		if err != nil {
			return err
		}
		for _, name := range columns {
			if v.Reads(name) {
				return fault.New(fault.CannotUpdateColumn, "Cannot clear or materialize column %s, which the maintained view %s reads; use UPDATE", name, stored.Name)
			}
		}
	}
	return nil
}
