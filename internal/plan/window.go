package plan

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
)

// Window produces the input's columns and then one for each call. The input must be sorted by
// Partition and then Order.
type Window struct {
	Input     Node
	Partition []int
	Order     []SortKey
	Calls     []WindowCall
}

// WindowCall is a function over a frame of rows.
type WindowCall struct {
	// Name is one of row_number, rank, dense_rank, percent_rank, cume_dist, ntile, nth_value, nonNegativeDerivative,
	// lagInFrame and leadInFrame, or empty for an aggregate function. A default that the last two
	// are given has the result's type; lag and lead are those over the whole partition.
	Name string
	AggregateCall
	Type  *column.Type
	Frame Frame
}

// Frame is the rows that a window function sees, from Start to End, both included.
type Frame struct {
	Range      bool // offsets count in values of the one order key, and the current row takes in its peers
	Start, End FrameBound
}

// FrameBound is one end of a frame.
type FrameBound struct {
	Unbounded bool
	Offset    float64 // from the current row: negative precedes it
}

// Fill adds the rows that ORDER BY … WITH FILL asks for. The input must be sorted by Prefix and
// then Keys; each run of one Prefix is filled by itself.
type Fill struct {
	Input  Node
	Prefix []int
	Keys   []FillKey
	// Interpolate gives some columns of an added row from the row before it. The others are defaults.
	Interpolate []Interpolation
}

// FillKey is a column whose gaps are filled.
type FillKey struct {
	SortKey
	From, To *column.Vector // one row of the column's type, or nil; To is not included
	Next     *expr.Expr     // the value after the one in column 0, of the same type
}

// Interpolation computes a column, in its type, from the previous row's columns.
type Interpolation struct {
	Column int
	Value  *expr.Expr
}
