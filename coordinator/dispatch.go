package coordinator

import (
	"fmt"
	"strings"

	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/ingest"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// run does what a statement says.
func (s *statement) run(parsed sql.Statement) error {
	switch p := parsed.(type) {
	case *sql.SelectStatement:
		return s.query(p.Query)
	case *sql.Explain:
		return s.explain(p)
	case *sql.Describe:
		return s.describe(p)
	case *sql.Exists:
		return s.exists(p)
	case *sql.Show:
		return s.show(p)
	case *sql.ShowCreate:
		return s.showCreate(p)
	case *sql.Set:
		return s.set(p)
	case *sql.Use:
		return s.use(p)
	case *sql.KillQuery:
		return s.kill(p)
	case *sql.KillJob:
		return s.killJob(p)
	case *sql.System:
		return s.systemCommand(p)

	case *sql.CreateDatabase:
		return s.define(ddl.CreateDatabase(p))
	case *sql.CreateTable:
		return s.createTable(p)
	case *sql.CreateView:
		return s.createView(p)
	case *sql.CreateDictionary:
		return s.define(ddl.CreateDictionary(p))
	case *sql.CreateFunction:
		return s.define(ddl.CreateFunction(p))
	case *sql.Drop:
		if isAccessObject(p.Kind) {
			return editAccess(s, (*access.Edit).Drop, p)
		}
		return s.define(ddl.Drop(p))
	case *sql.Undrop:
		return s.define(ddl.Undrop(p))
	case *sql.Restore:
		return s.restore(p)
	case *sql.Rename:
		return s.define(ddl.Rename(p))
	case *sql.Alter:
		return s.alterWithTTL(p)
	case *sql.CreatePipe:
		return s.defineIngest(s.ingest.CreatePipe(p))
	case *sql.CreateTrigger:
		return s.defineIngest(s.ingest.CreateTrigger(p))
	case *sql.AlterPipe:
		return s.defineIngest(ingest.AlterPipe(p))

	case *sql.CreateUser:
		return editAccess(s, (*access.Edit).CreateUser, p)
	case *sql.AlterUser:
		return editAccess(s, (*access.Edit).AlterUser, p)
	case *sql.CreateRole:
		return editAccess(s, (*access.Edit).CreateRole, p)
	case *sql.AlterRole:
		return editAccess(s, (*access.Edit).AlterRole, p)
	case *sql.Grant:
		return editAccess(s, (*access.Edit).Grant, p)
	case *sql.CreateRowPolicy:
		return s.createPolicy(p)
	case *sql.SetRole:
		return s.setRole(p)

	case *sql.Insert:
		return s.insert(p)
	case *sql.Delete:
		return s.delete(p)
	case *sql.Update:
		return s.update(p)
	case *sql.Truncate:
		return s.truncate(p)
	case *sql.Optimize:
		return s.optimize(p)
	case *sql.Check:
		return s.check(p)
	}
	return fault.New(fault.NotImplemented, "%s statements are not supported", kindOf(parsed))
}

// writes reports whether a statement can change anything but its own session.
func writes(parsed sql.Statement) bool {
	switch p := parsed.(type) {
	case *sql.SetRole:
		return p.For != nil
	case *sql.SelectStatement, *sql.Explain, *sql.Describe, *sql.Exists, *sql.Show, *sql.ShowCreate,
		*sql.Set, *sql.Use, *sql.Check, *sql.KillQuery:
		return false
	}
	return true
}

// kindOf names a statement's kind, as system.query_log does.
func kindOf(parsed sql.Statement) string {
	if parsed == nil {
		return ""
	}
	kind := strings.TrimPrefix(fmt.Sprintf("%T", parsed), "*sql.")
	for _, family := range []string{"Select", "Create", "Show", "Alter"} {
		if strings.HasPrefix(kind, family) {
			return family
		}
	}
	return kind
}
