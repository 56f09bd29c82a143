package coordinator

import (
	"io"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// awaitsRows reports whether the client will send an INSERT's data only once it is told the columns.
func (s *statement) awaitsRows(p *sql.Insert) bool {
	return s.request.AskForRows != nil && p.DataFormat != "" && strings.TrimSpace(s.request.Text[p.DataOffset:]) == ""
}

// insertAsked asks for such data, and inserts it.
func (s *statement) insertAsked(stored *catalog.Table, request write.Insert) error {
	schema, err := table.Of(stored)
	if err != nil {
		return err
	}
	positions, err := schema.Inserted(request.Columns)
	if err != nil {
		return err
	}
	request.Format = "Native"
	if request.Body, err = s.request.AskForRows(s.Context, schema.Fields(positions), s.Session.Settings); err != nil {
		return err
	}
	if err := s.committed(s.writer.Insert(s.Context, writing(s.Scope), request)); err != nil {
		return err
	}
	// An insert that repeats a token leaves its data unread, and clients take an early end for a failure.
	_, _ = io.Copy(io.Discard, request.Body)
	return nil
}
