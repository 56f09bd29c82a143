// Package expr holds typed expressions over the columns of a batch, and computes them.
//
// The constructors ([Column], [Constant], [Call], [In]…) check types and fold constants, so
// an [Expr] is always ready to run. An [Evaluator] runs some of them for one goroutine.
package expr

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/settings"
)

// Kind says what an expression computes.
type Kind uint8

// The kinds, and the fields of [Expr] that each uses.
const (
	KindColumn   Kind = iota // the batch's column at Index
	KindConstant             // Value
	KindCall                 // Function of Args
	KindIn                   // whether the keys Args are a row of Set
	KindLookup               // the row of Value where Set holds the keys Args; the type's default if it does not
	KindLambda               // Body for each element; see [Lambda]
	KindFold                 // Body for each element in turn; see [Fold]
)

// Expr is an immutable tree. Subtrees may be shared.
type Expr struct {
	Kind     Kind
	Type     *column.Type
	Args     []*Expr
	Index    int
	Value    *column.Vector // flat
	Function *function.Bound
	Set      *Set
	// Body has columns of its own, and reaches the batch's only through Args. So to find or
	// renumber the columns that an expression reads, follow Args and never Body.
	Body  *Expr
	Lists int // how many of Args are the arrays or maps that Body runs over

	session   *function.Session
	arguments []function.Argument // as Function was bound to them
	zone      string              // the session's, if a call may depend on it
	hash      uint64
	stability function.Stability
}

// Column returns a reference to the batch's column at an index.
func Column(index int, t *column.Type) *Expr {
	return seal(&Expr{Kind: KindColumn, Type: t, Index: index})
}

// Constant returns the value of a vector's first row.
func Constant(value *column.Vector) *Expr {
	return seal(&Expr{Kind: KindConstant, Type: value.Type, Value: value.Slice(0, 1).Copy(nil)})
}

// Call returns a function's result, as a constant if it is one. An argument of and, or, if
// or multiIf fails the query only on a row that needs it.
func Call(session *function.Session, name string, args ...*Expr) (*Expr, error) {
	arguments := make([]function.Argument, len(args))
	for i, arg := range args {
		arguments[i] = arg.Argument()
	}
	bound, err := function.Bind(session, name, arguments...)
	if err != nil {
		return nil, err
	}
	if bound.Constant != nil {
		constant := Constant(bound.Constant)
		constant.stability = bound.Definition.Stability
		return constant, nil
	}
	return fold(seal(&Expr{
		Kind: KindCall, Type: bound.Result, Args: args, Function: bound, session: session, arguments: arguments, zone: zoneUsed(session, bound, args),
	})), nil
}

// zoneUsed keeps toDate(t) in a query from being taken for the toDate(t) of a table's key, which was computed in another zone.
func zoneUsed(session *function.Session, bound *function.Bound, args []*Expr) string {
	isZoneless := func(t *column.Type) bool { return t.IsDateTime() && t.Zone == "" }
	if isZoneless(bound.Result) || slices.ContainsFunc(args, func(arg *Expr) bool { return isZoneless(arg.Type) }) {
		return settings.SessionTimezone.Get(session.Settings)
	}
	return ""
}

// Cast returns e as exactly that type.
func Cast(session *function.Session, e *Expr, t *column.Type) (*Expr, error) {
	if e.Type.Equal(t) {
		return e, nil
	}
	return Call(session, "_CAST", e, Constant(column.OfStrings(t.String())))
}

// In returns whether the keys are a row of the set, whose columns must have the keys' layouts.
// The result has type t, a UInt8; if that is Nullable, a NULL key gives NULL. Otherwise a NULL key
// is found if the set holds NULL.
func In(t *column.Type, keys []*Expr, set *Set) *Expr {
	return fold(seal(&Expr{Kind: KindIn, Type: t, Args: keys, Set: set}))
}

// Lookup returns the row of the flat vector values at which the set first holds the keys.
func Lookup(keys []*Expr, set *Set, values *column.Vector) *Expr {
	return fold(seal(&Expr{Kind: KindLookup, Type: values.Type, Args: keys, Set: set, Value: values}))
}

// Lambda returns an array of body's results, one for each element of the lists, which must be of
// one length in each row. Body's columns are an element of each array (or the key and the value of
// each map), and then the captured values.
func Lambda(body *Expr, lists, captured []*Expr) *Expr {
	args := slices.Concat(lists, captured)
	return seal(&Expr{Kind: KindLambda, Type: column.ArrayOf(body.Type.Plain()), Args: args, Body: body, Lists: len(lists)})
}

// Fold returns what arrayFold does. Body's columns are as in [Lambda], and last the result so far,
// which starts as initial. Body has initial's type.
func Fold(body *Expr, lists, captured []*Expr, initial *Expr) *Expr {
	args := append(append(lists[:len(lists):len(lists)], captured...), initial)
	return fold(seal(&Expr{Kind: KindFold, Type: initial.Type, Args: args, Body: body, Lists: len(lists)}))
}

// Name returns the canonical name of the function that e calls, or "".
func (e *Expr) Name() string {
	if e.Kind != KindCall {
		return ""
	}
	return e.Function.Definition.Name
}

// Argument describes e as an argument of a function.
func (e *Expr) Argument() function.Argument {
	argument := function.Argument{Type: e.Type, Lambda: e.Kind == KindLambda}
	if e.Kind == KindConstant {
		argument.Constant = e.Value
	}
	return argument
}

// fold computes an expression that reads no column. If that fails it is left to fail at run
// time, for it may stand in a branch that no row takes.
func fold(e *Expr) *Expr {
	if !e.isFoldable() {
		return e
	}
	value, err := Compute(e)
	if err != nil {
		return e
	}
	folded := Constant(value)
	folded.stability = e.stability
	return folded
}

// Compute returns the one row of an expression that reads no column. Planning has no memory budget, so this has a fixed one.
func Compute(e *Expr) (_ *column.Vector, err error) {
	defer fault.Recover(&err)
	a := &column.Arena{Allow: func(size int) error {
		if size > mostConstantBytes {
			return fault.New(fault.MemoryLimitExceeded, "Memory limit exceeded: a constant may take %d MiB to compute", mostConstantBytes>>20)
		}
		return nil
	}}
	defer a.Free()
	values, err := NewEvaluator(e).Run(a, column.Batch{Rows: 1})
	if err != nil {
		return nil, err
	}
	return values[0].Copy(nil), nil
}

const mostConstantBytes = 128 << 20

func (e *Expr) isFoldable() bool {
	for _, arg := range e.Args {
		if arg.Kind != KindConstant && (arg.Kind != KindLambda || !arg.isFoldable()) {
			return false
		}
	}
	return e.stability != function.Volatile
}
