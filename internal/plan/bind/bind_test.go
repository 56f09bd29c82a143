package bind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// load adds a table that holds a query's rows.
func (w *world) load(name, query string) *bind.Table {
	bound := must(w.binder().Query(must(sql.ParseQuery(query))))
	rows := &stored{name, bound.Schema, []column.Batch{must(w.Run(bound.Root))}}
	w.tables[name], w.runs = &bind.Table{Columns: bind.ColumnsOf(bound.Schema), Relation: rows}, 0
	return w.tables[name]
}

func newWorld() *world {
	w := &world{tables: map[string]*bind.Table{}, functions: map[string]string{
		"nameOf": "id -> (SELECT s FROM t WHERE k = id)", "forever": "x -> forever(x)", "twice": "x -> x + x",
	}}
	t := w.load("t", `SELECT *, 'f' AS _file FROM values('k UInt8, s String, p Tuple(a UInt8, b String), m UInt8',
		(1, 'one', (10, 'x'), 7), (2, 'two', (20, 'y'), 8), (3, 'three', (30, 'z'), 9))`)
	t.Columns[3].Kind, t.Columns[4].Kind = bind.Materialized, bind.Hidden
	t.Columns = append(t.Columns, bind.Column{Name: "next", Type: column.Int32, Alias: must(sql.ParseExpression("k + 1"))})
	w.load("u", "SELECT * FROM values('k UInt8, v Int16', (2, -2), (4, -4))")
	w.tables["secret"] = &bind.Table{Columns: t.Columns, Relation: t.Relation, Policy: func(columns []bind.Column) ([]*expr.Expr, error) {
		return []*expr.Expr{must(w.binder().ExpressionOver(must(sql.ParseExpression("next != 3")), columns))}, nil
	}}
	w.tables["above"] = &bind.Table{View: must(sql.ParseQuery("SELECT k FROM t WHERE k > {least:UInt8}"))}
	w.tables["loop"] = &bind.Table{View: must(sql.ParseQuery("SELECT * FROM loop"))}
	w.tables["typed"] = &bind.Table{View: must(sql.ParseQuery("SELECT v, k FROM u")), Columns: []bind.Column{{Name: "k", Type: column.String}}}
	w.dictionaries = map[string]*bind.Dictionary{"d": {
		Keys: expr.NewSet(column.Batch{Columns: []*column.Vector{column.Of[uint64](column.UInt64, 1, 2)}, Rows: 2}),
		Attributes: []bind.Attribute{
			{Name: "s", Values: column.OfStrings("a", "b"), Default: column.OfStrings("?")},
			{Name: "n", Values: column.Of[uint8](column.UInt8, 5, 6)},
		},
	}}
	return w
}

// answer returns a query's rows on one line, or its error's code.
func (w *world) answer(b *bind.Binder, query string) string {
	bound, err := b.Query(must(sql.ParseQuery(query)))
	var rows []string
	if err == nil {
		rows, err = w.rows(bound.Root)
	}
	if err != nil {
		return fmt.Sprint("error ", int(fault.CodeOf(err)))
	}
	return strings.ReplaceAll(strings.Join(rows, "; "), "\t", " ")
}

func TestEnvironment(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT * FROM t LIMIT 1":                                           "1 one (10,'x')",
		"SELECT m, _file, next, toTypeName(next) FROM t LIMIT 1":            "7 f 2 Int32",
		"SELECT * FROM t LIMIT 1 SETTINGS asterisk_include_alias_columns=1": "1 one (10,'x') 2",
		"SELECT next FROM u LEFT JOIN t USING k ORDER BY k":                 "3; 0",
		"SELECT db.t.k FROM t AS other LIMIT 1":                             "1",

		"SELECT k FROM secret WHERE intDiv(1, k - 2) != 0":                                         "1; 3",
		"SELECT k FROM t SETTINGS additional_table_filters = {'t': 'k IN (SELECT max(k) FROM t)'}": "3",

		"SELECT * FROM above(least = 1 + 1)":                                                    "3",
		"SELECT (SELECT count() FROM above(least = 1)), (SELECT count() FROM above(least = 2))": "2 1",
		"SELECT * FROM above":                             "error 456",
		"SELECT * FROM nowhere(1)":                        "error 46",
		"SELECT *, toTypeName(k) FROM typed":              "2 String; 4 String",
		"SELECT * FROM loop":                              "error 306",
		"SELECT nameOf(1), nameOf(2), twice(4)":           "one two 8",
		"SELECT rowNumberInAllBlocks() FROM t ORDER BY k": "error 48",
		"SELECT forever(1)":                               "error 306",

		"SELECT dictGet(d, 's', k), dictGetUInt8('db.d', 'n', k), dictHas(d, k) FROM t WHERE k > 1": "b 6 1; ? 0 0",
		"SELECT dictGetOrDefault(d, 's', k, s), dictGetOrNull(d, 'n', k) FROM t WHERE k > 1":        `b 6; three \N`,
		"SELECT dictGet(d, ('n', 's'), 1).s, dictGetOrDefault(d, ('n', 's'), 9, (1, 'z'))":          "a (1,'z')",
		"SELECT dictGet(d, 'n', nullIf(k, 2)), dictHas(d, nullIf(k, 2)) FROM t WHERE k < 3":         `5 1; \N 0`,
		"SELECT dictGet(d, 'nope', 1)":    "error 36",
		"SELECT dictGetString(d, 'n', 1)": "error 53",

		"SELECT (SELECT max(v) FROM u WHERE u.k = t.k) FROM t WHERE k < 3 ORDER BY k": `\N; -2`,

		// The outer alias wins over a column that could not be used there.
		"WITH (SELECT max(m) FROM t) AS m SELECT k FROM t WHERE k IN (SELECT k FROM t GROUP BY k HAVING k + 7 >= m)": "2; 3",
	} {
		if w := newWorld(); w.answer(w.binder(), query) != want {
			t.Errorf("%s\ngot  %s\nwant %s", query, w.answer(w.binder(), query), want)
		}
	}
}

func TestParameters(t *testing.T) {
	b := newWorld().binder()
	b.Parameters = map[string]string{"text": `a\tb'`, "list": "['x','y']", "none": `\N`, "day": "2024-03-01", "big": "300"}
	got := must(b.ConstantText("(length({text:String}), 'y' IN {list:Array(String)}, {none:Nullable(UInt8)}, {day:Date32} - 1)"))
	if want := "(4,1,NULL,'2024-02-29')"; show(got, 0) != want {
		t.Errorf("got %s, want %s", show(got, 0), want)
	}
	for _, text := range []string{"{text:UInt8}", "{big:UInt8}"} {
		if _, err := b.ConstantText(text); !fault.Is(err, fault.BadQueryParameter) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestExpressionReadsColumnsByPlace(t *testing.T) {
	w := newWorld()
	columns := w.tables["t"].Columns
	e := must(w.binder().ExpressionOver(must(sql.ParseExpression("next + m")), columns))
	if got := expr.Columns(e); !slices.Equal(got, []int{0, 3}) {
		t.Errorf("it reads %v", got)
	}
	for text, code := range map[string]fault.Code{"sum(k)": fault.IllegalAggregation, "arrayJoin([k])": fault.BadArguments, "z": fault.UnknownIdentifier} {
		if _, err := w.binder().ExpressionText(text, column.Schema{{Name: "k", Type: column.UInt8}}); !fault.Is(err, code) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestSubqueriesRunOnceAndNeverForTypes(t *testing.T) {
	const query = `WITH (SELECT max(k) FROM t) AS most, q AS (SELECT k FROM t WHERE k < most AND k IN (SELECT k FROM u))
		SELECT most, (SELECT max(k) FROM t) AS again FROM q, q AS r WHERE q.k IN (SELECT k FROM u)`
	w := newWorld()
	schema := must(w.binder().Describe(must(sql.ParseQuery(query))))
	if got := schema[1].Type.String(); w.runs != 0 || got != "Nullable(UInt8)" {
		t.Errorf("describing ran %d plans and gave %s", w.runs, got)
	}
	if got := w.answer(w.binder(), query); got != "3 3" || w.runs != 3 {
		t.Errorf("got %s from %d plans, want 3 3 from two subqueries and the query", got, w.runs)
	}
}

func TestSubstitutes(t *testing.T) {
	w := newWorld()
	b := w.binder()
	b.Substitutes = map[sql.TableName]*bind.Table{{Database: "db", Name: "u"}: w.load("inserted", "SELECT 3 AS k")}
	if got := w.answer(b, "SELECT s FROM u JOIN secret USING k"); got != "three" {
		t.Errorf("got %s", got)
	}
}

func TestTableFunctionArguments(t *testing.T) {
	w := newWorld()
	w.answer(w.binder(), "WITH 'a' AS path SELECT k FROM s3(path, CSV, structure = 'k UInt8', headers('h' = 'v'))")
	var got []string
	for _, argument := range w.calls[0].Arguments {
		got = append(got, argument.Name+"="+show(argument.Value, 0))
	}
	if want := []string{"=a", "=CSV", "structure=k UInt8", "headers=['h','v']"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestDoublingIsBounded(t *testing.T) {
	aliases, queries, calls, nested := "SELECT k AS a0", "WITH q0 AS (SELECT 1 AS k)", "k", "SELECT k FROM t"
	for i := 1; i <= 60; i++ {
		aliases += fmt.Sprintf(", a%d + a%[1]d AS a%d", i-1, i)
		queries += fmt.Sprintf(", q%d AS (SELECT * FROM q%d UNION ALL SELECT * FROM q%[2]d)", i, i-1)
		calls, nested = "twice("+calls+")", "SELECT greatest(k, k) AS k FROM ("+nested+")"
	}
	w := newWorld()
	b := w.binder()
	b.Session.Settings = must(b.Session.Settings.With("max_expanded_ast_elements", "20000"))
	for query, want := range map[string]string{
		aliases + " FROM t": "error 168", queries + " SELECT * FROM q60": "error 168", "SELECT " + calls + " FROM t": "error 168",
		"SELECT * FROM (" + nested + ") WHERE k > 2": "3",
	} {
		if got := w.answer(b, query); got != want {
			t.Errorf("%.60s…: got %s, want %s", query, got, want)
		}
	}
}

func BenchmarkQuery(b *testing.B) {
	w := newWorld()
	for name, text := range map[string]string{
		"constant": "SELECT 1",
		"report":   "SELECT s, sum(p.a) AS n, count() FROM t WHERE k IN (1, 2) AND m > 3 GROUP BY s HAVING n > 0 ORDER BY n DESC LIMIT 10",
	} {
		query := must(sql.ParseQuery(text))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(w.binder().Query(query))
			}
		})
	}
}
