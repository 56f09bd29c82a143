package ddl

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Drop is DROP of databases, tables, views, dictionaries and functions.
func Drop(p *sql.Drop) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		for _, name := range p.Names {
			err := drop(s, tx, p, name)
			isAbsent := fault.Is(err, fault.UnknownTable) || fault.Is(err, fault.UnknownDatabase) || fault.Is(err, fault.UnknownFunction)
			if err != nil && (!p.IfExists || !isAbsent) {
				return err
			}
		}
		return nil
	}
}

func drop(s *scope.Scope, tx *catalog.Transaction, p *sql.Drop, name sql.TableName) error {
	switch p.Kind {
	case sql.DatabaseObject:
		return dropDatabase(s, tx, name.Name)
	case sql.FunctionObject:
		object := s.Snapshot.Object(scope.FunctionKind, name.Name)
		if object == nil {
			return fault.New(fault.UnknownFunction, "User-defined function '%s' doesn't exist", name.Name)
		}
		tx.Objects = append(tx.Objects, catalog.ObjectChange{Object: *object, Drop: true})
		return nil
	case sql.PipeObject, sql.TriggerObject:
		d, err := FindPipe(s, p.Kind, name)
		if err == nil {
			dropPipe(tx, d)
		}
		return err
	case sql.TableObject, sql.ViewObject, sql.DictionaryObject:
	default:
		return fault.New(fault.NotImplemented, "DROP %s is not supported", p.Kind)
	}
	if p.Temporary && (name.Database != "" || !s.HasTemporary(name.Name)) {
		return fault.New(fault.UnknownTable, "Temporary table %s does not exist", sql.QuoteIdentifier(name.Name))
	}
	stored, err := s.Stored(name)
	switch {
	case err != nil:
		return err
	case p.Kind != sql.TableObject && p.Kind != kindOf(stored) || p.Kind == sql.TableObject && stored.Kind == catalog.KindDictionary:
		return fault.New(fault.IncorrectQuery, "%s is not a %s; use DROP %s", stored.Name, p.Kind, kindOf(stored))
	case p.IfEmpty && stored.LiveRows() > 0:
		return fault.New(fault.BadArguments, "Table %s is not empty", stored.Name)
	case p.IfEmpty:
		tx.Write(stored.ID).Depends.AllRows = true
	}
	return dropTable(s, tx, stored)
}

func kindOf(stored *catalog.Table) sql.ObjectKind {
	switch stored.Kind {
	case catalog.KindTable:
		return sql.TableObject
	case catalog.KindDictionary:
		return sql.DictionaryObject
	}
	return sql.ViewObject
}

func dropTable(_ *scope.Scope, tx *catalog.Transaction, stored *catalog.Table) error {
	if !slices.ContainsFunc(tx.Tables, func(c catalog.TableChange) bool { return c.Action == catalog.Drop && c.Table == stored.ID }) {
		tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Drop, Table: stored.ID})
	}
	return nil
}

func dropDatabase(s *scope.Scope, tx *catalog.Transaction, name string) error {
	if err := requireOwnDatabase(s, name); err != nil {
		return err
	}
	for _, stored := range s.Snapshot.Tables(name) {
		if err := dropTable(s, tx, stored); err != nil {
			return err
		}
	}
	dropPipesOf(s, tx, name)
	tx.DropDatabases = append(tx.DropDatabases, name)
	return nil
}

// Undrop is UNDROP TABLE.
func Undrop(p *sql.Undrop) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		name := s.Qualify(p.Table)
		if err := requireOwnDatabase(s, name.Database); err != nil {
			return err
		}
		if s.Snapshot.Table(name) != nil {
			return fault.New(fault.TableAlreadyExists, "Cannot undrop table %s: another has its name", name)
		}
		for _, dropped := range s.Snapshot.DroppedTables() {
			if dropped.Name == name {
				tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Undrop, Table: dropped.ID, Name: name})
				return nil
			}
		}
		return fault.New(fault.UnknownTable, "No table %s was dropped within the retention period", name)
	}
}
