package bind

import (
	"fmt"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// subqueryUse says what an expression wants of a subquery.
type subqueryUse uint8

const (
	asScalar subqueryUse = iota
	asExistence
	asSet
)

// subqueryResult is a subquery's rows or, if it is correlated, its value for each outer row.
type subqueryResult struct {
	schema     column.Schema
	rows       column.Batch
	sets       map[string]*expr.Set // the rows as a set, by the keys' types
	correlated *expr.Expr
}

// subquery runs a subquery, unless the statement has already run one that means the same.
func (s *scope) subquery(query sql.Query, use subqueryUse) *subqueryResult {
	from := len(s.trail)
	var (
		bound      *boundQuery
		correlated *expr.Expr
	)
	if simple, ok := query.(*sql.Select); ok && use != asSet {
		bound = s.selectWith(simple, func(b *block) *boundQuery {
			if correlated = s.decorrelate(b, use); correlated != nil {
				return nil
			}
			return b.build()
		})
	} else {
		bound = s.query(query)
	}
	if correlated != nil {
		return &subqueryResult{correlated: correlated}
	}
	identity := fmt.Sprint(use, s.TypesOnly, sql.Format(query), s.trail[from:], s.database, s.settings())
	if s.results[identity] == nil {
		put(&s.results, identity, &subqueryResult{schema: bound.schema, rows: s.run(reduce(bound.node, use))})
	}
	return s.results[identity]
}

// reduce returns no more of a subquery's rows than its use needs.
func reduce(node plan.Node, use subqueryUse) plan.Node {
	switch use {
	case asScalar:
		return &plan.Limit{Input: node, Count: 2}
	case asExistence:
		return &plan.Project{Input: &plan.Limit{Input: node, Count: 1}, Exprs: []*expr.Expr{unsigned(1)}}
	}
	return &plan.Aggregate{Input: node, Keys: columnsOf(node)}
}

func (s *scope) run(node plan.Node) column.Batch {
	if s.TypesOnly {
		return column.NewBatchBuilder(nil, node.Types(), 0).Batch()
	}
	rows := must(s.environment("A subquery").Run(s.finish(node)))
	for i, t := range node.Types() {
		rows.Columns[i] = rows.Columns[i].WithType(t)
	}
	return rows
}

func (s *scope) exists(e sql.Expr) *expr.Expr {
	subquery, ok := e.(*sql.Subquery)
	if !ok {
		fail(fault.BadArguments, "EXISTS takes a subquery")
	}
	result := s.subquery(subquery.Query, asExistence)
	if result.correlated != nil {
		return result.correlated
	}
	return unsigned(uint64(result.rows.Rows))
}

func (s *scope) scalarSubquery(query sql.Query) *expr.Expr {
	result := s.subquery(query, asScalar)
	if result.correlated != nil {
		return result.correlated
	}
	if result.rows.Rows > 1 {
		fail(fault.IncorrectResultOfScalarSubquery, "Scalar subquery returned more than one row")
	}
	value := result.rows.Columns[0]
	if len(result.schema) > 1 {
		names := mapped(result.schema, func(field column.Field) string { return field.Name })
		value = column.FromFields(column.NamedTupleOf(names, result.schema.Types()), result.rows.Rows, result.rows.Columns)
	}
	t := value.Type
	switch {
	case result.rows.Rows == 1:
	case s.TypesOnly:
		value = column.Default(t.WithNullable(false), 1)
	case t.Kind == column.KindTuple:
		return defaultOf(column.Null)
	case !t.CanBeNullable():
		fail(fault.IncorrectResultOfScalarSubquery, "Scalar subquery returned empty result of type %s which cannot be Nullable", t)
	default:
		return defaultOf(nullable(t))
	}
	if !t.LowCardinality {
		t = nullable(t)
	}
	return expr.Constant(value.WithType(t))
}
