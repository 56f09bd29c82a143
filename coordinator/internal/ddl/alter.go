package ddl

import (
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
		for _, command := range commands {
			if err := alter(definition, command); err != nil {
				return err
			}
		}
		if stored.Kind == catalog.KindTable {
			if err := validateChange(stored, definition); err != nil {
				return err
			}
		}
		tx.Tables = append(tx.Tables, catalog.TableChange{Action: catalog.Alter, Table: stored.ID, Definition: definition})
		return nil
	}
}

func validateChange(stored *catalog.Table, definition *catalog.Definition) error {
	before, err := table.Of(stored)
	if err != nil {
		return err
	}
	definition.AssignIDs()
	after, err := table.Compile(definition)
	if err != nil {
		return err
	}
	return before.CheckChange(after)
}

func indexName(index catalog.Index) string                { return index.Name }
func constraintName(constraint catalog.Constraint) string { return constraint.Name }

func alter(definition *catalog.Definition, command sql.AlterCommand) error {
	switch command.Kind {
	case sql.AddIndex:
		return addNamed(&definition.Indexes, indexName, defineIndex(*command.Index), command)
	case sql.DropIndex:
		return dropNamed(&definition.Indexes, indexName, command)
	case sql.AddConstraint:
		return addNamed(&definition.Constraints, constraintName, defineConstraint(*command.Constraint), command)
	case sql.DropConstraint:
		return dropNamed(&definition.Constraints, constraintName, command)
	case sql.ModifyComment:
		definition.Comment = command.Text
		return nil
	}
	return fault.New(fault.NotImplemented, "ALTER TABLE … %s is not supported", command.Kind)
}

// addNamed adds an element where the command's FIRST or AFTER says, or else last.
func addNamed[T any](list *[]T, nameOf func(T) string, element T, command sql.AlterCommand) error {
	position := func(name string) int { return slices.IndexFunc(*list, func(e T) bool { return nameOf(e) == name }) }
	at := len(*list)
	switch {
	case position(nameOf(element)) >= 0 && command.IfNotExists:
		return nil
	case position(nameOf(element)) >= 0:
		return fault.New(fault.IllegalColumn, "Cannot %s %s: there is one of that name already", command.Kind, nameOf(element))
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
		return fault.New(fault.BadArguments, "Cannot %s %s: there is none of that name", command.Kind, command.Name)
	}
	return nil
}
