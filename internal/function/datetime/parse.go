package datetime

import (
	"bytes"
	"math"
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	const byFormat = "s[, format[, timezone]]"
	aliases := [...]string{" TO_UNIXTIME", "", " str_to_date"}
	for failure, suffix := range []string{kit.Fail: "", kit.OrDefault: "OrZero", kit.OrNull: "OrNull"} {
		on := kit.OnFailure(failure)
		family.AnyCase().Add("parseDateTime"+suffix+aliases[on], byFormat, on.Describe("Reads a DateTime by a format in MySQL's style"),
			bindParse(on, percentLayout, "%F %T", false))
		family.Add("parseDateTime64"+suffix, byFormat, on.Describe("Reads a DateTime64 by a format in MySQL's style"),
			bindParse(on, percentLayout, "%F %T.%f", true))
		family.Add("parseDateTimeInJodaSyntax"+suffix, byFormat, on.Describe("Reads a DateTime by a format in Joda-Time's style"),
			bindParse(on, jodaLayout, "yyyy-MM-dd HH:mm:ss", false))
		family.Add("parseDateTime64InJodaSyntax"+suffix, byFormat, on.Describe("Reads a DateTime64 by a format in Joda-Time's style"),
			bindParse(on, jodaLayout, "yyyy-MM-dd HH:mm:ss", true))

		const anyForm, scaled = "Reads a time in almost any form, ", "s[, scale][, timezone]"
		family.Add("parseDateTime32BestEffort"+suffix, "s[, timezone]", on.Describe(anyForm+"as a DateTime"), bindBestEffort(on, false, false))
		for region, order := range map[string]string{"": "day first", "US": "month first"} {
			family.Add("parseDateTimeBestEffort"+region+suffix, scaled, on.Describe(anyForm+order), bindBestEffort(on, region != "", false))
			family.Add("parseDateTime64BestEffort"+region+suffix, scaled, on.Describe(anyForm+order+", as a DateTime64"), bindBestEffort(on, region != "", true))
		}
	}
}

// parsing returns the overload that reads its first argument. Wanted ends the sentence of an error.
func parsing(on kit.OnFailure, t *column.Type, wanted string, parse func(text []byte) (calendar.Parsed, bool)) function.Overload {
	least, greatest := rangeOf(t)
	return kit.Build(on.Result(t), func(out *column.Builder, args kit.Args, row int) error {
		p, ok := parse(args[0].Bytes(row))
		ticks, fits := p.Ticks(t.Scale)
		switch {
		case ok && fits:
			out.AppendInt64(min(max(ticks, least), greatest))
		case on == kit.Fail:
			return fault.New(fault.CannotParseDateTime, "Cannot read %.100q as a %s %s", args[0].Bytes(row), t, wanted)
		default:
			out.AppendDefault()
		}
		return nil
	})
}

func bindBestEffort(on kit.OnFailure, monthFirst, wide bool) kit.Binder {
	return func(call *function.Call) (_ function.Overload, err error) {
		if !call.Type(0).IsString() {
			return function.Overload{}, call.IllegalType(0, "a string")
		}
		scale, zone := 0, 1
		if wide || call.Has(1) && !call.Type(1).IsString() {
			zone = 2
			if scale, err = scaleArgument(call, 1); err != nil {
				return function.Overload{}, err
			}
		}
		c, err := clockFor(call, column.DateTime, zone)
		result := c.dateTime()
		if wide || scale > 0 {
			result = c.dateTime64(scale)
		}
		reader := calendar.BestEffort{Zone: c.zone, MonthFirst: monthFirst, Now: call.Session.Now.Unix()}
		return parsing(on, result, "in any known form", reader.Parse), err
	}
}

func bindParse(on kit.OnFailure, compile compiler, format string, wide bool) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := clockFor(call, column.DateTime, 2)
		format := format
		if err == nil && call.Has(1) {
			format, err = call.ConstantString(1)
		}
		if err != nil {
			return function.Overload{}, err
		}
		l, err := compile(format)
		if err != nil {
			return function.Overload{}, err
		}
		result := column.DateTimeOf(c.zone.Name())
		if wide {
			result = column.DateTime64Of(l.scale(strings.Contains(format, "%")), c.zone.Name())
		}
		return parsing(on, result, "in the format '"+format+"'", func(text []byte) (calendar.Parsed, bool) {
			p, ok := l.parse(text, c.zone)
			return p, ok && (wide || p.Seconds >= 0 && p.Seconds <= math.MaxUint32)
		}), kit.Check(call, "s")
	}
}

// scale returns the digits of fraction that a layout reads.
func (l layout) scale(mysql bool) int {
	for _, it := range l {
		if it.field == fraction {
			return min(it.width, 9)
		}
	}
	return 6 * int(column.Flag(mysql))
}

// reading is the fields read so far.
type reading struct {
	rest  []byte
	zone  *calendar.Zone
	value [zoneName]int64
	has   [zoneName]bool
}

func (l layout) parse(text []byte, zone *calendar.Zone) (calendar.Parsed, bool) {
	r := reading{rest: text, zone: zone}
	r.value[fieldYear], r.value[fieldMonth], r.value[fieldDay], r.value[fieldISOWeek], r.value[weekday] = 1970, 1, 1, 1, 1
	for i := range l {
		if !r.read(&l[i]) {
			return calendar.Parsed{}, false
		}
	}
	days, exists := r.days()
	clock := fields{1970, 1, 1, r.value[fieldHour], r.value[fieldMinute], r.value[fieldSecond]}
	if r.has[hour0To11] {
		clock[3] = r.value[hour0To11] + 12*r.value[halfOfDay]
	}
	p := calendar.Parsed{Seconds: days*day + clock.local(), Nanos: int32(r.value[fraction])}
	if r.has[zoneOffset] {
		p.Seconds -= r.value[zoneOffset]
	} else {
		p.Seconds = r.zone.Unix(p.Seconds)
	}
	return p, exists && clock.hasClock(23, 59) && len(r.rest) == 0
}

func (r *reading) days() (int64, bool) {
	year := r.value[fieldYear]
	switch {
	case year > 9999:
		return 0, false
	case r.has[yearDay]:
		days := calendar.Days(int(year), 1, 1) + r.value[yearDay] - 1
		return days, yearOf(days) == year
	case !r.has[fieldDay] && (r.has[fieldISOWeek] || r.has[fieldISOYear]):
		week := r.value[fieldISOWeek]
		days := startOfWeek(calendar.Days(int(year), 1, 4), mondayFirst) + 7*(week-1) + r.value[weekday] - 1
		return days, week >= 1 && week <= 53
	}
	date := fields{year, r.value[fieldMonth], r.value[fieldDay]}
	return date.days(), calendar.Exists(int(year), int(date[1]), int(date[2]))
}

func (r *reading) set(f field, value int64) { r.value[f], r.has[f] = value, true }

func (r *reading) read(it *item) (ok bool) {
	switch it.field {
	case literal:
		r.rest, ok = bytes.CutPrefix(r.rest, []byte(it.text))
		return ok
	case monthName:
		return r.name(fieldMonth, 12, it.width, calendar.MonthName)
	case weekdayName:
		return r.name(weekday, 7, it.width, calendar.WeekdayName)
	case halfOfDay:
		ok = r.name(halfOfDay, 2, 0, func(i int) string { return [...]string{"AM", "PM"}[i-1] })
		r.value[halfOfDay]--
		return ok
	case zoneOffset:
		return r.offset()
	case zoneName:
		zone, err := calendar.Load(string(r.rest))
		r.zone, r.rest = zone, nil
		return err == nil
	default:
		return r.number(it)
	}
}

func (r *reading) name(f field, count, width int, nameOf func(int) string) bool {
	for i := 1; i <= count; i++ {
		name := nameOf(i)
		if width > 0 {
			name = name[:width]
		}
		if len(r.rest) >= len(name) && strings.EqualFold(column.AsString(r.rest[:len(name)]), name) {
			r.rest = r.rest[len(name):]
			r.set(f, int64(i))
			return true
		}
	}
	return false
}

func (r *reading) digits(most int) (n int64, count int) {
	for ; count < min(most, 9, len(r.rest)) && r.rest[count]-'0' <= 9; count++ {
		n = n*10 + int64(r.rest[count]-'0')
	}
	r.rest = r.rest[count:]
	return n, count
}

func (r *reading) offset() bool {
	if len(r.rest) == 0 || r.rest[0] != '+' && r.rest[0] != '-' {
		return false
	}
	sign := 1 - 2*int64(column.Flag(r.rest[0] == '-'))
	r.rest = r.rest[1:]
	hours, hourDigits := r.digits(2)
	r.rest = bytes.TrimPrefix(r.rest, []byte(":"))
	minutes, minuteDigits := r.digits(2)
	r.set(zoneOffset, sign*(hours*hour+minutes*minute))
	return hourDigits+minuteDigits == 4
}

func (r *reading) number(it *item) bool {
	if it.field == fieldDay && it.width == 1 {
		r.rest = bytes.TrimPrefix(r.rest, []byte(" "))
	}
	n, count := r.digits(it.most)
	if it.exact && count < it.most {
		return false
	}
	r.set(it.field, n)
	switch it.field {
	case shortYear, shortISOYear:
		r.set(fieldYear, 1970+(n+30)%100)
	case century:
		r.set(fieldYear, n*100)
	case fieldISOYear:
		r.set(fieldYear, n)
	case weekdayFromSunday:
		r.set(weekday, (n+6)%7+1)
	case hour1To12:
		r.set(hour0To11, n%12)
		return count > 0 && n >= 1 && n <= 12
	case hour1To24:
		r.set(fieldHour, n%24)
		return count > 0 && n >= 1 && n <= 24
	case fraction:
		r.set(fraction, n*calendar.TicksPerSecond(9-count))
	default:
	}
	return count > 0
}
