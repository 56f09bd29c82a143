package calendar

import (
	"math"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones work on a machine that has none installed

	"github.com/eskerdb/esker/internal/fault"
)

// Zone is a time zone. It is immutable and safe for concurrent use.
type Zone struct {
	name    string
	periods []period // in order; the last never ends
	first   []uint16 // for each slot of the table, the period in force at its start
}

// period is a stretch of time with one offset.
type period struct {
	end    int64 // the first instant after it
	offset int64
}

// The table runs from before any zone's first change until 400 years after the last that
// follows no rule. Later instants repeat those 400 years.
const (
	tableStart    = -5364662400 // 1800
	cycleStart    = 4102444800  // 2100
	secondsPerEra = daysPerEra * SecondsPerDay
	tableEnd      = cycleStart + secondsPerEra
	slotBits      = 22 // 48 days
)

// UTC is the zone with no offset.
var UTC = &Zone{name: "UTC", periods: []period{{end: math.MaxInt64}}}

var zones sync.Map // by name

// Load returns the zone of an IANA name, or of one such as Fixed/UTC+03:00:00.
func Load(name string) (*Zone, error) {
	if name == UTC.name {
		return UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*Zone), nil
	}
	if offset, ok := fixedOffset(name); ok {
		return &Zone{name: name, periods: []period{{math.MaxInt64, offset}}}, nil
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || strings.Contains(name, "//") || strings.Contains(name, ".") {
		return nil, fault.New(fault.BadArguments, "Cannot load time zone %s", name)
	}
	zone, _ := zones.LoadOrStore(name, tabulate(name, location))
	return zone.(*Zone), nil
}

func fixedOffset(name string) (int64, bool) {
	text, ok := strings.CutPrefix(name, "Fixed/UTC")
	if !ok {
		return 0, false
	}
	parsed, err := time.Parse("-07:00:00", text)
	_, offset := parsed.Zone()
	return int64(offset), err == nil
}

func tabulate(name string, location *time.Location) *Zone {
	z := &Zone{name: name}
	for at := int64(tableStart); at < tableEnd; {
		instant := time.Unix(at, 0).In(location)
		_, offset := instant.Zone()
		switch _, end := instant.ZoneBounds(); {
		case end.IsZero():
			at = tableEnd
		case end.Unix() > at:
			at = end.Unix()
		default: // the last day of a leap year, which ZoneBounds leaves out
			at += SecondsPerDay
		}
		if n := len(z.periods); n > 0 && z.periods[n-1].offset == int64(offset) {
			z.periods = z.periods[:n-1]
		}
		z.periods = append(z.periods, period{at, int64(offset)})
	}
	z.periods[len(z.periods)-1].end = math.MaxInt64
	if len(z.periods) == 1 {
		return z
	}
	i := uint16(0)
	for at := int64(tableStart); at < tableEnd; at += 1 << slotBits {
		for at >= z.periods[i].end {
			i++
		}
		z.first = append(z.first, i)
	}
	return z
}

// Name returns the name that the zone was loaded by.
func (z *Zone) Name() string { return z.name }

// Fixed returns the zone's offset if it has only ever had one.
func (z *Zone) Fixed() (offset int64, ok bool) { return z.periods[0].offset, z.first == nil }

// Offset returns the seconds by which the zone is ahead of UTC at an instant.
func (z *Zone) Offset(unix int64) int64 {
	if z.first == nil {
		return z.periods[0].offset
	}
	return z.lookUp(unix)
}

func (z *Zone) lookUp(unix int64) int64 {
	if unix >= tableEnd {
		unix = cycleStart + (unix-cycleStart)%secondsPerEra
	}
	i := z.first[(max(unix, tableStart)-tableStart)>>slotBits]
	for unix >= z.periods[i].end {
		i++
	}
	return z.periods[i].offset
}

// Local returns the local seconds of an instant.
func (z *Zone) Local(unix int64) int64 { return unix + z.Offset(unix) }

// Day returns the local date of an instant.
func (z *Zone) Day(unix int64) int64 { return DayOf(z.Local(unix)) }

// Unix returns the instant of local seconds. Where a change of offset repeats or skips the
// time, it takes the earlier of the two readings, as ClickHouse does.
func (z *Zone) Unix(local int64) int64 {
	if z.first == nil {
		return local - z.periods[0].offset
	}
	before, after := z.lookUp(local-SecondsPerDay), z.lookUp(local+SecondsPerDay)
	if before == after {
		return local - before
	}
	earlier, later := local-max(before, after), local-min(before, after)
	if z.Local(earlier) != local && z.Local(later) == local {
		return later
	}
	return earlier
}

// StartOfDay returns the first instant of a local date.
func (z *Zone) StartOfDay(days int64) int64 {
	midnight := days * SecondsPerDay
	unix := z.Unix(midnight)
	return unix + midnight - z.Local(unix) // a skipped midnight is at the end of the gap
}
