package calendar

import (
	"math/rand/v2"
	"testing"
	"time"
)

func mustLoad(t testing.TB, name string) *Zone {
	t.Helper()
	zone, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestEveryDayAgreesWithPackageTime(t *testing.T) {
	for days := int64(MinDay); days <= MaxDay; days += 3 {
		want := time.Unix(days*SecondsPerDay, 0).UTC()
		year, month, day := Civil(days)
		isoYear, week := ISOWeek(days)
		wantISOYear, wantWeek := want.ISOWeek()
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || Days(year, month, day) != days ||
			Weekday(days)%7 != int(want.Weekday()) || isoYear != wantISOYear || week != wantWeek || !Exists(year, month, day) {
			t.Fatalf("day %d is %d-%d-%d in week %d, want %v", days, year, month, day, week, want)
		}
	}
}

func TestZonesAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"UTC", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "Etc/GMT-3"} {
		zone := mustLoad(t, name)
		location, _ := time.LoadLocation(name)
		for i := range 20000 {
			unix := random.Int64N(1 << 32)
			if i%2 == 0 {
				unix = MinSecond + SecondsPerDay + random.Int64N(MaxSecond-MinSecond-2*SecondsPerDay)
			}
			text := AppendDateTime(nil, unix, zone)
			if want := time.Unix(unix, 0).In(location).Format(time.DateTime); string(text) != want {
				t.Fatalf("%d in %s is %s, want %s", unix, name, text, want)
			}
			if p, ok := ParseDateTime(text, zone); !ok || p.Seconds > unix || zone.Local(p.Seconds) != zone.Local(unix) {
				t.Fatalf("%s in %s reads as %d, want %d", text, name, p.Seconds, unix)
			}
		}
	}
	for _, name := range []string{"", "Local", "Nowhere/Town", "../etc/passwd", "Fixed/UTC+3"} {
		if _, err := Load(name); err == nil {
			t.Errorf("zone %q loaded", name)
		}
	}
}

func TestSkippedAndRepeatedTimes(t *testing.T) {
	for _, c := range []struct {
		zone, text string
		want       int64
	}{
		{"Europe/Berlin", "2024-03-31 02:30:00", 1711845000},
		{"Europe/Berlin", "2024-10-27 02:30:00", 1729989000},
		{"America/Sao_Paulo", "2018-11-04 00:30:00", 1541298600},
		{"Fixed/UTC+03:00:00", "1970-01-01 04:00:00", 3600},
	} {
		if p, _ := ParseDateTime([]byte(c.text), mustLoad(t, c.zone)); p.Seconds != c.want {
			t.Errorf("%s in %s = %d, want %d", c.text, c.zone, p.Seconds, c.want)
		}
	}
	if got := mustLoad(t, "America/Sao_Paulo").StartOfDay(Days(2018, 11, 4)); got != 1541300400 {
		t.Errorf("a day without a midnight starts at %d", got)
	}
}

func printed(p Parsed, ok bool) string {
	ticks, _ := p.Ticks(3)
	if !ok {
		return ""
	}
	return string(AppendDateTime64(nil, ticks, 3, UTC))
}

func TestStandardForms(t *testing.T) {
	for text, want := range map[string]string{
		"2024/03/25":                "2024-03-25 00:00:00.000",
		"2024-3-5T01:02:03.4567 ok": "2024-03-05 01:02:03.456",
		"2024-02-30":                "2024-03-01 00:00:00.000",
		"0000-00-00 00:00:00":       "1970-01-01 00:00:00.000",
		"1700000000123":             "2023-11-14 22:13:20.123",
		"-1.25":                     "1969-12-31 23:59:58.750",
		"1234":                      "",
		"2024-03":                   "",
	} {
		if got := printed(ParseDateTime([]byte(text), UTC)); got != want {
			t.Errorf("%q = %q, want %q", text, got, want)
		}
	}
	if p, ok := ParseDate([]byte("20230229,")); !ok || !p.Impossible || p.Length != 8 {
		t.Errorf("a compact February 29 = %+v", p)
	}
}

func TestBestEffort(t *testing.T) {
	reader := BestEffort{Zone: UTC, Now: 1700000000}
	for text, want := range map[string]string{
		"202403":                        "2024-03-01 00:00:00.000",
		"20240325T102030":               "2024-03-25 10:20:30.000",
		"20240325102030":                "2024-03-25 10:20:30.000",
		"1700000000.25":                 "2023-11-14 22:13:20.250",
		"03/25/2024":                    "2024-03-25 00:00:00.000",
		"1.2.24":                        "2024-02-01 00:00:00.000",
		"25-Mar-99":                     "1999-03-25 00:00:00.000",
		"March 25, 2024 3:04 PM":        "2024-03-25 15:04:00.000",
		"Mon, 25 Mar 2024 10:00:00 GMT": "2024-03-25 10:00:00.000",
		"Mon Mar 25 10:00:00 2024":      "2024-03-25 10:00:00.000",
		"Dec 25 10:00:00":               "2022-12-25 10:00:00.000",
		"2024-03-25T10:00:00.5+05:30":   "2024-03-25 04:30:00.500",
		"2024-02-30":                    "",
		"2024-03-25 10:00:00 EST":       "",
		"12345":                         "",
		"":                              "",
	} {
		p, ok := reader.Parse([]byte(text))
		if got := printed(p, ok); got != want || p.Ambiguous != (text == "1.2.24") {
			t.Errorf("%q = %q (ambiguous: %v), want %q", text, got, p.Ambiguous, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("2024-03-25T10:00:00.5+05:30"))
	f.Add([]byte("Mon, 25 Mar 2024 10:00:00 GMT"))
	zone := mustLoad(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text []byte) {
		date, _ := ParseDate(text)
		strict, _ := ParseDateTime(text, zone)
		loose, _ := BestEffort{Zone: zone}.Parse(text)
		for _, p := range []Parsed{date, strict, loose} {
			if p.Length > len(text) || p.Nanos < 0 || p.Nanos >= 1e9 {
				t.Fatalf("%q = %+v", text, p)
			}
		}
	})
}
