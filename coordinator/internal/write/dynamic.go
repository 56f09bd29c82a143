package write

import (
	"context"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
)

func (s *staged) changesColumns() bool { return slices.ContainsFunc(s.writes, table.ChangesColumns) }

// hasRoom reports whether a table can take a write's new columns: each is there with the same type, or within the limit.
func hasRoom(t *catalog.Table, write *catalog.Write) bool {
	if len(write.NewColumns) == 0 {
		return true
	}
	columns, room := make(map[string]*catalog.Column, len(t.Columns)), write.Depends.MaxDynamicColumns
	for i, c := range t.Columns {
		if columns[c.Name] = &t.Columns[i]; c.Dynamic {
			room--
		}
	}
	return !slices.ContainsFunc(write.NewColumns, func(c catalog.Column) bool {
		if found := columns[c.Name]; found != nil {
			return found.Type != c.Type || found.DefaultKind != ""
		} else if c.Dynamic {
			room--
		}
		return c.Dynamic && room < 0
	})
}

// addColumnChanges gives resolved writes the changes of columns that their staged parts need. It
// returns errStale if rows that came since the staging rule out a widening.
func (w *Writer) addColumnChanges(ctx context.Context, snapshot *catalog.Snapshot, s *staged, resolved []*catalog.Write) error {
	for _, write := range s.writes {
		if !table.ChangesColumns(write) {
			continue
		}
		to := resolved[slices.IndexFunc(resolved, func(other *catalog.Write) bool { return other.Table == write.Table })]
		to.NewColumns, to.Widen, to.Depends.MaxDynamicColumns = write.NewColumns, write.Widen, write.Depends.MaxDynamicColumns
		check := &job.Check{Target: job.Target{Table: write.Table}}
		for _, wider := range write.Widen {
			if strings.Contains(wider.Type, "Float64") {
				check.AsFloat = append(check.AsFloat, wider.Name)
			}
		}
		if len(check.AsFloat) == 0 || snapshot.Commit == s.on.Commit {
			continue
		}
		check.Parts = table.IDs(slices.Collect(snapshot.TableByID(write.Table).PartsSince(s.on.Commit)))
		j := s.job(snapshot, write.Table)
		j.Check = check
		if _, err := w.workers.Run(ctx, j, job.Streams{}); err != nil && fault.CodeOf(err) == fault.TypeMismatch {
			return errStale
		} else if err != nil {
			return err
		}
	}
	return nil
}
