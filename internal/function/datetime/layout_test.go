package datetime

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func TestPrintedTimesReadBack(t *testing.T) {
	zone, _ := calendar.Load("Asia/Kolkata")
	c, random := clock{Type: column.DateTime, zone: zone}, rand.New(rand.NewPCG(1, 2))
	for format, compile := range map[string]compiler{
		"%F %T": percentLayout, "%W %e %M %Y %r:%s %z": percentLayout, "%G-%V-%u %T": percentLayout,
		"yyyy-DDD'T'kk:m:s": jodaLayout, "E, d MMM y K:mm:ss a": jodaLayout,
	} {
		l, err := compile(format)
		if err != nil {
			t.Fatal(err)
		}
		for range 1000 {
			unix := random.Uint32()
			text, _ := c.printing(0, l).Kernel(nil, kit.Args{column.Of(column.DateTime, unix)}, 1)
			if p, ok := l.parse(text.Bytes(0), zone); !ok || p.Seconds != int64(unix) {
				t.Fatalf("%d prints as %q by %q, which reads as %d", unix, text.Bytes(0), format, p.Seconds)
			}
		}
	}
}

func TestPrintingByStepsAgreesWithEachRow(t *testing.T) {
	zone, _ := calendar.Load("Australia/Lord_Howe")
	c, random := clock{Type: column.DateTime, zone: zone}, rand.New(rand.NewPCG(5, 6))
	for format, span := range map[string]uint32{"%Y-%m": 1e7, "%W %p": 1e5, "%F %H": 1e5, "%R": 9000, "%T": 100, "%d %z": 1e5} {
		l, _ := percentLayout(format)
		times := make([]uint32, 4000)
		for i := range times {
			times[i] = 1712415600 - span/2 + random.Uint32N(span) // around a change of the clocks by half an hour
		}
		kernel := c.printing(0, l).Kernel
		all, _ := kernel(nil, kit.Args{column.Of(column.DateTime, times...)}, len(times))
		for row, unix := range times {
			if one, _ := kernel(nil, kit.Args{column.Of(column.DateTime, unix)}, 1); string(one.Bytes(0)) != string(all.Bytes(row)) {
				t.Fatalf("%d by %q is %q alone and %q among others", unix, format, one.Bytes(0), all.Bytes(row))
			}
		}
		if all.IsCoded() != (l.step() > 0) {
			t.Errorf("%q: coded is %v", format, all.IsCoded())
		}
	}
}

func TestDayTableAgreesWithEachDay(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, span := range []int64{1, 100, 100000} {
		days, want := make([]int64, 500), make([]int64, 500)
		for i := range days {
			days[i] = random.Int64N(span) - 50
			want[i] = yyyymmdd(days[i])
		}
		mapDays(nil, days, yyyymmdd)
		for i := range days {
			if days[i] != want[i] {
				t.Fatalf("row %d over %d days = %d, want %d", i, span, days[i], want[i])
			}
		}
	}
}

func TestSlotsAreBoundedAtTheEndsOfTheRange(t *testing.T) {
	start := column.Of(column.DateTime64Of(0, ""), int64(math.MaxInt64))
	for duration, wantErr := range map[int64]bool{5: false, -1: true, math.MaxInt64: true} {
		bound, err := function.Bind(&function.Session{}, "timeSlots", function.Argument{Type: start.Type}, function.Argument{Type: column.Int64})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := bound.Run(nil, kit.Args{start, column.Of(column.Int64, duration)}, 1); (err != nil) != wantErr {
			t.Errorf("slots over %d seconds: %v", duration, err)
		}
	}
}

func FuzzLayouts(f *testing.F) {
	f.Add("%F %T.%f%z", []byte("2024-02-29 08:07:06.123+0100"))
	f.Add("d MMM yy 'at' h a", []byte("1 Feb 24 at 3 PM"))
	f.Fuzz(func(t *testing.T, format string, text []byte) {
		for _, compile := range []compiler{percentLayout, jodaLayout} {
			l, _ := compile(format)
			if p, ok := l.parse(text, calendar.UTC); ok && (p.Nanos < 0 || p.Nanos >= 1e9) {
				t.Fatalf("%q by %q = %+v", text, format, p)
			}
		}
	})
}
