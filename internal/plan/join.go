package plan

import (
	"github.com/eskerdb/esker/internal/expr"
)

// Join pairs rows, and produces the left side's columns and then the right's. Where a row has no
// partner, the other side's columns are their types' defaults: so for NULLs, make those Nullable
// in the input. The right side is held in memory.
//
// INTERSECT and EXCEPT are Semi and Anti joins with null-safe keys.
type Join struct {
	Left, Right Node
	Kind        JoinKind
	Strictness  Strictness
	// A pair matches when its keys are equal and it meets every condition, which read the columns
	// of both sides. With no keys, every pair is tried.
	Keys       []JoinKey
	Conditions []*expr.Expr
	AsOf       *AsOfKey // for that strictness
}

// JoinKey is two expressions of the same type, each over its own side's columns.
type JoinKey struct {
	Left, Right *expr.Expr
	NullSafe    bool // NULL matches NULL
}

// AsOfKey chooses, among the right rows with equal keys, the nearest for which Left is at least Right.
type AsOfKey struct {
	JoinKey
	Reversed bool // at most, not at least
	Strict   bool // and not equal
}

// JoinKind says which side's rows are kept without a partner, or for Semi, Anti and Any, whose rows are the subject.
type JoinKind uint8

// The kinds. CROSS JOIN is Inner with no keys.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
)

// Strictness says how many partners a row takes.
type Strictness uint8

// The strictnesses.
const (
	All  Strictness = iota
	Any             // at most one; for Inner, one row for each key
	Semi            // one, and a row without any is dropped
	Anti            // only the rows without any
	AsOf            // the nearest
)
