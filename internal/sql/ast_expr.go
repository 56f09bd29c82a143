package sql

// Node is anything that [Format] prints: an [Expr], a [Query], a [TableExpr] or a [Statement].
type Node interface{ node() }

// Expr is a [*Literal], [*Identifier], [*Call], [*Lambda], [*Subquery], [*Parameter] or [*Matcher].
type Expr interface {
	Node
	// Info returns the expression's position and alias.
	Info() *ExprInfo
}

// ExprInfo is what every expression has.
type ExprInfo struct {
	Pos   int    // byte offset in the parsed text
	Alias string // empty without one
}

// Info implements [Expr].
func (i *ExprInfo) Info() *ExprInfo { return i }
func (*ExprInfo) node()             {}

// LiteralKind says which field of a [Literal] holds its value.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral   LiteralKind = iota
	BoolLiteral               // Bool
	UintLiteral               // Uint: every integer from 0 to 2^64-1
	IntLiteral                // Int: negative integers only
	FloatLiteral              // Float and Text: fractions, inf, nan and integers beyond 64 bits
	StringLiteral             // Text
)

// Literal is a scalar constant. Arrays, tuples and maps are calls of array, tuple and map.
type Literal struct {
	ExprInfo
	Kind  LiteralKind
	Bool  bool
	Uint  uint64
	Int   int64
	Float float64
	// Text is a string's value, or a float's decimal spelling with its sign and without
	// underscores, from which a Decimal or a wide integer can be read exactly.
	Text string
}

// Identifier is a name such as x, t.x or request.headers.host.
type Identifier struct {
	ExprInfo
	Parts []string
}

// Call is a function call, an operator or a special form:
//
//	a + b, -a, a DIV b, a || b   plus, negate, intDiv, concat (n-ary)
//	a AND b AND c, NOT a         and (n-ary), not
//	a [GLOBAL] [NOT] IN b        in, notIn, globalIn, globalNotIn; b is any expression: (1) is just 1
//	LIKE, ILIKE, REGEXP          like, notLike, ilike, notILike, match
//	a BETWEEN b AND c            and(greaterOrEquals(a, b), lessOrEquals(a, c))
//	IS [NOT] NULL, <=>           isNull, isNotNull, isNotDistinctFrom, isDistinctFrom
//	a[i], a.1, (a).b             arrayElement, tupleElement
//	[a], (a, b), {a: b}          array, tuple, map
//	CAST(a AS T), a::T           CAST(a, 'T'); a number or a constant array before :: is passed as its text
//	CASE, a ? b : c              multiIf or caseWithExpression (always with the ELSE value), if
//	INTERVAL 1 DAY               toIntervalDay(1)
//	EXISTS (query)               exists(Subquery)
//	count(*)                     count(Matcher)
//
// Other names keep the case they were written in.
type Call struct {
	ExprInfo
	Name     string
	Params   []Expr // the first list of quantile(0.9)(x)
	Args     []Expr
	Distinct bool // f(DISTINCT x)
	Filter   Expr // f(x) FILTER (WHERE ...)
	Nulls    NullsAction
	Over     *Window
	Settings []Setting // a trailing SETTINGS among a table function's arguments
	// Operator is set when the call was written as an operator or with brackets. It decides
	// only how the call is printed and named.
	Operator bool
}

// NullsAction is a call's RESPECT NULLS or IGNORE NULLS.
type NullsAction uint8

// The ways to treat NULL.
const (
	DefaultNulls NullsAction = iota
	RespectNulls
	IgnoreNulls
)

// Lambda is x -> body or (x, y) -> body.
type Lambda struct {
	ExprInfo
	Params []string
	Body   Expr
}

// Subquery is a query used as an expression.
type Subquery struct {
	ExprInfo
	Query Query
}

// Parameter is {name:Type}. Parameters of type Identifier are not nodes: see [ParseWith].
type Parameter struct {
	ExprInfo
	Name string
	Type string
}

// Matcher stands for several columns: *, t.*, COLUMNS('regexp') or COLUMNS(a, b).
type Matcher struct {
	ExprInfo
	Qualifier    []string // the parts before .* or .COLUMNS
	HasPattern   bool
	Pattern      string // COLUMNS('regexp')
	Columns      []Expr // COLUMNS(a, b): identifiers
	Transformers []Transformer
}

// TransformerKind is the keyword of a [Transformer].
type TransformerKind string

// The kinds of transformer.
const (
	ExceptColumns  TransformerKind = "EXCEPT"
	ReplaceColumns TransformerKind = "REPLACE"
	ApplyToColumns TransformerKind = "APPLY"
)

// Transformer changes the columns that a [Matcher] found.
type Transformer struct {
	Kind         TransformerKind
	Strict       bool
	Names        []string // EXCEPT (a, b); nil when Pattern is used
	Pattern      string   // EXCEPT 'regexp'
	Replacements []Expr   // REPLACE (e AS a): each alias names the column replaced
	Function     Expr     // APPLY: a *Lambda, or a *Call with a name, perhaps Params, and no Args
}

// Window is what follows OVER, or a definition in the WINDOW clause. OVER w sets only Base.
type Window struct {
	Base        string // the named window that this one extends
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// FrameUnit is what a frame's offsets count.
type FrameUnit string

// The units of a frame.
const (
	RowsFrame   FrameUnit = "ROWS"
	RangeFrame  FrameUnit = "RANGE"
	GroupsFrame FrameUnit = "GROUPS"
)

// Frame is a window's extent. Without BETWEEN, End is the current row.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
}

// BoundKind says where a frame starts or ends.
type BoundKind string

// The kinds of frame bound.
const (
	UnboundedPreceding BoundKind = "UNBOUNDED PRECEDING"
	Preceding          BoundKind = "PRECEDING"
	CurrentRow         BoundKind = "CURRENT ROW"
	Following          BoundKind = "FOLLOWING"
	UnboundedFollowing BoundKind = "UNBOUNDED FOLLOWING"
)

// FrameBound is one end of a [Frame].
type FrameBound struct {
	Kind   BoundKind
	Offset Expr // for Preceding and Following
}

// Setting is name = value.
type Setting struct {
	Name string
	// Value is a *Literal (a bare word is a string, a bare name is true), a *Parameter, or a
	// *Call such as map or array. It is nil for name = DEFAULT.
	Value Expr
}
