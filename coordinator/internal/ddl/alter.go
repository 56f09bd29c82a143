package ddl

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// Alter is the commands of an ALTER TABLE that change only the table's definition.
func Alter(name sql.TableName, commands []sql.AlterCommand) Change {
	if len(commands) == 1 && (commands[0].Kind == sql.ModifyQuery || commands[0].Kind == sql.SetMaintained) {
		return alterView(name, commands[0])
	}
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		stored, err := s.Stored(name)
		if err != nil {
			return err
		}
		definition := stored.Clone()
		a := &alteration{Definition: definition, scope: s, stored: stored}
		for _, command := range commands {
			if err := a.apply(command); err != nil {
				return err
			}
		}
		if stored.Kind == catalog.KindTable {
			if err := a.validate(); err != nil {
				return err
			}
		}
		tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Alter, Table: stored.ID, Definition: definition})
		return nil
	}
}

// alteration is a definition being changed.
type alteration struct {
	*catalog.Definition
	scope   *scope.Scope
	stored  *catalog.Table
	dropped []string // columns
}

func (a *alteration) validate() error {
	before, err := table.Of(a.stored)
	if err = cmp.Or(err, a.checkDropped()); err != nil {
		return err
	}
	a.AssignIDs()
	after, err := table.Compile(a.Definition)
	if err != nil {
		return err
	}
	return before.CheckChange(after)
}

func indexName(index catalog.Index) string                { return index.Name }
func projectionName(projection catalog.Projection) string { return projection.Name }
func constraintName(constraint catalog.Constraint) string { return constraint.Name }

func (a *alteration) apply(command sql.AlterCommand) error {
	definition := a.Definition
	if a.Kind != catalog.KindTable && command.Kind != sql.ModifyComment && command.Kind != sql.CommentColumn {
		return fault.New(fault.NotImplemented, "%s is a %s, which does not support %s", a.stored.Name, a.Engine, command.Kind)
	}
	switch command.Kind {
	case sql.AddColumn:
		return a.addColumn(command)
	case sql.DropColumn, sql.RenameColumn, sql.CommentColumn, sql.ModifyColumn:
		return a.changeColumn(command)
	case sql.ModifyOrderBy:
		return a.modifyOrderBy(command.Expr)
	case sql.ModifySampleBy, sql.RemoveSampleBy:
		definition.SampleBy = formatOptional(command.Expr)
		return nil
	case sql.ModifySetting, sql.ResetSetting:
		return a.changeSettings(command.Settings)
	case sql.AddProjection:
		return addNamed(&definition.Projections, projectionName, defineProjection(*command.Projection), command)
	case sql.DropProjection:
		return dropNamed(&definition.Projections, projectionName, command)
	case sql.AddIndex:
		return addNamed(&definition.Indexes, indexName, defineIndex(*command.Index), command)
	case sql.DropIndex:
		return dropNamed(&definition.Indexes, indexName, command)
	case sql.AddConstraint:
		return addNamed(&definition.Constraints, constraintName, defineConstraint(*command.Constraint), command)
	case sql.DropConstraint:
		return dropNamed(&definition.Constraints, constraintName, command)
	case sql.ModifyTTL, sql.RemoveTTL:
		return alterTTL(definition, command)
	case sql.ModifyComment:
		definition.Comment = command.Text
		return nil
	}
	return fault.New(fault.NotImplemented, "ALTER TABLE … %s is not supported", command.Kind)
}

func (a *alteration) changeSettings(changes []sql.Setting) error {
	for _, change := range changes {
		if change.Value == nil && !table.IsSetting(change.Name) {
			return fault.New(fault.BadArguments, "Cannot reset %s, which is not a table setting", change.Name)
		}
	}
	return applySettings(a.Definition, changes)
}

// codeFor returns a code, or its counterpart if the command is on a projection.
func codeFor(command sql.AlterCommand, usual, ofProjection fault.Code) fault.Code {
	if command.Kind == sql.AddProjection || command.Kind == sql.DropProjection {
		return ofProjection
	}
	return usual
}

// addNamed adds an element where the command's FIRST or AFTER says, or else last.
func addNamed[T any](list *[]T, nameOf func(T) string, element T, command sql.AlterCommand) error {
	position := func(name string) int { return slices.IndexFunc(*list, func(e T) bool { return nameOf(e) == name }) }
	at := len(*list)
	switch {
	case position(nameOf(element)) >= 0 && command.IfNotExists:
		return nil
	case position(nameOf(element)) >= 0:
		return fault.New(codeFor(command, fault.IllegalColumn, fault.IllegalProjection), "Cannot %s %s: there is one of that name already", command.Kind, nameOf(element))
	case command.First:
		at = 0
	case command.After != "":
		if at = position(command.After) + 1; at == 0 {
			return fault.New(fault.BadArguments, "Cannot %s after %s: there is none of that name", command.Kind, command.After)
		}
	}
	*list = slices.Insert(*list, at, element)
	return nil
}

func dropNamed[T any](list *[]T, nameOf func(T) string, command sql.AlterCommand) error {
	before := len(*list)
	if *list = slices.DeleteFunc(*list, func(e T) bool { return nameOf(e) == command.Name }); len(*list) == before && !command.IfExists {
		return fault.New(codeFor(command, fault.BadArguments, fault.NoSuchProjectionInTable), "Cannot %s %s: there is none of that name", command.Kind, command.Name)
	}
	return nil
}
