package calendar

import (
	"strings"
	"time"
)

// BestEffort reads dates and times in the forms that people and programs write: ISO 8601
// with or without separators and offsets, RFC 1123 and its kin, month names, AM and PM,
// day-first or month-first numbers, and Unix timestamps of 9, 10, 13, 16 or 19 digits.
type BestEffort struct {
	Zone       *Zone // for text that names no offset
	MonthFirst bool  // 01/02/2024 is in January
	Now        int64 // gives its year to text without one; 0 for the clock's time
}

// Parse reads the whole of text. It refuses a date that does not exist.
func (b BestEffort) Parse(text []byte) (Parsed, bool) {
	if len(text) >= 19 && text[4] == '-' && text[13] == ':' {
		if p, ok := ParseDateTime(text, b.Zone); ok && p.Length == len(text) && !p.Impossible && p.Seconds != 0 {
			return p, true
		}
	}
	if p, ok := parseUnix(text); ok && p.Length == len(text) && leadingDigits(text) >= 9 {
		return p, true
	}
	r := looseReader{scanner: scanner{text: text}, year: -1, monthFirst: b.MonthFirst}
	for r.at < len(text) {
		if !r.piece() {
			return Parsed{}, false
		}
	}
	return b.assemble(&r)
}

func leadingDigits(text []byte) int {
	s := scanner{text: text}
	_, digits := s.number(len(text))
	return digits
}

func (b BestEffort) assemble(r *looseReader) (Parsed, bool) {
	if r.year < 0 && r.month == 0 && r.day == 0 && !r.hasClock {
		return Parsed{}, false
	}
	month, day := max(r.month, 1), max(r.day, 1)
	if r.year < 0 || r.year == 0 && r.month == 0 {
		r.year = b.latestYear(month, day)
	}
	switch {
	case r.half == 'p' && r.hour < 12:
		r.hour += 12
	case r.half == 'a' && r.hour == 12:
		r.hour = 0
	}
	if !Exists(r.year, month, day) || r.hour > 24 || r.minute > 59 || r.second > 60 {
		return Parsed{}, false
	}
	local := Days(r.year, month, day)*SecondsPerDay + int64(r.hour*3600+r.minute*60+r.second)
	p := Parsed{Seconds: local - r.offset, Nanos: r.nanos, Length: len(r.text), Ambiguous: r.ambiguous}
	if !r.hasOffset {
		p.Seconds = b.Zone.Unix(local)
	}
	return p, true
}

// latestYear returns the last year in which a day has come, as readers of syslog assume.
func (b BestEffort) latestYear(month, day int) int {
	now := b.Now
	if now == 0 {
		now = time.Now().Unix()
	}
	year, thisMonth, today := Civil(b.Zone.Day(now))
	if month > thisMonth || month == thisMonth && day > today {
		return year - 1
	}
	return year
}

// looseReader gathers the fields of a time from its pieces, in whatever order they come.
type looseReader struct {
	scanner
	monthFirst bool

	year, month, day     int // -1, 0 and 0 until read
	hour, minute, second int
	nanos                int32
	offset               int64
	half                 byte // 'a' or 'p'

	hasClock, hasOffset, ambiguous bool
}

func (r *looseReader) piece() bool {
	switch c := r.peek(); {
	case isDigit(c):
		return r.digits()
	case c == ' ' || c == ',' || c == 'T' && isDigit(r.ahead(1)):
		r.at++
		return true
	case isLetter(c):
		return r.word()
	case c == '+' || c == '-':
		return r.numericOffset()
	case c == '.' && r.hasClock:
		r.nanos = r.fraction()
		return true
	}
	return false
}

// digits reads a piece that starts with a number, whose length says what it is.
func (r *looseReader) digits() bool {
	wide, digits := r.number(15)
	n := int(wide)
	switch {
	case digits <= 2:
		return r.shortNumber(n)
	case r.year >= 0 && digits == 6:
		return r.setClock(n/10000, n/100%100, n%100)
	case r.year >= 0:
		return false
	case digits == 4:
		r.year = n
		return r.month != 0 || r.afterYear()
	case r.month != 0:
		return digits == 6 && r.setClock(n/10000, n/100%100, n%100)
	case digits == 6:
		r.year, r.month = n/100, n%100
		return true
	case digits == 14:
		clock := n % 1e6
		if n /= 1e6; !r.setClock(clock/10000, clock/100%100, clock%100) {
			return false
		}
	case digits != 8:
		return false
	}
	r.year, r.month, r.day = n/10000, n/100%100, n%100
	return true
}

func isDateSeparator(c byte) bool { return c == '-' || c == '/' || c == '.' }

// afterYear reads the month and day that may follow a year.
func (r *looseReader) afterYear() bool {
	separator := r.peek()
	if !isDateSeparator(separator) {
		return true
	}
	r.at++
	n, digits := r.number(4)
	if digits == 4 {
		r.month, r.day = int(n/100), int(n%100)
		return true
	}
	r.month = int(n)
	if digits == 0 || digits == 3 {
		return false
	}
	if r.skip(separator) {
		n, digits = r.number(2)
		r.day = int(n)
	}
	return digits > 0
}

func (r *looseReader) shortNumber(n int) bool {
	switch c := r.peek(); {
	case c == ':' || r.day != 0 && r.month != 0 && r.year >= 0:
		return r.clock(n)
	case isDateSeparator(c):
		return r.numericDate(n)
	case r.day == 0:
		r.day = n
		return true
	}
	return r.clock(n)
}

func (r *looseReader) clock(hour int) bool {
	var parts [2]int
	for i := 0; i < len(parts) && r.skip(':'); i++ {
		n, digits := r.number(2)
		if parts[i] = int(n); digits == 0 {
			return false
		}
	}
	return r.setClock(hour, parts[0], parts[1])
}

func (r *looseReader) setClock(hour, minute, second int) bool {
	repeated := r.hasClock
	r.hour, r.minute, r.second, r.hasClock = hour, minute, second, true
	return !repeated
}

// numericDate reads the rest of D/M/Y, M/D/Y or D-Mon-Y.
func (r *looseReader) numericDate(first int) bool {
	if r.day != 0 || r.month != 0 {
		return false
	}
	r.at++
	r.day = first
	if second, digits := r.number(2); digits > 0 {
		r.month = int(second)
		r.ambiguous = r.day != r.month && r.day <= 12 && r.month <= 12
		if r.month > 12 || r.monthFirst && r.day <= 12 {
			r.day, r.month = r.month, r.day
		}
	} else if r.month = indexOfName(monthNames, r.letters()); r.month == 0 {
		return false
	}
	if !isDateSeparator(r.peek()) {
		return true
	}
	r.at++
	year, digits := r.number(4)
	if r.year = int(year); digits == 2 {
		r.year = 1970 + (r.year+30)%100
	}
	return digits == 2 || digits == 4
}

func (r *looseReader) letters() []byte {
	start := r.at
	for isLetter(r.peek()) {
		r.at++
	}
	return r.text[start:r.at]
}

// indexOfName returns the position, from 1, of the name that word is or abbreviates, or 0.
func indexOfName(names []string, word []byte) int {
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(name[:len(word)], string(word)) {
			return i + 1
		}
	}
	return 0
}

func (r *looseReader) word() bool {
	word := r.letters()
	if month := indexOfName(monthNames, word); month != 0 {
		repeated := r.month != 0
		r.month = month
		return !repeated
	}
	switch string(word) {
	case "AM", "am", "PM", "pm":
		r.half = word[0] | 0x20
	case "Z", "UTC", "GMT":
		r.hasOffset = true
	case "MSK":
		r.hasOffset, r.offset = true, 3*3600
	case "MSD":
		r.hasOffset, r.offset = true, 4*3600
	default:
		return indexOfName(weekdayNames, word) != 0
	}
	return true
}

// numericOffset reads a sign and h, hh, hmm, hhmm or hh:mm.
func (r *looseReader) numericOffset() bool {
	negative := r.peek() == '-'
	r.at++
	hours, digits := r.number(4)
	minutes := uint64(0)
	switch {
	case digits > 2:
		hours, minutes = hours/100, hours%100
	case digits > 0 && r.skip(':'):
		minutes, digits = r.number(2)
	}
	r.hasOffset, r.offset = true, int64(hours*3600+minutes*60)
	if negative {
		r.offset = -r.offset
	}
	return digits > 0
}
