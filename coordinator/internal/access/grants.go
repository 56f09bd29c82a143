package access

import (
	"cmp"
	"maps"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/sql"
)

// Object is what a privilege is on. An empty field, and those after it, mean every one.
type Object struct {
	Database string `cbor:"1,keyasint,omitempty"`
	Table    string `cbor:"2,keyasint,omitempty"`
	Column   string `cbor:"3,keyasint,omitempty"`
}

// On returns a table, or anything else in a database, as an object.
func On(name catalog.Name) Object { return Object{Database: name.Database, Table: name.Table} }

// Pattern returns the object that *.*, db.*, db.table, * or table stands for in a database.
func Pattern(name sql.TableName, database string) Object {
	switch {
	case name.Database == "*":
		return Object{}
	case name.Name == "*":
		return Object{Database: cmp.Or(name.Database, database)}
	}
	return Object{Database: cmp.Or(name.Database, database), Table: name.Name}
}

// WithColumn returns a column of a table.
func (o Object) WithColumn(name string) Object { return Object{o.Database, o.Table, name} }

func (o Object) level() level {
	switch {
	case o.Database == "":
		return global
	case o.Table == "":
		return onDatabase
	case o.Column == "":
		return onTable
	}
	return onColumn
}

func (o Object) parent() Object {
	return [...]Object{onTable: {Database: o.Database}, onColumn: o.WithColumn("")}[o.level()]
}

func (o Object) contains(other Object) bool {
	for other.level() > o.level() {
		other = other.parent()
	}
	return other == o
}

func (o Object) pattern() sql.TableName {
	return sql.TableName{Database: cmp.Or(o.Database, "*"), Name: cmp.Or(o.Table, "*")}
}

// String leaves out the column.
func (o Object) String() string {
	part := func(name string) string {
		if name == "" {
			return "*"
		}
		return sql.QuoteIdentifier(name)
	}
	return part(o.Database) + "." + part(o.Table)
}

func compareObjects(a, b Object) int {
	return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
}

// holding is the actions that are held on an object, and those of them that may be passed on.
type holding struct{ held, grantable set }

func (h holding) or(other holding) holding {
	return holding{h.held.or(other.held), h.grantable.or(other.grantable)}
}

func (h holding) at(l level) holding {
	return holding{h.held.and(validAt[l]), h.grantable.and(validAt[l])}
}

// grants has an entry for each object whose holding differs from its parent's, and so expresses partial revokes.
type grants map[Object]holding

// on returns what is held on an object itself, whatever is revoked within it.
func (g grants) on(o Object) holding {
	for holder := o; ; holder = holder.parent() {
		if h, ok := g[holder]; ok || holder.level() == global {
			return h.at(o.level())
		}
	}
}

func (g grants) inherited(o Object) holding {
	if o.level() == global {
		return holding{}
	}
	return g.on(o.parent()).at(o.level())
}

// throughout returns what is held on an object and on everything in it.
func (g grants) throughout(o Object) holding {
	all := g.on(o)
	for inner, h := range g {
		if valid := validAt[inner.level()]; o.contains(inner) {
			all = holding{all.held.without(valid.without(h.held)), all.grantable.without(valid.without(h.grantable))}
		}
	}
	return all
}

// somewhere returns the actions that are held on an object or on anything in it.
func (g grants) somewhere(o Object) set {
	some := g.on(o).held
	for inner, h := range g {
		if o.contains(inner) {
			some = some.or(h.held)
		}
	}
	return some
}

// change alters the holding of an object and of everything in it.
func (g grants) change(o Object, to func(holding) holding) {
	g[o] = g.on(o)
	for inner, h := range g {
		if o.contains(inner) {
			g[inner] = to(h).at(inner.level())
		}
	}
	for inner, h := range g {
		if h == g.inherited(inner) {
			delete(g, inner)
		}
	}
}

func (g grants) grant(o Object, s set, withOption bool) {
	added := holding{held: s}
	if withOption {
		added.grantable = s
	}
	g.change(o, added.or)
}

func (g grants) revoke(o Object, s set, onlyOption bool) {
	g.change(o, func(h holding) holding {
		if h.grantable = h.grantable.without(s); !onlyOption {
			h.held = h.held.without(s)
		}
		return h
	})
}

// union returns what either holds. A revoke in one takes nothing from the other.
func (g grants) union(other grants) grants {
	both := grants{}
	for _, one := range []grants{g, other} {
		for o := range one {
			both[o] = g.on(o).or(other.on(o))
		}
	}
	return both
}

// Step is one privilege of a GRANT or a REVOKE. Option is WITH GRANT OPTION, or GRANT OPTION FOR.
type Step struct {
	Object
	Privilege      Privilege
	Revoke, Option bool
}

// steps returns what would make the grants again, in order.
func (g grants) steps() (steps []Step) {
	for _, o := range slices.SortedFunc(maps.Keys(g), compareObjects) {
		own, above := g[o], g.inherited(o)
		lost, passable := above.held.without(own.held), own.grantable.without(above.grantable)
		add := func(s set, revoke, option bool) {
			for _, name := range s.names(o.level()) {
				steps = append(steps, Step{o, name, revoke, option})
			}
		}
		add(lost, true, false)
		add(above.grantable.without(own.grantable).without(lost), true, true)
		add(own.held.without(above.held).without(passable), false, false)
		add(passable, false, true)
	}
	return steps
}

// storedGrant is an entry of [grants] in the catalog. It holds names, so that a group takes in actions added to it later.
type storedGrant struct {
	On        Object      `cbor:"1,keyasint"`
	Held      []Privilege `cbor:"2,keyasint,omitempty"`
	Grantable []Privilege `cbor:"3,keyasint,omitempty"`
}

func (g grants) stored() (list []storedGrant) {
	for _, o := range slices.SortedFunc(maps.Keys(g), compareObjects) {
		list = append(list, storedGrant{o, g[o].held.names(o.level()), g[o].grantable.names(o.level())})
	}
	return list
}

func grantsOf(list []storedGrant) grants {
	g := make(grants, len(list))
	for _, entry := range list {
		g[entry.On] = holding{setOf(entry.Held, entry.On.level()), setOf(entry.Grantable, entry.On.level())}
	}
	return g
}
