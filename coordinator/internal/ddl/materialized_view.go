package ddl

import (
	"fmt"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/view"
	"github.com/eskerdb/esker/internal/view/maintain"
)

// defineMaterializedView also adds to the transaction the table of a view without TO.
func defineMaterializedView(s *scope.Scope, tx *catalog.Transaction, p *sql.CreateView) (*catalog.Definition, error) {
	name := s.Qualify(p.Name)
	d := &catalog.Definition{Kind: catalog.KindMaterializedView, Engine: "MaterializedView", Comment: p.Comment, Maintained: p.Maintained}
	selected, err := setQuery(s, name, d, qualifyTables(p.Query, s.Session.Database))
	if err != nil {
		return nil, err
	}
	if p.To.Name == "" {
		return d, createOwnTarget(s, tx, name.Database, d, p, selected)
	}
	if p.Engine != nil || p.OrderBy != nil || p.PartitionBy != nil {
		return nil, fault.New(fault.IncorrectQuery, "A materialized view takes either TO or an ENGINE, not both")
	}
	if len(p.Columns) > 0 {
		if d.Columns, err = defineColumns(s, nil, p.Columns); err != nil {
			return nil, err
		}
	}
	target, err := s.Stored(p.To)
	if err != nil {
		return nil, err
	}
	return d, setTarget(d, target, selected)
}

// setQuery gives a view its SELECT, its columns and its source, and returns what it selects.
func setQuery(s *scope.Scope, name catalog.Name, d *catalog.Definition, query sql.Query) (column.Schema, error) {
	var source *catalog.Table
	var err error
	if d.Source = (catalog.TableRef{}); view.SourceOf(query).Name != "" {
		d.Source.Name = s.Qualify(view.SourceOf(query))
		source = s.Snapshot.Table(d.Source.Name)
	}
	if source != nil && source.Kind != catalog.KindTable {
		source = nil // no insert comes to it
	}
	if d.Maintained = d.Maintained || source != nil && source.UniqueKey != ""; d.Maintained {
		if query, source, err = bindToSource(s, d, query); err != nil {
			return nil, fmt.Errorf("view %s cannot be maintained: %w", name, err)
		}
	}
	if source != nil { // it is read as rows are inserted, where no policy applies
		if err := s.RequireAllData(source); err != nil {
			return nil, err
		}
	}
	d.Query, d.Definer = sql.Format(query), s.Definer()
	bound, err := view.Plan(s.Binder(), d, name.Database, source)
	if err != nil {
		return nil, err
	}
	d.Columns = ColumnsOf(bound.Schema)
	return bound.Schema, nil
}

// bindToSource ties a maintained view to the table that holds its source's rows, and returns its SELECT as that needs it.
func bindToSource(s *scope.Scope, d *catalog.Definition, query sql.Query) (sql.Query, *catalog.Table, error) {
	query, err := view.InlineFunctions(query, s.Function)
	if err != nil {
		return nil, nil, err
	}
	from, err := maintain.CheckQuery(query)
	if err != nil {
		return nil, nil, err
	}
	source, err := s.Written(from.Table)
	if err != nil {
		return nil, nil, err
	}
	if source.Kind != catalog.KindTable {
		return nil, nil, fault.New(fault.QueryIsNotSupportedInMaterializedView, "its source %s is not a table", source.Name)
	}
	if source.Name != d.Source.Name {
		query = view.Reading(query, source.Name)
	}
	d.Source = catalog.TableRef{ID: source.ID, Name: source.Name}
	return query, source, nil
}

func setTarget(d *catalog.Definition, target *catalog.Table, selected column.Schema) error {
	schema, err := table.Of(target)
	if err != nil {
		return err
	}
	if d.Target = (catalog.TableRef{Name: target.Name}); d.Maintained || d.OwnsTarget {
		d.Target.ID = target.ID
	}
	for _, field := range selected {
		if target.Column(field.Name) == nil {
			return fault.New(fault.ThereIsNoColumn, "The SELECT gives the column %s, which its target %s lacks; name it with AS", field.Name, target.Name)
		}
		positions, err := schema.Inserted([]string{field.Name})
		if err == nil && !field.Type.Equal(schema.Columns[positions[0]].Type) {
			_, err = cast.NewForInsert(field.Type, schema.Columns[positions[0]].Type, nil)
		}
		if err != nil {
			return fmt.Errorf("column %s of %s: %w", field.Name, target.Name, err)
		}
	}
	return nil
}

func createOwnTarget(s *scope.Scope, tx *catalog.Transaction, database string, d *catalog.Definition, p *sql.CreateView, selected column.Schema) error {
	own := new(catalog.Definition)
	if len(p.Columns) == 0 {
		own.Columns = ColumnsOf(selected)
	}
	if err := applySchema(s, own, p.Schema); err != nil {
		return err
	}
	if err := applyStorage(own, p.Storage); err != nil {
		return err
	}
	if err := validate(own); err != nil {
		return err
	}
	id := catalog.NewTableID()
	name := catalog.Name{Database: database, Table: fmt.Sprintf(".inner_id.%016x", uint64(id))}
	tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Create, Table: id, Name: name, Definition: own})
	d.OwnsTarget, d.Columns = true, own.Clone().Columns
	d.LastID = own.LastID
	return setTarget(d, &catalog.Table{ID: id, Name: name, Definition: own}, selected)
}

// alterView is MODIFY QUERY or SET MAINTAINED. Either rebuilds a view that is then maintained.
func alterView(name sql.TableName, command sql.AlterCommand) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		stored, err := s.Stored(name)
		if err != nil {
			return err
		}
		if stored.Kind != catalog.KindMaterializedView {
			return fault.New(fault.NotImplemented, "%s is only for materialized views, and %s is not one", command.Kind, stored.Name)
		}
		d, query := stored.Clone(), command.Query
		if command.Kind == sql.SetMaintained {
			d.Maintained = true
			if query, err = sql.ParseQuery(stored.Query); err != nil {
				return err
			}
		}
		selected, err := setQuery(s, stored.Name, d, qualifyTables(query, s.Session.Database))
		if err != nil {
			return err
		}
		if command.Kind == sql.SetMaintained {
			d.Columns = stored.Columns
		}
		target, err := view.TargetOf(s.Snapshot, stored)
		if err != nil {
			return err
		}
		if d.Maintained && !stored.Maintained && command.Kind != sql.SetMaintained {
			return fault.New(fault.QueryIsNotSupportedInMaterializedView, "The new source of %s has a UNIQUE KEY, so the view would be maintained; use CREATE OR REPLACE", stored.Name)
		}
		tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Alter, Table: stored.ID, Definition: d})
		return setTarget(d, target, selected)
	}
}
