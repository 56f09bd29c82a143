package ddl

import (
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/sql"
)

// FindPipe returns a pipe or a trigger.
func FindPipe(s *scope.Scope, kind sql.ObjectKind, name sql.TableName) (*pipe.Definition, error) {
	return pipe.Find(s.Snapshot, strings.ToLower(string(kind)), s.Qualify(name))
}

// dropPipe drops a pipe or a trigger, and with it its ledger.
func dropPipe(tx *catalog.Transaction, d *pipe.Definition) {
	change := d.Change()
	change.Definition, change.Drop = "", true
	tx.Objects = append(tx.Objects, change)
}

func dropPipesOf(s *scope.Scope, tx *catalog.Transaction, database string) {
	for _, d := range pipe.All(s.Snapshot, pipe.PipeKind, pipe.TriggerKind) {
		if d.Name.Database == database {
			dropPipe(tx, d)
		}
	}
}
