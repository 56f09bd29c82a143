// Package ddl turns CREATE, ALTER, DROP and RENAME into changes to the catalog, and definitions
// back into SQL. Each statement becomes a [Change], which is planned again whenever another
// commit gets in its way.
package ddl

import (
	"cmp"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Change adds a statement's effect, as of the scope's snapshot, to a transaction. It adds nothing
// if there is nothing to do, as under IF NOT EXISTS.
type Change func(s *scope.Scope, tx *catalog.Transaction) error

// IsEmpty reports whether a transaction would change nothing.
func IsEmpty(tx *catalog.Transaction) bool {
	return len(tx.CreateDatabases)+len(tx.DropDatabases)+len(tx.Tables)+len(tx.Objects)+len(tx.Writes) == 0
}

// CreateDatabase is CREATE DATABASE.
func CreateDatabase(p *sql.CreateDatabase) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		database := catalog.Database{Name: p.Name, Comment: p.Comment}
		if p.Engine != nil {
			switch database.Engine = p.Engine.Name; database.Engine {
			case "Atomic", "Ordinary", "Replicated", "Shared", "Memory":
			default:
				return fault.New(fault.NotImplemented, "The database engine %s is not supported", database.Engine)
			}
		}
		switch {
		case p.Name == scope.TemporaryDatabase:
			return fault.New(fault.DatabaseAccessDenied, "The name %s is reserved", p.Name)
		case s.RequireDatabase(p.Name) != nil:
			tx.CreateDatabases = append(tx.CreateDatabases, database)
		case !p.IfNotExists:
			return fault.New(fault.DatabaseAlreadyExists, "Database %s already exists", sql.QuoteIdentifier(p.Name))
		}
		return nil
	}
}

// requireOwnDatabase returns an error unless tables can be made in the database.
func requireOwnDatabase(s *scope.Scope, name string) error {
	if scope.IsBuiltIn(name) {
		return fault.New(fault.DatabaseAccessDenied, "The database %s cannot be changed", name)
	}
	return s.RequireDatabase(name)
}

// create adds a table, view or dictionary under a name, replacing any other if the mode says so.
// It calls define only if the thing is to be made, and returns its id or else 0.
func create(s *scope.Scope, tx *catalog.Transaction, name sql.TableName, mode sql.CreateMode, define func() (*catalog.Definition, error)) (catalog.TableID, error) {
	full := catalog.Name{Database: cmp.Or(name.Database, s.Session.Database), Table: name.Name}
	if err := requireOwnDatabase(s, full.Database); err != nil {
		return 0, err
	}
	return createAs(s, tx, full, mode, define)
}

func createAs(s *scope.Scope, tx *catalog.Transaction, full catalog.Name, mode sql.CreateMode, define func() (*catalog.Definition, error)) (catalog.TableID, error) {
	existing := s.Snapshot.Table(full)
	switch {
	case existing != nil && mode.IfNotExists:
		return 0, nil
	case existing != nil && !mode.OrReplace:
		return 0, fault.New(fault.TableAlreadyExists, "Table %s already exists", full)
	}
	definition, err := define()
	if err == nil && existing != nil {
		err = dropTable(s, tx, existing)
	}
	if err != nil {
		return 0, err
	}
	return tx.CreateTable(full, definition), nil
}
