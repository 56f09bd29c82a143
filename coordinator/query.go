package coordinator

import (
	"cmp"
	"errors"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

var (
	maxResultRows  = settings.Int("max_result_rows", 0, "The most rows in a result; 0 for no limit.")
	maxResultBytes = settings.Int("max_result_bytes", 0, "The most bytes in a result, before it is formatted; 0 for no limit.")
	resultOverflow = settings.Choice("result_overflow_mode", "Whether a result over a limit fails, or ends early.", "throw", "break")
)

var errResultFull = errors.New("the result has reached its limit")

// query runs a SELECT, and sends its rows to the output.
func (s *statement) query(q sql.Query) error {
	bound, err := s.Plan(q)
	if err != nil {
		return err
	}
	begin := sync.OnceValue(func() error {
		if err := s.AwaitConfirmed(); err != nil {
			return err
		}
		return s.out.Begin(bound.Schema, s.format, s.Session.Settings)
	})
	if s.Confirm == nil && begin() != nil {
		return begin()
	}
	var rows, bytes int64
	inSubqueries := s.Progress.Counts()[job.RowsBeforeLimit]
	err = s.Stream(bound.Root, func(batch column.Batch) error {
		if err := begin(); err != nil {
			return err
		}
		rows, bytes = rows+int64(batch.Rows), bytes+int64(batch.Size())
		full := s.checkResultSize(rows, bytes)
		if full != nil && resultOverflow.Get(s.Session.Settings) == "throw" {
			return full
		}
		s.Progress.Add(job.ResultRows, int64(batch.Rows))
		if err := s.out.Rows(batch); err != nil || full == nil {
			return err
		}
		return errResultFull
	})
	if err = cmp.Or(begin(), err); err != nil && !errors.Is(err, errResultFull) {
		return err
	}
	s.outcome.RowsBeforeLimit, s.outcome.HasLimit = s.Progress.Counts()[job.RowsBeforeLimit]-inSubqueries, plan.BeforeLimit(bound.Root) != nil
	if bound.Totals == nil {
		return nil
	}
	return s.Stream(bound.Totals, s.out.Totals)
}

func (s *statement) checkResultSize(rows, bytes int64) error {
	for _, used := range []struct {
		limit settings.Setting[int64]
		count int64
	}{{maxResultRows, rows}, {maxResultBytes, bytes}} {
		if limit := used.limit.Get(s.Session.Settings); limit > 0 && used.count > limit {
			return fault.New(fault.TooManyRowsOrBytes, "Limit for result exceeded: %s is %d", used.limit.Name(), limit)
		}
	}
	return nil
}

// answer sends rows that the coordinator made itself.
func (s *statement) answer(names []string, columns ...*column.Vector) error {
	schema := make(column.Schema, len(names))
	for i, name := range names {
		schema[i] = column.Field{Name: name, Type: columns[i].Type}
	}
	if err := s.out.Begin(schema, s.format, s.Session.Settings); err != nil || columns[0].Len() == 0 {
		return err
	}
	return s.out.Rows(column.Batch{Columns: columns, Rows: columns[0].Len()})
}
