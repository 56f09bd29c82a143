package coordinator

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// optimize merges parts, after deleting any rows that DEDUPLICATE or CLEANUP asks it to.
func (s *statement) optimize(p *sql.Optimize) error {
	stored, within, err := s.target(p.Table, p.Partition)
	if err == nil {
		err = s.expire(stored, within)
	}
	if err == nil && p.Cleanup {
		err = s.cleanUp(stored, within)
	}
	if err == nil && p.Deduplicate {
		err = s.deduplicate(p, stored, within)
	}
	if err != nil {
		return err
	}
	if p.Cleanup || p.Deduplicate {
		s.Snapshot = s.Catalog.Current()
	}
	return s.committed(s.writer.Optimize(s.Context, writing(s.Scope), stored.ID, within, p.Final))
}

func (s *statement) cleanUp(stored *catalog.Table, within table.Selection) error {
	schema, err := table.Of(stored)
	if err != nil {
		return err
	}
	if schema.Engine != table.Replacing || schema.IsDeleted == nil {
		return fault.New(fault.CannotAssignOptimize, "CLEANUP is only for a ReplacingMergeTree with an is_deleted column")
	}
	isDeleted := sql.NewIdentifier(schema.Columns[schema.IsDeleted.Index].Name)
	return s.committed(s.writer.Delete(s.Context, writing(s.Scope), stored.ID, within, s.expression(stored, isDeleted)))
}

func (s *statement) deduplicate(p *sql.Optimize, stored *catalog.Table, within table.Selection) error {
	by, err := s.insertedColumns(&sql.Insert{Table: p.Table, Columns: p.DeduplicateBy})
	if err != nil {
		return err
	}
	return s.committed(s.writer.Deduplicate(s.Context, writing(s.Scope), stored.ID, within, by))
}
