package datetime

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.AnyCase().Add("DATE", "x[, timezone]", "Is toDate.", func(call *function.Call) (function.Overload, error) { return kit.Delegate(call, "toDate") })
	family.AnyCase().Add("timestamp", "s[, time]", "Reads a DateTime64(6), and adds a time written as h:mm:ss.", bindTimestamp)
	family.Add("parseTimeDelta", "s", "Returns the seconds in text such as '1h 30min'.", kit.Fixed("s", kit.Build(column.Float64, parseTimeDelta)))
	kit.Family{Category: family.Category, Stability: function.Volatile}.Add("nowInBlock", "[timezone]", "Returns the time at which a batch is computed.",
		func(call *function.Call) (function.Overload, error) {
			c, err := clockFor(call, column.DateTime, 0)
			return function.Overload{Result: c.dateTime(), Kernel: func(_ *column.Arena, _ kit.Args, rows int) (*column.Vector, error) {
				return column.Of(c.dateTime(), uint32(time.Now().Unix())).Repeat(0, rows), nil
			}}, err
		})
}

var (
	clockTime = regexp.MustCompile(`^([-+]?)(\d{1,3}):(\d\d):(\d\d(?:\.\d+)?)$`)
	deltaTerm = regexp.MustCompile(`^ *(\d+(?:\.\d+)?) *([^-+,;: \d]+) *([-+,;:]?)`)
)

func bindTimestamp(call *function.Call) (function.Overload, error) {
	result := column.DateTime64Of(6, "")
	overload := kit.Build(result, func(out *column.Builder, args kit.Args, row int) error {
		var offset time.Duration
		if len(args) > 1 {
			text := args[1].Bytes(row)
			var err error
			if offset, err = time.ParseDuration(string(clockTime.ReplaceAll(text, []byte("${1}${2}h${3}m${4}s")))); err != nil || !clockTime.Match(text) {
				return fault.New(fault.CannotParseDateTime, "Cannot read %.40q as a time of the form h:mm:ss", text)
			}
		}
		out.AppendInt64(args[0].Int64(row) + offset.Microseconds())
		return nil
	})
	overload.Coerce = []*column.Type{result}
	return overload, kit.Check(call, "s")
}

var secondsIn = func() map[string]float64 {
	units := map[string]float64{}
	for names, seconds := range map[string]float64{
		"years year yr y": 365 * day, "months month mo": 30.5 * day, "weeks week w": 7 * day, "days day d": day,
		"hours hour hr h": hour, "minutes minute min m": minute, "seconds second sec s": 1,
		"milliseconds millisecond millisec ms": 1e-3, "microseconds microsecond microsec μs µs us": 1e-6, "nanoseconds nanosecond nanosec ns": 1e-9,
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = seconds
		}
	}
	return units
}()

func parseTimeDelta(out *column.Builder, args kit.Args, row int) error {
	text, total := args[0].Bytes(row), 0.0
	for rest, more := text, true; more; {
		term := deltaTerm.FindSubmatch(rest)
		if term == nil || secondsIn[string(term[2])] == 0 {
			return fault.New(fault.BadArguments, "Function parseTimeDelta expected a number and a unit at byte %d of %.80q", len(text)-len(rest)+1, text)
		}
		amount, _ := strconv.ParseFloat(string(term[1]), 64) // too many digits give infinity
		total, rest = total+amount*secondsIn[string(term[2])], rest[len(term[0]):]
		more = len(rest) > 0 || len(term[3]) > 0
	}
	column.Append(out, total)
	return nil
}
