package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/tiering"
)

// Expiry asks for a table's TTL to be applied to some parts, as of the statement's time.
type Expiry struct {
	Table  catalog.TableID
	Within table.Selection
	// Background looks only at the parts whose bounds say so, and obeys ttl_only_drop_parts.
	Background bool
}

// Expire deletes the rows and resets the values whose TTL has passed. Maintained views follow.
func (w *Writer) Expire(ctx context.Context, statement Statement, request Expiry) (uint64, error) {
	e := &expirer{Writer: w, Statement: statement, Expiry: request}
	deleteRows := e.planDeletes(func(t *catalog.Table, due tiering.Work) []*catalog.Part {
		if request.Background {
			return due.Expire
		}
		return t.Parts()
	})
	// Bounds that still have values to reset, after the reset, are computed anew.
	settle := e.planDeletes(func(_ *catalog.Table, due tiering.Work) []*catalog.Part { return due.Reset })
	for _, step := range []expiryStep{deleteRows, e.planResets, settle} {
		if err := e.commit(ctx, step); err != nil {
			return 0, err
		}
	}
	return e.Snapshot.Commit, nil
}

type expirer struct {
	*Writer
	Statement
	Expiry
}

// expiryStep fills a transaction, or leaves it empty.
type expiryStep func(ctx context.Context, j *job.Job, tx *catalog.Transaction, t *catalog.Table, schema *table.Schema, due tiering.Work) error

func (e *expirer) commit(ctx context.Context, step expiryStep) error {
	result, err := e.Transact(ctx, e.Statement, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		t, schema, err := table.Find(attempt.Snapshot, e.Table)
		if err != nil || len(schema.TTL) == 0 {
			return nil, err
		}
		due, err := tiering.Due(t, e.Session.Now)
		if err != nil {
			return nil, err
		}
		j, tx := e.job(attempt.Snapshot, t.ID), attempt.Begin("expire")
		j.Queued = e.Background && attempt.Previous == nil // others may be waiting for a later try
		if err := step(ctx, j, tx, t, schema, due); err != nil || len(tx.Writes)+len(tx.Bounds) == 0 {
			return nil, err
		}
		// A statement must finish its work, so it is sent back where the background drops the job.
		for _, write := range tx.Writes {
			write.Depends.Expiry = e.Background
		}
		return tx, nil
	})
	if err == nil {
		e.Snapshot = result.Snapshot
	}
	return err
}

func (e *expirer) planDeletes(choose func(*catalog.Table, tiering.Work) []*catalog.Part) expiryStep {
	return func(ctx context.Context, j *job.Job, tx *catalog.Transaction, t *catalog.Table, schema *table.Schema, due tiering.Work) error {
		parts := table.IDs(e.Within.Among(choose(t, due)))
		if len(parts) == 0 {
			return nil
		}
		j.Expire = &job.Expire{Target: job.Target{Table: t.ID, First: tx.First}, Parts: parts, WholeParts: e.Background && schema.Settings.OnlyDropParts}
		result, err := e.workers.Run(ctx, j, job.Streams{Progress: e.Progress})
		if err != nil {
			return err
		}
		tx.Bounds = slices.DeleteFunc(result.Bounds, func(b catalog.PartBounds) bool { return slices.Equal(b.TTL, t.Part(b.Part).TTL) })
		if write := result.Writes[0]; len(write.Delete)+len(write.Remove) > 0 {
			tx.Writes = result.Writes
		}
		return nil
	}
}

// planResets replaces each row that has a value past its TTL, as an UPDATE does.
func (e *expirer) planResets(ctx context.Context, j *job.Job, tx *catalog.Transaction, t *catalog.Table, schema *table.Schema, due tiering.Work) error {
	parts := e.Within.Among(due.Reset)
	if len(parts) == 0 {
		return nil
	}
	condition, values, err := resets(e.Session, schema)
	if err != nil {
		return err
	}
	stored := schema.StoredPositions()
	j.Delete = &job.Delete{
		Target: job.Target{Table: t.ID, First: tx.First}, Rewritten: stored,
		Search: *search(t, parts, bind.ColumnsOf(schema.Fields(stored)), condition, values),
	}
	result, err := e.workers.Run(ctx, j, job.Streams{Progress: e.Progress})
	if err == nil && len(result.Writes[0].Delete) > 0 {
		tx.Writes = result.Writes
	}
	return err
}

// resets returns which rows have a value to reset, and what each stored column then holds.
func resets(session *function.Session, schema *table.Schema) (condition *expr.Expr, values []*expr.Expr, err error) {
	call := func(name string, args ...*expr.Expr) (result *expr.Expr) {
		if err == nil {
			result, err = expr.Call(session, name, args...)
		}
		return result
	}
	for position, t := range schema.StoredTypes() {
		values = append(values, expr.Column(position, t))
	}
	now := expr.Constant(column.Of(column.Int64, session.Now.Unix()))
	condition = expr.Constant(column.Of[uint8](column.UInt8, 0))
	for _, rule := range schema.TTL {
		if rule.Action != table.ResetColumn {
			continue
		}
		isDue, old := call("lessOrEquals", rule.Due, now), values[rule.Column]
		condition = call("or", condition, isDue)
		if fresh := call("if", isDue, rule.Value, old); err == nil {
			values[rule.Column], err = expr.Cast(session, fresh, old.Type)
		}
	}
	return condition, values, err
}
