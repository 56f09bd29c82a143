package coordinator

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

func writing(in *scope.Scope) write.Statement {
	return write.Statement{
		Session: &in.Session, Snapshot: in.Snapshot, Progress: in.Progress,
		Binder: in.BinderAt,
	}
}

// committed notes the commit that a write returned.
func (s *statement) committed(commit uint64, err error) error {
	s.outcome.Commit = commit
	return err
}

// target returns the table that a statement works on, and the parts that its PARTITION clause names.
func (s *statement) target(name sql.TableName, partition *sql.Partition) (*catalog.Table, table.Selection, error) {
	stored, err := s.Written(name)
	if err != nil {
		return nil, table.Selection{}, err
	}
	if stored.Kind != catalog.KindTable {
		return nil, table.Selection{}, fault.New(fault.NotImplemented, "%s is a %s, and holds no rows of its own", stored.Name, stored.Engine)
	}
	schema, err := table.Of(stored)
	if err != nil {
		return nil, table.Selection{}, err
	}
	selection, err := schema.Select(s.Binder(), partition)
	return stored, selection, err
}

func (s *statement) insert(p *sql.Insert) error {
	if s.awaitsRows(p) && (p.Function != nil || p.Query != nil) {
		return fault.New(fault.NotImplemented, "Over the native protocol, input() and INSERT INTO FUNCTION take only data that is in the statement; use HTTP")
	}
	admit := func() (func(), error) { return s.activity.AdmitLoad(s.Context, s.Session.Settings) }
	if p.Query != nil || p.Function != nil {
		leave, err := admit()
		if err != nil {
			return err
		}
		defer leave()
	}
	if p.Function != nil && p.ReplaceWhere == nil {
		return s.export(p)
	}
	if p.Function != nil {
		return fault.New(fault.NotImplemented, "INSERT INTO FUNCTION cannot REPLACE")
	}
	stored, _, err := s.target(p.Table, nil)
	if err != nil {
		return err
	}
	request := write.Insert{Table: stored.ID, Format: p.DataFormat, Body: s.data, Parameters: s.Parameters, AdmitLarge: admit}
	if request.Columns, err = s.insertedColumns(p); err != nil {
		return err
	}
	if request.Replace, err = s.replacing(p); err != nil {
		return err
	}
	if p.Query != nil {
		rows, err := s.selectInto(stored, request.Columns, p)
		if err != nil {
			return err
		}
		request.Select = rows.Root
	}
	if s.awaitsRows(p) {
		return s.insertAsked(stored, request)
	}
	return s.committed(s.writer.Insert(s.Context, writing(s.Scope), request))
}

// insertedColumns returns the names in an INSERT's list, with any * expanded.
func (s *statement) insertedColumns(p *sql.Insert) (names []string, _ error) {
	for _, e := range p.Columns {
		if name, ok := e.(*sql.Identifier); ok {
			names = append(names, name.Name())
			continue
		}
		matched, err := s.Binder().Describe(&sql.Select{Columns: []sql.Expr{e}, From: &sql.TableRef{Table: p.Table}})
		if err != nil {
			return nil, err
		}
		for _, field := range matched {
			names = append(names, field.Name)
		}
	}
	return names, nil
}

// expression binds a condition or a value over a table's rows. It needs SELECT on the columns that it reads.
func (s *statement) expression(stored *catalog.Table, e sql.Expr) write.Expression {
	return func(snapshot *catalog.Snapshot, columns []bind.Column) (*expr.Expr, error) {
		bound, err := s.At(snapshot).Binder().ExpressionOver(e, columns)
		if err != nil || stored.Name.Database == scope.TemporaryDatabase {
			return bound, err
		}
		for _, i := range expr.Columns(bound) {
			err = cmp.Or(err, s.Rights.Require(access.Select, access.On(stored.Name).WithColumn(columns[i].Name)))
		}
		return bound, err
	}
}

func (s *statement) delete(p *sql.Delete) error {
	stored, within, err := s.target(p.Table, p.Partition)
	if err != nil {
		return err
	}
	return s.committed(s.writer.Delete(s.Context, writing(s.Scope), stored.ID, within, s.expression(stored, p.Where)))
}

func (s *statement) update(p *sql.Update) error {
	stored, within, err := s.target(p.Table, p.Partition)
	if err != nil {
		return err
	}
	set := make([]write.Assignment, len(p.Assignments))
	for i, assignment := range p.Assignments {
		set[i] = write.Assignment{Column: assignment.Column, Value: s.expression(stored, assignment.Value)}
	}
	return s.committed(s.writer.Update(s.Context, writing(s.Scope), stored.ID, within, set, s.expression(stored, p.Where)))
}

func (s *statement) truncate(p *sql.Truncate) error {
	if p.IfExists && s.Snapshot.Table(s.Qualify(p.Table)) == nil {
		return nil
	}
	stored, _, err := s.target(p.Table, nil)
	if err != nil {
		return err
	}
	return s.committed(s.writer.Truncate(s.Context, writing(s.Scope), stored.ID))
}

func (s *statement) check(p *sql.Check) error {
	if p.Kind == sql.PipeObject {
		return s.checkPipe(p.Name)
	}
	stored, within, err := s.target(p.Name, p.Partition)
	if err != nil {
		return err
	}
	if _, err := s.writer.Check(s.Context, writing(s.Scope), stored.ID, within); err != nil {
		return err
	}
	return s.answer([]string{"result"}, column.Of[uint8](column.UInt8, 1))
}

func worksOnRows(command sql.AlterCommand) bool {
	return isTierCommand(command) || slices.Contains([]sql.AlterKind{
		sql.DeleteRows, sql.UpdateRows, sql.DropPartition, sql.ApplyDeletedMask, sql.MaterializeIndex, sql.MaterializeColumn,
	}, command.Kind) || worksOnParts(command)
}

func (s *statement) alterRows(name sql.TableName, command sql.AlterCommand) error {
	stored, within, err := s.target(name, command.Partition)
	if err != nil {
		return err
	}
	if isTierCommand(command) {
		return s.alterTiers(stored, within, command)
	}
	switch command.Kind {
	case sql.DeleteRows:
		return s.committed(s.writer.Delete(s.Context, writing(s.Scope), stored.ID, within, s.expression(stored, command.Expr)))
	case sql.UpdateRows:
		return s.update(&sql.Update{Table: name, Assignments: command.Assignments, Partition: command.Partition, Where: command.Expr})
	case sql.DropPartition:
		return s.committed(s.writer.DropPartition(s.Context, writing(s.Scope), stored.ID, within))
	}
	return s.alterParts(name, command)
}

func (s *statement) pauseMerges(name sql.TableName, stopped bool) error {
	id := merge.AllTables
	if name.Name != "" {
		stored, err := s.Stored(name)
		if err != nil {
			return err
		}
		id = stored.ID
	}
	return s.switchMerges(mergeSwitch{id, stopped})
}
