package bind

import (
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// AsWritten returns the plan of a materialized view's SELECT: not yet optimized, and untouched by
// the settings that limit a statement's result.
func (b *Binder) AsWritten(query sql.Query) (*plan.Query, error) {
	return enter(b, func(s *scope) *plan.Query {
		bound := s.query(query)
		return &plan.Query{Root: bound.node, Schema: bound.schema}
	})
}
