// Package view decides what materialized views do.
//
// An ordinary view sees inserts only: [Route] lists those that an insert reaches, and a [Flow]
// passes the rows through them while they are in flight. A maintained view follows every change:
// [Reconcile] holds a transaction to the rules of views and says which to rebuild, and subpackage
// maintain works out their rows.
package view

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// SourceOf returns the table whose inserts a SELECT sees: the leftmost in FROM, through any
// subqueries. It is empty if that is no table.
func SourceOf(query sql.Query) sql.TableName { return leftmost(query, nil) }

func leftmost(query sql.Query, named []sql.WithItem) sql.TableName {
	if operation, ok := query.(*sql.SetOperation); ok {
		return leftmost(operation.Left, named)
	}
	selected := query.(*sql.Select)
	named = slices.Concat(named, selected.With)
	for from := selected.From; from != nil; {
		switch f := from.(type) {
		case *sql.Join:
			from = f.Left
		case *sql.ArrayJoin:
			from = f.Left
		case *sql.TableRef:
			if f.Query != nil {
				return leftmost(f.Query, named)
			}
			for i, item := range slices.Backward(named) {
				if item.Query != nil && f.Table == (sql.TableName{Name: item.Name}) {
					return leftmost(item.Query, named[:i])
				}
			}
			return f.Table
		}
	}
	return sql.TableName{}
}

// FunctionKind is the kind of the catalog's objects that hold SQL functions.
const FunctionKind = "function"

// InlineFunctions replaces each call of a SQL function with its body, so that a maintained view
// keeps its meaning whatever becomes of the function.
func InlineFunctions(query sql.Query, lookup func(name string) (string, bool)) (sql.Query, error) {
	return inline(query, sql.Rewriter.Query, lookup)
}

// InlineFunctionsIn is [InlineFunctions] for an expression.
func InlineFunctionsIn(e sql.Expr, lookup func(name string) (string, bool)) (sql.Expr, error) {
	return inline(e, sql.Rewriter.Expr, lookup)
}

func inline[T sql.Node](node T, rewrite func(sql.Rewriter, T) T, lookup func(name string) (string, bool)) (_ T, err error) {
	const mostCalls = 1000
	calls := 0
	var rewriter sql.Rewriter
	rewriter.After = func(e sql.Expr) sql.Expr {
		call, ok := e.(*sql.Call)
		if !ok || err != nil {
			return e
		}
		text, defined := lookup(call.Name)
		if !defined {
			return e
		}
		parsed, _ := sql.ParseExpression(text) // The binder reports a damaged one.
		lambda, ok := parsed.(*sql.Lambda)
		if calls++; calls > mostCalls {
			err = fault.New(fault.TooDeepRecursion, "The statement expands to more than %d calls of SQL functions; does one use itself?", mostCalls)
		}
		if !ok || err != nil || len(lambda.Params) != len(call.Args) {
			return e
		}
		return sql.WithAlias(applied(rewriter.Expr(lambda.Body), lambda.Params, call.Args), call.Alias)
	}
	node = rewrite(rewriter, node)
	return node, err
}

// applied returns a function's body with its arguments in place of its parameters.
func applied(body sql.Expr, parameters []string, args []sql.Expr) sql.Expr {
	return sql.Rewriter{Before: func(e sql.Expr) sql.Expr {
		switch e := e.(type) {
		case *sql.Identifier:
			if at := slices.Index(parameters, e.Name()); at >= 0 {
				return args[at]
			}
		case *sql.Lambda:
			inner, visible := *e, slices.Clone(parameters)
			for i, name := range visible {
				if slices.Contains(e.Params, name) {
					visible[i] = ""
				}
			}
			inner.Body = applied(e.Body, visible, args)
			return &inner
		}
		return nil
	}}.Expr(body)
}

// TargetOf returns the table that a materialized view writes.
func TargetOf(snapshot *catalog.Snapshot, v *catalog.Table) (*catalog.Table, error) {
	target := snapshot.Resolve(v.Target)
	if target == nil || target.Kind != catalog.KindTable {
		return nil, fault.New(fault.UnknownTable, "Table %s, the target of view %s, does not exist", v.Target.Name, v.Name)
	}
	return target, nil
}

// Maintainer returns the maintained view that fills a table, or nil.
func Maintainer(snapshot *catalog.Snapshot, t *catalog.Table) *catalog.Table {
	for _, v := range snapshot.ViewsInto(t) {
		if v.Maintained {
			return v
		}
	}
	return nil
}

// requireWritable refuses a write to the target of a maintained view.
func requireWritable(snapshot *catalog.Snapshot, t *catalog.Table) error {
	if v := Maintainer(snapshot, t); v != nil {
		return fault.New(fault.TableIsReadOnly, "Table %s is kept by the maintained view %s, and takes no other writes; change its source instead", t.Name, v.Name)
	}
	return nil
}

func sqlName(name catalog.Name) sql.TableName {
	return sql.TableName{Database: name.Database, Name: name.Table}
}
