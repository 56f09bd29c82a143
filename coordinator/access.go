package coordinator

import (
	"cmp"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// editAccess commits a statement's change to users, roles or policies.
func editAccess[Statement sql.Statement](s *statement, change func(*access.Edit, Statement) error, p Statement) error {
	return s.define(func(in *scope.Scope, tx *catalog.Transaction) error {
		directory, err := s.keeper.At(in.Snapshot)
		if err != nil {
			return err
		}
		edit := directory.Edit(in.Context, in.Rights, in.Session.Database)
		if err := change(edit, p); err != nil {
			return err
		}
		return edit.AddTo(tx)
	})
}

func isAccessObject(kind sql.ObjectKind) bool {
	return kind == sql.UserObject || kind == sql.RoleObject || kind == sql.RowPolicyObject
}

// createPolicy tries the condition on its table, if that exists yet, so that a mistake shows now and not to its users.
func (s *statement) createPolicy(p *sql.CreateRowPolicy) error {
	on := access.Pattern(p.Table, s.Session.Database)
	if stored := s.Snapshot.Table(catalog.Name{Database: on.Database, Table: on.Table}); stored != nil && stored.Kind == catalog.KindTable && p.Using != nil {
		schema, err := table.Of(stored)
		if err != nil {
			return err
		}
		if _, err := s.BindPolicy(&access.Policy{On: on, Using: sql.Format(p.Using), Definer: s.Definer()}, schema.Readable()); err != nil {
			return err
		}
	}
	return editAccess(s, (*access.Edit).CreatePolicy, p)
}

func (s *statement) setRole(p *sql.SetRole) (err error) {
	if p.For != nil {
		return editAccess(s, (*access.Edit).SetDefaultRoles, p)
	}
	var chosen *access.Members
	if !p.Default {
		chosen, err = s.Rights.Choose(p.Roles)
	}
	if err == nil {
		s.request.Session.roles = chosen
	}
	return err
}

func (s *statement) showGrants(p *sql.Show) error {
	heading, names := "GRANTS", []string{""}
	if p.For != nil {
		heading, names = "GRANTS FOR "+strings.Join(p.For, ", "), p.For
	}
	var all []string
	for _, name := range names {
		statements, err := s.Rights.ShowGrants(name)
		if err != nil {
			return err
		}
		all = append(all, statements...)
	}
	return s.answer([]string{heading}, column.OfStrings(all...))
}

func (s *statement) showCreateAccess(p *sql.ShowCreate) error {
	text, err := s.Rights.ShowCreate(p, s.Session.Database)
	if err != nil {
		return err
	}
	heading := "CREATE " + string(p.Kind) + " " + cmp.Or(p.Name.Name, "CURRENT_USER")
	return s.answer([]string{heading}, column.OfStrings(sql.WithoutSecrets(text)))
}
