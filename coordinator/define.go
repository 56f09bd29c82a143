package coordinator

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// define commits a change of definitions.
func (s *statement) define(change ddl.Change) error {
	result, err := s.writer.Transact(s.Context, writing(s.Scope), func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		tx := attempt.Begin("schema")
		if err := change(s.At(attempt.Snapshot), tx); err != nil || ddl.IsEmpty(tx) {
			return nil, err
		}
		return tx, nil
	})
	if err == nil {
		s.Snapshot, s.outcome.Commit = result.Snapshot, result.Snapshot.Commit
	}
	return err
}

// createTable makes a table, and any rows of AS SELECT, in one commit.
func (s *statement) createTable(p *sql.CreateTable) error {
	if session := s.request.Session; p.Temporary && session.temporaryPrefix == "" {
		session.temporaryPrefix = rand.Text() + "-"
		s.TemporaryPrefix = session.temporaryPrefix
	}
	if p.Clone {
		return s.clone(p)
	}
	return s.define(func(in *scope.Scope, tx *catalog.Transaction) error {
		if err := ddl.CreateTable(p)(in, tx); err != nil || p.Query == nil || p.Empty || ddl.IsEmpty(tx) {
			return err
		}
		rows, err := in.Plan(p.Query)
		if err != nil {
			return err
		}
		created := tx.Tables[slices.IndexFunc(tx.Tables, func(c catalog.TableChange) bool { return c.Action == catalog.Create })]
		return s.writer.Fill(in.Context, writing(in), tx, write.Insert{Table: created.Table, Select: rows.Root})
	})
}

// takeQuerySettings moves the statement's settings out of a CREATE's engine clause, where ClickHouse allows them too.
func takeQuerySettings(parsed sql.Statement) (taken []sql.Setting) {
	if p, ok := parsed.(*sql.CreateTable); ok {
		p.TableSettings = slices.DeleteFunc(p.TableSettings, func(change sql.Setting) bool {
			if table.IsSetting(change.Name) || !settings.Exists(change.Name) {
				return false
			}
			taken = append(taken, change)
			return true
		})
	}
	return taken
}

// alter runs an ALTER TABLE. The commands that change the definition share a commit; each that
// works on rows has its own.
func (s *statement) alter(p *sql.Alter) error {
	for commands := p.Commands; len(commands) > 0; {
		count := slices.IndexFunc(commands, worksOnRows)
		if count < 0 {
			count = len(commands)
		}
		var err error
		if count > 0 {
			err = s.redefine(p.Table, commands[:count])
		} else if count, err = 1, s.alterRows(p.Table, commands[0]); err == nil {
			s.Snapshot = s.Catalog.Current()
		}
		if err != nil {
			return err
		}
		commands = commands[count:]
	}
	return nil
}
