package scope

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// requireNoHiddenSource refuses a table or a dictionary that views or its source fill from rows that a
// policy keeps from the user. Its columns need not be that table's, so it needs a policy of its own.
func (s *Scope) requireNoHiddenSource(stored *catalog.Table) error {
	if !s.Rights.IsConfined(access.Object{}) {
		return nil
	}
	for _, snapshot := range slices.Compact([]*catalog.Snapshot{s.Snapshot, s.Present}) {
		in, seen := s.At(snapshot), map[catalog.TableID]bool{}
		for waiting := []*catalog.Table{snapshot.TableByID(stored.ID)}; len(waiting) > 0; waiting = waiting[1:] {
			if waiting[0] == nil || seen[waiting[0].ID] {
				continue
			}
			seen[waiting[0].ID] = true
			for _, name := range sourcesOf(snapshot, waiting[0]) {
				if filters := s.filters(in.namesOf(name)); len(filters) == 0 {
					waiting = append(waiting, snapshot.Table(name))
				} else if slices.ContainsFunc(filters, (*access.Filter).Hides) {
					return fault.New(fault.AccessDenied, "%s: %s is filled from %s, where a row policy binds this user, and so needs a policy for this user too",
						s.Rights.User.Name, stored.Name, name)
				}
			}
		}
	}
	return nil
}

// sourcesOf returns the names of what a table, a view or a dictionary gets its rows from directly.
func sourcesOf(snapshot *catalog.Snapshot, t *catalog.Table) (names []catalog.Name) {
	var query sql.Query
	switch t.Kind {
	case catalog.KindTable:
		for _, view := range snapshot.ViewsInto(t) {
			names = append(names, view.Name)
		}
	case catalog.KindDictionary:
		parsed, _ := sql.Parse(t.Query) // one that cannot be parsed gives no rows
		if definition, ok := parsed.(*sql.CreateDictionary); ok {
			query, _ = DictionaryQuery(definition)
		}
	default:
		query, _ = sql.ParseQuery(t.Query)
		for _, end := range []catalog.TableRef{t.Source, t.Target} {
			if other := snapshot.Resolve(end); other != nil {
				names = append(names, other.Name)
			}
		}
	}
	return append(names, mentioned(snapshot, query, t.Name.Database)...)
}

// mentioned returns the tables and dictionaries that a query may read, erring toward too many.
func mentioned(snapshot *catalog.Snapshot, query sql.Query, database string) (names []catalog.Name) {
	note := func(name catalog.Name) {
		if name.Database = cmp.Or(name.Database, database); snapshot.Table(name) != nil {
			names = append(names, name)
		}
	}
	noteArguments := func(args []sql.Expr) {
		before := ""
		for _, arg := range args {
			var word string
			switch arg := arg.(type) {
			case *sql.Identifier:
				word = arg.Name()
			case *sql.Literal:
				word = arg.Text
			}
			first, second, _ := strings.Cut(word, ".")
			for _, name := range []catalog.Name{{Table: word}, {Database: first, Table: second}, {Database: before, Table: word}} {
				note(name)
			}
			before = word
		}
	}
	var visit func(e sql.Expr)
	onTable := func(ref *sql.TableRef) {
		if note(catalog.Name{Database: ref.Table.Database, Table: ref.Table.Name}); ref.Function != nil {
			note(catalog.Name{Database: ref.FunctionDatabase, Table: ref.Function.Name})
			noteArguments(ref.Function.Args)
		}
	}
	entered := map[string]bool{}
	visit = func(e sql.Expr) {
		call, ok := e.(*sql.Call)
		if !ok {
			return
		}
		switch defined := snapshot.Object(FunctionKind, call.Name); {
		case defined != nil && !entered[call.Name]:
			entered[call.Name] = true
			noteArguments(call.Args)
			if body, err := sql.ParseExpression(defined.Definition); err == nil {
				sql.WalkQuery(&sql.Select{Columns: []sql.Expr{body}}, visit, onTable)
			}
		case strings.HasPrefix(call.Name, "dict") && len(call.Args) > 0:
			noteArguments(call.Args[:1])
		case (call.Name == "in" || strings.HasSuffix(call.Name, "In")) && len(call.Args) > 0:
			noteArguments(call.Args[1:])
		}
	}
	sql.WalkQuery(query, visit, onTable)
	return names
}
