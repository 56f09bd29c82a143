package view

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/view/maintain"
)

// reconciler brings the views of a snapshot into line with a transaction.
type reconciler struct {
	tx *catalog.Transaction
	// after has the transaction's definitions, and none of its rows.
	before, after *catalog.Snapshot
	binder        func() *bind.Binder
	// views are those that the transaction changes, or whose tables it changes.
	views   []catalog.TableID
	rebuild []catalog.TableID
}

// Reconcile holds a transaction to the rules of views. It refuses one that would leave a view wrong
// or broken, adds the changes of definition that views need, and returns the maintained views to rebuild:
// those whose meaning changes, and any that the transaction redefines. Binder gives a fresh one on the snapshot.
func Reconcile(before *catalog.Snapshot, tx *catalog.Transaction, binder func() *bind.Binder) (after *catalog.Snapshot, rebuild []catalog.TableID, _ error) {
	r := &reconciler{tx: tx, before: before, after: before, binder: binder}
	if len(tx.Tables) > 0 {
		if err := r.definitions(); err != nil {
			return nil, nil, err
		}
	}
	for _, write := range tx.Writes {
		if t := r.after.TableByID(write.Table); t != nil && maintain.Changes(write) {
			if err := requireWritable(r.after, t); err != nil {
				return nil, nil, err
			}
		}
	}
	return r.after, r.rebuild, nil
}

func (r *reconciler) definitions() (err error) {
	asked := slices.Clone(r.tx.Tables)
	r.moveOwnTargets(asked)
	if err := r.preview(); err != nil {
		return err
	}
	tables := r.gather()
	for _, step := range []func(v *catalog.Table) error{r.checkEnds, r.checkCycle, r.followNames} {
		if err := r.eachView(step); err != nil {
			return err
		}
	}
	for _, id := range tables {
		if err := r.settleCount(id); err != nil {
			return err
		}
	}
	return r.eachView(func(v *catalog.Table) error {
		if !v.Maintained {
			return r.checkOrdinary(v)
		}
		return r.checkMaintained(v, slices.ContainsFunc(asked, func(c catalog.TableChange) bool { return c.Table == v.ID && c.Action != catalog.Rename }))
	})
}

func (r *reconciler) preview() (err error) {
	r.after, err = r.before.Preview(&catalog.Transaction{CreateDatabases: r.tx.CreateDatabases, Tables: r.tx.Tables})
	return err
}

func (r *reconciler) redefine(id catalog.TableID, definition *catalog.Definition) error {
	definition.AssignIDs()
	r.tx.Tables = append(r.tx.Tables, catalog.TableChange{Action: catalog.Alter, Table: id, Definition: definition})
	return r.preview()
}

func (r *reconciler) eachView(do func(v *catalog.Table) error) error {
	for _, id := range r.views {
		if v := r.after.TableByID(id); v != nil {
			if err := do(v); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveOwnTargets makes the table of a view without TO go where its view goes.
func (r *reconciler) moveOwnTargets(asked []catalog.TableChange) {
	for _, change := range asked {
		v, find := r.before.TableByID(change.Table), r.before.TableByID
		if change.Action == catalog.Undrop {
			find = r.dropped
			v = find(change.Table)
		}
		if v == nil || !v.OwnsTarget || change.Action == catalog.Alter {
			continue
		}
		own := find(v.Target.ID)
		if own != nil && !slices.ContainsFunc(asked, func(c catalog.TableChange) bool { return c.Table == own.ID }) {
			change.Table, change.Name.Table = own.ID, own.Name.Table
			r.tx.Tables = append(r.tx.Tables, change)
		}
	}
}

func (r *reconciler) dropped(id catalog.TableID) *catalog.Table {
	for _, t := range r.before.DroppedTables() {
		if t.ID == id {
			return t
		}
	}
	return nil
}

// gather finds the views that matter, and returns the tables that are changed or at either end of one.
func (r *reconciler) gather() (tables []catalog.TableID) {
	for _, change := range r.tx.Tables {
		tables = append(tables, change.Table)
		for _, snapshot := range []*catalog.Snapshot{r.before, r.after} {
			t := snapshot.TableByID(change.Table)
			if t == nil {
				continue
			}
			for _, v := range slices.Concat([]*catalog.Table{t}, snapshot.ViewsFrom(t), snapshot.ViewsInto(t)) {
				if v.Kind == catalog.KindMaterializedView {
					r.views, tables = append(r.views, v.ID), append(tables, v.Source.ID, v.Target.ID)
				}
			}
		}
	}
	slices.Sort(r.views)
	slices.Sort(tables)
	r.views = slices.Compact(r.views)
	return slices.Compact(tables)
}

func (r *reconciler) checkEnds(v *catalog.Table) error {
	source, target := r.after.Resolve(v.Source), r.after.Resolve(v.Target)
	switch {
	case v.Maintained && source == nil:
		return fault.New(fault.HaveDependentObjects, "The maintained view %s needs its source %s; drop the view first", v.Name, v.Source.Name)
	case v.Target.ID != 0 && target == nil:
		return fault.New(fault.HaveDependentObjects, "View %s needs its target %s; drop the view first", v.Name, v.Target.Name)
	case !v.Maintained && source != nil && source.UniqueKey != "":
		return fault.New(fault.HaveDependentObjects, "Table %s has a UNIQUE KEY, so its views must be maintained, and %s is not; drop that view first", source.Name, v.Name)
	case target == nil:
		return nil
	}
	writers := r.after.ViewsInto(target)
	if keeper := Maintainer(r.after, target); keeper != nil && len(writers) > 1 {
		other := writers[slices.IndexFunc(writers, func(w *catalog.Table) bool { return w != keeper })]
		return fault.New(fault.TableIsReadOnly, "The target of the maintained view %s takes no other writes, and view %s writes to %s", keeper.Name, other.Name, target.Name)
	}
	return nil
}

// checkCycle also makes the transaction depend on all that the view feeds, as another might close the circle.
func (r *reconciler) checkCycle(v *catalog.Table) error {
	seen := map[catalog.TableID]bool{}
	for queue := []*catalog.Table{v}; len(queue) > 0; queue = queue[1:] {
		t := r.after.Resolve(queue[0].Target)
		if t == nil || seen[t.ID] {
			continue
		}
		seen[t.ID] = true
		r.tx.Write(t.ID)
		readers := r.after.ViewsFrom(t)
		if slices.Contains(readers, v) {
			return errCycle(t)
		}
		queue = append(queue, readers...)
	}
	if source := r.after.Resolve(v.Source); source != nil {
		r.tx.Write(source.ID)
	}
	return nil
}

// followNames keeps the text of a view that is bound to its tables up to date with their names.
func (r *reconciler) followNames(v *catalog.Table) error {
	next := v.Clone()
	if v.Target.ID != 0 {
		next.Target.Name = r.after.Resolve(v.Target).Name
	}
	if v.Source.ID != 0 {
		next.Source.Name = r.after.Resolve(v.Source).Name
	}
	if next.Source != v.Source {
		query, err := sql.ParseQuery(v.Query)
		if err != nil {
			return err
		}
		next.Query = sql.Format(Reading(query, next.Source.Name))
	} else if next.Target == v.Target {
		return nil
	}
	return r.redefine(v.ID, next)
}

// Reading returns a SELECT of one table that reads another in its place.
func Reading(query sql.Query, name catalog.Name) sql.Query {
	old, qualifies := SourceOf(query), false
	rewritten := sql.Rewriter{After: func(e sql.Expr) sql.Expr {
		if id, ok := e.(*sql.Identifier); ok && len(id.Parts) > 1 {
			if len(id.Parts) > 2 && id.Parts[0] == old.Database && id.Parts[1] == old.Name {
				id.Parts = id.Parts[1:]
			}
			qualifies = qualifies || id.Parts[0] == old.Name
		}
		return e
	}}.Query(query)
	return sql.Rewriter{Table: func(ref *sql.TableRef) {
		if ref.Table = sqlName(name); qualifies && ref.Alias == "" {
			ref.Alias = old.Name
		}
	}}.Query(rewritten)
}

// settleCount gives a table the hidden count for as long as a maintained view needs it: to tell when a
// group of its target is empty, or how many rows its source had before merges combined them.
func (r *reconciler) settleCount(id catalog.TableID) error {
	t := r.after.TableByID(id)
	if t == nil || t.Kind != catalog.KindTable {
		return nil
	}
	schema, err := table.Of(t)
	if err != nil {
		return err
	}
	needed := schema.Engine.Folds() && len(maintain.Downstream(r.after, id)) > 0
	if keeper := Maintainer(r.after, t); keeper != nil && !needed {
		if needed, err = maintain.Aggregates(r.after, keeper); err != nil {
			return err
		}
	}
	next, count := t.Clone(), t.Column(table.CountColumn)
	switch {
	case needed && count == nil:
		next.Columns = append(next.Columns, table.NewCountColumn())
		// A merge that came first would combine rows that the view has counted one by one.
		for _, p := range t.Parts() {
			write := r.tx.Write(id)
			write.Depends.Rows = append(write.Depends.Rows, catalog.RowSet{Part: p.ID})
		}
	case needed && count.Type+count.Default != table.NewCountColumn().Type+table.NewCountColumn().Default || needed && !count.Hidden:
		return fault.New(fault.IllegalColumn, "The column name %s of table %s is reserved for maintained views", table.CountColumn, t.Name)
	case !needed && count != nil && count.Hidden:
		next.Columns = slices.DeleteFunc(next.Columns, func(c catalog.Column) bool { return c.Name == table.CountColumn })
	default:
		return nil
	}
	return r.redefine(id, next)
}

// checkOrdinary refuses to take a column from a source while a view reads it.
func (r *reconciler) checkOrdinary(v *catalog.Table) error {
	now := r.after.Resolve(v.Source)
	if now == nil || now.Kind != catalog.KindTable {
		return nil
	}
	was := r.before.TableByID(now.ID)
	if was == nil || !slices.ContainsFunc(was.Columns, func(c catalog.Column) bool { return now.Column(c.Name) == nil && !c.Hidden }) {
		return nil
	}
	binder := r.binder()
	binder.TypesOnly = true
	if _, err := Plan(binder, v.Definition, v.Name.Database, now); fault.Is(err, fault.UnknownIdentifier) {
		return fault.New(fault.AlterOfColumnIsForbidden, "Cannot drop or rename a column of %s that view %s reads: %s", now.Name, v.Name, err.Error())
	}
	return nil
}

func (r *reconciler) checkMaintained(v *catalog.Table, redefined bool) error {
	compiled, err := maintain.Compile(r.after, v)
	was := r.before.TableByID(v.ID)
	switch {
	case err != nil && !redefined:
		return fault.New(fault.AlterOfColumnIsForbidden, "This change is refused, as %w", err)
	case err != nil:
		return err
	case was == nil:
		if err := r.requireEmpty(v); err != nil {
			return err
		}
	case !redefined:
		old, err := maintain.Compile(r.before, was)
		if err != nil || slices.Equal(old.Basis(), compiled.Basis()) {
			return err
		}
		// Redefining the view sends back every write that was planned for the old rows.
		if err := r.redefine(v.ID, v.Clone()); err != nil {
			return fmt.Errorf("view %s: %w", v.Name, err)
		}
	}
	r.tx.Write(v.Source.ID).Depends.AllRows = true
	r.rebuild = append(r.rebuild, v.ID)
	return nil
}

// requireEmpty refuses a new view that would wipe rows out. Those that a maintained view made can be made again.
func (r *reconciler) requireEmpty(v *catalog.Table) error {
	if target := r.before.TableByID(v.Target.ID); target != nil && target.PartCount() > 0 && Maintainer(r.before, target) == nil {
		return fault.New(fault.TableNotEmpty, "The target of the maintained view %s must be empty, and %s is not; TRUNCATE it first", v.Name, target.Name)
	}
	return nil
}
