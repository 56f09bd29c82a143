package datetime

import (
	"cmp"
	"time"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const (
	julianDayOf1970 = 40587
	snowflakeShift  = 22 // the bits of a Snowflake ID below its milliseconds
)

func init() {
	for suffix, failure := range map[string]kit.OnFailure{"": kit.Fail, "OrNull": kit.OrNull} {
		ending := map[kit.OnFailure]string{kit.Fail: ".", kit.OrNull: ", or NULL if there is none."}[failure]
		family.Add("toModifiedJulianDay"+suffix, "s", "Returns the Modified Julian Day of a YYYY-MM-DD date"+ending,
			kit.Fixed("s", kit.Attempt(column.Int32, failure, toJulianDay)))
		family.Add("fromModifiedJulianDay"+suffix, "n", "Returns the YYYY-MM-DD date of a Modified Julian Day"+ending,
			kit.Fixed("i", kit.Attempt(column.String, failure, fromJulianDay)))
	}
	for suffix, scale := range map[string]int{"": 0, "64": 3} {
		family.Add("snowflakeIDToDateTime"+suffix, "id[, epoch[, timezone]]", "Returns the time in a Snowflake ID; the epoch is in milliseconds.", bindFromSnowflake(scale))
		family.Add("dateTime"+suffix+"ToSnowflakeID", "time[, epoch]", "Returns the first Snowflake ID of a time; the epoch is in milliseconds.", bindToSnowflake)
	}
}

func toJulianDay(out *column.Builder, args kit.Args, row int) error {
	text := string(args[0].Bytes(row))
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		code := fault.CannotParseInputAssertionFailed
		if len(text) == len(time.DateOnly) && text[4] == '-' && text[7] == '-' {
			code = fault.CannotParseDate
		}
		return fault.New(code, "Cannot read %.40q as a YYYY-MM-DD date", text)
	}
	out.AppendInt64(date.Unix()/day + julianDayOf1970)
	return nil
}

func fromJulianDay(out *column.Builder, args kit.Args, row int) error {
	const first, last = -678941, 2973483
	n := kit.Int(args[0], row)
	if n < first || n > last {
		return fault.New(fault.CannotFormatDateTime, "Modified Julian Day %d is outside the years 0 to 9999", n)
	}
	out.EndString(time.Unix(int64(n-julianDayOf1970)*day, 0).UTC().AppendFormat(out.Buffer(), time.DateOnly))
	return nil
}

func bindFromSnowflake(scale int) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		c, err := clockFor(call, column.DateTime, 2)
		result, divisor := c.dateTime(), int64(1000)
		if scale > 0 {
			result, divisor = c.dateTime64(scale), 1
		}
		return kit.Build(result, func(out *column.Builder, args kit.Args, row int) error {
			out.AppendInt64((int64(args[0].Uint64(row)>>snowflakeShift) + int64(kit.IntOr(args, 1, row, 0))) / divisor)
			return nil
		}), cmp.Or(call.Require(column.UInt64.Equal, "a UInt64", 0), kit.Check(call, "iis"), err)
	}
}

func bindToSnowflake(call *function.Call) (function.Overload, error) {
	scale := call.Type(0).Scale
	return function.Overload{Result: column.UInt64, Kernel: func(a *column.Arena, args kit.Args, _ int) (*column.Vector, error) {
		values := widen(a, args[0])
		rescale(values, scale, 4)
		for row, tenths := range values {
			milliseconds := calendar.FloorDiv(tenths+5, 10)
			values[row] = (milliseconds - int64(kit.IntOr(args, 1, row, 0))) << snowflakeShift
		}
		return column.FromValues(column.UInt64, values), nil
	}}, cmp.Or(call.Require((*column.Type).IsDateTime, "a DateTime or a DateTime64", 0), kit.Check(call, ".i"))
}
