// Package datetime registers the functions on dates and times.
//
// A kernel widens its argument to int64 (see [clock]), transforms the numbers in a few tight
// passes, and narrows them to the result's type, so one loop serves all four date types.
package datetime

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

var family = kit.Family{Category: "Dates and times"}

const (
	minute = 60
	hour   = 3600
	day    = calendar.SecondsPerDay
)

// clock reads the values of a date or time argument in a zone.
type clock struct {
	*column.Type
	zone     *calendar.Zone
	zoneName string // for the result's type: empty if it is the session's
}

// clockOf returns the clock of an argument, in the zone that another names, if that was given.
func clockOf(call *function.Call, value, zone int) (clock, error) {
	t := call.Type(value)
	if !t.IsDate() && !t.IsDateTime() {
		return clock{}, call.IllegalType(value, "a date or a time")
	}
	return clockFor(call, t, zone)
}

// timeClockOf is clockOf for a first argument that must have a time of day.
func timeClockOf(call *function.Call, zone int) (clock, error) {
	if !call.Type(0).IsDateTime() {
		return clock{}, call.IllegalType(0, "a DateTime or a DateTime64")
	}
	return clockOf(call, 0, zone)
}

func clockFor(call *function.Call, t *column.Type, zone int) (c clock, err error) {
	c.Type, c.zoneName = t, t.Zone
	if call.Has(zone) {
		if c.zoneName, err = call.ConstantString(zone); err != nil {
			return c, err
		}
	}
	c.zone, err = calendar.Load(call.Zone(c.dateTime()))
	return c, err
}

func (c clock) dateTime() *column.Type { return column.DateTimeOf(c.zoneName) }

func (c clock) dateTime64(scale int) *column.Type { return column.DateTime64Of(scale, c.zoneName) }

// isWide reports whether the type reaches before 1970.
func (c clock) isWide() bool { return c.Kind == column.KindDate32 || c.Kind == column.KindDateTime64 }

// seconds returns the instants, without fractions. A date's is its start.
func (c clock) seconds(a *column.Arena, v *column.Vector) []int64 {
	values := widen(a, v)
	if c.IsDate() {
		mapDays(a, values, c.zone.StartOfDay)
	}
	rescale(values, c.Scale, 0)
	return values
}

// locals returns the local seconds.
func (c clock) locals(a *column.Arena, v *column.Vector) []int64 {
	values := widen(a, v)
	if c.IsDate() {
		each(values, func(days int64) int64 { return days * day })
		return values
	}
	rescale(values, c.Scale, 0)
	if offset, fixed := c.zone.Fixed(); !fixed {
		each(values, c.zone.Local)
	} else if offset != 0 {
		each(values, func(unix int64) int64 { return unix + offset })
	}
	return values
}

// days returns the local dates.
func (c clock) days(a *column.Arena, v *column.Vector) []int64 {
	switch {
	case c.IsDate():
		return widen(a, v)
	case c.Kind == column.KindDateTime && c.zone == calendar.UTC:
		values := column.Alloc[int64](a, v.Len())
		for i, unix := range column.Values[uint32](v.Flatten(a)) {
			values[i] = int64(unix / day)
		}
		return values
	}
	values := c.locals(a, v)
	each(values, func(local int64) int64 { return min(max(calendar.DayOf(local), calendar.MinDay), calendar.MaxDay) })
	return values
}

// nanos returns the fractions of a second.
func (c clock) nanos(a *column.Arena, v *column.Vector) []int64 {
	values, unit := widen(a, v), calendar.TicksPerSecond(c.Scale)
	factor := 1e9 / unit
	each(values, func(ticks int64) int64 { return floorMod(ticks, unit) * factor })
	return values
}

// each is small enough to inline, and a function literal with it.
func each(values []int64, f func(int64) int64) {
	for i, value := range values {
		values[i] = f(value)
	}
}

// mapDays is each for days. A batch mostly spans few, so f runs once for each and the rows look it up.
func mapDays(a *column.Arena, days []int64, f func(int64) int64) {
	first, last := slices.Min(days), slices.Max(days)
	if last-first >= int64(len(days)) {
		each(days, f)
		return
	}
	table := column.Alloc[int64](a, int(last-first+1))
	for i := range table {
		table[i] = f(first + int64(i))
	}
	each(days, func(days int64) int64 { return table[days-first] })
}

func floorMod(a, b int64) int64 {
	r := a % b
	return r + b&(r>>63)
}

func floorTo(a, b int64) int64 { return a - floorMod(a, b) }

// rescale converts ticks from one scale to another, rounding down.
func rescale(values []int64, from, to int) {
	switch {
	case from < to:
		factor := calendar.TicksPerSecond(to - from)
		each(values, func(ticks int64) int64 { return ticks * factor })
	case from-to == 3:
		each(values, func(ticks int64) int64 { return calendar.FloorDiv(ticks, 1000) })
	case from > to:
		divisor := calendar.TicksPerSecond(from - to)
		each(values, func(ticks int64) int64 { return calendar.FloorDiv(ticks, divisor) })
	}
}

// widen returns a copy of any number's values, which the caller may change.
func widen(a *column.Arena, v *column.Vector) []int64 {
	values := column.Alloc[int64](a, v.Len())
	switch layout := v.Type.Layout(); {
	case v.IsConstant():
		value := v.Int64(0)
		each(values, func(int64) int64 { return value })
	case layout == column.U16:
		convert(values, column.Values[uint16](v))
	case layout == column.U32:
		convert(values, column.Values[uint32](v))
	case layout == column.I32:
		convert(values, column.Values[int32](v))
	case layout == column.I64 || layout == column.U64:
		copy(values, column.Values[int64](v))
	default:
		for i := range values {
			values[i] = v.Int64(i)
		}
	}
	return values
}

func convert[To, From column.Integer](dst []To, src []From) []To {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
	return dst
}

// narrow returns values as a type, wrapping around.
func narrow(a *column.Arena, t *column.Type, values []int64) *column.Vector {
	switch t.Width() {
	case 1:
		return column.FromValues(t, convert(column.Alloc[uint8](a, len(values)), values))
	case 2:
		return column.FromValues(t, convert(column.Alloc[uint16](a, len(values)), values))
	case 4:
		return column.FromValues(t, convert(column.Alloc[uint32](a, len(values)), values))
	}
	return column.FromValues(t, values)
}

// rangeOf returns the least and the greatest value of a type.
func rangeOf(t *column.Type) (least, greatest int64) {
	switch t.Layout() {
	case column.U16:
		return 0, math.MaxUint16
	case column.U32:
		return 0, math.MaxUint32
	default:
		return math.MinInt64, math.MaxInt64
	}
}

// numbers computes a function's values, before they are narrowed.
type numbers func(a *column.Arena, args kit.Args) []int64

// wrapping returns the overload whose values wrap around at the ends of the result's range.
func wrapping(result *column.Type, compute numbers) function.Overload {
	kernel := func(a *column.Arena, args kit.Args, _ int) (*column.Vector, error) {
		return narrow(a, result, compute(a, args)), nil
	}
	return function.Overload{Result: result, Kernel: kernel, KeepsConstants: true}
}

// saturating returns the overload whose values stop at the ends of the result's range.
func saturating(result *column.Type, compute numbers) function.Overload {
	least, greatest := rangeOf(result)
	return wrapping(result, func(a *column.Arena, args kit.Args) []int64 {
		values := compute(a, args)
		each(values, func(value int64) int64 { return min(max(value, least), greatest) })
		return values
	})
}

func monotonic(overload function.Overload, is bool) function.Overload {
	overload.Monotonic = is
	return overload
}

// ofDays returns the numbers that a function gives for the first argument's dates.
func (c clock) ofDays(f func(days int64) int64) numbers {
	return func(a *column.Arena, args kit.Args) []int64 {
		days := c.days(a, args[0])
		mapDays(a, days, f)
		return days
	}
}
