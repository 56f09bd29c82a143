package scope

import (
	"maps"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
)

// InformationSchemas are the two spellings of the database of standard views.
var InformationSchemas = []string{"INFORMATION_SCHEMA", "information_schema"}

const (
	noText      = "CAST(NULL AS Nullable(String))"
	tableLabels = "s.database AS table_catalog, s.database AS table_schema, "
)

// InformationViews holds each standard view's query, with its columns in lower case.
var InformationViews = map[string]string{
	"schemata": "SELECT name AS catalog_name, name AS schema_name, 'default' AS schema_owner, " +
		nulls("default_character_set_catalog default_character_set_schema default_character_set_name sql_path") + " FROM system.databases",
	"tables": "SELECT " + tableLabels + `name AS table_name,
		multiIf(is_temporary, 'LOCAL TEMPORARY', engine LIKE '%View', 'VIEW', engine LIKE 'System%', 'SYSTEM VIEW', has_own_data, 'BASE TABLE', 'FOREIGN TABLE') AS table_type,
		total_rows AS table_rows, total_bytes AS data_length, total_bytes * 0 AS index_length,
		toNullable('utf8mb4_0900_ai_ci') AS table_collation, toNullable(comment) AS table_comment FROM system.tables AS s`,
	"views": "SELECT " + tableLabels + "name AS table_name, as_select AS view_definition, 'NONE' AS check_option FROM system.tables AS s WHERE engine LIKE '%View'",
	"columns": "SELECT " + tableLabels + `table AS table_name, name AS column_name, position AS ordinal_position, default_expression AS column_default,
		toString(type LIKE 'Nullable(%' OR type LIKE 'LowCardinality(Nullable(%') AS is_nullable, type AS data_type,
		s.character_octet_length AS character_maximum_length, s.character_octet_length AS character_octet_length,
		s.numeric_precision AS numeric_precision, s.numeric_precision_radix AS numeric_precision_radix, s.numeric_scale AS numeric_scale,
		s.datetime_precision AS datetime_precision, ` +
		nulls("character_set_catalog character_set_schema character_set_name collation_catalog collation_schema collation_name domain_catalog domain_schema domain_name") +
		`, toNullable(multiIf(default_kind = 'DEFAULT', 'DEFAULT_GENERATED', default_kind = 'MATERIALIZED', 'STORED GENERATED', default_kind = 'ALIAS', 'VIRTUAL GENERATED', '')) AS extra,
		comment AS column_comment, type AS column_type FROM system.columns AS s`,
}

func nulls(names string) string {
	return noText + " AS " + strings.Join(strings.Fields(names), ", "+noText+" AS ")
}

// informationView returns a standard view, with each column in both cases.
func informationView(name string) (*bind.Table, error) {
	text, ok := InformationViews[strings.ToLower(name)]
	if !ok {
		return nil, fault.New(fault.UnknownTable, "Table information_schema.%s does not exist%s", name, fault.Suggest(name, maps.Keys(InformationViews)))
	}
	query, err := sql.ParseQuery(text)
	if err != nil {
		return nil, err
	}
	both := &sql.Select{Columns: []sql.Expr{&sql.Matcher{}}, From: &sql.TableRef{Query: query}}
	for _, e := range query.(*sql.Select).Columns {
		lower := sql.ColumnName(e)
		both.Columns = append(both.Columns, sql.WithAlias(sql.NewIdentifier(lower), strings.ToUpper(lower)))
	}
	return &bind.Table{View: both}, nil
}
