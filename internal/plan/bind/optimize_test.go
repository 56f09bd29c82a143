package bind_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

func TestOptimizedPlans(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT s FROM (SELECT * FROM t) WHERE k > 1": `
Scan t columns=[s, k] where=[greater(k, 1)]`,
		"SELECT sum(p.a) FROM t WHERE p.b = 'x'": `
Aggregate calls=[sum(p.1)]
  Scan t columns=[p.1, p.2] where=[equals(p.2, 'x')]`,
		"SELECT * FROM (SELECT s, count(k) AS n FROM t GROUP BY s) WHERE s = 'one' AND n > 1": `
Filter where=[greater(count(), 1)]
  Aggregate keys=[s] calls=[count()]
    Scan t columns=[s] where=[equals(s, 'one')]`,
		"SELECT k, k + 1, 'c', sum(m + 1), sum(m + 2) FROM t GROUP BY 1, 2, 3": `
Project columns=[k, plus(k, 1), 'c', plus(sum(m), multiply(1, count())), plus(sum(m), multiply(2, count()))]
  Aggregate keys=[k] calls=[count(), sum(m)]
    Scan t columns=[k, m]`,
		"SELECT toString(m), k * 2 AS twice FROM t ORDER BY twice LIMIT 1, 2": `
Project columns=[toString(m), multiply(k, 2)]
  Limit offset=1 count=2
    Sort by=[multiply(k, 2)] top=3
      Project columns=[multiply(k, 2), m]
        Scan t columns=[m, k]`,
		"SELECT s FROM t, u WHERE t.k = u.k AND t.k > 1 AND v < 0": `
Project columns=[s]
  Join inner keys=[k = k]
    Scan t columns=[s, k] where=[greater(k, 1)]
    Scan u columns=[k, v] where=[less(v, 0), greater(k, 1)]`,
		"SELECT s FROM t LEFT JOIN u ON t.k = u.k AND v < 0 WHERE v = 0": `
Project columns=[s]
  Filter where=[equals(v, 0)]
    Project columns=[s, v]
      Join left keys=[k = k]
        Scan t columns=[k, s]
        Scan u columns=[k, v] where=[less(v, 0)]`,
		"SELECT s FROM t JOIN u ON t.k = u.k OR m = u.k": `
Union
  Project columns=[s]
    Join inner keys=[k = k]
      Scan t columns=[k, s]
      Scan u columns=[k]
  Project columns=[s]
    Join inner keys=[m = k] where=[if(equals(k, k), 0, 1)]
      Scan t columns=[k, m, s]
      Scan u columns=[k]`,
		"SELECT v FROM (SELECT * FROM u UNION ALL SELECT * FROM u) WHERE k = 2": `
Union
  Scan u columns=[v, k] where=[equals(k, 2)]
  Scan u columns=[v, k] where=[equals(k, 2)]`,
		"SELECT count() FROM (SELECT DISTINCT s FROM t ORDER BY s)": `
Aggregate calls=[count()]
  Aggregate keys=[s]
    Scan t columns=[s]`,
		"SELECT l.number FROM numbers(5) AS l LEFT JOIN numbers(1000000) AS r USING number": `
Project columns=[number]
  Join right keys=[number = number]
    Numbers start=0 count=1000000 step=1
    Numbers start=0 count=5 step=1`,
		"SELECT k FROM secret WHERE rand() % 2 = 0 AND k > 1": `
Project columns=[k]
  Filter where=[equals(modulo(rand(), 2), 0)]
    Project columns=[k, rand()]
      Scan t columns=[k] where=[notEquals(_CAST(plus(k, 1), 'Int32'), 3), greater(k, 1)]`,
	} {
		lines := plan.Explain(must(newWorld().binder().Query(must(sql.ParseQuery(query)))).Root, nil)
		if got := "\n" + strings.Join(lines, "\n"); got != want {
			t.Errorf("%s\ngot:%s\nwant:%s", query, got, want)
		}
	}
}

// queryMaker writes random queries that give the small integers a and b.
type queryMaker struct{ *rand.Rand }

func (m queryMaker) oneOf(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m queryMaker) value(x, y string) string {
	return m.oneOf(x, y, x, y, "1", x+" % 2", "("+x+" + "+y+") % 4", "nullIf("+x+", 2)")
}

func (m queryMaker) condition(x, y string) string {
	test := m.value(x, y) + m.oneOf(" = ", " < ", " >= ", " != ") + m.oneOf("0", "1", "2", y, y)
	if m.IntN(3) == 0 {
		return "(" + test + m.oneOf(" AND ", " OR ") + m.condition(y, x) + ")"
	}
	return m.oneOf(test, test, test, x+" IN (0, 2)", "isNull("+y+")")
}

func (m queryMaker) query(depth int) string {
	if depth == 0 {
		return m.oneOf("SELECT k AS a, p.a % 4 AS b FROM t", "SELECT number % 3 AS a, number % 4 AS b FROM numbers(7)", "SELECT k AS a, 0 AS b FROM u")
	}
	from := func(alias string) string { return "(" + m.query(depth-1) + ") AS " + alias }
	x, y, tail := m.value("l.a", "l.b"), m.value("l.b", "l.a"), ""
	where := m.oneOf("", " WHERE "+m.condition("l.a", "l.b"))
	switch m.IntN(8) {
	case 0:
		x, y = "l.a", m.oneOf("count(l.b)", "sum(l.b + 1)", "max(l.b)")
		tail = " GROUP BY " + m.oneOf("l.a", "l.a, l.a % 2", "l.a, l.b", "ROLLUP(l.a)")
	case 1:
		tail = " ORDER BY 1 DESC, 2 " + m.oneOf("LIMIT 3", "LIMIT 1, 2", "LIMIT 1 BY 1", "")
	case 2:
		y = "count() OVER (PARTITION BY l.a ORDER BY l.b)"
	case 3:
		y, where = "e", " "+m.oneOf("", "LEFT")+" ARRAY JOIN arrayFilter(v -> v > 0, [l.a, l.b]) AS e"+where
	case 4:
		tail = m.oneOf(" UNION ALL ", " UNION DISTINCT ", " EXCEPT ", " INTERSECT ") + "SELECT * FROM " + from("r")
	case 5, 6:
		kind := m.oneOf("INNER", "INNER", "LEFT", "RIGHT", "FULL", "LEFT ANTI", "RIGHT ANTI")
		on := m.oneOf("l.a = r.a", "r.b = l.a AND "+m.condition("l.b", "r.a"), "l.a = r.a OR l.b = r.b")
		y = m.value("r.a", "r.b")
		where = " " + kind + " JOIN " + from("r") + " ON " + on + m.oneOf(where, " WHERE "+m.condition("r.a", "l.b"))
	}
	return fmt.Sprintf("SELECT %stoInt64(%s) AS a, toInt64(%s) AS b FROM %s%s%s", m.oneOf("", "", "", "DISTINCT "), x, y, from("l"), where, tail)
}

func TestOptimizingKeepsTheAnswer(t *testing.T) {
	w, maker := newWorld(), queryMaker{rand.New(rand.NewPCG(1, 2))}
	for range 500 {
		text := maker.query(3)
		query := must(sql.ParseQuery(text))
		optimized, err := w.binder().Query(query)
		if err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
		got, want := must(w.rows(optimized.Root)), must(w.rows(must(w.binder().Unoptimized(query))))
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("%s\n%s\ngot  %q\nwant %q", text, strings.Join(plan.Explain(optimized.Root, nil), "\n"), got, want)
		}
	}
}
