package datetime

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

type compiler func(format string) (layout, error)

func init() {
	const formatted, fromUnix = "value, format[, timezone]", "n[, format[, timezone]]"
	family.AnyCase().Add("formatDateTime DATE_FORMAT", formatted, "Prints a time by a format in MySQL's style, such as %Y-%m-%d.", bindFormat(percentLayout))
	family.Add("formatDateTimeInJodaSyntax", formatted, "Prints a time by a format in Joda-Time's style, such as yyyy-MM-dd.", bindFormat(jodaLayout))
	family.AnyCase().Add("fromUnixTimestamp FROM_UNIXTIME", fromUnix, "Returns the DateTime of seconds since 1970, or prints it as formatDateTime does.", bindFromUnix(percentLayout))
	family.Add("fromUnixTimestampInJodaSyntax", fromUnix, "Is fromUnixTimestamp with a format in Joda-Time's style.", bindFromUnix(jodaLayout))
	family.AnyCase().Add("dateName", "part, value[, timezone]", "Returns a part of a time as text, with names for month and weekday.", bindDateName)
	family.AnyCase().Add("monthName", "value", "Returns the month's English name.", func(call *function.Call) (function.Overload, error) {
		c, err := clockOf(call, 0, 1)
		return c.printing(0, layout{{field: monthName}}), err
	})
}

func layoutOf(call *function.Call, compile compiler) (layout, error) {
	format, err := call.ConstantString(1)
	if err != nil {
		return nil, err
	}
	return compile(format)
}

func bindFormat(compile compiler) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := clockOf(call, 0, 2)
		if err != nil {
			return function.Overload{}, err
		}
		l, err := layoutOf(call, compile)
		return c.printing(0, l), err
	}
}

func bindFromUnix(compile compiler) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		switch {
		case !call.Has(1):
			return monotonic(saturating(column.DateTime, widened), fitsInt64(call.Type(0))), kit.Check(call, "i")
		case !call.Type(0).IsInteger():
			return bindFormat(compile)(call)
		}
		c, err := clockFor(call, column.DateTime, 2)
		if err != nil {
			return function.Overload{}, err
		}
		l, err := layoutOf(call, compile)
		return c.printing(0, l), err
	}
}

var namedParts = map[string]field{
	"year": fieldYear, "quarter": quarter, "month": monthName, "week": fieldISOWeek, "dayofyear": yearDay,
	"day": fieldDay, "weekday": weekdayName, "hour": fieldHour, "minute": fieldMinute, "second": fieldSecond,
}

func bindDateName(call *function.Call) (function.Overload, error) {
	name, err := call.ConstantString(0)
	if err != nil {
		return function.Overload{}, err
	}
	part, ok := namedParts[strings.ToLower(name)]
	if !ok {
		return function.Overload{}, fault.New(fault.BadArguments, "Function dateName does not support the part '%s'", name)
	}
	if part >= fieldHour && part <= fieldSecond && call.Type(1).IsDate() {
		return function.Overload{}, call.IllegalType(1, "a DateTime or a DateTime64")
	}
	c, err := clockOf(call, 1, 2)
	return c.printing(1, layout{{field: part}}), err
}

// moment is a time taken apart.
type moment struct {
	fields
	days, nanos, offset int64
	zone                *calendar.Zone
}

// printing returns the overload that prints an argument.
func (c clock) printing(argument int, l layout) function.Overload {
	step := l.step()
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		seconds := c.seconds(a, args[argument])
		if coded := c.printSteps(a, l, step, seconds); coded != nil {
			return coded, nil
		}
		out, nanos := column.NewBuilder(a, column.String, rows), c.nanos(a, args[argument])
		for row, unix := range seconds {
			m := moment{nanos: nanos[row], offset: c.zone.Offset(unix), zone: c.zone}
			m.print(out, l, printable(unix+m.offset))
		}
		return out.Vector(), nil
	}
	return function.Overload{Result: column.String, Kernel: kernel, KeepsConstants: true}
}

func printable(local int64) int64 { return min(max(local, calendar.MinSecond), calendar.MaxSecond) }

// step returns for how many seconds of local time a layout's text stays the same, or 0 if it shows more than that time.
func (l layout) step() int64 {
	step := int64(calendar.SecondsPerDay)
	for _, it := range l {
		switch it.field {
		case fraction, zoneOffset:
			return 0
		case fieldSecond:
			step = 1
		case fieldMinute:
			step = min(step, minute)
		case fieldHour, hour1To12, hour0To11, hour1To24, halfOfDay:
			step = min(step, 60*minute)
		}
	}
	return step
}

// printSteps prints each step from the earliest time to the latest once. It returns nil unless they are far fewer than the times.
func (c clock) printSteps(a *column.Arena, l layout, step int64, seconds []int64) *column.Vector {
	if step == 0 || len(seconds) == 0 {
		return nil
	}
	locals := column.Alloc[int64](a, len(seconds))
	for row, unix := range seconds {
		locals[row] = printable(c.zone.Local(unix))
	}
	first := calendar.FloorDiv(slices.Min(locals), step) * step
	count := (slices.Max(locals)-first)/step + 1
	if count > int64(len(seconds)/2) {
		return nil
	}
	texts, codes := column.NewBuilder(a, column.String, int(count)), column.Alloc[uint32](a, len(seconds))
	for i := range count {
		(&moment{zone: c.zone}).print(texts, l, first+i*step)
	}
	for row, local := range locals {
		codes[row] = uint32(uint64(local-first) / uint64(step))
	}
	return column.FromCodes(texts.Vector(), codes)
}

func (m *moment) print(out *column.Builder, l layout, local int64) {
	m.fields, m.days = fieldsOf(local), calendar.DayOf(local)
	text := out.Buffer()
	for i := range l {
		text = m.append(text, &l[i])
	}
	out.EndString(text)
}

func (m *moment) append(dst []byte, it *item) []byte {
	var name string
	switch it.field {
	case literal:
		return append(dst, it.text...)
	case fraction:
		digits := min(it.width, 9)
		dst = calendar.AppendPadded(dst, uint64(m.nanos/calendar.TicksPerSecond(9-digits)), digits)
		return append(dst, strings.Repeat("0", it.width-digits)...)
	case zoneOffset:
		minutes := max(m.offset, -m.offset) / minute
		return calendar.AppendPadded(append(dst, "+-"[column.Flag(m.offset < 0)]), uint64(minutes/60*100+minutes%60), 4)
	case zoneName:
		name = m.zone.Name()
	case halfOfDay:
		name = [...]string{"AM", "PM"}[m.fields[3]/12]
	case monthName:
		name = calendar.MonthName(int(m.fields[1]))
	case weekdayName:
		name = calendar.WeekdayName(calendar.Weekday(m.days))
	default:
		return calendar.AppendPadded(dst, uint64(max(m.number(it.field), 0)), it.width)
	}
	if it.width > 0 {
		name = name[:it.width]
	}
	return append(dst, name...)
}

func (m *moment) number(f field) int64 {
	switch f {
	case shortYear:
		return m.fields[0] % 100
	case century:
		return m.fields[0] / 100
	case fieldISOYear:
		return isoYear(m.days)
	case shortISOYear:
		return isoYear(m.days) % 100
	case fieldISOWeek:
		return isoWeek(m.days)
	case quarter:
		return quarterOf(m.days)
	case yearDay:
		return dayOfYear(m.days)
	case weekday:
		return int64(calendar.Weekday(m.days))
	case weekdayFromSunday:
		return int64(calendar.Weekday(m.days) % 7)
	case hour1To12:
		return (m.fields[3]+11)%12 + 1
	case hour0To11:
		return m.fields[3] % 12
	case hour1To24:
		return (m.fields[3]+23)%24 + 1
	default:
		return m.fields[f-fieldYear]
	}
}
