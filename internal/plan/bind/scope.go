package bind

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// scope is the names that one SELECT, lambda or SQL function defines.
type scope struct {
	*Binder
	parent     *scope
	session    *function.Session // with the SETTINGS of the enclosing SELECTs
	database   string
	parameters map[string]string
	viewArgs   map[string]*expr.Expr // the parameters of a parameterized view

	block   *block  // the nearest SELECT's aggregates, windows and such
	source  *source // the FROM clause, as far as it is bound
	aliases map[string]*alias
	queries map[string]*namedQuery
	args    map[string]*expr.Expr
	// isMacro marks a SQL function's scope. Its arguments are substituted, so no column hides them.
	isMacro bool
}

// alias is a name given with AS.
type alias struct {
	node   sql.Expr
	scope  *scope
	inWith bool
	others []sql.Expr // later expressions with the same name, which must mean the same

	active bool // it is being bound, and so its name means whatever it hides
	value  *expr.Expr
	size   int
}

func (s *scope) child() *scope {
	return &scope{
		Binder: s.Binder, parent: s, session: s.session, database: s.database,
		parameters: s.parameters, viewArgs: s.viewArgs, block: s.block,
	}
}

// detached returns a scope that sees no name of the query, for SQL that was stored.
func (s *scope) detached(database string) *scope {
	return &scope{Binder: s.Binder, session: s.session, database: database}
}

func (s *scope) settings() settings.Values { return s.session.Settings }

// declare finds the aliases that some expressions define.
func (s *scope) declare(inWith bool, exprs ...sql.Expr) {
	visit := func(e sql.Expr) bool {
		name := e.Info().Alias
		if id, ok := e.(*sql.Identifier); ok && len(id.Parts) == 1 && id.Parts[0] == name {
			return false
		}
		if known := s.aliases[name]; known != nil && known.node != e {
			known.others = append(known.others, e)
		} else if name != "" {
			put(&s.aliases, name, &alias{node: e, scope: s, inWith: inWith})
		}
		switch e.(type) {
		case *sql.Lambda, *sql.Matcher:
			return false
		}
		return true
	}
	for _, e := range exprs {
		sql.Walk(e, visit)
	}
}

// checkAliases refuses a name given to two different expressions.
func (s *scope) checkAliases() {
	for name, a := range s.aliases {
		for _, other := range a.others {
			if sql.Format(other) != sql.Format(a.node) && !s.bind(other).Equal(s.bind(a.node)) {
				fail(fault.MultipleExpressionsForAlias, "Multiple expressions %s and %s for alias %s", sql.Format(a.node), sql.Format(other), name)
			}
		}
	}
}

// forgetAliases is called when the columns that aliases were bound to have changed.
func (s *scope) forgetAliases() {
	for _, a := range s.aliases {
		a.value = nil
	}
}

// get returns the alias's value in its own scope.
func (a *alias) get() *expr.Expr {
	if a.value != nil {
		a.scope.spend(a.size)
		return a.value
	}
	before := a.scope.budget
	value := a.bindIn(a.scope, a.node)
	// As in ClickHouse, `a AS b, b AS a` swaps two columns, which a kept value would spoil.
	if _, isName := a.node.(*sql.Identifier); !isName {
		a.value, a.size = value, before-a.scope.budget
		if value.Kind == expr.KindConstant {
			a.size = 1
		}
	}
	return value
}

func (a *alias) bindIn(s *scope, node sql.Expr) *expr.Expr {
	defer func(was bool) { a.active = was }(a.active)
	a.active = true
	return s.bindBare(node)
}

// resolve returns what a name means, or nil.
func (s *scope) resolve(id *sql.Identifier) *expr.Expr {
	if value := s.pinned[id]; value != nil {
		return value
	}
	if value := s.macroArgument(id); value != nil {
		return value
	}
	home := s // the scope of the nearest SELECT
	for at := s; at != nil; at = at.parent {
		if at.block == s.block {
			if home = at; at.source != nil && at.block != nil && at.block.outerAliasesWin && at.outerAlias(id) != nil {
				continue
			}
			if value := at.own(id); value != nil {
				return value
			}
		} else if value := at.lend(id, home); value != nil {
			return value
		}
	}
	return nil
}

// macroArgument finds a SQL function's argument, unless a lambda inside the function hides it.
func (s *scope) macroArgument(id *sql.Identifier) *expr.Expr {
	for at := s; at != nil; at = at.parent {
		if value := at.args[id.Parts[0]]; value != nil {
			if !at.isMacro {
				return nil
			}
			s.note(nil, value)
			return s.subcolumn(value, id.Parts[1:])
		}
	}
	return nil
}

// own finds a name among this scope's.
func (s *scope) own(id *sql.Identifier) *expr.Expr {
	if value := s.args[id.Parts[0]]; value != nil {
		if value = s.subcolumn(value, id.Parts[1:]); value != nil {
			return value
		}
	}
	whole := s.usableAlias(id.Name())
	if whole != nil && !preferColumnName.Get(s.settings()) {
		return whole.get()
	}
	if value := s.sourceColumn(id); value != nil {
		if s.block != nil && s.outerAlias(id) != nil {
			s.block.hidOuterAlias = true
		}
		return value
	}
	if whole != nil {
		return whole.get()
	}
	if first := s.usableAlias(id.Parts[0]); first != nil {
		return s.subcolumn(first.get(), id.Parts[1:])
	}
	return nil
}

func (s *scope) usableAlias(name string) *alias {
	if a := s.aliases[name]; a != nil && !a.active {
		return a
	}
	return nil
}

// outerAlias returns the WITH alias of that name in an enclosing query, or nil.
func (s *scope) outerAlias(id *sql.Identifier) *alias {
	for at := s.parent; at != nil && len(id.Parts) == 1; at = at.parent {
		if a := at.usableAlias(id.Parts[0]); a != nil && a.inWith {
			return a
		}
	}
	return nil
}

// lend finds a name for a subquery. An expression of WITH is bound there, and so sees its columns.
func (s *scope) lend(id *sql.Identifier, subquery *scope) (value *expr.Expr) {
	a := s.usableAlias(id.Parts[0])
	var node sql.Expr
	if a != nil {
		node = a.node
	}
	if _, isSubquery := node.(*sql.Subquery); a != nil && a.inWith && !isSubquery {
		value = s.subcolumn(a.bindIn(subquery, node), id.Parts[1:])
		s.note(node, nil)
		return value
	}
	err := try(func() { value = s.own(id) })
	if a == nil || a.inWith || !fault.Is(err, fault.UnknownIdentifier) {
		check(err)
	}
	// A subquery in FROM comes before the rows that a selected expression is computed for.
	if value == nil || s.source == nil && s.args == nil && value.Kind != expr.KindConstant {
		return nil
	}
	s.note(node, value)
	return value
}

// note adds a definition, or a value, to the trail.
func (b *Binder) note(node sql.Node, value *expr.Expr) {
	entry := ""
	if node != nil {
		entry = fmt.Sprintf("%p ", node)
	}
	if value != nil {
		entry += fmt.Sprint(value.Hash(), value.Type)
	}
	b.trail = append(b.trail, entry)
}

func (s *scope) failUnknown(id *sql.Identifier) {
	var names []string
	for at := s; at != nil; at = at.parent {
		for name, a := range at.aliases {
			if !a.active && name != id.Name() {
				names = append(names, name)
			}
		}
		if at.source != nil {
			names = append(names, mapped(at.source.columns, func(c *sourceColumn) string { return c.name })...)
		}
	}
	hint := fault.Suggest(id.Name(), slices.Values(names))
	if a := s.aliases[id.Name()]; a != nil && a.active {
		hint = ": that alias is defined in terms of itself"
	}
	fail(fault.UnknownIdentifier, "Unknown expression identifier `%s`%s", id.Name(), hint)
}

// pin returns an identifier that means a value, whatever its name means elsewhere.
func (b *Binder) pin(name string, value *expr.Expr) *sql.Identifier {
	id := sql.NewIdentifier(name)
	put(&b.pinned, id, value)
	return id
}

// subcolumn follows a path of tuple fields and of names such as size0, or returns nil.
func (s *scope) subcolumn(e *expr.Expr, path []string) *expr.Expr {
	for _, name := range path {
		t := e.Type
		switch {
		case name == "null" && t.Nullable:
			e = s.call("isNull", e)
		case name == "size0" && t.Layout() == column.List:
			e = s.call("length", e)
		case name == "size" && t.Kind == column.KindString:
			e = s.call("length", e)
		case name == "keys" && t.Kind == column.KindMap:
			e = s.cast(s.call("mapKeys", e), column.ArrayOf(t.Elem.Fields[0]))
		case name == "values" && t.Kind == column.KindMap:
			e = s.cast(s.call("mapValues", e), column.ArrayOf(t.Elem.Fields[1]))
		default:
			for t.Kind == column.KindArray {
				t = t.Elem
			}
			field := slices.Index(t.Names, name)
			if field < 0 {
				return nil
			}
			e = s.field(e, field)
		}
	}
	return e
}

// field returns a tuple's field, counting from 0.
func (s *scope) field(tuple *expr.Expr, index int) *expr.Expr {
	if tuple.Name() == "tuple" && tuple.Args[index].Type.Equal(tuple.Type.Fields[index]) {
		return tuple.Args[index]
	}
	return s.call("tupleElement", tuple, unsigned(uint64(index+1)))
}

// fields returns a tuple's fields.
func (s *scope) fields(tuple *expr.Expr) []*expr.Expr {
	fields := make([]*expr.Expr, len(tuple.Type.Fields))
	for i := range fields {
		fields[i] = s.field(tuple, i)
	}
	return fields
}
