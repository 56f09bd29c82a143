package coordinator

import (
	"cmp"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/view"
)

// createView makes a view, and any rows of POPULATE, in one commit. A maintained view fills itself.
func (s *statement) createView(p *sql.CreateView) error {
	return s.define(func(in *scope.Scope, tx *catalog.Transaction) error {
		if err := ddl.CreateView(p)(in, tx); err != nil || !p.Populate || ddl.IsEmpty(tx) {
			return err
		}
		if created := tx.Tables[len(tx.Tables)-1]; !created.Definition.Maintained {
			return s.populate(in, tx, created)
		}
		return nil
	})
}

func (s *statement) populate(in *scope.Scope, tx *catalog.Transaction, created catalog.TableChange) error {
	d := created.Definition
	rows, err := view.Plan(in.Binder(), d, created.Name.Database, nil)
	if err != nil {
		return err
	}
	request := write.Insert{Table: d.Target.ID, Select: rows.Root}
	if !d.OwnsTarget {
		request.Table = in.Snapshot.Resolve(d.Target).ID
	}
	for _, field := range rows.Schema {
		request.Columns = append(request.Columns, field.Name)
	}
	// An insert is then either among the rows that were read, or planned again with the view.
	if source := in.Snapshot.Resolve(d.Source); source != nil {
		tx.Write(source.ID).Depends.AllRows = true
	}
	return s.writer.Fill(in.Context, writing(in), tx, request)
}

// replacing returns the rows that an INSERT deletes, or nil.
func (s *statement) replacing(p *sql.Insert) (*write.Replace, error) {
	if p.ReplaceWhere == nil {
		return nil, nil
	}
	stored, _, err := s.target(cmp.Or(p.ReplaceFrom, p.Table), nil)
	if err != nil {
		return nil, err
	}
	return &write.Replace{Table: stored.ID, Where: s.expression(stored, p.ReplaceWhere), Text: sql.Format(p.ReplaceWhere)}, nil
}
