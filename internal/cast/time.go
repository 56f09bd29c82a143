package cast

import (
	"math"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// zone returns the zone of the first of the types that names one, or else the session's.
func (p policy) zone(types ...*column.Type) (*calendar.Zone, error) {
	for _, t := range types {
		if t.Zone != "" {
			return calendar.Load(t.Zone)
		}
	}
	return calendar.Load(settings.SessionTimezone.Get(p.settings))
}

// toTime converts to a date or a time. As in ClickHouse, one outside the target's range wraps
// around, and a number outside it is held to it.
func (p policy) toTime(from, to *column.Type) (step, error) {
	zone, err := p.zone(from, to)
	switch {
	case err != nil:
		return nil, err
	case from.IsDate() && to.IsDate():
		return p.toNumber(from, to), nil
	case from.IsDate():
		return chain(daysToSeconds(zone), column.Int64, p.toNumber(column.Int64, to)), nil
	case from.IsDateTime() && to.IsDate():
		return chain(secondsToDays(from, to, zone), column.Int32, p.toNumber(column.Int32, to)), nil
	case from.Kind == column.KindDateTime64 && to.Kind == column.KindDateTime:
		return chain(p.rescale(from, column.Int64), column.Int64, p.toNumber(column.Int64, to)), nil
	case from.IsDateTime() || from.Kind == column.KindDecimal && to.Kind == column.KindDateTime64:
		return p.toNumber(from, to), nil
	case from.Kind == column.KindDecimal:
		return nil, fault.New(fault.IllegalColumn, "Cannot convert %s to %s: convert it to an integer first", from, to)
	case from.IsFloat() && to.Kind == column.KindDateTime64:
		return floatsToTicks(to), nil
	}
	return p.numberToTime(to, zone), nil
}

func daysToSeconds(zone *calendar.Zone) step {
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[int64](a, column.Int64, v.Len())
		offset, fixed := zone.Fixed()
		for i, day := range integers(a, v) {
			if dst[i] = day*calendar.SecondsPerDay - offset; !fixed {
				dst[i] = zone.StartOfDay(day)
			}
		}
		return out, nil
	}
}

func secondsToDays(from, to *column.Type, zone *calendar.Zone) step {
	offset, fixed := zone.Fixed()
	perSecond := calendar.TicksPerSecond(from.Scale)
	first := int64(math.MinInt32)
	if from.Kind == column.KindDateTime && to.Kind == column.KindDate { // west of Greenwich, the first hours are in 1969
		first = 0
	}
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[int32](a, column.Int32, v.Len())
		if from.Kind == column.KindDateTime && fixed && offset == 0 {
			for i, seconds := range column.Values[uint32](v) {
				dst[i] = int32(seconds / calendar.SecondsPerDay)
			}
			return out, nil
		}
		for i, seconds := range integers(a, v) {
			if perSecond > 1 {
				seconds = calendar.FloorDiv(seconds, perSecond)
			}
			dst[i] = int32(max(zone.Day(seconds), first))
		}
		return out, nil
	}
}

// secondsRange returns the whole seconds that a DateTime64 holds.
func secondsRange(t *column.Type) (first, last int64) {
	most := math.MaxInt64 / calendar.TicksPerSecond(t.Scale)
	return max(calendar.MinSecond, -most), min(calendar.MaxSecond, most)
}

func floatsToTicks(to *column.Type) step {
	first, last := secondsRange(to)
	perSecond := float64(calendar.TicksPerSecond(to.Scale))
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[int64](a, to, v.Len())
		for i, seconds := range floats(a, v) {
			if math.IsNaN(seconds) {
				return nil, fault.New(fault.DecimalOverflow, "Cannot convert nan to %s", to)
			}
			dst[i] = int64(min(max(seconds, float64(first)), float64(last)) * perSecond)
		}
		return out, nil
	}
}

// numberToTime reads a number as seconds, or as days if the target is a date that reaches so far.
func (p policy) numberToTime(to *column.Type, zone *calendar.Zone) step {
	first, last, lastDay := int64(0), int64(calendar.MaxDateTime), int64(calendar.MaxDate)
	switch to.Kind {
	case column.KindDate32:
		first, last, lastDay = calendar.MinDate32, (calendar.MaxDate32+1)*calendar.SecondsPerDay-1, calendar.MaxDate32
	case column.KindDateTime64:
		first, last = secondsRange(to)
	}
	perSecond, isDate := calendar.TicksPerSecond(to.Scale), to.IsDate()
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[int64](a, column.Int64, v.Len())
		failed := column.Alloc[uint8](a, v.Len())
		for i, number := range saturated(a, v) {
			held := min(max(number, first), last)
			if dst[i], failed[i] = held*perSecond, column.Flag(held != number); isDate && held > lastDay {
				dst[i] = min(zone.Day(held), lastDay)
			}
		}
		if !p.accurate {
			failed = nil
		}
		return p.outOfRange(fault.CannotConvertType, v, Numbers(a, out, to), failed)
	}
}

// saturated returns numbers as int64s, where those of a magnitude beyond any time's stay beyond it.
func saturated(a *column.Arena, v *column.Vector) []int64 {
	if Holds(column.Int64, v.Type) {
		return integers(a, v)
	}
	const far = 1 << 53
	held := column.AllocZeroed[int64](a, v.Len())
	for i, number := range floats(a, v) {
		if !math.IsNaN(number) {
			held[i] = int64(min(max(number, -far), far))
		}
	}
	return held
}

// unitLengths holds nanoseconds for the units up to a week, and months for the longer ones.
var unitLengths = [...]int64{
	column.Nanosecond: 1, column.Microsecond: 1e3, column.Millisecond: 1e6, column.Second: 1e9,
	column.Minute: 60e9, column.Hour: 3600e9, column.Day: 86400e9, column.Week: 7 * 86400e9,
	column.Month: 1, column.Quarter: 3, column.Year: 12,
}

// UnitSeconds returns the length of a unit of up to a week.
func UnitSeconds(unit column.Unit) float64 { return float64(unitLengths[unit]) / 1e9 }

func (p policy) toInterval(from, to *column.Type) (step, error) {
	if from.Kind != column.KindInterval {
		return p.toNumber(from, to), nil
	}
	if commonInterval([]*column.Type{from, to}) == nil {
		return nil, fault.New(fault.CannotConvertType, "Cannot convert %s to %s: months vary in length", from, to)
	}
	source, target := unitLengths[from.Unit], unitLengths[to.Unit]
	times, over := max(source/target, 1), max(target/source, 1)
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[int64](a, to, v.Len())
		for i, count := range column.Values[int64](v) {
			dst[i] = count * times / over
		}
		return out, nil
	}, nil
}
