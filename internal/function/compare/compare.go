// Package compare registers equals, less and the other comparisons.
package compare

import (
	"cmp"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const category = "Comparison"

// relation is the set of outcomes for which a comparison holds.
type relation uint8

const (
	below relation = 1 << iota
	same
	above
	unordered // one side is NaN

	differs = below | above | unordered
)

// mirrored returns the relation with its sides swapped.
func (r relation) mirrored() relation { return r&(same|unordered) | r&below<<2 | r&above>>2 }

// holds returns 1 if the relation holds for an order of -1, 0 or 1, or 2 for none.
func (r relation) holds(order int) uint8 { return uint8(r) >> uint(order+1) & 1 }

const noOrder = 2

func init() {
	define := func(name, meaning string, r relation) {
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: "a, b", Summary: "Tests whether a " + meaning + " b.",
			Bind: func(call *function.Call) (function.Overload, error) { return bind(call, r) },
		})
	}
	define("equals", "=", same)
	define("notEquals", "!=", differs)
	define("less", "<", below)
	define("lessOrEquals", "<=", below|same)
	define("greater", ">", above)
	define("greaterOrEquals", ">=", above|same)

	function.Register(function.Definition{
		Name: "isNotDistinctFrom", Category: category, Syntax: "a, b", SeesNulls: true,
		Summary: "Tests whether a = b, taking NULL to equal NULL and nothing else.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return kit.Compose(alike(call, kit.Argument(call, 0), kit.Argument(call, 1)))
		},
	})
	function.Register(function.Definition{
		Name: "isDistinctFrom", Category: category, Syntax: "a, b", SeesNulls: true, Summary: "The opposite of isNotDistinctFrom.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return kit.Compose(kit.Apply(call, "not", alike(call, kit.Argument(call, 0), kit.Argument(call, 1))))
		},
	})
}

func bind(call *function.Call, r relation) (function.Overload, error) {
	left, right := call.Type(0), call.Type(1)
	for i, argument := range call.Arguments {
		if argument.Constant != nil && argument.Type.IsString() && !call.Type(1-i).IsString() {
			return bindText(call, r, i)
		}
	}
	switch {
	case left.IsString() && right.IsString():
		return overload(r, nil, compareStrings), nil
	case areTuples(left, right):
		return bindTuples(call, r)
	case isTime(left) && isTime(right):
		return bindTimes(call, r)
	case isNumeric(left) && isNumeric(right) && (left.Kind != column.KindInterval || right.Kind != column.KindInterval):
		return bindNumbers(call, r), nil
	case left.Kind == column.KindIPv4 && right.Kind == column.KindIPv6, left.Kind == column.KindIPv6 && right.Kind == column.KindIPv4:
		return overload(r, column.IPv6, compareAlike), nil
	}
	common, err := cast.CommonType(left, right)
	switch {
	case err != nil && (left.IsString() || right.IsString()):
		return function.Overload{}, err
	case err != nil || common.Kind == column.KindAggregateFunction:
		return function.Overload{}, fault.New(fault.IllegalTypeOfArgument, "Function %s cannot compare %s with %s", call.Name, left, right)
	}
	return overload(r, common, compareAlike), nil
}

func isTime(t *column.Type) bool { return t.IsDate() || t.IsDateTime() }

func isNumeric(t *column.Type) bool {
	return t.IsNumber() || t.IsEnum() || t.IsDateTime() || t.Kind == column.KindIPv4 || t.Kind == column.KindInterval
}

// comparer sets dst from a flat vector x and a flat or constant vector y.
type comparer func(dst []uint8, r relation, x, y *column.Vector)

func overload(r relation, common *column.Type, compare comparer) function.Overload {
	return function.Overload{
		Result: column.UInt8, Coerce: []*column.Type{common, common}, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			out, dst := column.Make[uint8](a, column.UInt8, rows)
			if args[0].IsConstant() {
				compare(dst, r.mirrored(), args[1], args[0])
			} else {
				compare(dst, r, args[0], args[1])
			}
			return out, nil
		},
	}
}

// bindText reads the constant string at a position as a value of the other side's type.
func bindText(call *function.Call, r relation, at int) (function.Overload, error) {
	const dateLength = len("2024-01-01")
	text, to := call.Arguments[at].Constant, call.Type(1-at)
	err := tryCast(call, cast.NewAccurate, text, to)
	if err == nil && to.IsDate() && len(text.Bytes(0)) > dateLength {
		err = fault.New(fault.TypeMismatch, "it holds more than a date")
	}
	switch {
	case err == nil && to.Kind == column.KindTuple:
		typed := kit.Apply(call, "_CAST", kit.Argument(call, at), kit.Literal(column.OfStrings(to.String())))
		sides := [2]kit.Term{kit.Argument(call, 0), kit.Argument(call, 1)}
		sides[at] = typed
		return kit.Compose(kit.Apply(call, call.Name, sides[:]...))
	case err == nil:
		return overload(r, to, compareAlike), nil
	case to.IsEnum() && r == differs:
		return function.Overload{}, err
	case to.IsEnum() || to.IsInteger() && tryCast(call, cast.New, text, to) == nil: // no value of the type is that
		return kit.Constant(column.Of(column.UInt8, r.holds(noOrder)))
	}
	code := fault.CodeOf(err)
	if to.IsNumber() && to.Kind != column.KindBool && code != fault.CannotParseNumber {
		code = fault.TypeMismatch
	}
	return function.Overload{}, fault.New(code, "Cannot compare %s with the string '%s': %w", to, text.Bytes(0), err)
}

func tryCast(call *function.Call, newConverter cast.Maker, value *column.Vector, to *column.Type) error {
	convert, err := newConverter(value.Type, to, call.Session.Settings)
	if err == nil {
		_, err = convert(nil, value)
	}
	return err
}

// narrowest returns the type of one side if the other is a constant that it holds, to save widening a column.
func narrowest(call *function.Call) *column.Type {
	for i, argument := range call.Arguments {
		other := call.Arguments[1-i]
		if argument.Constant != nil && other.Constant == nil && cast.Exactly(argument.Constant, other.Type, call.Session.Settings) != nil {
			return other.Type
		}
	}
	return nil
}

func bindTimes(call *function.Call, r relation) (_ function.Overload, err error) {
	for i, t := range call.Types() {
		if t.Kind == column.KindDateTime && call.Type(1-i).Kind == column.KindDate32 { // ClickHouse takes the session's zone here
			kit.View(call, i, column.DateTime)
		}
	}
	common := narrowest(call)
	if common == nil {
		if common, err = cast.CommonType(call.Types()...); err != nil {
			return function.Overload{}, err
		}
		if left, right := call.Type(0), call.Type(1); left.IsDate() != right.IsDate() { // dates reach further than DateTime
			common = column.DateTime64Of(common.Scale, cmp.Or(left.Zone, right.Zone))
		}
	}
	return overload(r, common, compareAlike), nil
}
