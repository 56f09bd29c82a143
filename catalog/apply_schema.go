package catalog

import (
	"maps"
	"slices"

	"github.com/eskerdb/esker/internal/fault"
)

func (e *editor) applySchema() error {
	for _, database := range e.tx.CreateDatabases {
		if e.Database(database.Name) != nil {
			return fault.New(fault.DatabaseAlreadyExists, "Database %s already exists", database.Name)
		}
		e.databases.Set(database.Name, &database)
		e.noteNameChange(0, Name{Database: database.Name})
	}
	for _, change := range e.tx.Tables {
		if t := e.TableByID(change.Table); t != nil && (change.Action == Rename || change.Action == Drop) {
			e.names.Delete(t.Name.key())
		}
	}
	for _, change := range e.tx.Tables {
		if err := e.changeTable(change); err != nil {
			return err
		}
	}
	for _, name := range e.tx.DropDatabases {
		if _, found := e.databases.Delete(name); !found {
			return unknownDatabase(name)
		}
		if len(e.Tables(name)) > 0 {
			return fault.New(fault.HaveDependentObjects, "Database %s still has tables", name)
		}
		e.noteNameChange(0, Name{Database: name})
	}
	return nil
}

func unknownDatabase(name string) error {
	return fault.New(fault.UnknownDatabase, "Database %s does not exist", name)
}

func (e *editor) noteNameChange(id TableID, name Name) {
	e.namesChanged = e.Commit
	e.note(id, name).Schema = true
}

func (e *editor) changeTable(change TableChange) error {
	switch change.Action {
	case Create:
		return e.create(change)
	case Undrop:
		return e.undrop(change)
	case Alter, Rename, Drop:
	default:
		return impossible("action %d is unknown", change.Action)
	}
	t, err := e.edit(change.Table)
	if err != nil {
		return err
	}
	e.unlinkView(t)
	if change.Action == Drop {
		t.Dropped = e.Commit
		e.tables.Delete(t.ID)
		e.dropped.Set(t.ID, t)
		e.noteNameChange(t.ID, t.Name)
		return nil
	}
	if change.Action == Rename {
		err = e.takeName(t, change.Name)
	} else {
		err = e.define(t, change.Definition)
	}
	e.linkView(t)
	return err
}

func (e *editor) create(change TableChange) error {
	if change.Table == 0 || e.TableByID(change.Table) != nil || e.dropped.at(change.Table) != nil {
		return impossible("table id %d is not free", change.Table)
	}
	t := e.own(&Table{ID: change.Table, Definition: new(Definition)})
	if err := e.define(t, change.Definition); err != nil {
		return err
	}
	e.linkView(t)
	return e.takeName(t, change.Name)
}

func (e *editor) undrop(change TableChange) error {
	t, found := e.dropped.Delete(change.Table)
	if !found {
		return fault.New(fault.UnknownTable, "Table %s is not among the dropped tables that are still kept", change.Name)
	}
	delete(e.forked, t.ID)
	t = e.own(t)
	t.Dropped = 0
	e.linkView(t)
	return e.takeName(t, change.Name)
}

func (e *editor) takeName(t *Table, name Name) error {
	if e.Database(name.Database) == nil {
		return unknownDatabase(name.Database)
	}
	if _, taken := e.names.Set(name.key(), t.ID); taken {
		return fault.New(fault.TableAlreadyExists, "Table %s already exists", name)
	}
	// An earlier step of this transaction may have named the table too.
	if t.Name != name && e.names.at(t.Name.key()) == t.ID {
		e.names.Delete(t.Name.key())
	}
	t.Name, t.changed.Name = name, e.Commit
	e.noteNameChange(t.ID, name)
	return nil
}

// define replaces a table's definition and stamps what differs.
func (e *editor) define(t *Table, definition *Definition) error {
	if definition == nil {
		return impossible("a definition is missing")
	}
	old, next := t.Definition, definition.Clone()
	next.LastID = max(next.LastID, old.LastID)
	next.AssignIDs()
	columns := make(map[ColumnID]*Column, len(next.Columns))
	for i := range next.Columns {
		columns[next.Columns[i].ID] = &next.Columns[i]
	}
	if len(columns) < len(next.Columns) || next.LastID >= uint32(firstProvisionalID) {
		return impossible("the column ids of table %s clash", t.Name)
	}
	stamped, kept := make(map[ColumnID]uint64), 0
	maps.Copy(stamped, t.changed.Columns)
	for _, was := range old.Columns {
		now := columns[was.ID]
		if now != nil {
			kept++
		}
		if now == nil || !sameValues(was, *now) {
			stamped[was.ID] = e.Commit
		}
	}
	if len(stamped) > 0 {
		t.changed.Columns = stamped
	}
	if kept < len(columns) {
		t.changed.ColumnsAdded = e.Commit
	}
	if !sameLayout(old, next) {
		t.changed.Layout = e.Commit
	}
	t.Definition, t.Modified, t.changed.Definition = next, e.Time, e.Commit
	t.Version++
	e.note(t.ID, t.Name).Schema = true
	return nil
}

// sameValues reports whether a write gives both columns the same values.
func sameValues(a, b Column) bool {
	a.Comment, a.Codec = b.Comment, b.Codec
	return a == b
}

// sameLayout reports whether rows written under one definition suit the other, columns apart.
// Indexes and projections do not count, since a part may lack them.
func sameLayout(a, b *Definition) bool {
	return a.Kind == b.Kind && a.Engine == b.Engine && slices.Equal(a.EngineArgs, b.EngineArgs) &&
		a.PartitionBy == b.PartitionBy && a.OrderBy == b.OrderBy && a.PrimaryKey == b.PrimaryKey &&
		a.UniqueKey == b.UniqueKey && slices.Equal(a.Constraints, b.Constraints) &&
		slices.Equal(a.TTL, b.TTL) && maps.Equal(a.Settings, b.Settings)
}

// viewKeys returns a table's entries in the index of views.
func viewKeys(t *Table) []string {
	if t.Kind != KindMaterializedView {
		return nil
	}
	return []string{viewKey(sourceEnd, t.Source, t.ID), viewKey(targetEnd, t.Target, t.ID)}
}

func (e *editor) linkView(t *Table) {
	for _, key := range viewKeys(t) {
		e.views.Set(key, t.ID)
	}
	e.stampEnds(t)
}

func (e *editor) unlinkView(t *Table) {
	for _, key := range viewKeys(t) {
		e.views.Delete(key)
	}
	e.stampEnds(t)
}

// stampEnds records that the views changed on both the tables that a view joins.
func (e *editor) stampEnds(view *Table) {
	if view.Kind != KindMaterializedView {
		return
	}
	for _, ref := range []TableRef{view.Source, view.Target} {
		// By name, look in the snapshot before too: this transaction may be moving the name.
		for _, end := range []*Table{e.Resolve(ref), e.before.Resolve(ref)} {
			if end != nil && e.TableByID(end.ID) != nil {
				e.own(e.TableByID(end.ID)).changed.Views = e.Commit
			}
		}
	}
}
