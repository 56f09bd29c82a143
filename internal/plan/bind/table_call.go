package bind

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// TableCall computes the arguments of a table function that no FROM clause holds.
func (b *Binder) TableCall(c *sql.Call) (TableCall, error) {
	return enter(b, func(s *scope) TableCall { return s.tableCall(c) })
}

func (s *scope) tableCall(c *sql.Call) TableCall {
	return TableCall{Name: c.Name, Arguments: mapped(c.Args, s.tableArgument), Settings: s.changedSettings(c.Settings)}
}

// withoutCluster returns the table that cluster(c, db.table), cluster(c, db, table) or cluster(c, f(…))
// reads, since every node sees the same tables. Any other reference is returned as it is.
func (s *scope) withoutCluster(ref *sql.TableRef) *sql.TableRef {
	c := ref.Function
	if c == nil || ref.FunctionDatabase != "" || !slices.Contains([]string{"cluster", "clusterallreplicas"}, strings.ToLower(c.Name)) {
		return ref
	}
	inner := *ref
	inner.Function, inner.Table = nil, sql.TableName{Database: "system", Name: "one"}
	if len(c.Args) < 2 {
		return &inner
	}
	if call, ok := c.Args[1].(*sql.Call); ok && (len(c.Args) == 2 || call.Name != "currentDatabase") {
		inner.Function, inner.Table = call, sql.TableName{}
		return s.withoutCluster(&inner)
	}
	word := func(i int) string {
		value := s.tableArgument(c.Args[i]).Value
		if !value.Type.IsString() {
			fail(fault.BadArguments, "%s takes a cluster, and then a table or a database and a table", c.Name)
		}
		return string(value.Bytes(0))
	}
	if database, name, qualified := strings.Cut(word(1), "."); qualified {
		inner.Table = sql.TableName{Database: database, Name: name}
	} else if len(c.Args) > 2 {
		inner.Table = sql.TableName{Database: database, Name: word(2)}
	} else {
		inner.Table = sql.TableName{Name: database}
	}
	return &inner
}
