package datetime

import (
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// fields is a year, a month, a day, an hour, a minute and a second.
type fields [6]int64

func init() {
	for suffix, t := range map[string]*column.Type{"": column.Date, "32": column.Date32} {
		family.AnyCase().Add("makeDate"+suffix, "year, month[, day]",
			"Returns the "+t.String()+" of a year, a month and a day, or of a year and a day in it.", bindMakeDate(t))
		family.Add("YYYYMMDDToDate"+suffix, "n", "Returns the "+t.String()+" that a number such as 20240229 spells.",
			kit.Fixed("n", wrapping(t, mapped(func(n int64) int64 { return dateOf(t, fields{n / 1e4, n / 100 % 100, n % 100}) }))))
	}
	sinceYearZero := mapped(func(n int64) int64 { return n + calendar.MinDay })
	family.AnyCase().Add("fromDaysSinceYearZero FROM_DAYS", "n", "Returns the Date so many days after 0000-01-01.", kit.Fixed("i", wrapping(column.Date, sinceYearZero)))
	family.Add("fromDaysSinceYearZero32", "n", "Returns the Date32 so many days after 0000-01-01.", kit.Fixed("i", wrapping(column.Date32, sinceYearZero)))

	const six = "year, month, day, hour, minute, second"
	family.Add("makeDateTime", six+"[, timezone]", "Returns the DateTime of its parts.", bindMakeTime(6, 6, fieldsOfArguments))
	family.Add("makeDateTime64", six+"[, fraction[, scale[, timezone]]]", "Returns the DateTime64 of its parts.", bindMakeTime(7, 8, fieldsOfArguments))
	family.Add("YYYYMMDDhhmmssToDateTime", "n[, timezone]", "Returns the DateTime that a number spells.", bindMakeTime(1, 1, fieldsOfDigits))
	family.Add("YYYYMMDDhhmmssToDateTime64", "n[, scale[, timezone]]", "Returns the DateTime64 that a number spells.", bindMakeTime(1, 2, fieldsOfDigits))
	for i, name := range []string{"Year", "Month", "Day", "Hour", "Minute", "Second"} {
		family.Add("change"+name, "value, n", "Sets the "+strings.ToLower(name)+".", bindChange(i))
	}
}

func mapped(f func(int64) int64) numbers {
	return func(a *column.Arena, args kit.Args) []int64 {
		values := widen(a, args[0])
		each(values, f)
		return values
	}
}

func (f fields) hasDate() bool {
	return f[0] >= 0 && f[0] <= 9999 && f[1] >= 1 && f[1] <= 12 && f[2] >= 1 && f[2] <= 31
}

// hasClock reports whether no part of the time is negative or above its limit.
func (f fields) hasClock(hours, others int64) bool {
	return f[3]|f[4]|f[5] >= 0 && f[3] <= hours && f[4] <= others && f[5] <= others
}

func (f fields) days() int64 { return calendar.Days(int(f[0]), int(f[1]), int(f[2])) }

func (f fields) local() int64 { return f.days()*day + f[3]*hour + f[4]*minute + f[5] }

func fieldsOf(local int64) fields {
	y, m, d := calendar.Civil(calendar.DayOf(local))
	s := floorMod(local, day)
	return fields{int64(y), int64(m), int64(d), s / hour, s / minute % 60, s % 60}
}

// dayRange returns the first and last days of a type.
func dayRange(t *column.Type) (first, last int64) {
	if t.Kind == column.KindDate {
		return 0, calendar.MaxDate
	}
	return calendar.MinDate32, calendar.MaxDate32
}

// dateOf returns a day, or 0 if the type has no such day.
func dateOf(t *column.Type, f fields) int64 {
	if first, last := dayRange(t); f.hasDate() && f.days() >= first && f.days() <= last {
		return f.days()
	}
	return 0
}

func bindMakeDate(t *column.Type) kit.Binder {
	return kit.Fixed("n", wrapping(t, func(a *column.Arena, args kit.Args) []int64 {
		values := widen(a, args[0])
		for row, year := range values {
			f := fields{year, args[1].Int64(row), args[len(args)-1].Int64(row)}
			if len(args) == 2 && f[1] >= 1 && f[1] <= 365 {
				f = fieldsOf(fields{year, 1, f[1]}.local())
			}
			values[row] = dateOf(t, f)
		}
		return values
	}))
}

func fieldsOfArguments(args kit.Args, row, _ int) (f fields, fraction int64) {
	for i := range f {
		f[i] = args[i].Int64(row)
	}
	if len(args) > len(f) && !args[len(f)].Type.IsString() {
		fraction = args[len(f)].Int64(row)
	}
	return f, fraction
}

func fieldsOfDigits(args kit.Args, row, scale int) (f fields, fraction int64) {
	n, unit := args[0].Int64(row), float64(calendar.TicksPerSecond(scale))
	if args[0].Type.IsFloat() {
		fraction = int64((args[0].Float64(row)-float64(n))*unit + 0.5)
	}
	return fields{n / 1e10, n / 1e8 % 100, n / 1e6 % 100, n / 1e4 % 100, n / 100 % 100, n % 100}, fraction
}

// bindMakeTime binds a function of some numbers, then a scale unless the zone comes next, then a zone.
func bindMakeTime(count, zone int, read func(args kit.Args, row, scale int) (fields, int64)) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		for i := range min(count, len(call.Arguments)) {
			if !call.Type(i).IsInteger() && !call.Type(i).IsFloat() {
				return function.Overload{}, call.IllegalType(i, "an integer or a float")
			}
		}
		c, err := clockFor(call, column.DateTime, zone)
		result, least, greatest := c.dateTime(), int64(0), int64(calendar.MaxDateTime)
		if err == nil && zone > count {
			var scale int
			scale, err = scaleArgument(call, count)
			result, least, greatest = c.dateTime64(scale), calendar.MinDate32*day, (calendar.MaxDate32+1)*day-1
		}
		unit := calendar.TicksPerSecond(result.Scale)
		return wrapping(result, func(a *column.Arena, args kit.Args) []int64 {
			values := column.Alloc[int64](a, args[0].Len())
			for row := range values {
				f, fraction := read(args, row, result.Scale)
				if values[row] = least * unit; f.hasDate() && f.hasClock(99, 99) && c.zone.Unix(f.local()) >= least {
					values[row] = min(c.zone.Unix(f.local()), greatest)*unit + min(max(fraction, 0), unit-1)
				}
			}
			return values
		}), err
	}
}

func bindChange(field int) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := clockOf(call, 0, 2)
		if err != nil {
			return function.Overload{}, err
		}
		result := c.Type
		if field > 2 {
			result = c.shiftedType(column.Second)
		}
		unit := calendar.TicksPerSecond(result.Scale)
		return saturating(result, func(a *column.Arena, args kit.Args) []int64 {
			values, nanos := c.locals(a, args[0]), c.nanos(a, args[0])
			for row, local := range values {
				f := fieldsOf(local)
				if f[field] = args[1].Int64(row); !f.hasDate() || !f.hasClock(23, 59) {
					f, nanos[row] = fields{1900, 1, 1}, 0
				}
				if first, last := dayRange(result); result.IsDate() {
					values[row] = min(max(f.days(), first), last)
				} else {
					values[row] = c.zone.Unix(f.local())*unit + nanos[row]/(1e9/unit)
				}
			}
			return values
		}), kit.Check(call, "ti")
	}
}
