package datetime

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	const syntax = "unit, start, end[, timezone]"
	family.AnyCase().Add("dateDiff date_diff timestampDiff timestamp_diff", syntax, "Counts the boundaries of a unit between two times.", bindDifference(false))
	family.AnyCase().Add("age", syntax, "Counts the whole units between two times.", bindDifference(true))
	family.Add("timeDiff", "start, end", "Counts the seconds between two times.", func(call *function.Call) (function.Overload, error) {
		return difference(call, 0, column.Second, false)
	})
}

var abbreviations = [...][]string{
	column.Nanosecond: {"ns"}, column.Microsecond: {"us", "u"}, column.Millisecond: {"ms"},
	column.Second: {"ss", "s"}, column.Minute: {"mi", "n"}, column.Hour: {"hh", "h"}, column.Day: {"dd", "d"},
	column.Week: {"wk", "ww"}, column.Month: {"mm", "m"}, column.Quarter: {"qq", "q"}, column.Year: {"yyyy", "yy"},
}

// unitOf returns the unit that the first argument names.
func unitOf(call *function.Call) (column.Unit, error) {
	name, err := call.ConstantString(0)
	if err != nil {
		return 0, err
	}
	name = strings.ToLower(name)
	for unit := column.Nanosecond; unit <= column.Year; unit++ {
		if strings.EqualFold(strings.TrimSuffix(name, "s"), unit.String()) || slices.Contains(abbreviations[unit], name) {
			return unit, nil
		}
	}
	return 0, fault.New(fault.BadArguments, "Function %s does not support the unit '%s'", call.Name, name)
}

// count returns running numbers of the units that values fall in.
func (c clock) count(a *column.Arena, v *column.Vector, unit column.Unit) (values []int64) {
	switch length := lengthOf(unit); {
	case unit > column.Week:
		return c.ofDays(func(days int64) int64 { return monthNumber(days) / length })(a, kit.Args{v})
	case unit == column.Week:
		return c.ofDays(weekNumber)(a, kit.Args{v})
	case unit == column.Day:
		return c.days(a, v)
	case unit < column.Second && !c.IsDate():
		values = widen(a, v)
		rescale(values, c.Scale, scaleOf(unit))
		return values
	}
	values = c.seconds(a, v)
	switch unit {
	case column.Hour:
		offset := c.zone.Offset(0)
		each(values, func(t int64) int64 { return calendar.FloorDiv(t-offset, hour) })
	case column.Minute:
		each(values, func(t int64) int64 { return calendar.FloorDiv(t, minute) })
	default:
		rescale(values, 0, scaleOf(unit))
	}
	return values
}

// progress returns numbers that order values by how far into their unit they are.
func (c clock) progress(a *column.Arena, v *column.Vector, unit column.Unit) []int64 {
	values, nanos, length := c.locals(a, v), c.nanos(a, v), lengthOf(unit)
	for i, local := range values {
		days := calendar.DayOf(local)
		switch {
		case unit > column.Week:
			local = (monthNumber(days)%length*31+dayOfMonth(days))*day + floorMod(local, day)
		case unit == column.Week:
			local -= startOfWeek(days, mondayFirst) * day
		case unit == column.Day:
			local = floorMod(local, day)
		default:
			local = floorMod(local, length)
		}
		values[i] = local*1e9 + nanos[i]%calendar.TicksPerSecond(9-scaleOf(unit))
	}
	return values
}

func bindDifference(whole bool) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		unit, err := unitOf(call)
		if err != nil {
			return function.Overload{}, err
		}
		return difference(call, 1, unit, whole)
	}
}

func difference(call *function.Call, first int, unit column.Unit, whole bool) (function.Overload, error) {
	start, startErr := clockOf(call, first, first+2)
	end, endErr := clockOf(call, first+1, first+2)
	return wrapping(column.Int64, func(a *column.Arena, args kit.Args) []int64 {
		from, counts := start.count(a, args[first], unit), end.count(a, args[first+1], unit)
		for i := range counts {
			counts[i] -= from[i]
		}
		if !whole {
			return counts
		}
		from, to := start.progress(a, args[first], unit), end.progress(a, args[first+1], unit)
		for i, count := range counts {
			if sign := cmp.Compare(count, 0); cmp.Compare(from[i], to[i]) == sign {
				counts[i] -= int64(sign)
			}
		}
		return counts
	}), cmp.Or(startErr, endErr)
}
