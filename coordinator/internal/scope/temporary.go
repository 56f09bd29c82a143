package scope

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
)

// TemporaryDatabase holds every session's temporary tables, each under its session's prefix. No statement can name it.
const TemporaryDatabase = "_temporary_tables"

// TemporaryName returns where the catalog has the session's temporary table of a name.
func (s *Scope) TemporaryName(name string) catalog.Name {
	return catalog.Name{Database: TemporaryDatabase, Table: s.TemporaryPrefix + name}
}

// HasTemporary reports whether the session has made a temporary table of a name.
func (s *Scope) HasTemporary(name string) bool {
	return s.TemporaryPrefix != "" && s.Snapshot.Table(s.TemporaryName(name)) != nil
}

// isOwnTemporary takes a stored name, or one that [Scope.Visible] gave.
func (s *Scope) isOwnTemporary(name catalog.Name) bool {
	return name.Database == "" || name.Database == TemporaryDatabase && s.TemporaryPrefix != "" && strings.HasPrefix(name.Table, s.TemporaryPrefix)
}

// Visible returns the tables that the session may list. Its temporary ones have their own names, and no database.
func (s *Scope) Visible() []*catalog.Table {
	tables := s.Snapshot.AllTables()
	for i, stored := range tables {
		if stored.Name.Database != TemporaryDatabase {
			if !s.Sees(stored.Name) {
				tables[i] = nil
			}
			continue
		}
		tables[i] = nil
		if name, own := strings.CutPrefix(stored.Name.Table, s.TemporaryPrefix); own && s.TemporaryPrefix != "" {
			tables[i] = new(*stored)
			tables[i].Name = catalog.Name{Table: name}
		}
	}
	return slices.DeleteFunc(tables, func(t *catalog.Table) bool { return t == nil })
}
