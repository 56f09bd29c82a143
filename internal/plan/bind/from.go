package bind

import (
	"cmp"
	"math"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

func (s *scope) from(clause sql.TableExpr) *source {
	s.descend()
	defer s.ascend()
	switch clause := clause.(type) {
	case *sql.Join:
		return s.join(clause)
	case *sql.ArrayJoin:
		return s.arrayJoin(clause)
	case *sql.TableRef:
		s.source = nil // a table sees no column of those before it
		return s.tableRef(s.withoutCluster(clause))
	}
	return s.tableRef(&sql.TableRef{Table: sql.TableName{Database: "system", Name: "one"}})
}

func (s *scope) tableRef(ref *sql.TableRef) *source {
	if ref.Sample != nil {
		fail(fault.SamplingNotSupported, "SAMPLE is not supported")
	}
	table := &sourceTable{alias: ref.Alias, name: ref.Table}
	var from *source
	switch named := s.namedQuery(ref.Table); {
	case ref.Function != nil:
		from = s.tableFunction(ref, table)
	case ref.Query == nil && named == nil:
		from = s.namedTable(ref, table)
	case ref.Final:
		fail(fault.IllegalFinal, "FINAL applies to a table, not to a subquery")
	case ref.Query != nil:
		from = s.querySource(table, s.query(ref.Query))
	default:
		from = s.querySource(table, named.bind())
	}
	if ref.ColumnAliases != nil {
		checkColumnList(ref.ColumnAliases, len(from.columns))
		for i, name := range ref.ColumnAliases {
			from.columns[i].name = name
		}
	}
	return from
}

func checkColumnList(names []string, columns int) {
	if len(names) != columns {
		fail(fault.BadArguments, "The list (%s) has %d names for %d columns", strings.Join(names, ", "), len(names), columns)
	}
}

func (s *scope) querySource(table *sourceTable, query *boundQuery) *source {
	slots := mapped(query.schema.Types(), s.newSlot)
	for i, value := range query.constants {
		put(&s.constants, slots[i].Index, value)
	}
	from := newSource(table, ColumnsOf(query.schema), func(i int) *expr.Expr { return slots[i] })
	from.build = func() *stage { return s.newStage(query.node, slots) }
	if query.totals != nil {
		from.totals = func() *stage { return s.newStage(query.totals, slots) }
	}
	return from
}

func (s *scope) namedTable(ref *sql.TableRef, table *sourceTable) *source {
	table.name.Database = cmp.Or(table.name.Database, s.database)
	found := s.Substitutes[table.name]
	if found == nil && table.name.Database == "system" {
		found = systemTable(table.name.Name)
	}
	if found != nil {
		return s.tableSource(table, found, nil)
	}
	found = must(s.environment("A table").Table(TableRequest{
		Name: table.name, Qualified: ref.Table.Database != "", Final: ref.Final, Settings: s.settings(),
	}))
	return s.tableSource(table, found, nil)
}

// tableSource returns a table's rows.
func (s *scope) tableSource(table *sourceTable, found *Table, viewArgs map[string]*expr.Expr) *source {
	own := s.detached(cmp.Or(table.name.Database, s.database))
	if found.View != nil {
		own.viewArgs = viewArgs
		found = own.view(found)
	}
	stored, scan := s.storedColumns(found)
	load := own.computedOr(found.Columns, stored)
	permitted := func(i int) *expr.Expr {
		if found.MayRead != nil {
			check(found.MayRead(found.Columns[i].Name))
		}
		return load(i)
	}
	policy, filter := policyOf(found, load), own.rowFilter(table, found, permitted)
	var compute func(*expr.Expr) *expr.Expr
	from := newSource(table, found.Columns, func(i int) *expr.Expr {
		if found.Columns[i].Alias != nil { // below any join, which must be able to give it a default
			return compute(permitted(i))
		}
		return permitted(i)
	})
	from.build = func() *stage {
		rows := scan()
		rows.filter(policy, "a row policy")
		if policy != nil && found.Relation == nil {
			// A scan keeps conditions in order. Elsewhere the optimizer could move one of the query's below
			// the policy, where its error would show a hidden value; it moves none past a limit.
			rows.node = &plan.Limit{Input: rows.node, Count: math.MaxUint64}
		}
		rows.filter(filter, "a table's filter")
		return rows
	}
	compute = s.extend(from)
	return from
}

// policyOf returns the conditions of a table's Policy, over the columns that load gives.
func policyOf(table *Table, load func(index int) *expr.Expr) (conditions []*expr.Expr) {
	if table.Policy == nil {
		return nil
	}
	for _, condition := range must(table.Policy(table.Columns)) {
		conditions = append(conditions, expr.Conjuncts(condition.Replace(func(e *expr.Expr) *expr.Expr {
			if e.Kind != expr.KindColumn {
				return nil
			}
			return load(e.Index)
		}))...)
	}
	return conditions
}

// storedColumns returns a function that gives a stored column a slot, and one that reads those columns.
func (s *scope) storedColumns(table *Table) (stored func(index int) *expr.Expr, scan func() *stage) {
	var (
		slots []*expr.Expr
		used  []int
	)
	stored = func(i int) *expr.Expr {
		slots, used = append(slots, s.newSlot(table.Columns[i].Type)), append(used, i)
		return slots[len(slots)-1]
	}
	return stored, func() *stage {
		if table.Relation != nil {
			return s.newStage(&plan.Scan{Relation: table.Relation, Output: len(used), Columns: mapped(used, func(i int) plan.ScanColumn {
				return plan.ScanColumn{Name: table.Columns[i].Name, Type: table.Columns[i].Type}
			})}, slots)
		}
		return s.newStage(&plan.Project{Input: table.Node, Exprs: mapped(used, func(i int) *expr.Expr {
			place := i
			for _, earlier := range table.Columns[:i] {
				place -= int(column.Flag(earlier.Alias != nil))
			}
			return expr.Column(place, table.Columns[i].Type)
		})}, slots)
	}
}

// view returns a view as a table that has a Node.
func (s *scope) view(view *Table) *Table {
	query := s.viewQuery(view)
	if len(view.Columns) == 0 {
		return &Table{Columns: ColumnsOf(query.schema), Node: query.node, Policy: view.Policy, MayRead: view.MayRead}
	}
	var values []*expr.Expr
	for _, c := range view.Columns {
		if c.Alias != nil {
			continue
		}
		at := query.schema.Index(c.Name)
		if at < 0 {
			fail(fault.ThereIsNoColumn, "The view's query no longer gives the column %s", c.Name)
		}
		values = append(values, s.cast(expr.Column(at, query.schema[at].Type), c.Type))
	}
	return &Table{Columns: view.Columns, Node: &plan.Project{Input: query.node, Exprs: values}, Policy: view.Policy, MayRead: view.MayRead}
}

func (s *scope) viewQuery(view *Table) *boundQuery {
	defer func(environment Environment, inView bool) { s.Environment, s.inView = environment, inView }(s.Environment, s.inView)
	inner := *s
	if s.inView = true; view.Environment != nil {
		s.Environment = view.Environment
		inner.dropTableFilters() // they could read what only the view may
	}
	return inner.query(view.View)
}

func (s *scope) dropTableFilters() {
	if TableFilters.IsSet(s.settings()) {
		session := *s.session
		session.Settings = without(session.Settings, TableFilters.Name())
		s.session = &session
	}
}

// rowFilter binds any filter that the setting additional_table_filters has for a table.
func (s *scope) rowFilter(table *sourceTable, found *Table, load func(int) *expr.Expr) []*expr.Expr {
	filter := s.additionalFilter(table)
	if filter == nil {
		return nil
	}
	defer func(was bool) { s.inView = was }(s.inView)
	s.inView = false
	own := s.detached(s.database)
	own.dropTableFilters() // a filter's subquery may read the table itself
	own.source = newSource(&sourceTable{name: table.name}, found.Columns, load)
	own.declare(false, filter)
	return own.condition(filter, "a table's filter")
}

func (s *scope) additionalFilter(table *sourceTable) sql.Expr {
	setting := TableFilters.Get(s.settings())
	if setting == "" {
		return nil
	}
	entries, ok := must(sql.ParseExpression(setting)).(*sql.Call)
	if !ok || entries.Name != "map" || len(entries.Args)%2 != 0 {
		fail(fault.BadArguments, "The setting %s must be like {'table': 'condition'}, not %s", TableFilters.Name(), setting)
	}
	entry := func(i int) string {
		return text(s.constant(entries.Args[i], fault.BadArguments, "A table filter"), "A table filter")
	}
	for i := 0; i < len(entries.Args); i += 2 {
		name := entry(i)
		if name == table.name.Database+"."+table.name.Name || name == table.alias ||
			name == table.name.Name && table.name.Database == s.Session.Database {
			return must(sql.ParseExpression(entry(i + 1)))
		}
	}
	return nil
}
