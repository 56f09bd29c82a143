package check

import (
	"bytes"
	"context"
	"fmt"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Change tries a new schema on some parts. It fails if a value cannot be converted or computed. It returns the
// parts that would then show other values than the conversions of those that they show now, as when one
// lacks a column whose default changes. Once rewritten under the present schema, they will not.
func Change(ctx context.Context, target *build.Target, session *function.Session, next *table.Schema, parts []*catalog.Part) (stale []catalog.PartID, err error) {
	t := &trial{Target: target, next: next}
	if t.before, err = target.Schema.Describe(target.Name, session); err != nil {
		return nil, err
	}
	if t.after, err = next.Describe(target.Name, session); err != nil {
		return nil, err
	}
	altered, differs := target.Schema.Altered(next), make([]bool, len(parts))
	err = table.Each(ctx, len(parts), 2*target.Threads, func(ctx context.Context, i int) (err error) {
		for _, c := range altered {
			if differs[i], err = t.try(ctx, parts[i], c); err != nil {
				declared := next.Columns[c.Next]
				return fmt.Errorf("the stored rows of %s do not fit column %s %s, so nothing was changed: %w", t.Name, declared.Name, declared.Type, err)
			} else if differs[i] {
				break
			}
		}
		return nil
	})
	for i, p := range parts {
		if differs[i] {
			stale = append(stale, p.ID)
		}
	}
	return stale, err
}

type trial struct {
	*build.Target
	next          *table.Schema
	before, after *scan.Table
}

// try reports whether a part's values of a column would differ.
func (t *trial) try(ctx context.Context, p *catalog.Part, c table.Altered) (differs bool, _ error) {
	if c.Old < 0 {
		return false, t.each(ctx, p, c, func(*column.Arena, *column.Vector, *column.Vector) error { return nil })
	}
	from, to := t.Schema.Columns[c.Old].Type, t.next.Columns[c.Next].Type
	current, err := t.storesAsDeclared(ctx, p, c.Old)
	if err != nil || current && table.Widens(from, to) {
		return false, err
	}
	expected, err := expr.Cast(t.after.Session, expr.Column(0, from), to)
	if err != nil {
		return false, err
	}
	evaluator := expr.NewEvaluator(expected)
	errDiffers := fault.New(fault.LogicalError, "The values differ")
	err = t.each(ctx, p, c, func(a *column.Arena, old, next *column.Vector) error {
		if err := checkRange(old, next); err != nil || current {
			return err
		}
		values, err := evaluator.Run(a, column.Batch{Columns: []*column.Vector{old.Flatten(a)}, Rows: old.Len()})
		if err != nil || !sameValues(values[0].WithType(to), next) {
			return errDiffers
		}
		return nil
	})
	if err != nil && !current && ctx.Err() == nil {
		return true, nil // any failure that is not due to the part's age shows again once it is rewritten
	}
	return false, err
}

func (t *trial) storesAsDeclared(ctx context.Context, p *catalog.Part, position int) (bool, error) {
	declared := t.Schema.Columns[position]
	reader, err := t.Store.Open(ctx, p)
	id, held := p.StoredID(declared.ID)
	if err != nil || !held {
		return false, err
	}
	stored, err := reader.Column(uint32(id))
	return stored != nil && stored.Type.Plain().Equal(declared.Type.Plain()), err
}

// each visits a part's values of a column under both schemas. The old ones are nil for a new column.
func (t *trial) each(ctx context.Context, p *catalog.Part, c table.Altered, visit func(a *column.Arena, old, next *column.Vector) error) error {
	after, err := t.next.NewStream(ctx, t.Store, t.after, p, []int{c.Next})
	if err != nil {
		return err
	}
	defer after.Close()
	var before *table.Stream
	if c.Old >= 0 {
		if before, err = t.Schema.NewStream(ctx, t.Store, t.before, p, []int{c.Old}); err != nil {
			return err
		}
		defer before.Close()
	}
	for {
		if more, err := after.Next(); !more {
			return err
		}
		var old *column.Vector
		if before != nil {
			if _, err := before.Next(); err != nil {
				return err
			}
			old = before.Batch.Columns[c.Old]
		}
		if err := visit(after.Arena, old, after.Batch.Columns[c.Next]); err != nil {
			return err
		}
	}
}

// checkRange refuses an integer that wrapped around.
func checkRange(old, next *column.Vector) error {
	if old.Type.Kind == column.KindArray && next.Type.Kind == column.KindArray {
		_, oldElems := old.TightList(nil)
		_, nextElems := next.TightList(nil)
		return checkRange(oldElems, nextElems)
	}
	if !old.Type.IsInteger() || !next.Type.IsInteger() || next.Type.Kind == column.KindBool {
		return nil
	}
	for row := range old.Len() {
		if !old.IsNull(row) && old.Float64(row) != next.Float64(row) {
			return fault.New(fault.CannotConvertType, "The value %.0f is out of the range of %s", old.Float64(row), next.Type)
		}
	}
	return nil
}

func sameValues(x, y *column.Vector) bool {
	var left, right []byte
	for row := range x.Len() {
		if left, right = x.Pack(left[:0], row), y.Pack(right[:0], row); !bytes.Equal(left, right) {
			return false
		}
	}
	return true
}
