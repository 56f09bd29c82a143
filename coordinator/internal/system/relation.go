package system

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// relation is a table in one statement. It is a [bind.Computed].
type relation struct {
	name    string
	table   definition
	sources *Sources
}

func (r *relation) String() string { return "system." + r.name }

// Compute builds the filter's columns for every row, and the others only for the rows that pass.
func (r *relation) Compute(scan *plan.Scan) (column.Batch, error) {
	total, build, err := r.table.read(r.sources)
	if err != nil {
		return column.Batch{}, err
	}
	rows := column.Sequence(nil, total)
	columnOf := func(i int) *column.Vector { return build(r.table.schema.Index(scan.Columns[i].Name), rows) }
	for _, condition := range scan.Filter {
		if len(rows) == 0 {
			break
		}
		read := column.Batch{Columns: make([]*column.Vector, len(scan.Columns)), Rows: len(rows)}
		for _, i := range expr.Columns(condition) {
			read.Columns[i] = columnOf(i)
		}
		passed, err := expr.NewEvaluator(condition).Select(nil, read)
		if err != nil {
			return column.Batch{}, err
		}
		for i, at := range passed {
			rows[i] = rows[at]
		}
		rows = rows[:len(passed)]
	}
	result := column.Batch{Rows: len(rows)}
	for i := range scan.Output {
		result.Columns = append(result.Columns, columnOf(i))
	}
	return result, nil
}
