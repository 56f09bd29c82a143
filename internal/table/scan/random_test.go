package scan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/part/parttest"
	"github.com/eskerdb/esker/internal/table/skipindex"
)

var (
	randomTypes = []string{
		"Int8", "UInt16", "Int32", "Int64", "UInt64", "Int128", "Float32", "Float64", "Decimal(18, 2)", "Date", "DateTime('UTC')",
		"String", "String", "LowCardinality(String)", "FixedString(3)", "UUID", "Enum8('b' = -1, 'a' = 3, 'c' = 9)", "Bool",
		"Nullable(Int32)", "Nullable(Float64)", "Nullable(String)",
	}
	comparisons = []string{"equals", "equals", "notEquals", "less", "greater", "lessOrEquals", "greaterOrEquals"}
)

// generator makes random conditions over a fixture, with constants taken from its rows.
type generator struct {
	*fixture
	*rand.Rand
	subjects []*expr.Expr
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// runs reports whether an expression binds and computes on every row.
func (g *generator) runs(e *expr.Expr, err error) bool {
	for i := 0; i < len(g.rows) && err == nil; i++ {
		_, err = expr.NewEvaluator(e).Run(nil, g.rows[i])
	}
	return err == nil
}

func (g *generator) wrap(e *expr.Expr) *expr.Expr {
	small := expr.Constant(column.Of[uint8](column.UInt8, 7))
	choices := map[string][]*expr.Expr{
		"plus": {small}, "multiply": {small}, "intDiv": {small}, "modulo": {small}, "negate": nil, "round": nil, "length": nil,
		"toInt64": nil, "toFloat64": nil, "toString": nil, "toDate": nil, "toYYYYMM": nil, "toStartOfMonth": nil, "toStartOfHour": nil,
		"substring": {number(1), number(2)}, "assumeNotNull": nil, "toNullable": nil, "ifNull": {small}, "toUInt8": nil,
	}
	names := make([]string, 0, len(choices))
	for name := range choices {
		names = append(names, name)
	}
	slices.Sort(names)
	for range 5 {
		name := pick(g.Rand, names...)
		if wrapped, err := expr.Call(session, name, append([]*expr.Expr{e}, choices[name]...)...); g.runs(wrapped, err) {
			return wrapped
		}
	}
	return e
}

func (g *generator) sample(e *expr.Expr, count int) *column.Vector {
	batch, rows := pick(g.Rand, g.rows...), make([]uint32, count)
	for i := range rows {
		rows[i] = uint32(g.IntN(batch.Rows))
	}
	return must(expr.NewEvaluator(e).Run(nil, batch.Gather(nil, rows)))[0].Copy(nil)
}

func (g *generator) atom() (*expr.Expr, error) {
	subject := pick(g.Rand, g.subjects...)
	constant := expr.Constant(g.sample(subject, 1))
	switch g.IntN(12) {
	case 0, 1:
		return in(subject, g.sample(subject, g.IntN(5))), nil
	case 2:
		return expr.Call(session, pick(g.Rand, "isNull", "isNotNull", "empty", "notEmpty", "not"), subject)
	case 3, 4, 5:
		if subject.Type.IsString() {
			value := string(constant.Value.Bytes(0))
			head, tail := value[:g.IntN(len(value)+1)], value[g.IntN(len(value)+1):]
			pattern := pick(g.Rand, head+"%", "%"+tail, head+"_%", head, value, "%"+head+"%", head+"%"+tail, tail)
			return expr.Call(session, pick(g.Rand, "like", "like", "notLike", "startsWith", "endsWith", "hasToken"), subject, text(pattern))
		}
		constant = expr.Constant(g.sample(pick(g.Rand, g.subjects...), 1))
	case 6:
		if converted, err := expr.Cast(session, constant, pick(g.Rand, column.String, column.Float64, column.Int64)); err == nil {
			constant = converted
		}
	case 7:
		return expr.Call(session, pick(g.Rand, comparisons...), constant, subject)
	}
	return expr.Call(session, pick(g.Rand, comparisons...), subject, constant)
}

func (g *generator) condition(depth int) *expr.Expr {
	switch choice := g.IntN(8); {
	case depth < 3 && choice < 2:
		return call(pick(g.Rand, "and", "or"), g.condition(depth+1), g.condition(depth+1))
	case depth < 3 && choice == 2:
		return call("not", g.condition(depth+1))
	}
	for {
		if e, err := g.atom(); g.runs(e, err) {
			return e
		}
	}
}

func (g *generator) someRows(rows int) *roaring.Bitmap {
	some, oneIn := roaring.New(), pick(g.Rand, 2, 30, 1<<30, 1<<30)
	for row := range rows {
		if g.IntN(oneIn) == 0 {
			some.Add(uint32(row))
		}
	}
	if from := g.IntN(rows); g.IntN(4) == 0 {
		some.AddRange(uint64(from), uint64(from+g.IntN(rows-from+1)))
	}
	return some
}

func newGenerator(t *testing.T, seed uint64) *generator {
	random, types := rand.New(rand.NewPCG(seed, 1)), make([]*column.Type, 4)
	for i := range types {
		types[i] = column.MustParseType(pick(random, randomTypes...))
	}
	g := &generator{fixture: newFixture(t, pick(random, 1, 4, 16, 64), types...), Rand: random}
	for range 3 {
		batch := column.Batch{Rows: 1 + g.IntN(8*g.granuleRows)}
		for _, typ := range types {
			batch.Columns = append(batch.Columns, parttest.Vector(random, typ, batch.Rows))
		}
		g.rows = append(g.rows, batch)
	}
	for i := range types {
		g.subjects = append(g.subjects, g.column(i), g.column(i), g.wrap(g.column(i)), g.wrap(g.wrap(g.column(i))))
	}
	key := []*expr.Expr{pick(random, g.subjects...), pick(random, g.subjects...)}
	g.table.Indexes = []*skipindex.Index{skipindex.SortKey(key)}
	for _, typeText := range []string{"minmax", "set(5)", "bloom_filter", "tokenbf_v1(64, 2, 0)", "ngrambf_v1(2, 256, 1, 5)"} {
		for range 2 {
			if subject := pick(random, g.subjects...); subject.Type.IsString() || !strings.Contains(typeText, "bf_") {
				g.index(typeText, 1+g.IntN(2), subject)
			}
		}
	}
	batches := g.rows
	g.rows = nil
	for _, batch := range batches {
		keys, order := must(expr.NewEvaluator(key...).Run(nil, batch)), column.Sequence(nil, batch.Rows)
		slices.SortFunc(order, func(i, j uint32) int {
			return 2*column.Compare(keys[0], int(i), keys[0], int(j)) + column.Compare(keys[1], int(i), keys[1], int(j))
		})
		g.hide(g.add(batch.Gather(nil, order).Columns...), g.someRows(batch.Rows), g.someRows(batch.Rows))
	}
	return g
}

func describe(e *expr.Expr) string {
	switch e.Kind {
	case expr.KindColumn:
		return fmt.Sprintf("c%d:%s", e.Index, e.Type)
	case expr.KindConstant:
		return fmt.Sprintf("%q:%s", e.Value.Pack(nil, 0), e.Type)
	}
	var args []string
	for _, arg := range e.Args {
		args = append(args, describe(arg))
	}
	return fmt.Sprintf("%s(%s)", e.Name(), strings.Join(args, ", "))
}

func TestEveryShortcutAgreesWithAPlainRead(t *testing.T) {
	var given, read int
	for seed := range uint64(60) {
		g := newGenerator(t, seed)
		for range 30 {
			node, options := g.node(g.IntN(5)), Options{Tombstones: g.IntN(4) == 0}
			where := fmt.Sprint("seed ", seed)
			for range pick(g.Rand, 0, 1, 1, 1, 1, 2, 2, 3) {
				node.Filter = append(node.Filter, g.condition(0))
				where += ", " + describe(node.Filter[len(node.Filter)-1])
			}
			if p := g.parts[0]; g.IntN(8) == 0 {
				options.Only = map[catalog.PartID]*roaring.Bitmap{p.ID: g.someRows(int(p.Rows))}
			}
			read += int(g.expectPlain(where, node, options).Rows)
			matcher := must(NewMatcher(g.table, node))
			for i, p := range g.parts {
				if given += int(p.Rows); !matcher.MayMatch(p) && len(must(expr.NewEvaluator(node.Filter...).Select(nil, g.rows[i]))) > 0 {
					t.Fatalf("%s: part %d was ruled out, and has a matching row", where, i)
				}
			}
		}
	}
	if read > given*2/3 {
		t.Errorf("the scans read %d rows of %d, so few shortcuts were tried", read, given)
	}
}
