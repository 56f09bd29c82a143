package calendar

// Lengths of time.
const (
	SecondsPerDay = 86400
	daysPerEra    = 146097 // 400 years, after which the calendar repeats
)

// The ranges of the date types.
const (
	MaxDate     = 65535     // 2149-06-06
	MinDate32   = -25567    // 1900-01-01
	MaxDate32   = 120529    // 2299-12-31
	MaxDateTime = 1<<32 - 1 // 2106-02-07 06:28:15
	MinDay      = -719528   // 0000-01-01, the first day of DateTime64
	MaxDay      = 2932896   // 9999-12-31, its last
	MinSecond   = MinDay * SecondsPerDay
	MaxSecond   = (MaxDay+1)*SecondsPerDay - 1
)

// The arithmetic counts years from March, so that a leap day comes last, and from far
// enough back that every number is unsigned.
const (
	shiftEras  = 82
	shiftYears = 400 * shiftEras
	shiftDays  = 719468 + daysPerEra*shiftEras
)

// Days returns the number of a date. The month is 1 to 12; a day past its end runs on
// into the next month.
func Days(year, month, day int) int64 {
	y, m := uint32(year+shiftYears), uint32(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	century := y / 100
	return int64(1461*y/4-century+century/4+(979*m-2919)/32) + int64(day) - 1 - shiftDays
}

// Civil returns the date of a day number, by Neri and Schneider's method. It is right
// for 32,000 years either side of year 0.
func Civil(days int64) (year, month, day int) {
	n := 4*uint32(days+shiftDays) + 3
	product := 2939745 * uint64(n%daysPerEra|3)
	sinceMarch := uint32(product) / 2939745 / 4
	packed := 2141*sinceMarch + 197913
	year = int(100*(n/daysPerEra)+uint32(product>>32)) - shiftYears
	month, day = int(packed>>16), int(packed&0xffff/2141)+1
	if sinceMarch >= 306 {
		year, month = year+1, month-12
	}
	return year, month, day
}

// IsLeap reports whether a year has 366 days.
func IsLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

// DaysInMonth returns the length of a month, 1 to 12.
func DaysInMonth(year, month int) int {
	if month != 2 {
		return 30 + (month+month>>3)&1
	}
	if IsLeap(year) {
		return 29
	}
	return 28
}

// Exists reports whether a month and a day are in the calendar.
func Exists(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= DaysInMonth(year, month)
}

// Weekday returns 1 for Monday up to 7 for Sunday.
func Weekday(days int64) int { return int(uint64(days+3+7<<40)%7) + 1 }

// ISOWeek returns the ISO 8601 year and week of a day.
func ISOWeek(days int64) (year, week int) {
	thursday := days - int64(Weekday(days)) + 4
	year, _, _ = Civil(thursday)
	return year, int(thursday-Days(year, 1, 1))/7 + 1
}

// AddMonths moves a date by whole months, to the month's last day if it is too short, and
// no further than the years 0 to 9999.
func AddMonths(days, months int64) int64 {
	const lastMonth = 10000*12 - 1
	year, month, day := Civil(days)
	total := int64(year*12+month-1) + min(max(months, -lastMonth), lastMonth)
	total = min(max(total, 0), lastMonth)
	year, month = int(total/12), int(total%12)+1
	return Days(year, month, min(day, DaysInMonth(year, month)))
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 {
	q := a / b
	return q + (a-q*b)>>63
}

// DayOf returns the day that local seconds fall in.
func DayOf(local int64) int64 { return FloorDiv(local, SecondsPerDay) }

// TicksPerSecond returns ten to the power of a DateTime64's scale, 0 to 9.
func TicksPerSecond(scale int) int64 { return powersOfTen[scale] }

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// MonthName returns the English name of a month, 1 to 12.
func MonthName(month int) string { return monthNames[month-1] }

// WeekdayName returns the English name of a [Weekday].
func WeekdayName(weekday int) string { return weekdayNames[weekday-1] }

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	weekdayNames = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
)
