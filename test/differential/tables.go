package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	tableRows = 18
	partRows  = 6
)

// columns are those of every table, after id. The table limits has the ends of each type's range,
// which the others lack. Values are literals with semicolons between them.
var columns = []struct{ name, typeName, ordinary, limits string }{
	{"u8", "UInt8", "0;1;2;3;7;100", "0;127;128;255"},
	{"u16", "UInt16", "0;1;2;256;1000", "0;32768;65535"},
	{"u32", "UInt32", "0;1;3;65536;1000000", "0;2147483648;4294967295"},
	{"u64", "UInt64", "0;1;2;7;4294967296", "0;9007199254740993;9223372036854775808;18446744073709551615"},
	{"i8", "Int8", "0;1;-1;2;-7;100", "-128;127;-1"},
	{"i16", "Int16", "0;1;-1;3;-300", "-32768;32767;0"},
	{"i32", "Int32", "0;1;-1;2;7;-70000", "-2147483648;2147483647;-1;0"},
	{"i64", "Int64", "0;1;-1;3;-5000000000", "-9223372036854775808;9223372036854775807;0;-1;9007199254740993"},
	{"i128", "Int128", "0;1;-3;1000", "'-170141183460469231731687303715884105728';'170141183460469231731687303715884105727';-1"},
	{"u256", "UInt256", "0;1;5;1000", "'115792089237316195423570985008687907853269984665640564039457584007913129639935';'18446744073709551616';0"},
	{"f32", "Float32", "0;1;-1.5;0.25;2.5;100", "nan;inf;-inf;3.4e38;1e-38;16777216;0.1"},
	{"f64", "Float64", "0;1;-1;0.5;-2.5;3.75;1234.5625", "nan;inf;-inf;1.7e308;1e-300;9007199254740992;0.1"},
	{"b", "Bool", "true;false", "true;false"},
	{"m32", "Decimal(9, 2)", "0;1;-1.5;2.25;0.05;123.45", "9999999.99;-9999999.99;0.01"},
	{"m64", "Decimal(18, 4)", "0;1;-2.5;0.0001;3.1416", "'99999999999999.9999';'-99999999999999.9999';0"},
	{"m128", "Decimal(38, 10)", "0;1;-0.5;7.125", "'9999999999999999999999999999.9999999999';'-0.0000000001'"},
	{"s", "String", `'';'a';'abc';'Hello, World';'a b  c';' pad ';'żółw €';'12';'-1.5';'a,b,,c';'ABC';'aaa'`, `'';'a\0b';'\t\n';'it''s';'\\';'%_';'😀';'İß'`},
	{"fs", "FixedString(3)", "'';'a';'abc';'12';'AB'", `'\0\0a';'€';'zzz'`},
	{"digits", "String", "'0';'1';'42';'127';'7'", "'';'-1';'256';'+3';'1.5';'1e3';' 1';'1 ';'abc';'4294967296';'18446744073709551616';'nan';'-';'007'"},
	{"stamp", "String", "'2024-02-29 12:34:56';'2021-03-14 07:00:00';'1999-12-31 23:59:59';'2020-01-01 00:00:00'", "'';'2024-02-29';'2024-02-29T12:34:56';'2024-02-29 12:34:56.789';'1700000000';'soon';'2024/03/25';'20240325'"},
	{"link", "String", "'https://www.example.com/a/b?x=1&y=2#top';'http://example.co.uk:8080/';'example.com/path';'/a?x=%20b';''", "'//host';'http://';'ftp://u:p@h.org/f.txt';'?x';'#';'http://a.b.c.d.com?=&&z'"},
	{"doc", "String", `'{"a":1,"b":"x","c":[1,2,3],"d":{"a":-2.5}}';'{"a":"7","b":null,"c":[]}';'[1,"two",true]';'{"a":true,"b":"\\u00e9"}';'{}'`, `'';'{"a":';'null';'3';'{"a":18446744073709551615,"b":1e3}';'{"a":-1,"a":2}'`},
	{"d", "Date", "'2024-02-29';'2023-12-31';'2021-01-03';'2000-01-01';'2024-03-31';'1985-07-15'", "'1970-01-01';'2149-06-06';'1970-01-05';'2106-02-08'"},
	{"d32", "Date32", "'2024-02-29';'2020-12-31';'1999-01-01';'2025-06-01'", "'1900-01-01';'2299-12-31';'1969-12-31';'1970-01-01'"},
	{"dt", "DateTime", "'2024-02-29 23:59:59';'2024-01-01 00:00:00';'2021-03-14 07:00:00';'2001-09-09 01:46:40';'2023-10-29 01:30:00'", "'1970-01-01 00:00:00';'2106-02-07 06:28:15';'2038-01-19 03:14:08'"},
	{"dtz", "DateTime('America/New_York')", "'2021-03-14 03:00:00';'2021-03-14 01:59:59';'2021-11-07 00:30:00';'2021-11-07 02:30:00';'2023-12-31 20:00:00'", "'1970-01-01 00:00:00';'2105-12-31 23:59:59'"},
	{"dt3", "DateTime64(3)", "'2024-02-29 23:59:59.999';'2024-01-01 00:00:00.000';'2010-06-15 12:30:45.5'", "'1900-01-01 00:00:00.000';'2299-12-31 23:59:59.999';'1969-12-31 23:59:59.5';'1970-01-01 00:00:00'"},
	{"dt6", "DateTime64(6, 'Asia/Kolkata')", "'2024-03-01 05:29:59.999999';'2022-01-01 00:00:00.000001';'2015-08-31 18:45:00'", "'1950-01-01 00:00:00.25';'2250-01-01 00:00:00'"},
	{"en", "Enum8('a' = 1, 'b' = 2, 'abc' = -3)", "'a';'b';'abc'", "'a';'abc'"},
	{"uid", "UUID", "'00000000-0000-0000-0000-000000000000';'61f0c404-5cb3-11e7-907b-a6006ad3dba0';'00000000-0000-0001-ffff-000000000000'", "'ffffffff-ffff-ffff-ffff-ffffffffffff';'ffffffff-0000-0000-0000-000000000001'"},
	{"ip4", "IPv4", "'1.2.3.4';'192.168.0.1';'10.0.0.255'", "'0.0.0.0';'255.255.255.255'"},
	{"ip6", "IPv6", "'::1';'2001:db8::ff00:42:8329';'::ffff:1.2.3.4'", "'::';'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff'"},
	{"ni", "Nullable(Int32)", "NULL;0;1;-1;2;7;NULL", "NULL;-2147483648;2147483647"},
	{"nu", "Nullable(UInt8)", "NULL;0;1;3", "NULL;255;0"},
	{"nf", "Nullable(Float64)", "NULL;0;1.5;-2", "NULL;nan;inf"},
	{"nm", "Nullable(Decimal(10, 3))", "NULL;0;1.5;-2.125", "NULL;9999999.999"},
	{"ns", "Nullable(String)", "NULL;'';'a';'abc';'12'", "NULL;'NULL';''"},
	{"nd", "Nullable(Date)", "NULL;'2024-02-29';'2000-01-01'", "NULL;'1970-01-01'"},
	{"ndt", "Nullable(DateTime)", "NULL;'2024-02-29 12:00:00';'2000-01-01 00:00:01'", "NULL;'1970-01-01 00:00:00'"},
	{"ls", "LowCardinality(String)", "'';'a';'b';'abc'", "'';'€'"},
	{"lns", "LowCardinality(Nullable(String))", "NULL;'';'a';'Abc'", "NULL;''"},
	{"ai", "Array(Int32)", "[];[1];[1,2,3];[3,-1,3,0];[7,7]", "[];[-2147483648,2147483647];[2147483647,1]"},
	{"au", "Array(UInt8)", "[];[0];[2,1];[1,1,2,3]", "[255,255];[0,128]"},
	{"af", "Array(Float64)", "[];[1.5];[0,-2.5,4]", "[nan,1];[inf,-inf]"},
	{"an", "Array(Nullable(Int16))", "[];[NULL];[1,NULL,2,1];[3,0]", "[NULL,NULL];[-32768]"},
	{"astr", "Array(String)", "[];[''];['a','b','a'];['abc','12']", `['\'','\\'];['','']`},
	{"aa", "Array(Array(UInt8))", "[];[[]];[[1,2],[],[1]];[[3]]", "[[],[]];[[255]]"},
	{"tu", "Tuple(n Int32, t String)", "(0,'');(1,'a');(1,'b');(-2,'a')", "(2147483647,'');(0,'€')"},
	{"mp", "Map(String, Int32)", "map();map('a',1);map('b',2,'a',-1);map('abc',0)", "map('',0);map('a',1,'a',2)"},
}

// tables differ in their keys and indexes, so that filters prune each in another way.
var tables = []struct{ name, indexes, keys string }{
	{"ordinary", "", "ORDER BY (d, i32)"},
	{"limits", ", INDEX ranges f64 TYPE minmax GRANULARITY 1", "ORDER BY (i64, dt, u8)"},
	{"indexed", ", INDEX few ni TYPE set(3) GRANULARITY 1, INDEX hashed (ls) TYPE bloom_filter GRANULARITY 1, INDEX elements astr TYPE bloom_filter GRANULARITY 1",
		"PARTITION BY toYear(dt) ORDER BY (s, u8)"},
}

// cell returns the literal that a table holds in a row of a column.
func cell(table string, row, column int) string {
	values := strings.Split(columns[column].ordinary, ";")
	if table == "limits" {
		values = strings.Split(columns[column].limits, ";")
	}
	return values[rand.New(rand.NewPCG(1, uint64(column))).Perm(tableRows)[row]%len(values)]
}

// setup returns the statements that make the tables.
func setup() (statements []string) {
	structure := "id UInt8"
	for _, c := range columns {
		structure += ", " + c.name + " " + c.typeName
	}
	for _, t := range tables {
		statements = append(statements,
			fmt.Sprintf("CREATE TABLE %s (%s%s) ENGINE = MergeTree %s SETTINGS index_granularity = 2", t.name, structure, t.indexes, t.keys))
		var rows []string
		for row := range tableRows {
			values := []string{strconv.Itoa(row)}
			for column := range columns {
				values = append(values, cell(t.name, row, column))
			}
			rows = append(rows, "("+strings.Join(values, ", ")+")")
		}
		for part := range slices.Chunk(rows, partRows) {
			statements = append(statements, "INSERT INTO "+t.name+" VALUES\n"+strings.Join(part, ",\n"))
		}
	}
	return statements
}

// load creates the engine's database and its tables.
func (e engine) load(ctx context.Context) error {
	on := engine{e.url, "default"}
	for _, sql := range append([]string{"CREATE DATABASE " + e.database}, setup()...) {
		a, err := on.ask(ctx, sql)
		if err != nil {
			return err
		}
		if on = e; a.failed() {
			return fmt.Errorf("%.60s: %s", sql, a.message)
		}
	}
	return nil
}

func (e engine) drop(ctx context.Context) {
	_, _ = engine{e.url, "default"}.ask(ctx, "DROP DATABASE IF EXISTS "+e.database+" SYNC") // the run's outcome matters more
}

var (
	rowByRow = regexp.MustCompile(`^SELECT id, (.*) FROM (\w+) ORDER BY id$`)
	word     = regexp.MustCompile(`\w+`)
)

// inputsOf shows the values that gave a line of an answer, if the statement computes row by row.
func inputsOf(sql, line string) (inputs string) {
	id, _, _ := strings.Cut(line, "\t")
	row, err := strconv.Atoi(id)
	parts := rowByRow.FindStringSubmatch(sql)
	if err != nil || parts == nil || row < 0 || row >= tableRows {
		return ""
	}
	for i, c := range columns {
		if slices.Contains(word.FindAllString(parts[1], -1), c.name) {
			inputs += "  " + c.name + "=" + cell(parts[2], row, i)
		}
	}
	return inputs
}
