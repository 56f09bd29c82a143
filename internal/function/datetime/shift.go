package datetime

import (
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	for unit := column.Nanosecond; unit <= column.Year; unit++ {
		plural := unit.String() + "s"
		family.Add("add"+plural, "value, n[, timezone]", "Adds "+strings.ToLower(plural)+".", bindShift(unit, 1))
		family.Add("subtract"+plural, "value, n[, timezone]", "Subtracts "+strings.ToLower(plural)+".", bindShift(unit, -1))
	}
	family.AnyCase().Add("addDate", "value, interval", "Adds an interval.", bindInterval("plus"))
	family.AnyCase().Add("subDate", "value, interval", "Subtracts an interval.", bindInterval("minus"))
}

func bindInterval(operator string) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		if call.Type(1).Kind != column.KindInterval {
			return function.Overload{}, call.IllegalType(1, "an interval")
		}
		return kit.Delegate(call, operator)
	}
}

// shiftedType returns the type that can hold a value moved by a unit.
func (c clock) shiftedType(unit column.Unit) *column.Type {
	switch {
	case c.IsDate() && unit >= column.Day:
		return c.Type
	case c.Kind == column.KindDate32:
		return c.dateTime64(3)
	case c.Kind == column.KindDateTime64 || unit < column.Second:
		return c.dateTime64(max(c.Scale, scaleOf(unit)))
	}
	return c.dateTime()
}

func bindShift(unit column.Unit, sign int64) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, coerce, err := clockOrText(call, 2)
		switch amount := call.Type(1); {
		case err != nil:
			return function.Overload{}, err
		case !amount.IsInteger() && !amount.IsFloat() && amount.Kind != column.KindInterval:
			return function.Overload{}, call.IllegalType(1, "a number")
		case c.IsDate() && (unit < column.Second || call.Has(2)):
			return function.Overload{}, call.IllegalType(0, "a DateTime or a DateTime64")
		}
		result := clock{Type: c.shiftedType(unit), zone: c.zone}
		overload := wrapping(result.Type, func(a *column.Arena, args kit.Args) []int64 {
			var values []int64
			if c.IsDate() && !result.IsDate() {
				values = c.seconds(a, args[0])
			} else {
				values = widen(a, args[0])
			}
			rescale(values, c.Scale, result.Scale)
			result.shift(values, widen(a, args[1]), unit, sign*lengthOf(unit))
			return values
		})
		overload.Coerce, overload.Monotonic = coerce, coerce == nil && result.keepsOrder(unit, call.Arguments[1].Constant)
		return overload, nil
	}
}

// keepsOrder reports whether a shift by a constant can neither wrap around nor swap two values.
// Months swap times of day at their ends, and days do where the zone repeats an hour.
func (c clock) keepsOrder(unit column.Unit, amount *column.Vector) bool {
	const farFromTheEnds = 100_000
	_, fixed := c.zone.Fixed()
	return amount != nil && amount.Int64(0)/farFromTheEnds == 0 && c.isWide() && c.Scale <= 6 &&
		(c.IsDate() || unit < column.Day || unit <= column.Week && fixed)
}

// shift adds to each value its amount times a length, which is in the terms of [lengthOf].
func (c clock) shift(values, amounts []int64, unit column.Unit, length int64) {
	amounts = amounts[:len(values)]
	perSecond := calendar.TicksPerSecond(c.Scale)
	_, fixed := c.zone.Fixed()
	switch {
	case unit > column.Week:
		least, _ := rangeOf(c.Type)
		for i, value := range values {
			values[i] = max(c.addMonths(value, amounts[i]*length), least)
		}
		return
	case c.IsDate():
	case unit < column.Day:
		length *= perSecond / calendar.TicksPerSecond(scaleOf(unit))
	case fixed:
		length *= day * perSecond
	default:
		for i, value := range values {
			unix := calendar.FloorDiv(value, perSecond)
			values[i] += (c.zone.Unix(c.zone.Local(unix)+amounts[i]*length*day) - unix) * perSecond
		}
		return
	}
	for i, amount := range amounts {
		values[i] += amount * length
	}
}

// dayOf returns the local date of one value.
func (c clock) dayOf(value int64) int64 {
	if c.IsDate() {
		return value
	}
	return c.zone.Day(calendar.FloorDiv(value, calendar.TicksPerSecond(c.Scale)))
}

func (c clock) addMonths(value, months int64) int64 {
	if c.IsDate() {
		return calendar.AddMonths(value, months)
	}
	perSecond := calendar.TicksPerSecond(c.Scale)
	unix := calendar.FloorDiv(value, perSecond)
	local := c.zone.Local(unix)
	moved := calendar.AddMonths(calendar.DayOf(local), months)*day + floorMod(local, day)
	return value + (c.zone.Unix(moved)-unix)*perSecond
}
