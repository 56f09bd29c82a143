package coordinator

import (
	"maps"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// travel applies as_of_commit and as_of_time. A statement that reads moves to the older snapshot as a
// whole. In one that writes only the SELECT does, so that no view or condition is computed on the past.
func (s *statement) travel(parsed sql.Statement) (err error) {
	var asked []sql.Setting
	for _, name := range scope.TravelSettings(s.Session.Settings) {
		asked = append(asked, sql.Setting{Name: name, Value: sql.NewString(s.Session.Settings[name])})
	}
	var query sql.Query
	switch p := parsed.(type) {
	case *sql.Set, *sql.SetRole, *sql.Use, *sql.KillQuery:
		return nil
	case *sql.Insert:
		query = p.Query
	case *sql.CreateTable:
		query = p.Query
	}
	switch {
	case len(asked) == 0:
		return nil
	case !writes(parsed):
		s.Snapshot, err = s.AsOf(s.Session.Settings)
		return err
	case query == nil:
		return fault.New(fault.BadArguments, "The setting %s is only for reading; see RESTORE TABLE to change a table back", asked[0].Name)
	}
	s.Session.Settings = maps.Clone(s.Session.Settings)
	for _, setting := range asked {
		delete(s.Session.Settings, setting.Name)
	}
	addSettings(query, asked)
	return nil
}

// addSettings gives a query settings, which its own override.
func addSettings(query sql.Query, added []sql.Setting) {
	switch q := query.(type) {
	case *sql.SetOperation:
		addSettings(q.Left, added)
		addSettings(q.Right, added)
	case *sql.Select:
		q.Settings = slices.Concat(added, q.Settings)
	}
}

func (s *statement) restore(p *sql.Restore) error {
	return s.define(func(in *scope.Scope, tx *catalog.Transaction) error {
		stored, _, err := s.on(in).target(p.Table, nil)
		if err != nil {
			return err
		}
		then, err := in.Past(p.Commit)
		if err != nil {
			return err
		}
		tx.Operation = "restore"
		return write.Restore(tx, stored, then)
	})
}
