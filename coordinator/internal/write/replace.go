package write

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/view"
)

// Replace names the rows that an insert deletes, in its own table or in one that its views lead to.
type Replace struct {
	Table catalog.TableID
	Where Expression
	// Text is the condition as it was written.
	Text string
}

// guard returns the view that refuses a new row outside the condition.
func (r *Replace) guard(snapshot *catalog.Snapshot, route *view.Route) (job.View, error) {
	t, schema, err := table.Find(snapshot, r.Table)
	if err != nil {
		return job.View{}, err
	}
	if schema.Engine == table.Null {
		return job.View{}, fault.New(fault.BadArguments, "Table %s keeps no rows to REPLACE; name the table that does, with REPLACE FROM", t.Name)
	}
	return route.Confine(t, func(columns []bind.Column) (*expr.Expr, error) { return r.Where.condition(snapshot, columns) }, r.Text)
}

// search returns the search for the rows to delete.
func (r *Replace) search(snapshot *catalog.Snapshot) (*job.Search, error) {
	t, schema, err := table.Find(snapshot, r.Table)
	if err != nil {
		return nil, err
	}
	columns := schema.Readable()
	condition, err := r.Where.condition(snapshot, columns)
	if err != nil {
		return nil, err
	}
	return search(t, t.Parts(), columns, condition, nil), nil
}
