package bind

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// Binder binds the parts of one statement, in one goroutine. Only Session is required.
type Binder struct {
	Session     *function.Session
	Environment Environment
	Parameters  map[string]string // the values of {name:Type}, as escaped text
	// Substitutes are read in place of the tables that they name, as a materialized view reads
	// the inserted rows. Names have their database.
	Substitutes map[sql.TableName]*Table
	// TypesOnly runs no subquery, so what is bound has the right types and must not be run.
	TypesOnly bool
	// MaySet, if not nil, is asked about each SETTINGS clause that is not a view's.
	MaySet func(before, after settings.Values) error

	inView  bool
	slots   int
	budget  int // how many more expressions may be bound
	depth   int
	derived map[int]derivation
	// constants are the slots of subqueries' columns that have one value, for functions that need one.
	constants map[int]*expr.Expr
	// pinned are identifiers that the binder made, with their meaning.
	pinned map[*sql.Identifier]*expr.Expr
	// spelled are expressions that a column's automatic name shows otherwise than they were written.
	spelled map[sql.Expr]sql.Expr
	// trail lists what queries took from the scopes around them: with its text, all that decides a subquery's result.
	trail   []string
	results map[string]*subqueryResult
}

// Query returns the optimized plan of a statement's SELECT, with the settings limit and offset applied.
func (b *Binder) Query(query sql.Query) (*plan.Query, error) {
	return enter(b, func(s *scope) *plan.Query {
		bound := s.query(query)
		if offset, limit := resultOffset.Get(b.Session.Settings), resultLimit.Get(b.Session.Settings); offset+limit != 0 {
			bound.node = &plan.Limit{Input: bound.node, Offset: uint64(offset), Count: uint64(orUnlimited(limit))}
		}
		result := &plan.Query{Root: s.finish(bound.node), Schema: bound.schema}
		if bound.totals != nil {
			result.Totals = s.finish(bound.totals)
		}
		return result
	})
}

// Describe returns a query's columns, and runs nothing.
func (b *Binder) Describe(query sql.Query) (column.Schema, error) {
	defer func(was bool) { b.TypesOnly = was }(b.TypesOnly)
	b.TypesOnly = true
	return enter(b, func(s *scope) column.Schema { return s.query(query).schema })
}

// Expression binds an expression that reads a batch of that schema.
func (b *Binder) Expression(e sql.Expr, schema column.Schema) (*expr.Expr, error) {
	return b.ExpressionOver(e, ColumnsOf(schema))
}

// ExpressionOver binds an expression that reads a batch with a place for each of the columns.
// A column that has an Alias is computed, so its place is never read.
func (b *Binder) ExpressionOver(e sql.Expr, columns []Column) (*expr.Expr, error) {
	return enter(b, func(s *scope) *expr.Expr { return s.over(columns, e) })
}

// ExpressionText is [Binder.Expression] for SQL text.
func (b *Binder) ExpressionText(text string, schema column.Schema) (*expr.Expr, error) {
	e, err := sql.ParseExpression(text)
	if err != nil {
		return nil, err
	}
	return b.Expression(e, schema)
}

// Constant computes an expression that reads no column, and returns one flat row.
func (b *Binder) Constant(e sql.Expr) (*column.Vector, error) {
	return enter(b, func(s *scope) *column.Vector { return evaluate(s.over(nil, e)) })
}

// ConstantText is [Binder.Constant] for SQL text.
func (b *Binder) ConstantText(text string) (*column.Vector, error) {
	e, err := sql.ParseExpression(text)
	if err != nil {
		return nil, err
	}
	return b.Constant(e)
}

// Table resolves what a FROM clause could name, and returns the columns that * would give, running nothing.
func (b *Binder) Table(ref *sql.TableRef) (column.Schema, error) {
	return b.Describe(&sql.Select{Columns: []sql.Expr{&sql.Matcher{}}, From: ref})
}

// enter runs some binding in a fresh outermost scope.
func enter[T any](b *Binder, bind func(*scope) T) (result T, err error) {
	defer fault.Recover(&err)
	b.budget = int(orUnlimited(maxExpandedElements.Get(b.Session.Settings)))
	s := &scope{Binder: b, session: b.Session, database: b.Session.Database, parameters: b.Parameters}
	err = try(func() { result = bind(s) })
	return result, err
}

// failure carries an error up the binder's deep recursion, to the nearest try.
type failure struct{ err error }

func fail(code fault.Code, format string, args ...any) {
	panic(failure{fault.New(code, format, args...)})
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func try(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	run()
	return nil
}

// spend counts expressions against the statement's limit.
func (b *Binder) spend(expressions int) {
	if b.budget -= expressions; b.budget < 0 {
		// Not a failure, which a try would answer by binding yet more.
		panic(fault.New(fault.TooBigAST, "The query is too big once its aliases, WITH queries and constants are expanded; see the setting %s",
			maxExpandedElements.Name()))
	}
}

// spendOnConstant counts a large computed value as many expressions, since the plan holds it.
func (b *Binder) spendOnConstant(e *expr.Expr) {
	const bytesPerExpression = 512
	if e.Kind == expr.KindConstant {
		b.spend(e.Value.Size() / bytesPerExpression)
	}
}

// descend bounds the recursion, which views and SQL functions could make endless. Defer ascend after it.
func (b *Binder) descend() {
	const usual = 2 * sql.DefaultDepth
	if b.spend(1); b.depth >= usual && b.depth >= 2*ParserDepth(b.Session.Settings) {
		panic(fault.New(fault.TooDeepRecursion, "The query nests more than %d deep, twice %s; does a view or a SQL function use itself?",
			b.depth, maxParserDepth.Name()))
	}
	b.depth++
}

func (b *Binder) ascend() { b.depth-- }

func (b *Binder) newSlot(t *column.Type) *expr.Expr {
	b.slots++
	return expr.Column(b.slots, t)
}

func (b *Binder) environment(need string) Environment {
	if b.Environment == nil {
		fail(fault.NotImplemented, "%s cannot be used in this place", need)
	}
	return b.Environment
}

// put sets a key of a map that is made on first use.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
