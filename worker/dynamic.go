package worker

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/internal/table/stage"
)

// chooseDocuments adapts the columns of an input into a table with dynamic columns to its source.
// They end with the document's, unless the statement lists them.
func chooseDocuments(schema *table.Schema, in *job.Input, input *stage.Input) {
	if !slices.Contains(input.Columns, schema.Document) {
		return
	}
	if in.Select != nil {
		if given := len(in.Select.Root.Types()); len(in.Columns) == 0 && given == len(input.Columns)-1 {
			input.Columns = input.Columns[:given]
		}
		return
	}
	switch f, err := format.Lookup(in.Format); {
	case err != nil: // reported when the data is read
	case f.Documents:
		input.Columns, input.Flattened = []int{schema.Document}, true
	case f.ByName && len(in.Columns) == 0:
		for position, c := range schema.Columns[:schema.Stored] {
			if c.Dynamic && schema.Paths.RoleOf(position) != dynamic.Computed {
				input.Columns = append(input.Columns, position)
			}
		}
	}
}

// planReflattening is planRereading for a table with dynamic columns. The staged rows come again as
// their declared columns and a document, so their paths are decided anew.
func (t *task) planReflattening(runtime *exec.Runtime, sink *stage.Sink, in *job.Input, input *stage.Input) plan.Node {
	schema, staged := sink.Schema, map[catalog.ColumnID]bool{}
	isPath := func(c catalog.Column) bool { return c.Dynamic || c.Name == dynamic.RestColumn }
	for _, c := range in.StagedColumns {
		staged[c.ID] = !isPath(c)
	}
	input.Columns = slices.DeleteFunc(schema.StoredPositions(), func(position int) bool { return !staged[schema.Columns[position].ID] })
	given := input.Columns
	input.Columns = append(slices.Clip(given), schema.Document)
	input.Types = schema.Fields(input.Columns).Types()
	runtime.Open = func(ctx context.Context, node *plan.Scan) (column.Source, error) {
		described := &scan.Table{Name: sink.Name, Session: &in.Session}
		for _, position := range input.Columns {
			c := &schema.Columns[position]
			described.Columns = append(described.Columns, scan.Column{Name: c.Name, ID: c.ID, Type: c.Type, IsDocument: position == schema.Document})
		}
		for _, c := range in.StagedColumns {
			typ, err := column.ParseType(c.Type)
			if err != nil {
				return nil, err
			} else if isPath(c) {
				described.Columns = append(described.Columns, scan.Column{Name: c.Name, ID: c.ID, Type: typ, Dynamic: true, InDocument: true})
			}
		}
		return t.scanStaged(ctx, described, in.Parts, node)
	}
	return schema.ScanOf(input.Columns)
}

// checkWidening fails with [fault.TypeMismatch] unless Float64 holds what some parts have in those columns.
func checkWidening(ctx context.Context, target *build.Target, parts []*catalog.Part, names []string) error {
	for _, name := range names {
		position, err := target.Schema.Position(name)
		if err != nil {
			return err
		}
		if survives, err := target.Schema.SurvivesAsFloat(ctx, target.Store, target.Name, parts, position); err != nil {
			return err
		} else if !survives {
			return fault.New(fault.TypeMismatch, "Column %s has integers that Float64 would round", name)
		}
	}
	return nil
}
