package datetime

import (
	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const valueAndZone = "value[, timezone]"

func init() {
	const rises, cycles = true, false
	for _, p := range []struct {
		names, what string
		result      *column.Type
		rises       bool
		of          func(days int64) int64
	}{
		{"toYear YEAR", "the year", column.UInt16, rises, yearOf},
		{"toQuarter QUARTER", "the quarter, 1 to 4", column.UInt8, cycles, quarterOf},
		{"toMonth MONTH", "the month, 1 to 12", column.UInt8, cycles, monthOf},
		{"toDayOfMonth DAY DAYOFMONTH", "the day of the month, from 1", column.UInt8, cycles, dayOfMonth},
		{"toDayOfYear DAYOFYEAR", "the day of the year, from 1", column.UInt16, cycles, dayOfYear},
		{"toDaysInMonth", "the length of the month", column.UInt8, cycles, func(d int64) int64 { return dayOfMonth(lastOfMonth(d)) }},
		{"toISOYear", "the year of the ISO week", column.UInt16, rises, isoYear},
		{"toISOWeek", "the ISO week, 1 to 53", column.UInt8, cycles, isoWeek},
		{"toYYYYMM", "the year and month as one number", column.UInt32, rises, func(d int64) int64 { return yyyymmdd(d) / 100 }},
		{"toYYYYMMDD", "the date as one decimal number", column.UInt32, rises, yyyymmdd},
		{"toDaysSinceYearZero TO_DAYS", "the days since 0000-01-01", column.UInt32, rises, func(d int64) int64 { return d - calendar.MinDay }},
		{"toYearNumSinceEpoch", "the years since 1970", column.UInt16, rises, func(d int64) int64 { return yearOf(d) - 1970 }},
		{"toMonthNumSinceEpoch", "the months since 1970", column.UInt32, rises, func(d int64) int64 { return monthNumber(d) - 1970*12 }},
		{"toRelativeYearNum", "a running count of years", column.UInt16, rises, yearOf},
		{"toRelativeQuarterNum", "a running count of quarters", column.UInt32, rises, func(d int64) int64 { return monthNumber(d) / 3 }},
		{"toRelativeMonthNum", "a running count of months", column.UInt32, rises, func(d int64) int64 { return monthNumber(d) + 1 }},
		{"toRelativeWeekNum", "a running count of weeks", column.UInt32, rises, weekNumber},
		{"toRelativeDayNum", "a running count of days", column.UInt32, rises, func(d int64) int64 { return d }},
	} {
		family.AnyCase().Add(p.names, valueAndZone, "Returns "+p.what+".", func(call *function.Call) (function.Overload, error) {
			c, err := clockOf(call, 0, 1)
			if p.rises {
				return monotonic(saturating(p.result, c.ofDays(p.of)), true), err
			}
			return wrapping(p.result, c.ofDays(p.of)), err
		})
	}
	addClockPart("toHour HOUR", "the hour, 0 to 23", func(v []int64) { each(v, func(s int64) int64 { return floorMod(s, day) / hour }) })
	addClockPart("toMinute MINUTE", "the minute", func(v []int64) { each(v, func(s int64) int64 { return floorMod(s, hour) / minute }) })
	addClockPart("toSecond SECOND", "the second", func(v []int64) { each(v, func(s int64) int64 { return floorMod(s, minute) }) })
	addFraction("toMillisecond MILLISECOND", "milliseconds", column.UInt16, 3)
	addFraction("toMicrosecond", "microseconds", column.UInt32, 6)
	addFraction("toNanosecond", "nanoseconds", column.UInt32, 9)
	addRelative("toRelativeHourNum", "hours", column.Hour)
	addRelative("toRelativeMinuteNum", "minutes", column.Minute)
	addRelative("toRelativeSecondNum", "seconds", column.Second)
	family.Add("toYYYYMMDDhhmmss", valueAndZone, "Returns the date and time as one decimal number.", bindDigits)

	addByMode("toDayOfWeek DAYOFWEEK", "the day of the week: by mode 0 to 3, Monday is 1, Monday is 0, Sunday is 0, or Sunday is 1",
		column.UInt8, func(days, mode int64) int64 {
			return (int64(calendar.Weekday(days))-1+mode>>1&1)%7 + [...]int64{1, 0, 0, 1}[mode&3]
		})
	addByMode("toWeek week", "the week of the year, by one of MySQL's modes", column.UInt8, func(days, mode int64) int64 {
		return yearWeek(days, mode) % 100
	})
	addByMode("toYearWeek yearweek", "the year and the week as one number", column.UInt32, func(days, mode int64) int64 {
		return yearWeek(days, mode|weekOfItsYear)
	})
}

func addClockPart(names, what string, ofLocals func([]int64)) {
	family.AnyCase().Add(names, valueAndZone, "Returns "+what+".", func(call *function.Call) (function.Overload, error) {
		c, err := timeClockOf(call, 1)
		return wrapping(column.UInt8, func(a *column.Arena, args kit.Args) []int64 {
			values := c.locals(a, args[0])
			ofLocals(values)
			return values
		}), err
	})
}

func addFraction(names, what string, result *column.Type, scale int) {
	family.AnyCase().Add(names, valueAndZone, "Returns the "+what+" within the second.", func(call *function.Call) (function.Overload, error) {
		c, err := timeClockOf(call, 1)
		return wrapping(result, func(a *column.Arena, args kit.Args) []int64 {
			values := c.nanos(a, args[0])
			rescale(values, 9, scale)
			return values
		}), err
	})
}

func addRelative(name, what string, unit column.Unit) {
	family.Add(name, valueAndZone, "Returns a running count of "+what+".", func(call *function.Call) (function.Overload, error) {
		c, err := clockOf(call, 0, 1)
		count := func(a *column.Arena, args kit.Args) []int64 {
			values := c.count(a, args[0], unit)
			// ClickHouse's hours are UTC's where the zone allows, and else start a day early.
			if offset := c.zone.Offset(0); unit == column.Hour && offset%hour == 0 {
				each(values, func(hours int64) int64 { return hours + offset/hour })
			} else if unit == column.Hour {
				each(values, func(hours int64) int64 { return hours + 24 })
			}
			return values
		}
		return monotonic(saturating(column.UInt32, count), true), err
	})
}

func bindDigits(call *function.Call) (function.Overload, error) {
	c, err := clockOf(call, 0, 1)
	if err != nil {
		return function.Overload{}, err
	}
	_, neverRepeats := c.zone.Fixed()
	return monotonic(wrapping(column.UInt64, func(a *column.Arena, args kit.Args) []int64 {
		values := c.locals(a, args[0])
		each(values, func(local int64) int64 {
			s := floorMod(local, day)
			return yyyymmdd(calendar.DayOf(local))*1e6 + s/hour*10000 + s/minute%60*100 + s%60
		})
		return values
	}), neverRepeats), nil
}

const valueModeAndZone = "value[, mode[, timezone]]"

func addByMode(names, what string, result *column.Type, of func(days, mode int64) int64) {
	family.AnyCase().Add(names, valueModeAndZone, "Returns "+what+".", func(call *function.Call) (function.Overload, error) {
		c, coerce, err := clockOrText(call, 2)
		if err != nil {
			return function.Overload{}, err
		}
		mode, err := modeOf(call)
		overload := wrapping(result, c.ofDays(func(days int64) int64 { return of(days, mode) }))
		overload.Coerce = coerce
		return overload, err
	})
}

// clockOrText is clockOf for a first argument that may be text, which is read as a DateTime64(3).
func clockOrText(call *function.Call, zone int) (c clock, coerce []*column.Type, err error) {
	if !call.Type(0).IsString() {
		c, err = clockOf(call, 0, zone)
		return c, nil, err
	}
	c, err = clockFor(call, column.DateTime, zone)
	c.Type = c.dateTime64(3)
	return c, []*column.Type{c.Type}, err
}

func modeOf(call *function.Call) (int64, error) {
	if !call.Has(1) {
		return 0, nil
	}
	return call.ConstantInt(1)
}

func yyyymmdd(days int64) int64 {
	y, m, d := calendar.Civil(days)
	return int64(y*10000 + m*100 + d)
}

// monthNumber counts months from January of year 0.
func monthNumber(days int64) int64 {
	y, m, _ := calendar.Civil(days)
	return int64(y*12 + m - 1)
}

// firstOfMonth is the reverse of monthNumber.
func firstOfMonth(number int64) int64 {
	return calendar.Days(int(calendar.FloorDiv(number, 12)), int(floorMod(number, 12))+1, 1)
}

func yearOf(days int64) int64      { return calendar.FloorDiv(monthNumber(days), 12) }
func monthOf(days int64) int64     { return floorMod(monthNumber(days), 12) + 1 }
func quarterOf(days int64) int64   { return (monthOf(days) + 2) / 3 }
func dayOfMonth(days int64) int64  { return floorMod(yyyymmdd(days), 100) }
func dayOfYear(days int64) int64   { return days - firstOfMonth(12*yearOf(days)) + 1 }
func lastOfMonth(days int64) int64 { return firstOfMonth(monthNumber(days)+1) - 1 }
func weekNumber(days int64) int64  { return calendar.FloorDiv(days+3, 7) }

func isoYear(days int64) int64 {
	year, _ := calendar.ISOWeek(days)
	return int64(year)
}

func isoWeek(days int64) int64 {
	_, week := calendar.ISOWeek(days)
	return int64(week)
}

// The bits of a week mode.
const (
	mondayFirst   = 1
	weekOfItsYear = 2 // days before week 1 are in the last year's last week, not in week 0
	otherRule     = 4 // swaps the rules for week 1: it has four days of the year, or it is whole
	newYearsWeek  = 8 // week 1 is the one with January 1
)

// startOfWeek returns the Sunday or Monday on or before a day.
func startOfWeek(days, mode int64) int64 { return days - floorMod(days+4-mode&mondayFirst, 7) }

// yearWeek returns 100 times a week's year, plus its number.
func yearWeek(days, mode int64) int64 {
	// Week 1 is the one that holds this day of January.
	anchor := 7
	switch {
	case mode&newYearsWeek != 0:
		anchor, mode = 1, mode|weekOfItsYear
	case (mode&mondayFirst != 0) != (mode&otherRule != 0):
		anchor = 4
	}
	firstWeek := func(year int64) int64 { return startOfWeek(calendar.Days(int(year), 1, anchor), mode) }
	year := yearOf(days)
	if mode&weekOfItsYear != 0 {
		if days < firstWeek(year) {
			year--
		} else if days >= firstWeek(year+1) {
			year++
		}
	}
	return year*100 + (days-firstWeek(year)+7)/7
}
