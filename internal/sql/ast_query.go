package sql

// Query is a [*Select] or a [*SetOperation].
type Query interface {
	Node
	query()
}

type queryNode struct{}

func (queryNode) node()  {}
func (queryNode) query() {}

// Select is one SELECT. Absent clauses are nil.
type Select struct {
	queryNode
	Pos        int
	With       []WithItem
	Recursive  bool
	Distinct   bool // DISTINCT ON (x) is parsed as LIMIT 1 BY x instead
	Columns    []Expr
	From       TableExpr
	Prewhere   Expr
	Where      Expr
	GroupBy    *GroupBy
	WithTotals bool
	Having     Expr
	Windows    []NamedWindow
	Qualify    Expr
	OrderBy    []OrderItem // ORDER BY ALL is one item whose Expr is nil
	// Interpolate is non-nil if the clause is present, and empty if it lists no columns.
	Interpolate []Assignment
	LimitBy     *LimitBy
	Limit       Expr // also from TOP and FETCH
	Offset      Expr
	WithTies    bool
	Settings    []Setting
}

// WithItem is either name AS (query), or an expression with an alias.
type WithItem struct {
	Name    string
	Columns []string // name (a, b) AS (query)
	Query   Query
	Expr    Expr // set when Query is nil
}

// GroupingKind is the form of a GROUP BY.
type GroupingKind uint8

// The forms of GROUP BY.
const (
	PlainGrouping GroupingKind = iota
	Rollup
	Cube
	GroupingSets
)

// GroupBy is a GROUP BY clause.
type GroupBy struct {
	Kind GroupingKind
	All  bool     // GROUP BY ALL
	Keys []Expr   // unless All or GroupingSets
	Sets [][]Expr // for GroupingSets
}

// NamedWindow is a definition in the WINDOW clause.
type NamedWindow struct {
	Name   string
	Window *Window
}

// OrderItem is one key of an ORDER BY.
type OrderItem struct {
	Expr       Expr
	Descending bool
	NullsFirst bool // NULLs come last in both directions unless this is set
	NullsLast  bool // it was spelled out, which only a column's name shows
	Collation  string
	Fill       *Fill
}

// Fill is WITH FILL. Each field may be nil.
type Fill struct{ From, To, Step, Staleness Expr }

// Assignment is column = value in an UPDATE, or column [AS value] in INTERPOLATE.
type Assignment struct {
	Column string
	Value  Expr
}

// LimitBy is LIMIT n [OFFSET m] BY keys. Keys is nil for BY ALL.
type LimitBy struct {
	Limit, Offset Expr
	Keys          []Expr
}

// SetOperator joins two queries.
type SetOperator string

// The set operators.
const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

// SetMode is the word after a set operator.
type SetMode string

// The modes of a set operator. Settings decide what DefaultMode means.
const (
	DefaultMode  SetMode = ""
	AllMode      SetMode = "ALL"
	DistinctMode SetMode = "DISTINCT"
)

// SetOperation is Left UNION, INTERSECT or EXCEPT Right. INTERSECT binds tighter, and the rest
// group to the left. The WITH of the leftmost SELECT stays there, though the others see it.
type SetOperation struct {
	queryNode
	Operator    SetOperator
	Mode        SetMode
	Left, Right Query
}

// TableName is [database.]name. It also names views, dictionaries, pipes and triggers.
type TableName struct{ Database, Name string }

// TableExpr is a [*TableRef], a [*Join] or an [*ArrayJoin]. Joins group to the left.
type TableExpr interface {
	Node
	tableExpr()
}

type tableNode struct{}

func (tableNode) node()      {}
func (tableNode) tableExpr() {}

// TableRef is one source of rows. Exactly one of Table, Function and Query is set.
type TableRef struct {
	tableNode
	Pos   int
	Table TableName
	// Function is a table function, or a parameterized view with equals(name, value) arguments.
	// FROM (VALUES (1, 2), (3, 4)) is values((1, 2), (3, 4)); view(SELECT ...) has a *Subquery.
	Function *Call
	// FunctionDatabase is the db of db.view(...).
	FunctionDatabase string
	Query            Query
	Alias            string
	ColumnAliases    []string // AS t (a, b)
	Final            bool
	Sample           Expr // a number, or divide of two
	SampleOffset     Expr
}

// JoinKind says which unmatched rows a join keeps.
type JoinKind string

// The kinds of join. A comma is a CrossJoin.
const (
	InnerJoin JoinKind = "INNER"
	LeftJoin  JoinKind = "LEFT"
	RightJoin JoinKind = "RIGHT"
	FullJoin  JoinKind = "FULL"
	CrossJoin JoinKind = "CROSS"
	PasteJoin JoinKind = "PASTE"
)

// Strictness says how many matches a join uses.
type Strictness string

// The strictnesses. A bare SEMI or ANTI join is a LeftJoin.
const (
	DefaultStrictness Strictness = ""
	AllStrictness     Strictness = "ALL"
	AnyStrictness     Strictness = "ANY"
	AsofStrictness    Strictness = "ASOF"
	SemiStrictness    Strictness = "SEMI"
	AntiStrictness    Strictness = "ANTI"
)

// Join is Left JOIN Right.
type Join struct {
	tableNode
	Left       TableExpr
	Right      *TableRef
	Kind       JoinKind
	Strictness Strictness
	Global     bool
	Natural    bool
	On         Expr
	Using      []Expr // identifiers, or expressions with an alias
}

// ArrayJoin is Left [LEFT] ARRAY JOIN Arrays.
type ArrayJoin struct {
	tableNode
	Left   TableExpr
	Outer  bool // LEFT ARRAY JOIN
	Arrays []Expr
}
