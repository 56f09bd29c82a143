// Package convert registers the functions that change a value's type: CAST, toInt32 and their kin.
package convert

import (
	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/settings"
)

const category = "Type conversion"

var keepNullable = settings.Bool("cast_keep_nullable", false, "Let CAST of a Nullable value give a Nullable one.")

func init() {
	define := func(name, syntax, summary string, bind func(*function.Call, *column.Type) (function.Overload, error)) {
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: syntax, Summary: summary,
			CaseInsensitive: name == "CAST", SeesNulls: true, SeesMarks: true,
			Bind: func(call *function.Call) (function.Overload, error) {
				name, err := call.ConstantString(1)
				if err != nil {
					return function.Overload{}, err
				}
				to, err := column.ParseType(name)
				if err != nil {
					return function.Overload{}, err
				}
				return bind(call, to)
			},
		})
	}
	define("CAST", "x, type", "Converts x to the named type.", bindCast)
	define("_CAST", "x, type", "Converts x to exactly the named type, whatever the settings.",
		func(call *function.Call, to *column.Type) (function.Overload, error) {
			return converting(call, cast.New, to)
		})
	define("accurateCast", "x, type", "Converts x to the named type, and fails if it does not fit.",
		func(call *function.Call, to *column.Type) (function.Overload, error) {
			return converting(call, cast.NewAccurate, to)
		})
	define("accurateCastOrNull", "x, type", "Converts x to the named type, or to NULL if it does not fit.",
		func(call *function.Call, to *column.Type) (function.Overload, error) {
			if !to.CanBeNullable() {
				return function.Overload{}, fault.New(fault.IllegalTypeOfArgument, "%s cannot be Nullable, as %s needs", to, call.Name)
			}
			return converting(call, cast.NewOrNull, to.WithNullable(true))
		})
	define("accurateCastOrDefault", "x, type[, default]", "Converts x to the named type, or to a default if it does not fit.",
		func(call *function.Call, to *column.Type) (function.Overload, error) { return orDefault(call, to, 2) })
}

func bindCast(call *function.Call, to *column.Type) (function.Overload, error) {
	from := call.Type(0)
	if from.Nullable && to.CanBeNullable() && keepNullable.Get(call.Session.Settings) {
		to = to.WithNullable(true)
	}
	return converting(call, cast.New, inheritZone(to, from))
}

// inheritZone gives a time that names no zone that of the time it is made from.
func inheritZone(to, from *column.Type) *column.Type {
	if !to.IsDateTime() || to.Zone != "" {
		return to
	}
	zoned := *to
	zoned.Zone = from.Zone
	return &zoned
}

func converting(call *function.Call, newConverter cast.Maker, to *column.Type) (function.Overload, error) {
	convert, err := newConverter(call.Type(0), to, call.Session.Settings)
	return function.Overload{
		Result: to, KeepsForms: true, Monotonic: keepsOrder(call.Type(0), to),
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			return convert(a, args[0])
		},
	}, err
}

// keepsOrder reports whether no value wraps around on its way from one type to the other.
func keepsOrder(from, to *column.Type) bool {
	isTime := func(t *column.Type) bool { return t.IsDate() || t.IsDateTime() }
	switch {
	case from.Nullable && !to.Nullable:
		return false
	case from.Kind == to.Kind && (from.Kind == column.KindString || isTime(from)):
		return true
	case isTime(from) && isTime(to):
		return to.Kind == column.KindDateTime64 || to.Kind == column.KindDate32 || from.Kind == column.KindDateTime
	case !from.IsNumber() && !isTime(from), !to.IsNumber(), to.Kind == column.KindBool:
		return false
	}
	return to.IsFloat() || to.Kind == column.KindDecimal || cast.Holds(to, from)
}

// orDefault converts accurately, taking the argument at a position, if there is one, where that fails.
func orDefault(call *function.Call, to *column.Type, position int) (function.Overload, error) {
	if call.Has(position) && !call.Type(position).Plain().Equal(to.Plain()) {
		return function.Overload{}, fault.New(fault.BadArguments,
			"The default of function %s must be of type %s, not %s", call.Name, to, call.Type(position))
	}
	zero := column.Default(to, 1)
	if to.Kind == column.KindDate32 && call.Name != "accurateCastOrDefault" {
		zero = column.Of[int32](to, calendar.MinDate32)
	}
	convert, err := cast.NewOrNull(call.Type(0), to, call.Session.Settings)
	return function.Overload{
		Result: to, KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			out, err := convert(a, args[0])
			if err != nil {
				return nil, err
			}
			if out.Base().Nulls() == nil {
				return out, nil
			}
			fallback := zero.Repeat(0, rows)
			if position < len(args) {
				fallback = args[position]
			}
			return kit.Choose(a, to, [][]uint8{column.AnyNull(a, out)}, []*column.Vector{fallback, out}), nil
		},
	}, err
}
