package bind

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

var defaultModes = map[sql.SetOperator]settings.Setting[string]{sql.Union: unionMode, sql.Intersect: intersectMode, sql.Except: exceptMode}

func (s *scope) isDistinct(operation *sql.SetOperation) bool {
	mode := operation.Mode
	if setting := defaultModes[operation.Operator]; mode == sql.DefaultMode {
		if mode = sql.SetMode(setting.Get(s.settings())); mode == sql.DefaultMode {
			fail(fault.ExpectedAllOrDistinct, "Expected ALL or DISTINCT after %s, because the setting %s is empty", operation.Operator, setting.Name())
		}
	}
	return mode == sql.DistinctMode
}

// operands returns an operation's queries. A chain of unions is one, unless ALL follows DISTINCT.
func (s *scope) operands(operation *sql.SetOperation) []sql.Query {
	queries := []sql.Query{operation.Right}
	first := operation.Left
	for {
		inner, ok := first.(*sql.SetOperation)
		if !ok || operation.Operator != sql.Union || inner.Operator != sql.Union || s.isDistinct(inner) && !s.isDistinct(operation) {
			break
		}
		queries, first = append(queries, inner.Right), inner.Left
	}
	queries = append(queries, first)
	slices.Reverse(queries)
	return queries
}

func leftmost(query sql.Query) *sql.Select {
	for {
		operation, ok := query.(*sql.SetOperation)
		if !ok {
			return query.(*sql.Select)
		}
		query = operation.Left
	}
}

func (s *scope) setOperation(operation *sql.SetOperation) *boundQuery {
	shared := s.child()
	shared.block = nil
	shared.declareWith(leftmost(operation))
	queries := s.operands(operation)
	operands := append([]*boundQuery{s.query(queries[0])}, mapped(queries[1:], shared.query)...)
	result := &boundQuery{schema: commonSchema(operation.Operator, operands)}
	types := result.schema.Types()
	nodes := mapped(operands, func(operand *boundQuery) plan.Node {
		if result.totals == nil && operand.totals != nil {
			result.totals = s.convert(operand.totals, types)
		}
		return s.convert(operand.node, types)
	})
	switch isDistinct := s.isDistinct(operation); {
	case operation.Operator == sql.Union && isDistinct:
		result.node = distinct(&plan.Union{Branches: nodes})
	case operation.Operator == sql.Union:
		result.node = &plan.Union{Branches: nodes}
	case isDistinct:
		result.node = distinct(matchRows(operation.Operator, nodes[0], nodes[1], len(types)))
	default:
		result.node = matchRows(operation.Operator, numberRepeats(nodes[0]), numberRepeats(nodes[1]), len(types))
	}
	return result
}

// matchRows returns the first columns of the left rows that are, or for EXCEPT are not, on the right.
func matchRows(operator sql.SetOperator, left, right plan.Node, width int) plan.Node {
	join := &plan.Join{Left: left, Right: right, Kind: plan.Left, Strictness: plan.Semi}
	if operator == sql.Except {
		join.Strictness = plan.Anti
	}
	columns := columnsOf(left)
	join.Keys = mapped(columns, func(c *expr.Expr) plan.JoinKey { return plan.JoinKey{Left: c, Right: c, NullSafe: true} })
	return &plan.Project{Input: join, Exprs: columns[:width]}
}

// numberRepeats adds a column that counts equal rows, so that each cancels only one of the other side's.
func numberRepeats(node plan.Node) plan.Node {
	all := positionsOf(node)
	return &plan.Window{Input: &plan.Sort{Input: node, Keys: ascending(all)}, Partition: all, Calls: []plan.WindowCall{rowNumber}}
}

func positionsOf(node plan.Node) []int {
	return mapped(columnsOf(node), func(c *expr.Expr) int { return c.Index })
}

func commonSchema(operator sql.SetOperator, operands []*boundQuery) column.Schema {
	schema := slices.Clone(operands[0].schema)
	code := fault.IntersectOrExceptResultStructuresMismatch
	if operator == sql.Union {
		code = fault.UnionAllResultStructuresMismatch
	}
	for _, operand := range operands {
		if len(operand.schema) != len(schema) {
			fail(code, "Different number of columns in %s elements: %d and %d", operator, len(schema), len(operand.schema))
		}
	}
	for i := range schema {
		schema[i].Type = commonType(mapped(operands, func(operand *boundQuery) *column.Type { return operand.schema[i].Type })...)
	}
	return schema
}

// convert casts a node's columns.
func (s *scope) convert(node plan.Node, types []*column.Type) plan.Node {
	columns := columnsOf(node)
	for i, t := range types {
		columns[i] = s.cast(columns[i], t)
	}
	return &plan.Project{Input: node, Exprs: columns}
}

func distinct(node plan.Node) plan.Node {
	return &plan.LimitBy{Input: node, Keys: positionsOf(node), Count: 1}
}
