package bind

import (
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// Final is the setting that an [Environment] obeys by reading a table as with FINAL, if it can be.
var Final = settings.Bool("final", false, "Read every table that allows it as with FINAL.")

// TableFilters is the one setting that holds SQL, and so must not pass from one user's rights to another's.
var TableFilters = settings.Text("additional_table_filters", "", "A condition to add to every read of some tables, as {'table': 'condition'}.")

var (
	preferColumnName = settings.Bool("prefer_column_name_to_alias", false,
		"Where a column and an alias have one name, mean the column.")
	positionalArguments = settings.Bool("enable_positional_arguments", true,
		"Read a number in GROUP BY, ORDER BY or LIMIT BY as the position of a selected column.")
	asteriskMaterialized = settings.Bool("asterisk_include_materialized_columns", false, "Include MATERIALIZED columns in *.")
	asteriskAlias        = settings.Bool("asterisk_include_alias_columns", false, "Include ALIAS columns in *.")
	joinUseNulls         = settings.Bool("join_use_nulls", false,
		"Fill the missing side of an outer join with NULL, not with each type's default.")
	joinStrictness  = settings.Choice("join_default_strictness", "What a JOIN without ALL or ANY means.", "ALL", "ANY")
	groupByUseNulls = settings.Bool("group_by_use_nulls", false,
		"Show NULL, not the type's default, for a key that a subtotal does not group by.")
	totalsMode = settings.Choice("totals_mode", "Whether WITH TOTALS counts the groups that HAVING drops.",
		"after_having_exclusive", "before_having", "after_having_inclusive", "after_having_auto")
	nullForEmpty = settings.Bool("aggregate_functions_null_for_empty", false,
		"Give every aggregate function the -OrNull combinator.")
	noRowForEmpty = settings.Bool("empty_result_for_aggregation_by_empty_set", false,
		"Give no row, not a row of defaults, for an aggregation without keys over no rows.")
	countDistinct = settings.Choice("count_distinct_implementation", "The function that computes count(DISTINCT …).",
		"uniqExact", "uniq", "uniqCombined", "uniqCombined64", "uniqHLL12")
	transformNullIn = settings.Bool("transform_null_in", false, "Let IN find NULL, as if it were a value.")
	unionMode       = settings.Choice("union_default_mode", "What a bare UNION means; empty refuses it.", "", "ALL", "DISTINCT")
	intersectMode   = settings.Choice("intersect_default_mode", "What a bare INTERSECT means.", "ALL", "DISTINCT", "")
	exceptMode      = settings.Choice("except_default_mode", "What a bare EXCEPT means.", "ALL", "DISTINCT", "")
	resultLimit     = settings.Int("limit", 0, "The most rows that a SELECT returns, after its own LIMIT; 0 for all.")
	resultOffset    = settings.Int("offset", 0, "How many rows of a SELECT's result to skip, after its own OFFSET.")
	fillByPrefix    = settings.Bool("use_with_fill_by_sorting_prefix", true,
		"Fill separately each run of the ORDER BY keys before WITH FILL.")
	maxExpandedElements = settings.Int("max_expanded_ast_elements", 500_000,
		"The most expressions in a statement once aliases, WITH queries, views and SQL functions are expanded.")
	maxParserDepth = settings.Int("max_parser_depth", sql.DefaultDepth,
		"How deep a statement may nest. Only SELECT and INSERT go past 1,000, and none past 10,000.")
	maxRecursion = settings.Int("max_recursive_cte_evaluation_depth", 1000, "The most rounds of a WITH RECURSIVE query.")
)

// ParserDepth returns how deep the settings let a statement nest.
func ParserDepth(values settings.Values) int {
	const deepest = 10_000
	return int(min(orUnlimited(maxParserDepth.Get(values)), deepest))
}
