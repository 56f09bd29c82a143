package simulation

import "strings"

// theme is some tables, and the kinds of statement that are sent to them.
type theme struct {
	name   string
	tables []string
	// prepare creates the tables, and any rows and views that they start with.
	prepare func(*author) []statement
	kinds   []string
	// steady says that the statements leave each other's plans valid, so that none may be planned again.
	steady bool
}

const tiered = " PARTITION BY g % 2 ORDER BY (g, k) "

func creating(name, definition string, defaults row) statement {
	return statement{text: "CREATE TABLE " + name + " " + definition, effect: func(s *state, _ *table) bool {
		return s.create(table{name: name, defaults: defaults})
	}}
}

func keyedTable(au *author) []statement {
	return []statement{creating(keyed,
		"(k Int64, g Int64, v Int64, version UInt8, deleted UInt8) ENGINE = UniqueMergeTree(version, deleted)"+tiered+"UNIQUE KEY k SETTINGS storage_policy = 'hot_and_cold'",
		rowOf(g, 0, version, 0, deleted, 0)), au.write("insert")}
}

func replacingTable(au *author) []statement {
	const definition = "(k Int64, g Int64, v Int64, version UInt8) ENGINE = ReplacingMergeTree(version)" + tiered
	return []statement{creating(replacing, definition, rowOf(version, 0)), au.write("insert")}
}

// expiry is the TTL of the plain tables. It reads a column that updates change.
const expiry = "TTL toDateTime(if(v % 10 = 3, 1, 4000000000))"

func isExpired(r row) bool { return r[v]%10 == 3 }

func plainTables(au *author) []statement {
	const definition = "(k Int64, g Int64, v Int64) ENGINE = MergeTree" + tiered + expiry +
		", toDateTime(if(v > 90, 1, 4000000000)) TO VOLUME 'cold' " +
		"SETTINGS storage_policy = 'hot_and_cold', merge_with_ttl_timeout = 1"
	return []statement{creating(plain, definition, rowOf()), creating(spare, definition, rowOf()), au.write("insert")}
}

func documentTable(*author) []statement {
	return []statement{creating(documents, "(k Int64) ENGINE = MergeTree ORDER BY k SETTINGS enable_dynamic_columns = 1", rowOf())}
}

// then extends a preparation by some kinds of statement.
func then(prepare func(*author) []statement, kinds ...string) func(*author) []statement {
	return func(au *author) []statement {
		statements := prepare(au)
		for _, kind := range kinds {
			statements = append(statements, au.write(kind))
		}
		return statements
	}
}

func list(kinds string) []string { return strings.Split(kinds, ", ") }

var themes = []theme{
	{
		name: "keys", tables: []string{keyed}, prepare: keyedTable, steady: true,
		kinds: list("insert, insert with a token, partial upsert, replace, update, delete, truncate, drop partition, optimize, apply mask, move tier, drop a file, select"),
	},
	{
		name: "views", tables: []string{keyed}, prepare: then(keyedTable, "create view"),
		kinds: list("insert, partial upsert, replace, update, delete, drop partition, optimize, restore, create view, create chain, drop view, select"),
	},
	{
		name: "replacing", tables: []string{replacing}, prepare: replacingTable,
		kinds: list("insert, replace, update, delete, drop partition, optimize, restore, clear column, create view, drop view, select"),
	},
	{
		name: "columns", tables: []string{keyed}, prepare: then(keyedTable, "add column"),
		kinds: list("insert, partial upsert, update, delete, optimize, move tier, restore, add column, change default, drop column, rename column, retype column, add index, clear column, create view, drop view, select"),
	},
	{
		name: "tables", tables: []string{plain, plain, spare}, prepare: plainTables,
		kinds: list("insert, insert select, insert with a token, replace, update, delete, truncate, move partition, attach partition, replace partition, restore, exchange, clone, drop table, undrop, " +
			"optimize, apply TTL, modify TTL, move tier, clear column, create view, drop view, drop a file, select"),
	},
	{
		name: "totals", tables: []string{plain},
		prepare: func(au *author) []statement {
			target := creating(totals, "(g Int64, n UInt64, v Int64) ENGINE = SummingMergeTree ORDER BY g", rowOf())
			return append(plainTables(au), target, au.write("create ordinary view"))
		},
		kinds: list("insert, insert select, insert with a token, delete, delete totals, optimize totals, create ordinary view, drop ordinary view, modify query, add projection, exchange, drop a file"),
	},
	{
		name: "paths", tables: []string{documents}, prepare: documentTable, steady: true,
		kinds: list("document, bare document, delete, optimize, select"),
	},
	{
		name: "types", tables: []string{documents}, prepare: then(documentTable, "document"),
		kinds: list("document, bare document, fraction, huge integer, delete, optimize, drop column, select"),
	},
	{
		name: "defaults", tables: []string{documents}, prepare: then(documentTable, "fraction"),
		kinds: list("bare document, document, delete, optimize, change default, drop column"),
	},
}
