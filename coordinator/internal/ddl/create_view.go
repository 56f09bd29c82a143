package ddl

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/sql"
)

// CreateView is CREATE [MATERIALIZED] VIEW, without the rows of any POPULATE. The view is the last thing that it creates.
func CreateView(p *sql.CreateView) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		_, err := create(s, tx, p.Name, p.CreateMode, func() (*catalog.Definition, error) {
			if p.Materialized {
				return defineMaterializedView(s, tx, p)
			}
			return defineView(s, p)
		})
		return err
	}
}

func defineView(s *scope.Scope, p *sql.CreateView) (*catalog.Definition, error) {
	query := qualifyTables(p.Query, s.Session.Database)
	definition := &catalog.Definition{Kind: catalog.KindView, Engine: "View", Query: sql.Format(query), Comment: p.Comment}
	if hasParameters(query) { // its columns are known only once it is called
		return definition, nil
	}
	schema, err := s.Binder().Describe(query)
	if err != nil {
		return nil, err
	}
	if definition.Columns = ColumnsOf(schema); len(p.Columns) > 0 {
		definition.Columns, err = defineColumns(s, nil, p.Columns)
	}
	return definition, err
}

func hasParameters(query sql.Query) (found bool) {
	sql.WalkQuery(query, func(e sql.Expr) {
		_, isParameter := e.(*sql.Parameter)
		found = found || isParameter
	}, nil)
	return found
}

// qualifyTables names the database of each table in a query, so that it means the same in any session.
func qualifyTables(query sql.Query, database string) sql.Query {
	local := map[string]bool{} // the names that WITH defines
	var note func(q sql.Query)
	note = func(q sql.Query) {
		switch q := q.(type) {
		case *sql.SetOperation:
			note(q.Left)
			note(q.Right)
		case *sql.Select:
			for _, item := range q.With {
				local[item.Name] = true
				note(item.Query)
			}
		}
	}
	note(query)
	sql.WalkQuery(query, func(e sql.Expr) {
		if subquery, ok := e.(*sql.Subquery); ok {
			note(subquery.Query)
		}
	}, func(ref *sql.TableRef) { note(ref.Query) })
	rewriter := sql.Rewriter{Table: func(ref *sql.TableRef) {
		if ref.Table.Name != "" && ref.Table.Database == "" && !local[ref.Table.Name] {
			ref.Table.Database = database
		}
	}}
	return rewriter.Query(query)
}
