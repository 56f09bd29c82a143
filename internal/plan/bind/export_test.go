package bind

import (
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// Unoptimized returns a query's plan as it is written.
func (b *Binder) Unoptimized(query sql.Query) (plan.Node, error) {
	return enter(b, func(s *scope) plan.Node { return s.query(query).node })
}
