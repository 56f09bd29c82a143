package scope

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/view"
)

// Written is [Scope.Stored], but gives the target of a materialized view, which holds its rows.
func (s *Scope) Written(name sql.TableName) (*catalog.Table, error) {
	stored, err := s.Stored(name)
	if err != nil || stored.Kind != catalog.KindMaterializedView {
		return stored, err
	}
	return view.TargetOf(s.Snapshot, stored)
}

// materializedTable reads a materialized view's columns from its target.
func (s *Scope) materializedTable(stored *catalog.Table, final bool) (*bind.Table, error) {
	target, err := view.TargetOf(s.Snapshot, stored)
	if err != nil {
		return nil, err
	}
	query := &sql.Select{From: &sql.TableRef{Table: sql.TableName{Database: target.Name.Database, Name: target.Name.Table}, Final: final}}
	found := &bind.Table{View: query}
	for _, c := range stored.Columns {
		if target.Column(c.Name) == nil {
			continue
		}
		t, err := column.ParseType(c.Type)
		if err != nil {
			return nil, err
		}
		query.Columns, found.Columns = append(query.Columns, sql.NewIdentifier(c.Name)), append(found.Columns, bind.Column{Name: c.Name, Type: t})
	}
	return found, nil
}
