// Package function is the registry of scalar SQL functions, and the rules that they all share.
//
// Each family is a subpackage whose files [Register] a [Definition] at start-up; package all
// imports the families. A definition checks the types of a [Call] and returns a [Kernel], which
// sees only plain vectors: [Bind] wraps it in the handling of NULLs, constants, dictionaries
// and LowCardinality.
package function

import (
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/settings"
)

// Definition describes one function.
type Definition struct {
	Name            string
	Aliases         []string
	CaseInsensitive bool   // of the name and the aliases
	Category        string // a heading in the manual
	// Syntax gives the parameters, as in "s, offset[, length]" or "x, ...". It is shown in the
	// manual, and sets how many arguments are taken: those in brackets are optional, and an
	// ellipsis allows any number more. With a leading "[func,] " or "func, " see Lambda.
	Syntax  string
	Summary string // one sentence

	// SeesNulls turns off the usual rule, by which Bind and the kernel get arguments without
	// Nullable and a NULL in any of them gives NULL.
	SeesNulls bool
	// SeesMarks gives Bind the types with LowCardinality and SimpleAggregateFunction, and leaves
	// the result's type as Bind says. Otherwise they are removed at every depth, and the result
	// is LowCardinality by ClickHouse's rule.
	SeesMarks bool
	// NeverLowCardinality keeps that rule from marking the result.
	NeverLowCardinality bool
	Stability           Stability

	// Lambda is set for a function whose first argument may be a lambda. Given the other
	// arguments, it returns the types of the lambda's parameters; [OverElements] is the usual one.
	// The kernel never calls the lambda: it is applied to the elements beforehand, and the kernel's
	// first argument is an array of its results, aligned with the other arguments' elements.
	Lambda func(rest []Argument) ([]*column.Type, error)

	Bind func(call *Call) (Overload, error)
}

// Stability says when a function gives the same result for the same arguments.
type Stability uint8

// The stabilities.
const (
	Always       Stability = iota
	PerStatement           // now(), currentDatabase(): folded to a constant, but barred from keys and maintained views
	Volatile               // rand(): run for every row
)

// Call is a use of a function, before any data.
type Call struct {
	Name      string
	Arguments []Argument
	Session   *Session
}

// Argument is what is known of an argument before any data.
type Argument struct {
	Type     *column.Type
	Constant *column.Vector // the value, as one flat row, if it is the same in every row
	Lambda   bool           // it is the array of a lambda's results
}

// Session is what a function may know of the statement that calls it.
type Session struct {
	Settings settings.Values
	Database string
	User     string
	QueryID  string
	Now      time.Time // when the statement began
	Started  time.Time // when the server did
}

// Kernel computes a function for a batch. Each argument has that many rows, and so must the
// result, which may be of any form, may share memory with an argument, and needs only the
// layout of the result's type. Many goroutines call one kernel at once.
//
// A kernel may fail on any row. If that row turns out to be NULL, or an unused entry of a
// dictionary, the kernel is run again without it.
type Kernel func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error)

// Overload is a function resolved for the types of one call.
type Overload struct {
	Result *column.Type
	Kernel Kernel
	// Coerce, where an entry is not nil, casts that argument before the kernel sees it.
	Coerce []*column.Type
	// KeepsConstants lets arguments reach the kernel in constant form, whether or not they were
	// known to be constant; one of them at least is flat. Otherwise all are flat.
	KeepsConstants bool
	// KeepsForms lets arguments reach the kernel in any form, dictionary-coded too.
	KeepsForms bool
	// Monotonic promises that, as the one argument that is not constant rises, the result never
	// falls. Scans use it to skip data: toStartOfMonth has it, toMonth has not.
	Monotonic bool
	// Constant, one flat row, is the result if the types alone decide it, as for toTypeName.
	// Result and Kernel are then not needed.
	Constant *column.Vector
}
