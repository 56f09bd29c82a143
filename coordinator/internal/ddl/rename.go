package ddl

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Rename is RENAME and EXCHANGE. Each pair sees the names as the pairs before it left them.
func Rename(p *sql.Rename) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		r := renaming{Scope: s, holders: map[catalog.Name]*catalog.Table{}}
		for _, pair := range p.Pairs {
			var err error
			if p.Kind == sql.DatabaseObject {
				err = r.database(tx, pair.From.Name, pair.To.Name)
			} else {
				err = r.table(pair, p.Exchange)
			}
			if err != nil {
				return err
			}
		}
		for name, holder := range r.holders {
			if holder != nil && holder.Name != name {
				tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Rename, Table: holder.ID, Name: name})
			}
		}
		return nil
	}
}

type renaming struct {
	*scope.Scope
	holders map[catalog.Name]*catalog.Table // the names that have changed hands; nil for one that is free
}

func (r renaming) holder(name catalog.Name) *catalog.Table {
	if holder, changed := r.holders[name]; changed {
		return holder
	}
	return r.Snapshot.Table(name)
}

func (r renaming) table(pair sql.RenamePair, exchange bool) error {
	from, to := r.Qualify(pair.From), r.Qualify(pair.To)
	for _, database := range []string{from.Database, to.Database} {
		if err := requireOwnDatabase(r.Scope, database); err != nil {
			return err
		}
	}
	moved, displaced := r.holder(from), r.holder(to)
	switch {
	case moved == nil && pair.IfExists:
		return nil
	case moved == nil:
		return fault.New(fault.UnknownTable, "Table %s does not exist", from)
	case displaced == nil && exchange:
		return fault.New(fault.UnknownTable, "Table %s does not exist", to)
	case displaced != nil && !exchange:
		return fault.New(fault.TableAlreadyExists, "Table %s already exists", to)
	}
	r.holders[from], r.holders[to] = displaced, moved
	return nil
}

func (r renaming) database(tx *catalog.Transaction, from, to string) error {
	if err := requireOwnDatabase(r.Scope, from); err != nil {
		return err
	}
	if r.RequireDatabase(to) == nil {
		return fault.New(fault.DatabaseAlreadyExists, "Database %s already exists", sql.QuoteIdentifier(to))
	}
	renamed := *r.Snapshot.Database(from)
	renamed.Name = to
	tx.CreateDatabases, tx.DropDatabases = append(tx.CreateDatabases, renamed), append(tx.DropDatabases, from)
	for _, stored := range r.Snapshot.Tables(from) {
		r.holders[catalog.Name{Database: to, Table: stored.Name.Table}] = stored
	}
	return nil
}
