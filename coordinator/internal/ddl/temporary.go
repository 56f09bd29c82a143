package ddl

import (
	"strings"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// abandonedAfter is the age at which a temporary table is taken for that of a coordinator that died.
const abandonedAfter = 24 * time.Hour

// createTemporary is CREATE TEMPORARY TABLE.
func createTemporary(s *scope.Scope, tx *catalog.Transaction, p *sql.CreateTable) error {
	if p.Name.Database != "" {
		return fault.New(fault.BadArguments, "A temporary table is in no database")
	}
	if s.Snapshot.Database(scope.TemporaryDatabase) == nil {
		tx.CreateDatabases = append(tx.CreateDatabases, catalog.Database{Name: scope.TemporaryDatabase})
	}
	plain := *p
	if plain.Engine == nil && plain.OrderBy == nil && plain.PrimaryKey == nil {
		plain.Engine = sql.NewCall("Memory")
	}
	_, err := createAs(s, tx, s.TemporaryName(p.Name.Name), p.CreateMode, func() (*catalog.Definition, error) { return defineTable(s, &plain) })
	return err
}

// DropTemporary drops the session's temporary tables, and any that other sessions have abandoned.
func DropTemporary(s *scope.Scope, tx *catalog.Transaction) error {
	for _, stored := range s.Snapshot.Tables(scope.TemporaryDatabase) {
		if s.TemporaryPrefix != "" && strings.HasPrefix(stored.Name.Table, s.TemporaryPrefix) || time.Since(stored.Modified) > abandonedAfter {
			if err := dropTable(s, tx, stored); err != nil {
				return err
			}
		}
	}
	return nil
}
