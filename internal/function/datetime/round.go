package datetime

import (
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/settings"
)

var extendedResults = settings.Bool("enable_extended_results_for_datetime_functions", false,
	"toStartOfMonth and its kin give Date32 or DateTime64 for those types, and so reach before 1970.")

// interval is a count of a unit.
type interval struct {
	count int64
	unit  column.Unit
}

func init() {
	for name, step := range map[string]interval{
		"toStartOfYear": {1, column.Year}, "toStartOfQuarter": {1, column.Quarter}, "toStartOfMonth": {1, column.Month},
		"toMonday": {1, column.Week}, "toStartOfDay": {1, column.Day}, "toStartOfHour": {1, column.Hour},
		"timeSlot": {30, column.Minute}, "toStartOfFifteenMinutes": {15, column.Minute}, "toStartOfTenMinutes": {10, column.Minute},
		"toStartOfFiveMinutes toStartOfFiveMinute": {5, column.Minute}, "toStartOfMinute": {1, column.Minute},
	} {
		family.Add(name, valueAndZone, "Rounds down to the start of "+step.String()+".", func(call *function.Call) (function.Overload, error) {
			c, err := clockOf(call, 0, 1)
			if err != nil {
				return function.Overload{}, err
			}
			return c.roundDown(call, step, c.roundedType(step.unit, c.extends(call)))
		})
	}
	for unit := column.Nanosecond; unit <= column.Second; unit++ {
		step := interval{1, unit}
		family.Add("toStartOf"+unit.String(), valueAndZone, "Rounds a DateTime64 down to the start of "+step.String()+".",
			func(call *function.Call) (function.Overload, error) {
				c, err := clockOf(call, 0, 1)
				if err == nil && c.Kind != column.KindDateTime64 {
					err = call.IllegalType(0, "a DateTime64")
				}
				if err != nil {
					return function.Overload{}, err
				}
				return c.roundDown(call, step, c.dateTime64(max(c.Scale, scaleOf(unit))))
			})
	}
	addDayRounding("toStartOfISOYear", valueAndZone, "the first day of the ISO year", func(days, _ int64) int64 {
		return startOfWeek(calendar.Days(int(isoYear(days)), 1, 4), mondayFirst)
	})
	addDayRounding("toLastDayOfMonth LAST_DAY", valueAndZone, "the last day of the month", func(days, _ int64) int64 { return lastOfMonth(days) })
	addDayRounding("toStartOfWeek", valueModeAndZone, "the week's Sunday, or with an odd mode its Monday", startOfWeek)
	addDayRounding("toLastDayOfWeek", valueModeAndZone, "the week's Saturday, or with an odd mode its Sunday", func(days, mode int64) int64 {
		return startOfWeek(days, mode) + 6
	})
	family.AnyCase().Add("toStartOfInterval time_bucket date_bin", "value, interval[, origin][, timezone]",
		"Rounds down to a multiple of an interval.", bindStartOfInterval)
	family.AnyCase().Add("dateTrunc DATE_TRUNC", "unit, value[, timezone]", "Rounds down to the start of a unit.", bindTrunc)
	family.Add("timeSlots", "start, duration[, size]", "Returns the starts of the slots, of half an hour unless given, that a span touches.", bindSlots)
}

func (i interval) String() string {
	name := strings.ToLower(i.unit.String())
	if i.count == 1 {
		return "the " + name
	}
	return string(calendar.AppendPadded(nil, uint64(i.count), 1)) + " " + name + "s"
}

// scaleOf returns the digits of fraction that a unit needs.
func scaleOf(unit column.Unit) int { return 3 * max(int(column.Second)-int(unit), 0) }

// lengthOf returns a unit in the shortest of its kind: in ticks of its scale, in days or in months.
func lengthOf(unit column.Unit) int64 {
	return [...]int64{1, 1, 1, 1, minute, hour, 1, 7, 1, 3, 12}[unit]
}

func (c clock) extends(call *function.Call) bool {
	return c.isWide() && extendedResults.Get(call.Session.Settings)
}

// roundedType returns the type of a value rounded to a unit.
func (c clock) roundedType(unit column.Unit, wide bool) *column.Type {
	switch {
	case unit < column.Second:
		return c.dateTime64(scaleOf(unit))
	case unit > column.Day && wide:
		return column.Date32
	case unit > column.Day:
		return column.Date
	case wide && c.IsDate():
		return c.dateTime64(3)
	case wide:
		return c.dateTime64(c.Scale)
	}
	return c.dateTime()
}

func addDayRounding(names, syntax, what string, round func(days, mode int64) int64) {
	family.AnyCase().Add(names, syntax, "Returns "+what+".", func(call *function.Call) (function.Overload, error) {
		_, most := function.Arity(syntax)
		c, err := clockOf(call, 0, most-1)
		var mode int64
		if err == nil && syntax == valueModeAndZone {
			mode, err = modeOf(call)
		}
		if err != nil {
			return function.Overload{}, err
		}
		rounded := c.ofDays(func(days int64) int64 { return round(days, mode) })
		return monotonic(saturating(c.roundedType(column.Month, c.extends(call)), rounded), true), nil
	})
}

func (c clock) checkUnit(call *function.Call, unit column.Unit) error {
	if c.IsDate() && unit < column.Day || c.Kind == column.KindDateTime && unit < column.Second {
		return fault.New(fault.IllegalTypeOfArgument, "Function %s cannot round a %s to %s", call.Name, c.Type, interval{1, unit})
	}
	return nil
}

func (c clock) roundDown(call *function.Call, step interval, result *column.Type) (function.Overload, error) {
	length := step.count * lengthOf(step.unit)
	var round numbers
	switch {
	case step.unit > column.Week:
		epoch := int64(1900 * 12)
		if step.unit == column.Year {
			epoch = 0
		}
		round = c.ofDays(func(days int64) int64 { return firstOfMonth(epoch + floorTo(monthNumber(days)-epoch, length)) })
	case step.unit == column.Week:
		const monday = 4
		round = c.ofDays(func(days int64) int64 { return monday + floorTo(days-monday, length) })
	case step.unit == column.Day:
		unit := calendar.TicksPerSecond(result.Scale)
		round = c.ofDays(func(days int64) int64 { return c.zone.StartOfDay(floorTo(days, length)) * unit })
	default:
		round = func(a *column.Arena, args kit.Args) []int64 {
			values := widen(a, args[0])
			rescale(values, c.Scale, scaleOf(step.unit))
			c.roundTimes(values, step.unit, length)
			rescale(values, scaleOf(step.unit), result.Scale)
			return values
		}
	}
	return monotonic(saturating(result, round), true), c.checkUnit(call, step.unit)
}

// roundTimes counts hours on the wall clock from midnight, and shorter units from 1970.
func (c clock) roundTimes(values []int64, unit column.Unit, length int64) {
	switch {
	case length == minute:
		each(values, func(t int64) int64 { return floorTo(t, minute) })
	case unit == column.Second && c.zone.Offset(0)%hour != 0:
		each(values, func(t int64) int64 { return t - floorMod(c.zone.Local(t), day)%length })
	case unit != column.Hour:
		each(values, func(t int64) int64 { return floorTo(t, length) })
	case length == hour && c.zone == calendar.UTC:
		each(values, func(t int64) int64 { return floorTo(t, hour) })
	case length == hour:
		each(values, func(t int64) int64 { return t - floorMod(c.zone.Local(t), hour) })
	default:
		each(values, func(t int64) int64 {
			local := c.zone.Local(t)
			start := local - floorMod(local, day)%length
			unix := c.zone.Unix(start)
			return min(unix+start-c.zone.Local(unix), t) // a skipped start is at the end of the gap
		})
	}
}

func bindStartOfInterval(call *function.Call) (function.Overload, error) {
	hasOrigin, zone := call.Has(2) && !call.Type(2).IsString(), 2
	if hasOrigin {
		zone = 3
	}
	c, err := clockOf(call, 0, zone)
	switch {
	case err != nil:
		return function.Overload{}, err
	case call.Type(1).Kind != column.KindInterval:
		return function.Overload{}, call.IllegalType(1, "an interval")
	case !kit.AllConstant(call, 1):
		return function.Overload{}, fault.New(fault.IllegalColumn, "The interval and the origin of function %s must be constants", call.Name)
	}
	step := interval{call.Arguments[1].Constant.Int64(0), call.Type(1).Unit}
	if step.count <= 0 || step.count > 1<<50 {
		return function.Overload{}, fault.New(fault.ArgumentOutOfBound, "The interval of function %s must be positive and below 2^50", call.Name)
	}
	if hasOrigin {
		return c.roundFromOrigin(call, step)
	}
	return c.roundDown(call, step, c.roundedType(step.unit, c.extends(call)))
}

func (c clock) roundFromOrigin(call *function.Call, step interval) (function.Overload, error) {
	if call.Type(2).Kind != c.Kind {
		return function.Overload{}, fault.New(fault.BadArguments, "The origin of function %s must have the value's type, %s", call.Name, c.Type)
	}
	result := c.shiftedType(step.unit)
	origin := []int64{call.Arguments[2].Constant.Int64(0)}
	rescale(origin, call.Type(2).Scale, result.Scale)
	start, length := origin[0], step.count*lengthOf(step.unit)
	round := func(t int64) int64 { return t - (t-start)%length }
	switch perSecond := calendar.TicksPerSecond(result.Scale); {
	case step.unit > column.Week:
		in := clock{Type: result, zone: c.zone}
		round = func(t int64) int64 {
			months := floorTo(monthNumber(in.dayOf(t))-monthNumber(in.dayOf(start)), length)
			if in.addMonths(start, months) > t {
				months -= length
			}
			return in.addMonths(start, months)
		}
	case c.IsDate():
	case step.unit >= column.Day:
		length *= day * perSecond
	default:
		length *= perSecond / calendar.TicksPerSecond(scaleOf(step.unit))
	}
	kernel := func(a *column.Arena, args kit.Args, _ int) (*column.Vector, error) {
		values := widen(a, args[0])
		rescale(values, c.Scale, result.Scale)
		for i, t := range values {
			if t < start || length <= 0 {
				return nil, fault.New(fault.BadArguments, "The origin of function %s must not be after the value", call.Name)
			}
			values[i] = round(t)
		}
		return narrow(a, result, values), nil
	}
	return function.Overload{Result: result, Kernel: kernel, KeepsConstants: true}, c.checkUnit(call, step.unit)
}

func bindTrunc(call *function.Call) (function.Overload, error) {
	unit, err := unitOf(call)
	if err != nil {
		return function.Overload{}, err
	}
	c, err := clockOf(call, 1, 2)
	if err != nil {
		return function.Overload{}, err
	}
	result := c.roundedType(unit, c.isWide())
	if result.Kind == column.KindDateTime64 {
		result = c.dateTime64(scaleOf(unit))
	}
	overload, err := c.roundDown(call, interval{1, unit}, result)
	kernel := overload.Kernel
	overload.Kernel = func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		return kernel(a, args[1:], rows)
	}
	return overload, err
}

func bindSlots(call *function.Call) (function.Overload, error) {
	const maxSlots = 1 << 26 // in one batch
	t := call.Type(0)
	if !t.IsDateTime() {
		return function.Overload{}, call.IllegalType(0, "a DateTime or a DateTime64")
	}
	scale := 0
	for _, argument := range call.Arguments {
		scale = max(scale, argument.Type.Scale)
	}
	if t.Kind == column.KindDateTime64 {
		t = column.DateTime64Of(scale, t.Zone)
	}
	return kit.Build(column.ArrayOf(t), func(out *column.Builder, args kit.Args, row int) error {
			ticks := [3]int64{2: 30 * minute * calendar.TicksPerSecond(t.Scale)}
			for i, arg := range args {
				ticks[i] = arg.Int64(row) * calendar.TicksPerSecond(t.Scale-arg.Type.Scale)
			}
			start, duration, size := ticks[0], ticks[1], ticks[2]
			if size <= 0 || duration < 0 {
				return fault.New(fault.IllegalColumn, "Function timeSlots needs a positive size and a duration that is not negative")
			}
			further := uint64(floorMod(start, size)+duration) / uint64(size)
			if further >= uint64(maxSlots-out.Elems().Len()) {
				return fault.New(fault.TooLargeArraySize, "Function timeSlots may make at most %d slots for one batch", maxSlots)
			}
			for i := range int64(further) + 1 {
				out.Elems().AppendInt64(floorTo(start, size) + i*size)
			}
			out.EndList()
			return nil
		}), call.Require(func(n *column.Type) bool {
			return n.IsInteger() || n.Kind == column.KindDecimal && n.Scale <= min(t.Scale, 9)
		}, "a number of seconds", 1, 2)
}
