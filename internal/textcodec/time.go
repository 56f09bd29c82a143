package textcodec

import (
	"bytes"
	"math"
	"strconv"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

const lenientHint = "; input_format_refuse_out_of_range = 0 stores another value instead"

var (
	errDate      = fault.New(fault.CannotParseDate, "it is not a date of the form YYYY-MM-DD")
	errTime      = fault.New(fault.CannotParseDateTime, "it is not a time of the form YYYY-MM-DD hh:mm:ss")
	errDateRange = fault.New(fault.CannotParseDate, "the type has no such date"+lenientHint)
	errTimeRange = fault.New(fault.CannotParseDateTime, "the type has no such time"+lenientHint)
	errAmbiguous = fault.New(fault.CannotParseDateTime, "the order of day and month is ambiguous; "+
		"set date_time_input_format to 'best_effort' for the day first, or to 'best_effort_us' for the month first")
)

// zoneOf panics with the error of an unknown zone, which fails the one query.
func (o *Options) zoneOf(t *column.Type) *calendar.Zone {
	name := t.Zone
	if name == "" {
		name = o.Zone
	}
	zone, err := calendar.Load(name)
	if err != nil {
		panic(fault.New(fault.BadArguments, "%w", err))
	}
	return zone
}

func (o *Options) timePrinter(t *column.Type) Printer {
	if t.IsDate() {
		return func(dst []byte, v *column.Vector, row int) []byte { return calendar.AppendDate(dst, v.Int64(row)) }
	}
	switch o.timeStyle {
	case "iso":
		return func(dst []byte, v *column.Vector, row int) []byte {
			separator := len(dst) + len("YYYY-MM-DD")
			dst = calendar.AppendDateTime64(dst, v.Int64(row), t.Scale, calendar.UTC)
			dst[separator] = 'T'
			return append(dst, 'Z')
		}
	case "unix_timestamp":
		return func(dst []byte, v *column.Vector, row int) []byte { return AppendDecimal(dst, v, row, true) }
	}
	zone := o.zoneOf(t)
	return func(dst []byte, v *column.Vector, row int) []byte {
		return calendar.AppendDateTime64(dst, v.Int64(row), t.Scale, zone)
	}
}

// isZeroDate reports whether text is MySQL's way to write no date.
func isZeroDate(text []byte) bool { return bytes.HasPrefix(text, []byte("0000-00-00")) }

func (o *Options) timeParser(t *column.Type) Parser {
	if t.IsDate() {
		return o.dateParser(t)
	}
	zone := o.zoneOf(t)
	return func(b *column.Builder, text []byte) (err error) {
		parsed, ok := calendar.ParseDateTime(text, zone)
		// Digits alone may be a timestamp or YYYYMMDD, which only the best effort tells apart.
		if !ok || parsed.Length < len(text) || o.BestEffort && len(text) == len("YYYYMMDD") {
			if parsed, err = o.guess(text, zone, errTime); err != nil {
				return err
			}
		}
		ticks, fits := parsed.Ticks(t.Scale)
		if t.Kind == column.KindDateTime {
			ticks = min(max(parsed.Seconds, 0), calendar.MaxDateTime)
			// The epoch on a clock east of Greenwich is a common way to write no time.
			fits = ticks == parsed.Seconds || zone.Local(parsed.Seconds) == 0
		} else if !fits {
			return errTimeRange
		}
		if o.Exact && (!fits || parsed.Impossible) && !isZeroDate(text) {
			return errTimeRange
		}
		b.AppendInt64(ticks)
		return nil
	}
}

func dayRange(t *column.Type) (first, last int64) {
	if t.Kind == column.KindDate32 {
		return calendar.MinDate32, calendar.MaxDate32
	}
	return 0, calendar.MaxDate
}

func (o *Options) dateParser(t *column.Type) Parser {
	first, last := dayRange(t)
	return func(b *column.Builder, text []byte) (err error) {
		parsed, ok := calendar.ParseDate(text)
		if !ok || parsed.Length < len(text) {
			// A number or a word alone would be taken for a timestamp, a year or a month.
			if bytes.IndexAny(text, "-/. ") < 1 {
				return errDate
			}
			if parsed, err = o.guess(text, calendar.UTC, errDate); err != nil {
				return err
			}
			if parsed.Seconds%calendar.SecondsPerDay != 0 {
				return errDate
			}
		}
		days := min(max(parsed.Days(), first), last)
		if o.Exact && (days != parsed.Days() || parsed.Impossible) && !isZeroDate(text) {
			return errDateRange
		}
		b.AppendInt64(days)
		return nil
	}
}

func (o *Options) guess(text []byte, zone *calendar.Zone, failure error) (calendar.Parsed, error) {
	if !o.BestEffort {
		return calendar.Parsed{}, failure
	}
	parsed, ok := calendar.BestEffort{Zone: zone, MonthFirst: o.monthFirst}.Parse(text)
	if !ok {
		if _, swapped := (calendar.BestEffort{Zone: zone, MonthFirst: !o.monthFirst}).Parse(text); swapped {
			return parsed, errAmbiguous
		}
		return parsed, failure
	}
	if parsed.Ambiguous && !o.dayOrderKnown {
		return parsed, errAmbiguous
	}
	return parsed, nil
}

// timestampParser reads a number without quotes. A whole one is the stored value: days, seconds or ticks.
func (o *Options) timestampParser(t *column.Type) Parser {
	first, last, outside := int64(math.MinInt64), int64(math.MaxInt64), errTimeRange
	if t.Kind == column.KindDateTime {
		first, last = 0, calendar.MaxDateTime
	} else if t.IsDate() {
		first, last = dayRange(t)
		outside = errDateRange
	}
	return func(b *column.Builder, text []byte) error {
		if t.Kind == column.KindDateTime64 && bytes.IndexByte(text, '.') >= 0 {
			var ticks [1]uint64
			if overflow, ok := parseDecimal(ticks[:], text, 19, t.Scale); overflow || !ok || (int64(ticks[0]) < 0) != (text[0] == '-') {
				return errTime
			}
			column.Append(b, ticks[0])
			return nil
		}
		value, err := strconv.ParseInt(column.AsString(text), 10, 64)
		if err != nil {
			return errNotText
		}
		if o.Exact && (value < first || value > last) {
			return outside
		}
		b.AppendInt64(min(max(value, first), last))
		return nil
	}
}
