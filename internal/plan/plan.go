// Package plan describes how a query is computed: a tree of [Node] values, each a relational
// operator whose expressions name its input's columns by position.
//
// Subpackage bind turns SQL into a plan, subpackage optimize rewrites it, and package exec runs
// it. Scalar subqueries, IN subqueries and dictionaries are computed while binding, so a plan
// holds their values and can be sent to a worker whole.
package plan

import (
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
)

// Node is an operator. Nodes are not changed once a plan runs.
type Node interface {
	// Types returns the types of the columns that the node produces.
	Types() []*column.Type
	// Inputs returns pointers to the node's inputs.
	Inputs() []*Node
}

// Query is a whole plan, with names for its columns.
type Query struct {
	Root   Node
	Schema column.Schema
	// Totals, if not nil, produces the one row of WITH TOTALS.
	Totals Node
}

// Relation is stored or generated rows that the engine knows only by their columns: a table at
// one snapshot, a system table, some files. Whoever runs the plan knows how to read it.
type Relation interface {
	// String names the relation for EXPLAIN.
	String() string
}

// Scan reads some columns of a relation.
type Scan struct {
	Relation Relation
	Columns  []ScanColumn
	// Filter lists conditions over Columns. The scan returns exactly the rows that meet all of
	// them; one may fail only on a row that meets those before it.
	Filter []*expr.Expr
	// Output is how many of Columns, from the first, are produced. Only Filter reads the rest.
	Output int
}

// ScanColumn is a column of a relation, or a field of a Tuple column.
type ScanColumn struct {
	Name string
	Path []int // the positions of nested Tuple fields; empty for the whole column
	Type *column.Type
}

// Values produces rows that the plan holds.
type Values struct {
	Columns []*column.Type
	Batches []column.Batch // on the heap
}

// Numbers produces Count values of a UInt64 column, from Start in steps of Step.
type Numbers struct{ Start, Count, Step uint64 }

// Filter keeps the rows that meet every condition; see [Scan.Filter].
type Filter struct {
	Input      Node
	Conditions []*expr.Expr
}

// Project computes a column for each expression.
type Project struct {
	Input Node
	Exprs []*expr.Expr
}

// Aggregate produces a row for each distinct value of the keys: the keys, then the calls'
// results. With no keys it produces exactly one row.
type Aggregate struct {
	Input Node
	Keys  []*expr.Expr
	Calls []AggregateCall
	// Sets, if not nil, lists grouping sets, each the positions of the keys that it groups by.
	// The other keys are their type's default, and a last UInt64 column is the set's position.
	Sets  [][]int
	Phase Phase
	Share Share
}

// Share limits an aggregation, unless it is zero, to one of Count shares of its groups, by a hash
// of the keys. With no keys it is a share of the values of the first call's arguments.
type Share struct{ Index, Count int }

// Phase says which step of a divided aggregation a node is.
type Phase uint8

// The phases.
const (
	Complete Phase = iota
	Partial        // produces serialized states, as Strings, in place of results
	Final          // takes a Partial's columns; Keys and the calls' Args are then read only for their types
)

// AggregateCall is a use of an aggregate function.
type AggregateCall struct {
	Function   *aggregate.Function
	Parameters []*column.Vector // as given to [aggregate.Bind]
	Args       []*expr.Expr
}

// SortKey is a column to sort by.
type SortKey struct {
	Column int
	column.Order
}

// Sort orders rows; those that tie keep their order.
type Sort struct {
	Input Node
	Keys  []SortKey
	Limit uint64 // if not 0, only that many rows are needed
}

// Limit skips Offset rows and keeps the next Count.
type Limit struct {
	Input         Node
	Offset, Count uint64
	Ties          []int // WITH TIES: also keep the rows that equal the last in these columns
}

// LimitBy is [Limit] for each distinct value of some columns, and keeps the rows' order.
// With a Count of 1 it is DISTINCT.
type LimitBy struct {
	Input         Node
	Keys          []int
	Offset, Count uint64
}

// ArrayJoin produces a row for each element of some arrays or maps of equal lengths: the input's
// columns, then an element of each.
type ArrayJoin struct {
	Input  Node
	Arrays []*expr.Expr
	Left   bool // an empty array gives one row of defaults
}

// Union produces the rows of each input in turn. They have the same types.
type Union struct{ Branches []Node }
