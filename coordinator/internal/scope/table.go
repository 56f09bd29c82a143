package scope

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// Table implements [bind.Environment].
func (s *Scope) Table(request bind.TableRequest) (*bind.Table, error) {
	if temporary := s.Temporary[request.Name.Name]; temporary != nil && !request.Qualified {
		return temporary, nil
	}
	snapshot, err := s.AsOf(request.Settings)
	if err != nil {
		return nil, err
	}
	return s.guardedTable(snapshot, request)
}

// table resolves a name on the scope's snapshot. Commit is that snapshot's if it is not the one that jobs will name, and else 0.
func (s *Scope) table(request bind.TableRequest, commit uint64) (*bind.Table, error) {
	switch {
	case !request.Qualified && s.HasTemporary(request.Name.Name):
		request.Name.Database = ""
	case request.Name.Database == SystemDatabase:
		return s.System(s, request.Name.Name)
	case IsBuiltIn(request.Name.Database):
		return informationView(request.Name.Name)
	}
	stored, err := s.Stored(request.Name)
	if err != nil {
		return nil, err
	}
	switch stored.Kind {
	case catalog.KindView:
		return viewTable(stored)
	case catalog.KindMaterializedView:
		return s.materializedTable(stored, request.Final)
	case catalog.KindDictionary:
		return s.dictionaryTable(request.Name)
	}
	source, err := table.Source(s.Snapshot, stored, request.Final || bind.Final.Get(request.Settings), request.Settings)
	if err == nil && source.Relation != nil {
		source.Relation.(*table.Relation).Commit = commit
	}
	return source, err
}

func viewTable(stored *catalog.Table) (*bind.Table, error) {
	query, err := sql.ParseQuery(stored.Query)
	if err != nil {
		return nil, err
	}
	view := &bind.Table{View: query}
	for _, c := range stored.Columns {
		t, err := column.ParseType(c.Type)
		if err != nil {
			return nil, err
		}
		view.Columns = append(view.Columns, bind.Column{Name: c.Name, Type: t})
	}
	return view, nil
}
