package sql

import (
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
)

func TestExpressions(t *testing.T) {
	// The names are ClickHouse's. An empty formatted text means the same as the input.
	check := func(text, name, formatted string) {
		t.Helper()
		e, err := ParseExpression(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			return
		}
		if formatted == "" {
			formatted = text
		}
		if ColumnName(e) != name || Format(e) != formatted {
			t.Errorf("%s is named %s and printed %s, want %s and %s", text, ColumnName(e), Format(e), name, formatted)
		}
	}
	check("max(id) + 1", "plus(max(id), 1)", "")
	check("a+b*-c", "plus(a, multiply(b, negate(c)))", "a + (b * (-c))")
	check("a - 1 - -2", "minus(minus(a, 1), -2)", "(a - 1) - -2")
	check("a AND b AND c OR NOT a = b", "or(and(a, b, c), not(equals(a, b)))", "(a AND b AND c) OR (NOT (a = b))")
	check("a = b IS NULL", "isNull(equals(a, b))", "(a = b) IS NULL")
	check("a NOT BETWEEN 1 AND 2 AND b", "and(or(less(a, 1), greater(a, 2)), b)", "((a < 1) OR (a > 2)) AND b")
	check("a || b || c + 1", "concat(a, b, plus(c, 1))", "concat(a, b, c + 1)")
	check("a DIV b MOD c", "modulo(intDiv(a, b), c)", "intDiv(a, b) % c")
	check("id IN (1, 3)", "in(id, (1, 3))", "")
	check("id GLOBAL NOT IN (1)", "globalNotIn(id, 1)", "")
	check("a IS NOT DISTINCT FROM b", "isNotDistinctFrom(a, b)", "a <=> b")
	check("array(1, [a], tuple(b))", "[1, [a], (b)]", "")
	check("r[1].2", "tupleElement(arrayElement(r, 1), 2)", "")
	check("`o n` + t.x", "plus(o n, t.x)", "")
	check("(a + 1 AS q) * 2", "multiply(q, 2)", "")
	check("id::String", "CAST(id, 'String')", "CAST(id, 'String')")
	check("-1.50::Decimal(9,2)", "CAST('-1.50', 'Decimal(9, 2)')", "CAST('-1.50', 'Decimal(9, 2)')")
	check("cast(a as double precision)", "CAST(a, 'DOUBLE PRECISION')", "CAST(a, 'DOUBLE PRECISION')")
	check("CASE WHEN a THEN 1 END", "multiIf(a, 1, NULL)", "multiIf(a, 1, NULL)")
	check("CASE a WHEN 1 THEN 2 ELSE 3 END", "caseWithExpression(a, 1, 2, 3)", "caseWithExpression(a, 1, 2, 3)")
	check("INTERVAL '1 day 2 hours'", "(toIntervalDay(1), toIntervalHour(2))", "(toIntervalDay(1), toIntervalHour(2))")
	check("date_sub(yy, 1, d)", "minus(d, toIntervalYear(1))", "minus(d, toIntervalYear(1))")
	check("DATEDIFF(dd, a, b)", "dateDiff('day', a, b)", "dateDiff('day', a, b)")
	check("EXTRACT(DAY FROM DATE '2020-01-01')", "toDayOfMonth(toDate('2020-01-01'))", "toDayOfMonth(toDate('2020-01-01'))")
	check("TRIM(LEADING 'x' FROM s)", "trimLeft(s, 'x')", "trimLeft(s, 'x')")
	check("POSITION('a' IN SUBSTRING(s FROM 1 FOR 2))", "position(substring(s, 1, 2), 'a')", "position(substring(s, 1, 2), 'a')")
	check("count(*) FILTER (WHERE b)", "countIf(b)", "")
	check("Count(DISTINCT a)", "CountDistinct(a)", "")
	check("quantile(0.5)(a)", "quantile(0.5)(a)", "")
	check("arrayMap((x, y) -> x, r, r)", "arrayMap(lambda(tuple(x, y), x), r, r)", "")
	check("sum(a) OVER (ORDER BY a ASC)", "sum(a) OVER (ORDER BY a ASC)", "")
	check("a IN (SELECT 1)", "in(a, _subquery_1)", "")
	check("[1.0, 1e20, 1e21, 1e-7, .5, -0, 0x10, 010]", "[1., 100000000000000000000., 1e21, 1e-7, 0.5, 0, 16, 10]",
		"[1., 100000000000000000000., 1e21, 1e-7, 0.5, 0, 16, 10]")
	check("18446744073709551616", "18446744073709552000.", "")
	check("-9223372036854775808", "-9223372036854775808", "")
	check(`'a''b\n\q\x41\%'`, `'a\'b\n\\qA\\%'`, `'a\'b\n\\qA\\%'`)
	check("1 /* a /* b */ */ + -- c\n # d\n // e\n 2", "plus(1, 2)", "1 + 2")
}

func TestStatements(t *testing.T) {
	check := func(text, want string) {
		t.Helper()
		if s, err := Parse(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := describeTree(s); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
	check("ALTER TABLE t ON CLUSTER c ADD COLUMN IF NOT EXISTS a.b Int8 AFTER c, DROP COLUMN IF EXISTS d",
		"Alter{Table:{Name:t} Commands:[{Kind:ADD COLUMN IfNotExists:true Column:{Name:a.b Type:Int8} After:c} {Kind:DROP COLUMN IfExists:true Name:d}]}")
	check("ALTER TABLE t MODIFY SETTING a = 'x', MODIFY TTL d TO DISK 'c', e, (RESET SETTING a, b)",
		"Alter{Table:{Name:t} Commands:[{Kind:MODIFY SETTING Settings:[{Name:a Value:{Kind:5 Text:x}}]} {Kind:MODIFY TTL TTL:[{Expr:{Parts:[d]} Action:TO DISK Destination:c} {Expr:{Parts:[e]} Action:DELETE}]} {Kind:RESET SETTING Settings:[{Name:a} {Name:b}]}]}")
	check("ALTER TABLE t MODIFY COLUMN a REMOVE TTL, ALTER COLUMN b TYPE Int8 FIRST, RENAME COLUMN a TO b",
		"Alter{Table:{Name:t} Commands:[{Kind:MODIFY COLUMN Column:{Name:a} Remove:TTL} {Kind:MODIFY COLUMN Column:{Name:b Type:Int8} First:true} {Kind:RENAME COLUMN Name:a NewName:b}]}")
	check("ALTER TABLE t UPDATE a = b IN PARTITION 'p' WHERE c, APPLY DELETED MASK SETTINGS sync",
		"Alter{Settings:[{Name:sync Value:{Kind:1 Bool:true}}] Table:{Name:t} Commands:[{Kind:UPDATE Expr:{Parts:[c]} Assignments:[{Column:a Value:{Parts:[b]}}] Partition:{Value:{Kind:5 Text:p}}} {Kind:APPLY DELETED MASK}]}")
	check("ALTER TABLE t MOVE PARTITION ID 'p' TO VOLUME 'cold', DROP PART 'q', ATTACH PARTITION ALL FROM u",
		"Alter{Table:{Name:t} Commands:[{Kind:MOVE PARTITION Partition:{Value:{Kind:5 Text:p} ID:true} Volume:cold} {Kind:DROP PARTITION Partition:{Value:{Kind:5 Text:q} Part:true}} {Kind:ATTACH PARTITION Partition:{} Table:{Name:u}}]}")
	check("ALTER VIEW v SET MAINTAINED",
		"Alter{Table:{Name:v} Commands:[{Kind:SET MAINTAINED}]}")
	check("ALTER PIPE d.p RETRY",
		"AlterPipe{Name:{Database:d Name:p} Action:RETRY}")
	check("ALTER USER u RENAME TO v IDENTIFIED BY 'p'",
		"AlterUser{Authentication:{Secret:p} Names:[u] NewName:v}")
	check("CREATE INDEX i ON t (a) TYPE minmax",
		"Alter{Table:{Name:t} Commands:[{Kind:ADD INDEX Index:{Name:i Expr:{Parts:[a]} Type:{Name:minmax}}}]}")
	check("DROP TEMPORARY TABLE IF EXISTS a, d.b ON CLUSTER c SYNC",
		"Drop{Kind:TABLE Names:[{Name:a} {Database:d Name:b}] IfExists:true Temporary:true}")
	check("DROP ROW POLICY p ON d.t",
		"Drop{Kind:ROW POLICY Names:[{Name:p}] On:{Database:d Name:t}}")
	check("TRUNCATE IF EXISTS t",
		"Truncate{Table:{Name:t} IfExists:true}")
	check("RENAME DATABASE a TO b",
		"Rename{Kind:DATABASE Pairs:[{From:{Name:a} To:{Name:b}}]}")
	check("EXCHANGE TABLES a AND d.b",
		"Rename{Kind:TABLE Exchange:true Pairs:[{From:{Name:a} To:{Database:d Name:b}}]}")
	check("OPTIMIZE TABLE t PARTITION p FINAL DEDUPLICATE BY a",
		"Optimize{Table:{Name:t} Partition:{Value:{Parts:[p]}} Final:true Deduplicate:true DeduplicateBy:[{Parts:[a]}]}")
	check("CHECK PIPE p",
		"Check{Kind:PIPE Name:{Name:p}}")
	check("RESTORE TABLE t TO COMMIT 7",
		"Restore{Table:{Name:t} Commit:7}")
	check("DESC TABLE \"d\".\"t\" FORMAT TSKV",
		"Describe{Format:TSKV Source:{Table:{Database:d Name:t}}}")
	check("EXISTS DATABASE d",
		"Exists{Kind:DATABASE Name:{Name:d}}")
	check("EXISTS view",
		"Exists{Kind:TABLE Name:{Name:view}}")
	check("SHOW FULL TABLES FROM d NOT ILIKE 'a%'",
		"Show{Kind:TABLES Full:true Database:d LikeFunction:notILike Like:a%}")
	check("SHOW COLUMNS FROM t IN d",
		"Show{Kind:COLUMNS Database:d Table:t}")
	check("SHOW CREATE PIPE p",
		"ShowCreate{Kind:PIPE Name:{Name:p}}")
	check("SHOW CREATE user_events",
		"ShowCreate{Kind:TABLE Name:{Name:user_events}}")
	check("SHOW GRANTS FOR u",
		"Show{Kind:GRANTS For:[u]}")
	check("EXPLAIN indexes = 1 SELECT a",
		"Explain{Kind:PLAN Options:[{Name:indexes Value:{Kind:2 Uint:1}}] Statement:{Query:{Columns:[{Parts:[a]}]}}}")
	check("SET role = 'a'",
		"Set{Changes:[{Name:role Value:{Kind:5 Text:a}}]}")
	check("SET DEFAULT ROLE ALL EXCEPT r TO u",
		"SetRole{Roles:{All:true Names:[r]} For:{Names:[u]}}")
	check("KILL JOB 'j'",
		"KillJob{ID:j}")
	check("KILL QUERY WHERE a SYNC",
		"KillQuery{Where:{Parts:[a]} Mode:SYNC}")
	check("SYSTEM RELOAD DICTIONARY 'd.x'",
		"System{Command:RELOAD DICTIONARY Target:{Database:d Name:x}}")
	check("SYSTEM STOP MERGES ON CLUSTER c d.t",
		"System{Command:STOP MERGES Target:{Database:d Name:t}}")
	check("SYSTEM DROP QUERY CONDITION CACHE",
		"System{Command:DROP CACHE Cache:QUERY CONDITION}")
	check("SELECT a UNION ALL SELECT b EXCEPT SELECT c INTERSECT SELECT d",
		"SelectStatement{Query:{Operator:EXCEPT Left:{Operator:UNION Mode:ALL Left:{Columns:[{Parts:[a]}]} Right:{Columns:[{Parts:[b]}]}} Right:{Operator:INTERSECT Left:{Columns:[{Parts:[c]}]} Right:{Columns:[{Parts:[d]}]}}}}")
}

func TestErrors(t *testing.T) {
	check := func(text string, code fault.Code, words ...string) {
		t.Helper()
		_, err := ParseWith(text, nil)
		if !fault.Is(err, code) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
			t.Errorf("%.60s: got %v, want code %d and %q", text, err, code, words)
		}
	}
	check(" ", fault.SyntaxError, "Empty query")
	check("SELEC 1", fault.SyntaxError, "line 1, column 1,", "SELEC 1", "expected a statement")
	check("SELECT 'é',\n  (id = 1", fault.SyntaxError, "line 2, column 10", "end of the query", "')'")
	check("SELECT 'é', 'unclosed", fault.SyntaxError, "column 13", "not closed")
	check("SELECT 1 /* open", fault.SyntaxError, "column 10", "comment is not closed")
	check("SELECT id FROM t ORDER BY id WHERE id = 1", fault.SyntaxError, "column 30", "WHERE id = 1", "LIMIT")
	check("SELECT INTERVAL 1 FORTNIGHT", fault.SyntaxError, "FORTNIGHT", "a unit of time")
	check("SELECT 1; SELECT 2", fault.SyntaxError, "column 11", "only one statement")
	check("SELECT a FROM t JOIN u", fault.SyntaxError, "ON, USING")
	check("SELECT ``", fault.SyntaxError, "cannot be empty")
	check("CREATE TABLE t (a Int8, INDEX i a minmax)", fault.SyntaxError, "minmax", "TYPE")
	check("CREATE TABLE t (a Int8) ORDER BY a ORDER BY a", fault.SyntaxError, "given twice")
	check("SELECT * FROM {t:Identifier}", fault.UnknownQueryParameter, "`t`")
	check("SYSTEM RESTART REPLICAS", fault.NotImplemented, "SYSTEM RESTART REPLICAS")
	check("ALTER TABLE t FREEZE", fault.NotImplemented, "FREEZE")

	const many = 100_000
	for _, nested := range []string{"(", "[", "f(", "NOT ", "- ", "1 + ", "x -> ", "(SELECT ", "* FROM (SELECT ", "CASE WHEN ",
		"INTERVAL ", "1 UNION SELECT ", "a ? b : ", "f(SELECT ", "(1, ", "* APPLY x -> "} {
		check("SELECT "+strings.Repeat(nested, many)+"1", fault.TooDeepRecursion, "depth (1000)")
	}
	check("SELECT a::"+strings.Repeat("Array(", many), fault.TooDeepRecursion)
	check("SELECT a"+strings.Repeat("[1]", many), fault.TooDeepRecursion)
	check(strings.Repeat("EXPLAIN ", many), fault.TooDeepRecursion)
	check("SELECT a"+strings.Repeat(" BETWEEN 1 AND 2", 100), fault.TooBigAST)
	check("SELECT "+strings.Repeat("interval (", 200), fault.SyntaxError) // would never end if attempts were repeated
}

func TestDeepTreesRoundTrip(t *testing.T) {
	for _, text := range []string{strings.Repeat("1 + ", 990), strings.Repeat("NOT ", 990), strings.Repeat("a OR ", 5000)} {
		s, err := Parse("SELECT " + text + "a")
		if err != nil {
			t.Fatal(err)
		}
		if again, err := Parse(Format(s)); err != nil || Format(again) != Format(s) {
			t.Errorf("%.20s does not parse back: %v", text, err)
		}
	}
}

func TestInsertStopsAtItsData(t *testing.T) {
	check := func(head, data, format string) {
		t.Helper()
		s, err := Parse(head + data)
		if insert, _ := s.(*Insert); err != nil || insert.DataOffset != len(head) || insert.DataFormat != format {
			t.Errorf("%q: got %+v, %v", head, s, err)
		}
	}
	check("INSERT INTO t VALUES ", "(1, 'cut sho", "Values")
	check("INSERT INTO t (a) values", "(1)", "Values")
	check("INSERT INTO t VALUES;\n", "", "Values")
	check("INSERT INTO t FORMAT TSV \r\n", "\t'/*\n", "TSV")
	check("INSERT INTO t FORMAT CSV\n", "\nSETTINGS a = 1", "CSV")
	check("INSERT INTO t FORMAT CSV\n", ";", "CSV")
	check("INSERT INTO t FORMAT CSV SETTINGS a = 1\n", ",b", "CSV")
	check("INSERT INTO t FORMAT JSONEachRow ", `{"a":1}`, "JSONEachRow")
	check("INSERT INTO t FORMAT Native\n", "\x00\xff", "Native")
	check("INSERT INTO t REPLACE WHERE a = 1 VALUES ", "(1)", "Values")
	check("INSERT INTO t SELECT * FROM input('a Int8') FORMAT CSV\n", "1", "CSV")
}

func TestIdentifierParameters(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT {c:Identifier}, {c:String} FROM {c:Identifier}.t": "SELECT `a\\`; b`, {c:String} FROM `a\\`; b`.t",
		"CREATE VIEW v AS SELECT 1 FROM {later:Identifier}":       "CREATE VIEW v AS SELECT 1 FROM {later:Identifier}",
	} {
		if s, err := ParseWith(text, map[string]string{"c": "a`; b"}); err != nil || Format(s) != want {
			t.Errorf("%s: got %s, %v", text, Format(s), err)
		}
	}
}

func TestParseExpressionPrefix(t *testing.T) {
	e, n, err := ParseExpressionPrefix(" now() - 1 , 'cut")
	if err != nil || n != 10 || Format(e) != "now() - 1" {
		t.Errorf("got %s, %d, %v", Format(e), n, err)
	}
}

func TestSplit(t *testing.T) {
	got, err := Split("SELECT ';' -- ;\n;; INSERT INTO t VALUES (';'); INSERT INTO t FORMAT CSV\nit's;\n\nINSERT INTO t SELECT 1;\nUSE d")
	want := []string{"SELECT ';'", "INSERT INTO t VALUES (';')", "INSERT INTO t FORMAT CSV\nit's;\n", "INSERT INTO t SELECT 1", "USE d"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Split("SELECT 1; SELECT 'open"); !fault.Is(err, fault.SyntaxError) {
		t.Errorf("an open quote gave %v", err)
	}
}

func TestRewriterReachesEverythingAndKeepsTheOriginal(t *testing.T) {
	const text = "WITH w AS (SELECT a FROM t) SELECT sum(a) OVER (ORDER BY a ASC), x -> a FROM t INNER JOIN f(a) ON a " +
		"WHERE a IN (SELECT a FROM t) GROUP BY a LIMIT a BY a"
	q, err := ParseQuery(text)
	if err != nil {
		t.Fatal(err)
	}
	got := Format(Rewriter{
		After: func(e Expr) Expr {
			if _, ok := e.(*Identifier); ok {
				return NewIdentifier("b")
			}
			return e
		},
		Table: func(ref *TableRef) { ref.Table.Database = "d" },
	}.Query(q))
	want := strings.NewReplacer(" a", " b", "(a", "(b", "FROM t", "FROM d.t").Replace(text)
	if got != want || Format(q) != text {
		t.Errorf("got %s\nfrom %s", got, Format(q))
	}
}
