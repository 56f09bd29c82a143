package coordinator

import (
	"errors"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

var replaceFromEmpty = settings.Bool("allow_replace_partition_from_empty_source", false,
	"Let REPLACE PARTITION drop a partition that the other table has no rows for.")

// on returns the statement as one attempt sees it.
func (s *statement) on(in *scope.Scope) *statement {
	moved := *s
	moved.Scope = in
	return &moved
}

// defineFresh is [statement.define] for a change that may first need some parts rewritten.
func (s *statement) defineFresh(change ddl.Change) error {
	const mostRounds = 10
	for round := 1; ; round++ {
		err := s.define(change)
		stale, isStale := errors.AsType[*write.StaleError](err)
		if !isStale || round == mostRounds {
			return err
		}
		if err := s.writer.Refresh(s.Context, writing(s.Scope), stale); err != nil {
			return err
		}
		s.Snapshot = s.Catalog.Current()
	}
}

// redefine commits commands that change a table's definition, once its stored rows are known to fit.
func (s *statement) redefine(name sql.TableName, commands []sql.AlterCommand) error {
	var trial write.Trial
	return s.defineFresh(func(in *scope.Scope, tx *catalog.Transaction) error {
		if err := ddl.Alter(name, commands)(in, tx); err != nil {
			return err
		}
		for _, change := range tx.Tables {
			if stored := in.Snapshot.TableByID(change.Table); change.Action == catalog.Alter && stored.Kind == catalog.KindTable {
				return s.writer.Try(in.Context, writing(in), &trial, tx, stored, table.Selection{}, change.Definition)
			}
		}
		return nil
	})
}

// transfer is ATTACH PARTITION FROM, REPLACE PARTITION FROM and MOVE PARTITION TO TABLE.
func (s *statement) transfer(name sql.TableName, command sql.AlterCommand) error {
	request := write.Transfer{Replace: command.Kind == sql.ReplacePartition, Move: command.Kind == sql.MovePartition, Trial: new(write.Trial)}
	from, to := command.Table, name
	if request.Move {
		from, to = to, from
	}
	return s.defineFresh(func(in *scope.Scope, tx *catalog.Transaction) (err error) {
		if request.From, request.Within, err = s.on(in).target(from, command.Partition); err != nil {
			return err
		}
		if request.To, _, err = s.on(in).target(to, nil); err != nil {
			return err
		}
		switch {
		case request.Within.Part != "":
			return fault.New(fault.NotImplemented, "%s takes a partition, not a part", command.Kind)
		case request.From == request.To && command.Kind != sql.AttachPartition:
			return nil
		case request.Replace && len(request.Within.Among(request.From.Parts())) == 0 && !replaceFromEmpty.Get(in.Session.Settings):
			return fault.New(fault.BadArguments, "Table %s has no rows in that partition; to empty it in %s use DROP PARTITION, or see the setting %s",
				request.From.Name, request.To.Name, replaceFromEmpty.Name())
		}
		tx.Operation = strings.ToLower(string(command.Kind))
		return s.writer.Transfer(in.Context, writing(in), tx, request)
	})
}

// clone is CREATE TABLE … CLONE AS.
func (s *statement) clone(p *sql.CreateTable) error {
	request := write.Transfer{Trial: new(write.Trial)}
	return s.defineFresh(func(in *scope.Scope, tx *catalog.Transaction) (err error) {
		if err := ddl.CreateTable(p)(in, tx); err != nil || ddl.IsEmpty(tx) {
			return err
		}
		if request.From, _, err = s.on(in).target(p.AsTable, nil); err != nil {
			return err
		}
		created := tx.Tables[slices.IndexFunc(tx.Tables, func(c catalog.TableChange) bool { return c.Action == catalog.Create })]
		tx.Operation, request.To = "clone", &catalog.Table{ID: created.Table, Name: created.Name, Definition: created.Definition}
		if request.From.Engine == "Null" {
			return nil
		}
		tx.Write(request.From.ID).Depends.AllRows = true
		return s.writer.Transfer(in.Context, writing(in), tx, request)
	})
}

// worksOnParts reports whether a command is one of [statement.alterParts].
func worksOnParts(command sql.AlterCommand) bool {
	switch command.Kind {
	case sql.AttachPartition, sql.ReplacePartition, sql.MovePartition:
		return command.Table.Name != ""
	}
	return slices.Contains([]sql.AlterKind{sql.ClearColumn, sql.ClearIndex, sql.ClearProjection, sql.MaterializeProjection}, command.Kind)
}

// alterParts runs a command that rewrites parts, or passes them between tables.
func (s *statement) alterParts(name sql.TableName, command sql.AlterCommand) error {
	if command.Table.Name != "" {
		return s.transfer(name, command)
	}
	stored, within, err := s.target(name, command.Partition)
	if err != nil {
		return err
	}
	rewrite := write.Rewrite{Table: stored.ID, Within: within, OnlyDeleted: command.Kind == sql.ApplyDeletedMask}
	if needed, err := rewriteFor(&rewrite, stored, command); !needed {
		return err
	}
	return s.committed(s.writer.Rewrite(s.Context, writing(s.Scope), rewrite))
}

// rewriteFor adds to a rewrite what a command on a column, an index or a projection asks of it.
// It returns false if there is nothing to do.
func rewriteFor(rewrite *write.Rewrite, stored *catalog.Table, command sql.AlterCommand) (bool, error) {
	exists, absent := true, fault.BadArguments
	switch command.Kind {
	case sql.MaterializeColumn:
		exists, absent = stored.Column(command.Name) != nil, fault.NoSuchColumnInTable
		rewrite.Materialize = []string{command.Name}
	case sql.ClearColumn:
		exists, absent = stored.Column(command.Name) != nil, fault.NotFoundColumnInBlock
		rewrite.Clear = []string{command.Name}
	case sql.MaterializeIndex, sql.ClearIndex:
		exists = slices.ContainsFunc(stored.Indexes, func(index catalog.Index) bool { return index.Name == command.Name })
	case sql.MaterializeProjection, sql.ClearProjection:
		exists = slices.ContainsFunc(stored.Projections, func(p catalog.Projection) bool { return p.Name == command.Name })
		absent, rewrite.Projection = fault.NoSuchProjectionInTable, command.Name
	}
	switch command.Kind {
	case sql.ClearIndex:
		rewrite.Omit.Index = command.Name
	case sql.ClearProjection:
		rewrite.Omit.Projection = command.Name
	}
	if !exists && !command.IfExists {
		return false, fault.New(absent, "Cannot %s %s: table %s has none of that name", command.Kind, command.Name, stored.Name)
	}
	return exists, nil
}
