package datetime

import (
	"slices"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	current := family.AnyCase()
	current.Stability = function.PerStatement
	current.Add("now current_timestamp localtimestamp", "[timezone]", "Returns the time at which the statement began.", bindNow)
	current.Add("UTCTimestamp UTC_timestamp", "", "Is now('UTC').", func(call *function.Call) (function.Overload, error) {
		return function.Overload{Constant: column.Of(column.DateTimeOf("UTC"), uint32(call.Session.Now.Unix()))}, nil
	})
	current.Add("now64", "[scale[, timezone]]", "Is now() with a fraction, of 3 digits unless given.", bindNow64)
	current.Add("today curdate current_date", "", "Returns the date on which the statement began.", bindToday(0))
	current.Add("yesterday", "", "Returns the day before today().", bindToday(-1))
	current.Add("timezone", "", "Returns the session's time zone.", func(call *function.Call) (function.Overload, error) {
		return function.Overload{Constant: column.OfStrings(call.Zone(column.DateTime))}, nil
	})
	family.Add("serverTimezone serverTimeZone", "", "Returns the server's time zone, which is UTC.",
		kit.Fixed(".", function.Overload{Constant: column.OfStrings(calendar.UTC.Name())}))
	family.Add("timezoneOf timeZoneOf", "value", "Returns the zone of a time.", func(call *function.Call) (function.Overload, error) {
		_, err := timeClockOf(call, 1)
		return function.Overload{Constant: column.OfStrings(call.Zone(call.Type(0)))}, err
	})
	family.Add("toTimezone toTimeZone", "value, timezone", "Returns the same instant in another zone.", bindToZone)
	family.Add("timezoneOffset timeZoneOffset", valueAndZone, "Returns the seconds by which a time's zone is ahead of UTC.",
		bindOnSeconds(func(c clock) (*column.Type, func(int64) int64) { return column.Int32, c.zone.Offset }))
	family.Add("toTimeWithFixedDate", valueAndZone, "Moves a time to 1970-01-02.", bindOnSeconds(func(c clock) (*column.Type, func(int64) int64) {
		return c.dateTime(), func(t int64) int64 { return c.zone.Unix(day + floorMod(c.zone.Local(t), day)) }
	}))
	family.AnyCase().Add("toUTCTimestamp to_utc_timestamp", "value, timezone", "Subtracts a zone's offset from a time.", bindOffset(-1))
	family.AnyCase().Add("fromUTCTimestamp from_utc_timestamp", "value, timezone", "Adds a zone's offset to a time.", bindOffset(1))

	family.Add("toUnixTimestamp", valueAndZone, "Returns the seconds since 1970.", bindToUnix)
	for i, suffix := range []string{"Second", "Milli", "Micro", "Nano"} {
		what := []string{"", "milli", "micro", "nano"}[i] + "seconds since 1970"
		family.Add("toUnixTimestamp64"+suffix, "value", "Returns a DateTime64 as "+what+".", bindToTicks(3*i))
		family.Add("fromUnixTimestamp64"+suffix, "n[, timezone]", "Returns the DateTime64 of "+what+".", bindFromTicks(3*i))
	}
}

func bindNow(call *function.Call) (function.Overload, error) {
	c, err := clockFor(call, column.DateTime, 0)
	return function.Overload{Constant: column.Of(c.dateTime(), uint32(call.Session.Now.Unix()))}, err
}

// scaleArgument returns the scale that an argument gives, or 3 if it is left out.
func scaleArgument(call *function.Call, i int) (int, error) {
	if !call.Has(i) {
		return 3, nil
	}
	scale, err := call.ConstantInt(i)
	if scale < 0 || scale > 9 {
		return 0, fault.New(fault.ArgumentOutOfBound, "The scale in function %s must be 0 to 9, not %d", call.Name, scale)
	}
	return int(scale), err
}

func bindNow64(call *function.Call) (function.Overload, error) {
	scale, err := scaleArgument(call, 0)
	if err != nil {
		return function.Overload{}, err
	}
	c, err := clockFor(call, column.DateTime, 1)
	ticks := call.Session.Now.UnixNano() / calendar.TicksPerSecond(9-scale)
	return function.Overload{Constant: column.Of(c.dateTime64(scale), ticks)}, err
}

func bindToday(days int64) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := clockFor(call, column.Date, 0)
		if err != nil {
			return function.Overload{}, err
		}
		return function.Overload{Constant: column.Of(column.Date, uint16(c.zone.Day(call.Session.Now.Unix())+days))}, nil
	}
}

// unchanged returns the overload that gives its first argument's memory another type.
func unchanged(result *column.Type) function.Overload {
	kernel := func(_ *column.Arena, args kit.Args, _ int) (*column.Vector, error) { return args[0], nil }
	return function.Overload{Result: result, Kernel: kernel, KeepsForms: true, Monotonic: true}
}

func bindToZone(call *function.Call) (function.Overload, error) {
	c, err := timeClockOf(call, 1)
	if err != nil {
		return function.Overload{}, err
	}
	return unchanged(c.shiftedType(column.Second)), nil
}

func bindOnSeconds(choose func(clock) (*column.Type, func(int64) int64)) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := timeClockOf(call, 1)
		if err != nil {
			return function.Overload{}, err
		}
		result, f := choose(c)
		return wrapping(result, func(a *column.Arena, args kit.Args) []int64 {
			values := c.seconds(a, args[0])
			each(values, f)
			return values
		}), nil
	}
}

func bindOffset(sign int64) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := timeClockOf(call, 1)
		return saturating(call.Type(0), func(a *column.Arena, args kit.Args) []int64 {
			values, unit := widen(a, args[0]), calendar.TicksPerSecond(c.Scale)
			each(values, func(t int64) int64 { return t + sign*c.zone.Offset(calendar.FloorDiv(t, unit))*unit })
			return values
		}), err
	}
}

func bindToUnix(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	if t.IsNumber() {
		return kit.Delegate(call, "toUInt32")
	}
	c, coerce, err := clockOrText(call, 1)
	switch {
	case err != nil:
		return function.Overload{}, err
	case coerce != nil:
		overload := monotonic(unchanged(column.UInt32), false)
		overload.Coerce = []*column.Type{c.dateTime()}
		return overload, nil
	case t.Kind == column.KindDateTime:
		return unchanged(column.UInt32), nil
	case t.IsDate():
		c.zone = calendar.UTC
	}
	kernel := func(a *column.Arena, args kit.Args, _ int) (*column.Vector, error) {
		seconds := c.seconds(a, args[0])
		if slices.Min(seconds) < 0 || slices.Max(seconds) > calendar.MaxDateTime {
			return nil, fault.New(fault.DecimalOverflow, "Function toUnixTimestamp takes times from 1970 to 2106; use toUnixTimestamp64Second")
		}
		return narrow(a, column.UInt32, seconds), nil
	}
	return function.Overload{Result: column.UInt32, Kernel: kernel, KeepsConstants: true, Monotonic: true}, nil
}

func bindToTicks(scale int) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		t := call.Type(0)
		if t.Kind != column.KindDateTime64 {
			return function.Overload{}, call.IllegalType(0, "a DateTime64")
		}
		return monotonic(wrapping(column.Int64, func(a *column.Arena, args kit.Args) []int64 {
			values, divisor := widen(a, args[0]), calendar.TicksPerSecond(max(t.Scale-scale, 0))
			rescale(values, min(t.Scale, scale), scale)
			if divisor > 1 {
				each(values, func(ticks int64) int64 { return ticks / divisor })
			}
			return values
		}), scale <= max(t.Scale, 6)), nil
	}
}

func bindFromTicks(scale int) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		if err := kit.Check(call, "is"); err != nil {
			return function.Overload{}, err
		}
		c, err := clockFor(call, column.DateTime, 1)
		return monotonic(wrapping(c.dateTime64(scale), widened), fitsInt64(call.Type(0))), err
	}
}

func widened(a *column.Arena, args kit.Args) []int64 { return widen(a, args[0]) }

func fitsInt64(t *column.Type) bool { return t.Width() < 8 || t.Kind == column.KindInt64 }
