package bind

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/sql"
)

var (
	joinKinds    = map[sql.JoinKind]plan.JoinKind{sql.LeftJoin: plan.Left, sql.RightJoin: plan.Right, sql.FullJoin: plan.Full}
	strictnesses = map[sql.Strictness]plan.Strictness{
		sql.AnyStrictness: plan.Any, sql.SemiStrictness: plan.Semi, sql.AntiStrictness: plan.Anti, sql.AsofStrictness: plan.AsOf,
	}
)

// joiner binds one JOIN.
type joiner struct {
	*scope
	kind        plan.JoinKind
	strictness  plan.Strictness
	left, right joinSide
	joined      *source
	conditions  []*expr.Expr
}

type joinSide struct {
	*source
	compute func(*expr.Expr) *expr.Expr // gives a value a slot below the join
}

func (s *scope) join(clause *sql.Join) *source {
	j := &joiner{scope: s, kind: joinKinds[clause.Kind], strictness: strictnesses[clause.Strictness]}
	if clause.Strictness == sql.DefaultStrictness && clause.Kind != sql.CrossJoin && clause.Kind != sql.PasteJoin {
		j.strictness = strictnesses[sql.Strictness(joinStrictness.Get(s.settings()))]
	}
	if j.kind == plan.Full && j.strictness != plan.All || j.kind == plan.Right && j.strictness == plan.AsOf {
		fail(fault.NotImplemented, "%s %s JOIN is not implemented", cmp.Or(clause.Strictness, sql.AnyStrictness), clause.Kind)
	}
	j.left, j.right = j.side(clause.Left), j.side(clause.Right)
	j.joined = &source{
		tables: slices.Concat(j.left.tables, j.right.tables), columns: slices.Concat(j.left.columns, j.right.columns), build: j.build,
	}
	s.source = j.joined
	j.conditions = s.condition(clause.On, "JOIN ON")
	if clause.Kind == sql.PasteJoin {
		j.conditions = []*expr.Expr{s.call("equals", j.rowNumber(j.left), j.rowNumber(j.right))}
	}
	merged := j.using(clause)
	if j.kind == plan.Right || j.kind == plan.Full {
		j.fillWithDefaults(j.left)
	}
	if j.kind == plan.Left || j.kind == plan.Full {
		j.fillWithDefaults(j.right)
	}
	j.merge(merged)
	s.forgetAliases()
	return j.joined
}

func (j *joiner) side(clause sql.TableExpr) joinSide {
	from := j.from(clause)
	return joinSide{from, j.extend(from)}
}

func (j *joiner) rowNumber(side joinSide) *expr.Expr {
	slot, build := j.newSlot(column.UInt64), side.build
	side.build = func() *stage {
		rows := build()
		rows.append(&plan.Window{Input: rows.node, Calls: []plan.WindowCall{rowNumber}}, slot)
		return rows
	}
	return slot
}

// fillWithDefaults prepares the columns of a side that a row of the result may lack.
func (j *joiner) fillWithDefaults(side joinSide) {
	useNulls := joinUseNulls.Get(j.settings())
	below := func(value *expr.Expr) *expr.Expr {
		if useNulls {
			value = j.cast(value, nullable(value.Type))
		}
		return side.compute(value)
	}
	seen := map[*sourceColumn]bool{}
	for _, columns := range append(mapped(side.tables, func(t *sourceTable) []*sourceColumn { return t.columns }), side.columns) {
		for _, c := range columns {
			if !seen[c] {
				seen[c] = true
				c.change(below)
			}
		}
	}
}

// usingPair is the two columns that a name in USING finds.
type usingPair struct{ left, right *sourceColumn }

// using adds the conditions of a USING clause or a NATURAL JOIN, and gives each pair of columns one type.
func (j *joiner) using(clause *sql.Join) (pairs []usingPair) {
	for _, e := range clause.Using {
		pairs = append(pairs, j.usingPair(e))
	}
	for _, left := range j.left.columns {
		if !clause.Natural || left.kind != Ordinary {
			continue
		}
		if right := findColumn(j.right.columns, left.name); right != nil {
			pairs = append(pairs, usingPair{left, right})
		}
	}
	for i, pair := range pairs {
		t := commonType(pair.left.get().Type, pair.right.get().Type)
		toCommon := func(value *expr.Expr) *expr.Expr { return j.cast(value, t) }
		pair.left.change(toCommon)
		pair.right.change(toCommon)
		comparison := "equals"
		if j.strictness == plan.AsOf && i == len(pairs)-1 {
			comparison = "greaterOrEquals"
		}
		j.conditions = append(j.conditions, j.call(comparison, pair.left.get(), pair.right.get()))
	}
	return pairs
}

func (j *joiner) usingPair(e sql.Expr) usingPair {
	name := sql.ColumnName(e)
	pair := usingPair{findColumn(j.left.columns, name), findColumn(j.right.columns, name)}
	if pair.left == nil || e.Info().Alias != "" {
		j.source = j.left.source
		pair.left = &sourceColumn{name: name, value: j.left.compute(j.bindBare(e))}
		j.source = j.joined
	}
	if pair.right == nil {
		fail(fault.UnknownIdentifier, "The column `%s` of USING is not in the right table", name)
	}
	return pair
}

// merge puts first, in place of each pair, the one column that their bare name means.
func (j *joiner) merge(pairs []usingPair) {
	var merged []*sourceColumn
	for _, pair := range pairs {
		c := &sourceColumn{name: pair.right.name, value: pair.left.get()}
		switch j.kind {
		case plan.Right:
			c.value = pair.right.get()
		case plan.Full:
			hasLeft := j.left.compute(unsigned(1))
			c.value = j.cast(j.call("if", hasLeft, pair.left.get(), pair.right.get()), pair.right.get().Type)
		}
		for _, table := range j.left.tables {
			for _, earlier := range table.columns {
				if j.kind != plan.Right && (earlier == pair.left || earlier.merged == pair.left) {
					earlier.merged = c
				}
			}
		}
		merged = append(merged, c)
		j.joined.columns = slices.DeleteFunc(j.joined.columns, func(c *sourceColumn) bool { return c == pair.left || c == pair.right })
	}
	j.joined.columns = append(merged, j.joined.columns...)
}

func (j *joiner) build() *stage {
	rows, right := j.left.build(), j.right.build()
	node := &plan.Join{Left: rows.node, Right: right.node, Kind: j.kind, Strictness: j.strictness}
	leftWidth := rows.width
	rows.adopt(node, right)
	node.Conditions = rows.lowerInPlace(j.conditions, "JOIN ON")
	if j.strictness == plan.AsOf {
		j.findAsOfKey(node, leftWidth)
	}
	return rows
}

// findAsOfKey moves the one inequality between the two sides out of the conditions.
func (j *joiner) findAsOfKey(node *plan.Join, leftWidth int) {
	node.Conditions = slices.DeleteFunc(node.Conditions, func(condition *expr.Expr) bool {
		name := condition.Name()
		isLess, isGreater := name == "less" || name == "lessOrEquals", name == "greater" || name == "greaterOrEquals"
		if !isLess && !isGreater {
			return false
		}
		key, swapped, ok := optimize.JoinKey(j.session, condition, leftWidth)
		if ok && node.AsOf != nil {
			fail(fault.InvalidJoinOnExpression, "ASOF JOIN takes only one inequality between its two sides")
		}
		if ok {
			node.AsOf = &plan.AsOfKey{JoinKey: key, Reversed: isLess != swapped, Strict: name == "less" || name == "greater"}
		}
		return ok
	})
	if node.AsOf == nil {
		fail(fault.InvalidJoinOnExpression, "ASOF JOIN requires one inequality between its two sides in ON")
	}
}
