package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

func (a *alteration) addColumn(command sql.AlterCommand) error {
	if name := command.Column.Name; len(a.named(name, true)) > 0 && strings.HasPrefix(command.Column.Type, "Nested") || a.Column(name) != nil {
		if command.IfNotExists {
			return nil
		}
		return fault.New(fault.DuplicateColumn, "Cannot add column %s: there is one of that name already", name)
	}
	added, err := defineColumns(a.scope, a.Columns, []sql.ColumnDef{*command.Column})
	if err != nil {
		return err
	}
	return a.place(added, command, len(a.Columns))
}

// named returns the positions of the column with a name, or failing that of a Nested structure's arrays.
func (a *alteration) named(name string, nested bool) (positions []int) {
	for i, c := range a.Columns {
		switch {
		case c.Hidden:
		case c.Name == name:
			return []int{i}
		case nested && strings.HasPrefix(c.Name, name+".") && strings.HasPrefix(c.Type, "Array("):
			positions = append(positions, i)
		}
	}
	return positions
}

// place inserts columns where the command's FIRST or AFTER says, or else at a position.
func (a *alteration) place(columns []catalog.Column, command sql.AlterCommand, at int) error {
	if command.First {
		at = 0
	} else if command.After != "" {
		after := a.named(command.After, true)
		if len(after) == 0 {
			return fault.New(fault.NoSuchColumnInTable, "Cannot put column %s after %s: there is no such column", columns[0].Name, command.After)
		}
		at = after[len(after)-1] + 1
	}
	a.Columns = slices.Insert(a.Columns, at, columns...)
	return nil
}

// changeColumn runs a command on a column that must exist.
func (a *alteration) changeColumn(command sql.AlterCommand) error {
	name := command.Name
	if command.Column != nil {
		name = command.Column.Name
	}
	positions := a.named(name, command.Kind == sql.DropColumn)
	switch {
	case len(positions) == 0 && command.IfExists:
		return nil
	case len(positions) == 0:
		return fault.New(fault.NotFoundColumnInBlock, "Cannot %s %s: there is no such column", command.Kind, name)
	case command.Kind == sql.DropColumn:
		for _, position := range slices.Backward(positions) {
			a.dropped = append(a.dropped, a.Columns[position].Name)
			a.Columns = slices.Delete(a.Columns, position, position+1)
		}
		return nil
	case command.Kind == sql.RenameColumn:
		return a.renameColumn(&a.Columns[positions[0]], command.NewName)
	case command.Kind == sql.CommentColumn:
		a.Columns[positions[0]].Comment = command.Text
		return nil
	}
	return a.modifyColumn(positions[0], command)
}

func (a *alteration) modifyColumn(position int, command sql.AlterCommand) (err error) {
	old := a.Columns[position]
	a.Columns = slices.Delete(a.Columns, position, position+1)
	next := old
	if command.Remove != "" {
		err = removeProperty(&next, command.Remove)
	} else {
		err = a.redeclare(&next, *command.Column)
	}
	if err != nil {
		return err
	}
	if isStored(old) != isStored(next) {
		next.ID = 0 // or values that parts still hold could come back
	}
	if command.After == old.Name {
		command.After = ""
	}
	return a.place([]catalog.Column{next}, command, position)
}

func isStored(c catalog.Column) bool {
	return c.DefaultKind != string(sql.AliasColumn) && c.DefaultKind != string(sql.EphemeralColumn)
}

// redeclare sets the properties that a declaration gives, and keeps the others.
func (a *alteration) redeclare(c *catalog.Column, declaration sql.ColumnDef) error {
	defined, err := defineColumn(a.scope, declaration)
	if err != nil {
		return err
	}
	given := defined[0]
	if given.Name != c.Name {
		return fault.New(fault.NotImplemented, "Cannot make column %s Nested; add its arrays one by one", c.Name)
	}
	if given.Type != "" && given.DefaultKind == "" && column.MustParseType(c.Type).Nullable && !column.MustParseType(given.Type).Nullable {
		return fault.New(fault.BadArguments, "Cannot convert column %s from %s to %s without a DEFAULT to put in place of its NULLs", c.Name, c.Type, given.Type)
	}
	c.Type, c.Codec, c.TTL = cmp.Or(given.Type, c.Type), cmp.Or(given.Codec, c.Codec), cmp.Or(given.TTL, c.TTL)
	if given.DefaultKind != "" {
		c.DefaultKind, c.Default = given.DefaultKind, given.Default
	}
	if declaration.HasComment {
		c.Comment = given.Comment
	}
	return nil
}

func removeProperty(c *catalog.Column, property string) error {
	text := map[string]*string{"CODEC": &c.Codec, "COMMENT": &c.Comment, "TTL": &c.TTL}[property]
	switch {
	case property == "SETTINGS": // a column keeps none
	case property == c.DefaultKind:
		c.DefaultKind, c.Default = "", ""
	case text == nil || *text == "":
		return fault.New(fault.BadArguments, "Column %s has no %s to remove", c.Name, property)
	default:
		*text = ""
	}
	return nil
}

// checkDropped refuses to drop a column that the rest of the definition names, even if another takes its name.
func (a *alteration) checkDropped() error {
	if !slices.ContainsFunc(a.Columns, func(c catalog.Column) bool { return isStored(c) && !c.Hidden }) {
		return fault.New(fault.BadArguments, "Cannot drop all of a table's columns")
	}
	for _, name := range a.dropped {
		for _, text := range a.texts() {
			if !a.mentions(text, name) {
				continue
			}
			code := fault.UnknownIdentifier
			if text.isDefault {
				code = fault.IllegalColumn
			}
			return fault.New(code, "Cannot drop column %s, which %s uses", name, text.role)
		}
	}
	return nil
}

// modifyOrderBy extends the sort key. Stored rows stay in order only if they all tie in what is added.
func (a *alteration) modifyOrderBy(key sql.Expr) error {
	old, err := sql.ParseExpressionList(a.OrderBy)
	if err != nil {
		return err
	}
	next := sql.Elements(key)
	if len(next) < len(old) || sql.FormatList(next[:len(old)]) != sql.FormatList(old) {
		return fault.New(fault.BadArguments, "The new sort key must begin with the present one, which is (%s)", a.OrderBy)
	}
	added := definedText{text: new(sql.FormatList(next[len(old):]))}
	for _, c := range a.Columns {
		if a.mentions(added, c.Name) && (c.ID != 0 || c.DefaultKind != "" || a.stored.Column(c.Name) != nil) {
			return fault.New(fault.BadArguments, "Cannot add column %s to the sort key: only one that the same ALTER adds, with no default, can be", c.Name)
		}
	}
	a.PrimaryKey, a.OrderBy = cmp.Or(a.PrimaryKey, a.OrderBy), sql.FormatList(next)
	return nil
}
