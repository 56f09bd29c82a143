package write

import (
	"bytes"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/values"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/view"
)

// computeValues works out those expressions of a small VALUES that read tables or dictionaries, which a worker's parser cannot.
func (in *insert) computeValues() error {
	if !strings.EqualFold(in.input.Format, "Values") || in.Binder == nil {
		return nil
	}
	row, seen := column.Batch{Rows: 1}, map[string]bool{}
	constants := &plan.Values{}
	for text := range values.Expressions(in.input.Data) {
		if bytes.IndexByte(text, '(') < 0 || text[0] == '\'' && text[len(text)-1] == '\'' || seen[string(text)] {
			continue
		}
		seen[string(text)] = true
		binder := in.Binder(in.Snapshot)
		e, err := sql.ParseExpression(string(text))
		if err == nil {
			e, err = view.InlineFunctionsIn(e, binder.Environment.Function)
		}
		if err != nil || !readsData(e) {
			continue // the worker reports a mistake, with its place
		}
		value, err := binder.Constant(e)
		if err != nil {
			return fault.New(fault.CodeOf(err), "In the value %.200s: %w", text, err)
		}
		in.input.Computed, row.Columns, constants.Columns = append(in.input.Computed, string(text)), append(row.Columns, value), append(constants.Columns, value.Type)
	}
	if row.Columns != nil {
		constants.Batches, in.input.Constants = []column.Batch{row}, &job.Plan{Root: constants}
	}
	return nil
}

func readsData(e sql.Expr) (reads bool) {
	sql.Walk(e, func(inner sql.Expr) bool {
		switch inner := inner.(type) {
		case *sql.Subquery:
			reads = true
		case *sql.Call:
			reads = reads || strings.HasPrefix(inner.Name, "dict")
		}
		return !reads
	})
	return reads
}
