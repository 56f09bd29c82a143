package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// source is a FROM clause, or part of one. A column gets its slot when first used, and the
// operators are built once all uses are known, so a wide table costs only what is read of it.
type source struct {
	tables  []*sourceTable
	columns []*sourceColumn // what a name without a table finds, in the order of *
	build   func() *stage
	totals  func() *stage // the row of a subquery's WITH TOTALS, if there is one
}

// sourceTable is what a qualified name finds.
type sourceTable struct {
	alias   string
	name    sql.TableName
	columns []*sourceColumn
}

type sourceColumn struct {
	name     string
	kind     ColumnKind
	computed bool          // an ALIAS column
	table    *sourceTable  // nil for one that USING or ARRAY JOIN made
	merged   *sourceColumn // the column that USING made of it, if it has that one's value
	index    int
	load     func(index int) *expr.Expr
	value    *expr.Expr
}

func (c *sourceColumn) get() *expr.Expr {
	if c.value == nil {
		c.value = c.load(c.index)
	}
	return c.value
}

// change makes the column a function of what it was.
func (c *sourceColumn) change(to func(*expr.Expr) *expr.Expr) {
	was := *c
	c.value, c.load = nil, func(int) *expr.Expr { return to(was.get()) }
}

func newSource(table *sourceTable, columns []Column, load func(index int) *expr.Expr) *source {
	all := make([]sourceColumn, len(columns))
	table.columns = make([]*sourceColumn, len(columns))
	for i, c := range columns {
		all[i] = sourceColumn{name: c.Name, kind: c.Kind, computed: c.Alias != nil, table: table, index: i, load: load}
		table.columns[i] = &all[i]
	}
	return &source{tables: []*sourceTable{table}, columns: slices.Clone(table.columns)}
}

// computedOr returns a loader that expands ALIAS columns, and asks stored once for each of the others.
func (s *scope) computedOr(columns []Column, stored func(index int) *expr.Expr) func(index int) *expr.Expr {
	values := make([]*expr.Expr, len(columns))
	var (
		load    func(index int) *expr.Expr
		open    []int // the columns being expanded
		sizes   map[int]int
		sibling = func(index int) *expr.Expr { return load(index) }
	)
	load = func(i int) *expr.Expr {
		switch c := columns[i]; {
		case values[i] != nil:
			s.spend(sizes[i])
		case c.Alias == nil:
			values[i] = stored(i)
		case slices.Contains(open, i):
			fail(fault.CyclicAliases, "The column %s is defined in terms of itself", c.Name)
		default:
			open = append(open, i)
			defer func() { open = open[:len(open)-1] }()
			before, own := s.budget, s.detached(s.database)
			own.source = newSource(&sourceTable{}, columns, sibling)
			own.declare(false, c.Alias)
			if values[i] = own.bind(c.Alias); c.Type != nil {
				values[i] = own.cast(values[i], c.Type)
			}
			put(&sizes, i, before-s.budget)
		}
		return values[i]
	}
	return load
}

// extend returns a function that gives an expression a slot, computed on top of the source as it is now.
func (s *scope) extend(from *source) func(*expr.Expr) *expr.Expr {
	var slots, values []*expr.Expr
	build := from.build
	from.build = func() *stage {
		rows := build()
		rows.compute(slots, rows.lowerAll(values))
		return rows
	}
	return func(value *expr.Expr) *expr.Expr {
		slots, values = append(slots, s.newSlot(value.Type)), append(values, value)
		return slots[len(slots)-1]
	}
}

// qualifies returns how many of a name's first parts name the table.
func (t *sourceTable) qualifies(parts []string) int {
	switch {
	case len(parts) > 1 && t.name.Database != "" && parts[0] == t.name.Database && parts[1] == t.name.Name:
		return 2
	case parts[0] != "" && (parts[0] == t.alias || parts[0] == t.name.Name):
		return 1
	}
	return 0
}

func findColumn(columns []*sourceColumn, name string) *sourceColumn {
	for _, c := range columns {
		if c.name == name {
			return c
		}
	}
	return nil
}

// isAmbiguous reports whether a bare name cannot mean that column. Between two tables, the left one wins.
func (from *source) isAmbiguous(c *sourceColumn) bool {
	return len(from.tables) > 2 && c.table != nil && slices.ContainsFunc(from.columns, func(other *sourceColumn) bool {
		return other.name == c.name && other.table != c.table && other.kind != Hidden
	})
}

// find returns the column that a name starts with, and the rest of the name.
func (s *scope) find(parts []string) (c *sourceColumn, path []string, isQualified bool) {
	within := func(columns []*sourceColumn, parts []string) (*sourceColumn, []string) {
		for n := len(parts); n > 0; n-- {
			if c := findColumn(columns, strings.Join(parts[:n], ".")); c != nil && (n == len(parts) || s.subcolumn(c.get(), parts[n:]) != nil) {
				return c, parts[n:]
			}
		}
		return nil, nil
	}
	if c, path := within(s.source.columns, parts); c != nil {
		if s.source.isAmbiguous(c) {
			fail(fault.AmbiguousIdentifier, "Ambiguous identifier '%s': more than one of the joined tables has it", c.name)
		}
		return c, path, false
	}
	for _, byAlias := range [...]bool{true, false} {
		for _, table := range s.source.tables {
			if n := table.qualifies(parts); n > 0 && (table.alias == parts[0]) == byAlias {
				if c, path := within(table.columns, parts[n:]); c != nil {
					return c, path, true
				}
			}
		}
	}
	return nil, nil, false
}

// sourceColumn returns the value of a name in the FROM clause, or nil.
func (s *scope) sourceColumn(id *sql.Identifier) *expr.Expr {
	if s.source == nil {
		return nil
	}
	c, path, isQualified := s.find(id.Parts)
	if c == nil {
		return s.nested(id.Name())
	}
	if isQualified {
		shown := sql.NewIdentifier(append([]string{s.shortName(c)}, path...)...)
		shown.Alias = id.Alias
		put[sql.Expr, sql.Expr](&s.spelled, id, shown)
	}
	return s.subcolumn(c.get(), path)
}

// nestedColumns returns the arrays whose names are a Nested column's name, a dot and a field.
func (s *scope) nestedColumns(name string) (columns []*sourceColumn, fields []string) {
	for _, c := range s.source.columns {
		if field, ok := strings.CutPrefix(c.name, name+"."); ok && c.get().Type.Kind == column.KindArray {
			columns, fields = append(columns, c), append(fields, field)
		}
	}
	return columns, fields
}

// nested returns a Nested column as one array of tuples, or nil.
func (s *scope) nested(name string) *expr.Expr {
	columns, fields := s.nestedColumns(name)
	if columns == nil {
		return nil
	}
	zipped := s.call("arrayZip", mapped(columns, (*sourceColumn).get)...)
	return s.cast(zipped, column.ArrayOf(column.NamedTupleOf(fields, zipped.Type.Elem.Fields)))
}

// shortName returns a column's name, with its table's if that is needed to tell it from another.
func (s *scope) shortName(c *sourceColumn) string {
	if c.table == nil {
		return c.name
	}
	qualifier := cmp.Or(c.table.alias, c.table.name.Name)
	if qualifier == "" {
		return c.name
	}
	isPlain := len(s.source.tables) == 1
	if !isPlain {
		first := findColumn(s.source.columns, c.name)
		isPlain = (first == c || first == c.merged) && !s.source.isAmbiguous(first)
	}
	if isPlain && s.usableAlias(c.name) == nil {
		return c.name
	}
	return qualifier + "." + c.name
}
