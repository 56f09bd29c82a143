package system

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
)

type functionRow struct {
	name, aliasTo, category, syntax, summary, definition string
	aggregate, anyCase                                   bool
}

func allFunctions(s *Sources) (rows []functionRow, _ error) {
	add := func(row functionRow, aliases []string) {
		rows = append(rows, row)
		for _, alias := range aliases {
			rows = append(rows, functionRow{name: alias, aliasTo: row.name, aggregate: row.aggregate, anyCase: row.anyCase})
		}
	}
	for _, f := range function.All() {
		add(functionRow{name: f.Name, category: f.Category, syntax: f.Name + "(" + f.Syntax + ")", summary: f.Summary, anyCase: f.CaseInsensitive}, f.Aliases)
	}
	for _, f := range aggregate.All() {
		syntax := f.Name + onlyIf(f.Parameters != "", "("+f.Parameters+")") + "(" + f.Syntax + ")"
		add(functionRow{name: f.Name, category: "Aggregate", syntax: syntax, summary: f.Summary, anyCase: f.CaseInsensitive, aggregate: true}, f.Aliases)
	}
	for _, name := range bind.Functions() {
		if function.Lookup(name) == nil && aggregate.Lookup(name) == nil {
			add(functionRow{name: name, category: "Special forms and windows", aggregate: bind.IsWindowFunction(name)}, nil)
		}
	}
	for _, object := range s.Snapshot.Objects(scope.FunctionKind) {
		add(functionRow{name: object.Name, definition: "CREATE FUNCTION " + sql.QuoteIdentifier(object.Name) + " AS " + sql.WithoutSecrets(object.Definition)}, nil)
	}
	slices.SortFunc(rows, func(a, b functionRow) int { return cmp.Compare(a.name, b.name) })
	return rows, nil
}

// otherTableFunctions are those that the binder and the scope provide.
var otherTableFunctions = []external.Function{
	{Name: "cluster", Syntax: "cluster, table", Summary: "The table itself, which every node sees whole."},
	{Name: "clusterAllReplicas", Syntax: "cluster, table", Summary: "The same as cluster."},
	{Name: "generateRandom", Syntax: "structure[, seed[, max_string_length[, max_array_length]]]", Summary: "Random rows without end."},
	{Name: "generate_series", Syntax: "first, last[, step]", Summary: "The numbers from one to another."},
	{Name: "input", Syntax: "structure", Summary: "The data that follows an INSERT."},
	{Name: "numbers", Syntax: "[start,] length[, step]", Summary: "The numbers from 0, or from a start."},
	{Name: "values", Syntax: "[structure,] row, ...", Summary: "The rows that are given."},
	{Name: "view", Syntax: "query", Summary: "The rows of a query."},
	{Name: "zeros", Syntax: "length", Summary: "Rows that hold a zero."},
}

func init() {
	origin := column.MustParseType("Enum8('System' = 0, 'SQLUserDefined' = 1, 'ExecutableUserDefined' = 2, 'WasmUserDefined' = 3)")
	define("functions", allFunctions, append([]field[functionRow]{
		text("name", func(f functionRow) string { return f.name }),
		flag("is_aggregate", func(f functionRow) bool { return f.aggregate }),
		flag("case_insensitive", func(f functionRow) bool { return f.anyCase }),
		text("alias_to", func(f functionRow) string { return f.aliasTo }),
		text("create_query", func(f functionRow) string { return f.definition }),
		number("origin", origin, func(f functionRow) uint8 { return column.Flag(f.definition != "") }),
		text("description", func(f functionRow) string { return f.summary }),
		text("syntax", func(f functionRow) string { return f.syntax }),
		text("categories", func(f functionRow) string { return f.category }),
	}, blanks[functionRow]("arguments String, parameters String, returned_value String, examples String, introduced_in String")...)...)
	define("aggregate_function_combinators", fixed(aggregate.Combinators),
		text("name", func(c *aggregate.Combinator) string { return c.Suffix }),
		blank[*aggregate.Combinator]("is_internal", "UInt8"),
		text("description", func(c *aggregate.Combinator) string { return c.Summary }),
	)
	define("table_functions", fixed(func() []external.Function { return slices.Concat(external.Functions, otherTableFunctions) }),
		text("name", func(f external.Function) string { return f.Name }),
		text("description", func(f external.Function) string { return f.Summary }),
		flag("allow_readonly", func(external.Function) bool { return true }),
		text("syntax", func(f external.Function) string { return f.Name + "(" + f.Syntax + ")" }),
	)
}
