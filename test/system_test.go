package test

import (
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func serveOneTable(t *testing.T) *servertest.Server {
	t.Helper()
	s := servertest.Start(t, server.Config{})
	s.Run("SYSTEM STOP MERGES")
	s.Run(`CREATE TABLE t (k UInt32, s String, INDEX by_s s TYPE bloom_filter GRANULARITY 1) ORDER BY k PARTITION BY intDiv(k, 500)
		SETTINGS index_granularity = 100, allow_suspicious_low_cardinality_types = 1`)
	s.Run("INSERT INTO t SELECT number, hex(cityHash64(number)) FROM numbers(1000)")
	return s
}

func TestEverySystemTableCanBeRead(t *testing.T) {
	s := serveOneTable(t)
	s.Run("CREATE DICTIONARY d (k UInt32, s String) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE 't')) LAYOUT(HASHED()) LIFETIME(0)")
	s.Run("CREATE FUNCTION twice AS x -> 2 * x")
	for name := range strings.FieldsSeq(s.Run("SELECT database || '.' || name FROM system.tables WHERE database != 'default'")) {
		s.Run("SELECT * FROM " + name)
	}
	for statement, want := range map[string]string{
		"SHOW DATABASES": "INFORMATION_SCHEMA\ndefault\ninformation_schema\nsystem", "SHOW TABLES": "d\nt", "SHOW DICTIONARIES": "d",
		"SHOW CLUSTERS": "default", "SHOW MERGES": "", "SHOW SETTING max_threads": "0", "SHOW INDEXES FROM t": "t\tby_s\tBLOOM_FILTER\ts",
		"SHOW CHANGED SETTINGS LIKE '%' SETTINGS async_insert = 0":                                                "async_insert\tBool\t0",
		"SELECT name, alias_to, origin FROM system.functions WHERE name IN ('lcase', 'twice', 'dictGet')":         "dictGet\t\tSystem\nlcase\tlower\tSystem\ntwice\t\tSQLUserDefined",
		"SELECT status, element_count, key.names, attribute.types FROM system.dictionaries":                       `LOADED	1000	['k']	['String']`,
		"SELECT partition, rows FROM system.parts WHERE table = 't' ORDER BY 1":                                   "0\t500\n1\t500",
		"SELECT name FROM system.columns WHERE table = 't' AND data_compressed_bytes > 4000":                      "s",
		"SELECT count(), sum(column_data_uncompressed_bytes) FROM system.parts_columns WHERE column = 'k'":        "2\t4000",
		"SELECT TABLE_TYPE, table_rows FROM INFORMATION_SCHEMA.TABLES WHERE table_name = 't'":                     "BASE TABLE\t1000",
		"SELECT column_name, numeric_precision, is_nullable FROM information_schema.columns WHERE table_name='t'": "k\t32\t0\ns\t\\N\t0",
	} {
		s.Run("SELECT dictHas(d, 1)")
		s.Expect(statement, want)
	}
	for _, statement := range []string{"SHOW COLUMNS FROM t", "SHOW PROCESSLIST", "SHOW FUNCTIONS LIKE 'sum'", "SHOW ENGINES", "SHOW SETTINGS ILIKE 'MAX%'"} {
		if s.Run(statement) == "" {
			t.Errorf("%s shows nothing", statement)
		}
	}
	for zone := range strings.FieldsSeq(s.Run("SELECT * FROM system.time_zones WHERE time_zone LIKE '%/Bu%'")) {
		s.Expect("SELECT timezone()", zone, "session_timezone", zone)
	}
}

func TestSettingsThatAreNotObeyed(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Expect("SELECT 1 SETTINGS allow_experimental_analyzer = 0, mutations_sync = 2, extremes = false, read_overflow_mode = 'THROW'", "1")
	s.Refuse("SELECT 1 SETTINGS extremes = 1", fault.BadArguments, "extremes", `only "0"`)
	s.Refuse("CREATE TABLE t (a Int8) ORDER BY a SETTINGS extremes = 1", fault.BadArguments, "extremes")
	s.Run("CREATE TABLE t (a Int8, b Int8) ORDER BY tuple() SETTINGS data_type_default_nullable = 1")
	s.Expect("SELECT DISTINCT type FROM system.columns WHERE table = 't'", "Nullable(Int8)")
}

func TestExplain(t *testing.T) {
	s := serveOneTable(t)
	const query = " SELECT k FROM t WHERE k < 300 AND s = hex(cityHash64(toUInt64(7)))"
	s.Expect("EXPLAIN ESTIMATE"+query, "default\tt\t1\t100\t1")
	for statement, want := range map[string]string{
		"EXPLAIN indexes = 1" + query:                      "MinMax Parts: 1/2 Granules: 5/5 Granules Parts: 1/1 Granules: 3/5 by_s Parts: 1/1 Granules: 1/3",
		"EXPLAIN PIPELINE" + query:                         "Scan default.t",
		"EXPLAIN SYNTAX select 1+2":                        "SELECT 1 + 2",
		"EXPLAIN AST SELECT * FROM s3('u', 'key', 'hush')": "Name: s3 Args: Literal 'u' Args: Literal 'key' Args: Literal '[HIDDEN]'",
	} {
		if got := s.Run(statement, "default_format", "TSVRaw"); !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("%s lacks %q:\n%s", statement, want, got)
		}
	}
	s.Refuse("EXPLAIN json = 1"+query, fault.NotImplemented, "json")
}

func TestTemporaryTables(t *testing.T) {
	s := serveOneTable(t)
	mine, other := []string{"session_id", "a"}, []string{"session_id", "b"}
	s.Run("CREATE TEMPORARY TABLE t AS SELECT 1 AS n", mine...)
	s.Run("CREATE TEMPORARY TABLE u (n Int8)", other...)
	s.Run("INSERT INTO t VALUES (2)", mine...)
	s.Expect("SELECT sum(n), (SELECT count() FROM default.t) FROM t", "3\t1000", mine...)
	s.Expect("SELECT count() FROM t", "1000", other...)
	s.Expect("SHOW TEMPORARY TABLES", "t", mine...)
	s.Expect("EXISTS TEMPORARY TABLE t", "0", other...)
	s.Refuse("DROP TEMPORARY TABLE t", fault.UnknownTable)
	s.Run("DROP TABLE t", mine...)
	s.Expect("SELECT count() FROM t", "1000", mine...)
	s.Run("SELECT 1", append(other, "close_session", "1")...)
	s.Expect("SELECT count() FROM system.tables WHERE is_temporary", "0", other...)
}
