package coordinator

import (
	"cmp"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// authorize refuses a statement that its user may not run, before any of it does. What the statement's
// queries read is checked as they are bound, by the scope. A kind that is not listed here is refused.
func authorize(in *scope.Scope, parsed sql.Statement) error {
	if in.Rights.IsDefault() {
		return nil
	}
	c := &checklist{Scope: in}
	c.statement(parsed)
	return c.refusal
}

// checklist keeps the first refusal of several checks.
type checklist struct {
	*scope.Scope
	refusal error
}

func (c *checklist) check(err error) { c.refusal = cmp.Or(c.refusal, err) }

func (c *checklist) need(p access.Privilege, o access.Object) { c.check(c.Rights.Require(p, o)) }

func (c *checklist) needGlobal(p access.Privilege) { c.need(p, access.Object{}) }

func (c *checklist) refuse(what string) {
	c.check(fault.New(fault.AccessDenied, "%s: Only the default user can run %s", c.Rights.User.Name, what))
}

// named returns a name that no temporary table can hide.
func (c *checklist) named(name sql.TableName) catalog.Name {
	return catalog.Name{Database: cmp.Or(name.Database, c.Session.Database), Table: name.Name}
}

func (c *checklist) isTemporary(name sql.TableName) bool {
	return name.Database == "" && c.HasTemporary(name.Name)
}

// needOn asks for a privilege on some columns of a table, or on all of it. A session's temporary tables are its own.
func (c *checklist) needOn(p access.Privilege, name sql.TableName, columns ...string) {
	if c.isTemporary(name) {
		return
	}
	if len(columns) == 0 {
		columns = []string{""}
	}
	for _, column := range columns {
		c.need(p, access.On(c.named(name)).WithColumn(column))
	}
}

// needOnRows is needOn, and asks the same of the table that a materialized view keeps its rows in.
func (c *checklist) needOnRows(p access.Privilege, name sql.TableName, columns ...string) {
	c.needOn(p, name, columns...)
	if view := c.Snapshot.Table(c.Qualify(name)); view != nil && view.Kind == catalog.KindMaterializedView && !view.OwnsTarget {
		if target := c.Snapshot.Resolve(view.Target); target != nil {
			c.needOn(p, sql.TableName{Database: target.Name.Database, Name: target.Name.Table}, columns...)
		}
	}
}

func (c *checklist) needAllRows(name sql.TableName) {
	if stored := c.Snapshot.Table(c.Qualify(name)); stored != nil {
		c.check(c.RequireAllRows(stored))
	}
}

// changes is for a statement that works on stored rows, which no policy may be hiding.
func (c *checklist) changes(p access.Privilege, name sql.TableName, columns ...string) {
	c.needOnRows(p, name, columns...)
	c.needAllRows(name)
}

// copies is for a statement that puts a table's rows under another name, where other grants and policies apply.
func (c *checklist) copies(name sql.TableName) { c.changes(access.Select, name) }

func (c *checklist) needSight(name sql.TableName) {
	if !c.isTemporary(name) && !c.Sees(c.named(name)) {
		c.check(c.Rights.Lacks("SHOW TABLES", access.On(c.named(name))))
	}
}

func (c *checklist) needDatabase(name string) {
	if !c.SeesDatabase(name) {
		c.check(c.Rights.Lacks("SHOW DATABASES", access.Object{Database: name}))
	}
}

func (c *checklist) statement(parsed sql.Statement) {
	switch p := parsed.(type) {
	case *sql.SelectStatement, *sql.Explain, *sql.Show, *sql.Set:
		// These only read, through the scope or the system tables.
	case *sql.KillQuery, *sql.Grant:
		// What these need depends on whom they find, and is checked then.
	case *sql.Describe:
		if p.Source.Table.Name != "" {
			c.needSight(p.Source.Table)
		}
	case *sql.Exists:
		c.inspect(p.Kind, p.Name)
	case *sql.ShowCreate:
		c.showCreate(p)
	case *sql.Use:
		c.needDatabase(p.Database)
	case *sql.KillJob:
		c.needGlobal(access.KillQuery)
	case *sql.System:
		c.system(p)
	case *sql.Check:
		if c.inspect(p.Kind, p.Name); p.Kind != sql.PipeObject {
			c.changes("CHECK", p.Name)
		}

	case *sql.Insert:
		c.insert(p)
	case *sql.Delete:
		c.changes(access.AlterDelete, p.Table)
	case *sql.Update:
		c.alter(p.Table, sql.AlterCommand{Kind: sql.UpdateRows, Assignments: p.Assignments})
	case *sql.Truncate:
		c.changes("TRUNCATE", p.Table)
	case *sql.Optimize:
		if c.changes("OPTIMIZE", p.Table); p.Deduplicate {
			c.needOnRows(access.AlterDelete, p.Table)
		}
	case *sql.Alter:
		for _, command := range p.Commands {
			c.alter(p.Table, command)
		}
	case *sql.Restore:
		c.changes("ALTER TABLE", p.Table)
		c.needOnRows(access.Insert, p.Table)
	default:
		c.definition(parsed)
	}
}

func (c *checklist) definition(parsed sql.Statement) {
	switch p := parsed.(type) {
	case *sql.CreateDatabase:
		c.need("CREATE DATABASE", access.Object{Database: p.Name})
	case *sql.CreateTable:
		c.createTable(p)
	case *sql.CreateView:
		if c.create(sql.ViewObject, p.Name, p.CreateMode); p.To.Name != "" {
			c.changes(access.Insert, p.To)
		}
	case *sql.CreateDictionary:
		c.create(sql.DictionaryObject, p.Name, p.CreateMode)
	case *sql.CreateFunction:
		c.createGlobal(sql.FunctionObject, p.CreateMode)
	case *sql.CreatePipe:
		c.createPipe(p)
	case *sql.CreateTrigger:
		c.create(sql.TriggerObject, p.Name, p.CreateMode)
		c.needGlobal(access.NATS)
		c.statement(p.Statement)
	case *sql.AlterPipe:
		c.need("ALTER PIPE", access.On(c.named(p.Name)))
	case *sql.Drop:
		for _, name := range p.Names {
			c.drop(p.Kind, name, p.On)
		}
	case *sql.Undrop:
		c.need("UNDROP TABLE", access.On(c.named(p.Table)))
	case *sql.Rename:
		for _, pair := range p.Pairs {
			if c.rename(p.Kind, pair.From, pair.To); p.Exchange {
				c.rename(p.Kind, pair.To, pair.From)
			}
		}

	case *sql.CreateUser:
		c.createGlobal(sql.UserObject, p.CreateMode)
	case *sql.CreateRole:
		c.createGlobal(sql.RoleObject, p.CreateMode)
	case *sql.AlterUser:
		c.needGlobal("ALTER USER")
	case *sql.AlterRole:
		c.needGlobal("ALTER ROLE")
	case *sql.SetRole:
		if p.For != nil {
			c.needGlobal("ALTER USER")
		}
	case *sql.CreateRowPolicy:
		if c.need("CREATE ROW POLICY", access.Pattern(p.Table, c.Session.Database)); p.OrReplace {
			c.drop(sql.RowPolicyObject, sql.TableName{}, p.Table)
		}
	default:
		c.refuse(kindOf(parsed) + " statements")
	}
}

// inspect is for a statement that tells of an object.
func (c *checklist) inspect(kind sql.ObjectKind, name sql.TableName) {
	switch kind {
	case sql.DatabaseObject:
		c.needDatabase(name.Name)
	case sql.PipeObject, sql.TriggerObject:
		if all, on := access.Privilege(kind+"S"), access.On(c.named(name)); !c.Rights.HasSome(all, on) {
			c.check(c.Rights.Lacks(all, on))
		}
	default:
		c.needSight(name)
	}
}

func (c *checklist) showCreate(p *sql.ShowCreate) {
	switch p.Kind {
	case sql.UserObject, sql.RoleObject, sql.RowPolicyObject: // a user may see its own, so the rights decide
	case sql.DatabaseObject, sql.PipeObject, sql.TriggerObject:
		c.inspect(p.Kind, p.Name)
	default:
		if name := c.named(p.Name); !c.isTemporary(p.Name) && !c.Rights.Has(access.Select, access.On(name)) && !c.Rights.Has(access.Insert, access.On(name)) {
			c.need(access.ShowColumns, access.On(name))
		}
	}
}

func (c *checklist) system(p *sql.System) {
	command := strings.TrimPrefix(strings.TrimPrefix(string(p.Command), "STOP "), "START ")
	if p.Command == sql.ReloadDictionary || p.Command == sql.ReloadDictionaries {
		c.needGlobal("SYSTEM RELOAD DICTIONARY")
	} else if privilege := access.Privilege("SYSTEM " + command); p.Target.Name == "" {
		c.needGlobal(privilege)
	} else {
		c.needOn(privilege, p.Target)
	}
}

func (c *checklist) insert(p *sql.Insert) {
	if p.Function != nil {
		c.source(p.Function.Name)
		return
	}
	var columns []string
	for _, e := range p.Columns {
		name, ok := e.(*sql.Identifier)
		if !ok {
			columns = nil
			break
		}
		columns = append(columns, name.Name())
	}
	c.needOnRows(access.Insert, p.Table, columns...)
	if p.ReplaceWhere != nil {
		c.changes(access.AlterDelete, cmp.Or(p.ReplaceFrom, p.Table))
	}
	// Where a new row can replace a stored one or be summed with it, it could take on a hidden row's values.
	if stored, err := c.Written(p.Table); err == nil && stored.Kind == catalog.KindTable {
		if schema, err := table.Of(stored); err != nil || schema.IsKeyed() || schema.Folding != nil {
			c.needAllRows(p.Table)
		}
	}
}

// source asks for the grant of a table function that no binder will resolve.
func (c *checklist) source(function string) {
	if kind, ok := external.KindOf(function); ok {
		c.check(c.GuardSource(&external.Source{Kind: kind}))
	} else if strings.EqualFold(function, "nats") {
		c.needGlobal(access.NATS)
	}
}

func (c *checklist) alter(name sql.TableName, command sql.AlterCommand) {
	privilege := access.Privilege("ALTER " + command.Kind)
	switch command.Kind {
	case sql.UpdateRows:
		for _, assignment := range command.Assignments {
			c.changes(privilege, name, assignment.Column)
		}
		return
	case sql.DeleteRows, sql.DropPartition, sql.DetachPartition, sql.ApplyDeletedMask:
		c.changes(access.AlterDelete, name)
		return
	case sql.AttachPartition, sql.ReplacePartition:
		c.changes(access.Insert, name)
		if c.copies(cmp.Or(command.Table, name)); command.Kind == sql.ReplacePartition {
			c.needOnRows(access.AlterDelete, name)
		}
		return
	case sql.MovePartition:
		if command.Table.Name != "" {
			c.copies(name)
			c.needOnRows(access.AlterDelete, name)
			c.changes(access.Insert, command.Table)
			return
		}
	case sql.ModifyQuery, sql.SetMaintained:
		c.needOn("ALTER VIEW", name)
		c.changes(access.Insert, name)
		return
	case sql.ModifyTTL, sql.RemoveTTL:
		privilege = "ALTER TTL"
	case sql.ModifyOrderBy:
		privilege = "ALTER ORDER BY"
	case sql.ModifySampleBy, sql.RemoveSampleBy:
		privilege = "ALTER SAMPLE BY"
	case sql.ModifySetting, sql.ResetSetting:
		privilege = "ALTER SETTINGS"
	}
	column := ""
	if command.Column != nil {
		column = command.Column.Name
	} else if strings.HasSuffix(string(command.Kind), " COLUMN") {
		column = command.Name
	}
	c.changes(privilege, name, column)
	// A new default or name could carry a column that the user may not read into one that it may.
	if c.Rights.HasSome(access.Select, access.On(c.named(name))) {
		c.needOn(access.Select, name)
	}
}

func (c *checklist) createGlobal(kind sql.ObjectKind, mode sql.CreateMode) {
	if c.needGlobal(access.Privilege("CREATE " + kind)); mode.OrReplace {
		c.needGlobal(access.Privilege("DROP " + kind))
	}
}

func (c *checklist) create(kind sql.ObjectKind, name sql.TableName, mode sql.CreateMode) {
	full := c.named(name)
	if c.need(access.Privilege("CREATE "+kind), access.On(full)); mode.OrReplace {
		c.drop(kind, sql.TableName{Database: full.Database, Name: full.Table}, sql.TableName{})
	}
}

func (c *checklist) createTable(p *sql.CreateTable) {
	if p.Temporary {
		c.needGlobal("CREATE TEMPORARY TABLE")
	} else if c.create(sql.TableObject, p.Name, p.CreateMode); p.Clone || p.Query != nil && !p.Empty {
		c.need(access.Insert, access.On(c.named(p.Name)))
	}
	if p.Clone {
		c.copies(p.AsTable)
	} else if p.AsTable.Name != "" {
		c.showCreate(&sql.ShowCreate{Name: p.AsTable})
	}
}

// createPipe is checked again for each batch that the pipe loads.
func (c *checklist) createPipe(p *sql.CreatePipe) {
	c.create(sql.PipeObject, p.Name, p.CreateMode)
	insert, target := *p.Insert, c.named(p.Insert.Table)
	insert.Table = sql.TableName{Database: target.Database, Name: target.Table}
	if c.insert(&insert); c.Snapshot.Table(target) == nil {
		c.need(access.CreateTable, access.On(target))
	}
	sql.WalkQuery(insert.Query, nil, func(ref *sql.TableRef) {
		if ref.Function != nil {
			c.source(ref.Function.Name)
		}
	})
}

func (c *checklist) drop(kind sql.ObjectKind, name, on sql.TableName) {
	privilege := access.Privilege("DROP " + kind)
	switch kind {
	case sql.DatabaseObject:
		c.need(privilege, access.Object{Database: name.Name})
		for _, stored := range c.Snapshot.Tables(name.Name) {
			c.check(c.RequireAllRows(stored))
		}
	case sql.PipeObject, sql.TriggerObject:
		c.need(privilege, access.On(c.named(name)))
	case sql.RowPolicyObject:
		c.need(privilege, access.Pattern(on, c.Session.Database))
	case sql.TableObject, sql.ViewObject, sql.DictionaryObject:
		// What is there decides, since CREATE OR REPLACE puts one kind in the place of another.
		switch stored := c.Snapshot.Table(c.Qualify(name)); {
		case stored == nil:
			c.needOn(privilege, name)
		case stored.Kind == catalog.KindView:
			c.needOn("DROP VIEW", name)
		case stored.Kind == catalog.KindDictionary:
			c.needOn("DROP DICTIONARY", name)
		case stored.Kind == catalog.KindMaterializedView:
			c.needOn("DROP VIEW", name)
			c.needAllRows(name)
		default:
			c.changes(access.DropTable, name)
		}
	default:
		c.needGlobal(privilege)
	}
}

func (c *checklist) rename(kind sql.ObjectKind, from, to sql.TableName) {
	if kind == sql.DatabaseObject {
		c.drop(kind, from, sql.TableName{})
		c.need(access.Select, access.Object{Database: from.Name})
		c.need("CREATE DATABASE", access.Object{Database: to.Name})
		c.need(access.Insert, access.Object{Database: to.Name})
		return
	}
	c.copies(from)
	c.needOn(access.DropTable, from)
	c.needOn(access.CreateTable, to)
	c.needOn(access.Insert, to)
}
