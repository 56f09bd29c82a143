package coordinator

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

var lendStructure = settings.Choice("use_structure_from_insertion_table_in_table_functions",
	"Unless 0, INSERT … SELECT * from a table function without a structure reads it as the table's columns, by name.", "2", "1", "0")

var inBackground = settings.Bool("background", false, "Have INSERT INTO FUNCTION return a job's id at once, and export in the background.")

// selectInto plans the SELECT of an INSERT into those columns of a table.
func (s *statement) selectInto(stored *catalog.Table, names []string, p *sql.Insert) (*plan.Query, error) {
	s.Insertion = scope.Insertion{Format: p.DataFormat}
	if selectsWholeFunction(p.Query) && lendStructure.Get(s.Session.Settings) != "0" {
		schema, err := table.Of(stored)
		if err != nil {
			return nil, err
		}
		positions, err := schema.Inserted(names)
		if err != nil {
			return nil, err
		}
		s.Insertion.Columns = schema.Fields(positions)
	}
	return s.Plan(p.Query)
}

// selectsWholeFunction reports whether a query is SELECT * FROM f(…), naming no column and no other table.
func selectsWholeFunction(query sql.Query) bool {
	q, ok := query.(*sql.Select)
	if !ok || len(q.Columns) != 1 || sql.Format(q.Columns[0]) != "*" || q.With != nil || q.Where != nil || q.OrderBy != nil {
		return false
	}
	from, ok := q.From.(*sql.TableRef)
	return ok && from.Function != nil && from.Function.Name != "view"
}

// export runs INSERT INTO FUNCTION.
func (s *statement) export(p *sql.Insert) error {
	call, err := s.Binder().TableCall(p.Function)
	if err != nil {
		return err
	}
	s.Session.Settings = call.Settings
	source, err := external.Parse(call)
	if err == nil {
		err = s.GuardSource(source)
	}
	if err != nil {
		return err
	}
	root, err := s.exportedRows(p, source)
	if err != nil {
		return err
	}
	export := &job.Export{Into: &external.Relation{Source: *source}, Partitioned: p.PartitionBy != nil}
	if export.Partitioned {
		name, err := s.Binder().Expression(sql.NewCall("ifNull", sql.NewCall("toString", p.PartitionBy), sql.NewString("NULL")), source.Schema)
		if err != nil {
			return err
		}
		all := &plan.Project{Input: root}
		for i, field := range source.Schema {
			all.Exprs = append(all.Exprs, expr.Column(i, field.Type))
		}
		root, all.Exprs = all, append(all.Exprs, name)
	}
	export.Rows.Root = root
	j := &job.Job{Snapshot: s.Snapshot.Commit, Session: s.Session, Export: export}
	if inBackground.Get(s.Session.Settings) {
		return s.exportLater(p, j)
	}
	_, err = s.Workers.Run(s.Context, j, job.Streams{Body: s.data, Progress: s.Progress})
	return err
}

// exportLater queues an export, and answers with its job's id.
func (s *statement) exportLater(p *sql.Insert, j *job.Job) error {
	if p.DataFormat != "" {
		return fault.New(fault.BadArguments, "A background export takes a SELECT, not data that is sent with the statement")
	}
	id, err := s.exports.Submit(j)
	if err != nil {
		return err
	}
	return s.answer([]string{"job_id"}, column.OfStrings(id))
}

// exportedRows plans the rows of an export in the source's structure, which it sets if there is none.
func (s *statement) exportedRows(p *sql.Insert, source *external.Source) (plan.Node, error) {
	given, err := listedColumns(p.Columns, source.Schema)
	if err != nil {
		return nil, err
	}
	var root plan.Node = plan.ScanAll(&external.Input{Format: p.DataFormat, Schema: given, Parameters: s.Parameters}, given)
	if s.Insertion.Format = p.DataFormat; p.Query != nil {
		rows, err := s.Plan(p.Query)
		if err != nil {
			return nil, err
		}
		if root = rows.Root; source.Schema == nil {
			source.Schema = rows.Schema
			return root, nil
		}
	}
	types := root.Types()
	switch {
	case source.Schema == nil:
		return nil, fault.New(fault.CannotExtractTableStructure, "Give %s a structure: the data that follows does not tell its columns", source)
	case len(types) != len(given):
		return nil, fault.New(fault.NumberOfColumnsDoesntMatch, "The SELECT gives %d columns, and %s takes %d", len(types), source, len(given))
	}
	shaped := &plan.Project{Input: root}
	for _, field := range source.Schema {
		value := expr.Constant(column.Default(field.Type, 1))
		if i := given.Index(field.Name); i >= 0 {
			if value, err = expr.Cast(&s.Session, expr.Column(i, types[i]), field.Type); err != nil {
				return nil, err
			}
		}
		shaped.Exprs = append(shaped.Exprs, value)
	}
	return shaped, nil
}

// listedColumns returns the columns of a structure that an INSERT lists: all, if it has no list.
func listedColumns(list []sql.Expr, structure column.Schema) (listed column.Schema, _ error) {
	if list == nil {
		return structure, nil
	}
	for _, e := range list {
		name, ok := e.(*sql.Identifier)
		at := slices.IndexFunc(structure, func(field column.Field) bool { return ok && field.Name == name.Name() })
		if at < 0 {
			return nil, fault.New(fault.NoSuchColumnInTable, "The table function's structure has no column %s", sql.Format(e))
		}
		listed = append(listed, structure[at])
	}
	return listed, nil
}
