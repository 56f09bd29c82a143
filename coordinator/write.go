package coordinator

import (
	"context"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// define commits a change of definitions.
func (s *statement) define(change ddl.Change) error {
	result, err := s.Catalog.Run(s.Context, s.Snapshot, func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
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

var errNoWrites = fault.New(fault.NotImplemented, "Writing rows is not supported")

func (s *statement) createTable(p *sql.CreateTable) error  { return s.define(ddl.CreateTable(p)) }
func (s *statement) alter(p *sql.Alter) error              { return s.define(ddl.Alter(p.Table, p.Commands)) }
func (s *statement) insert(*sql.Insert) error              { return errNoWrites }
func (s *statement) delete(*sql.Delete) error              { return errNoWrites }
func (s *statement) truncate(*sql.Truncate) error          { return errNoWrites }
func (s *statement) optimize(*sql.Optimize) error          { return errNoWrites }
func (s *statement) check(*sql.Check) error                { return errNoWrites }
func (s *statement) pauseMerges(sql.TableName, bool) error { return errNoWrites }
