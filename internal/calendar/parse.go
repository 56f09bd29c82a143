package calendar

import "math"

// Parsed is a date or a time read from text.
type Parsed struct {
	Seconds int64 // the instant; from ParseDate, the date's midnight in UTC
	Nanos   int32 // 0 to 999,999,999 after Seconds
	Length  int   // the bytes read

	// Impossible marks a date or time that no calendar has, such as February 30. The value
	// is then ClickHouse's: an excess runs on, and a month or day out of 1-12 or 1-31 gives 0.
	Impossible bool
	// Ambiguous marks a date such as 01/02/2024, which is another with day and month swapped.
	Ambiguous bool
}

// Days returns the day number of what [ParseDate] read.
func (p Parsed) Days() int64 { return DayOf(p.Seconds) }

// Ticks returns the instant as a DateTime64 of a scale, and whether it fits in one.
func (p Parsed) Ticks(scale int) (int64, bool) {
	unit := powersOfTen[scale]
	fraction := int64(p.Nanos) / powersOfTen[9-scale]
	return p.Seconds*unit + fraction, p.Seconds >= math.MinInt64/unit && p.Seconds <= (math.MaxInt64-fraction)/unit
}

// ParseDate reads a date from the start of text: YYYY-MM-DD, with any punctuation and with
// one digit for a month or a day, or YYYYMMDD. The caller judges whatever follows it.
func ParseDate(text []byte) (Parsed, bool) {
	s := scanner{text: text}
	year, month, day, ok := s.date()
	if !ok {
		s.at = 0
		n, digits := s.number(8)
		if digits != 8 {
			return Parsed{}, false
		}
		year, month, day = int(n/10000), int(n/100%100), int(n%100)
	}
	p := Parsed{Length: s.at, Impossible: !Exists(year, month, day) && year|month|day != 0}
	if plausible(month, day) {
		p.Seconds = Days(year, month, day) * SecondsPerDay
	}
	return p, true
}

// ParseDateTime reads a time from the start of text: a date, alone or followed by a space
// or T and hh:mm:ss, or five to ten digits of Unix seconds; either may end in a fraction.
// 13, 16 and 19 digits count milli-, micro- and nanoseconds. The caller judges what follows.
func ParseDateTime(text []byte, zone *Zone) (Parsed, bool) {
	s := scanner{text: text}
	year, month, day, ok := s.date()
	if !ok {
		return parseUnix(text)
	}
	p := Parsed{Impossible: !Exists(year, month, day) && year|month|day != 0}
	clock := 0
	if t := text[s.at:]; len(t) >= 9 && (t[0] == ' ' || t[0] == 'T') && isPunctuation(t[3]) && isPunctuation(t[6]) {
		if h, m, sec := pair(t[1], t[2]), pair(t[4], t[5]), pair(t[7], t[8]); h|m|sec >= 0 {
			clock = h*3600 + m*60 + sec
			p.Impossible = p.Impossible || clock > SecondsPerDay || m > 59 || sec > 60
			s.at += 9
			p.Nanos = s.fraction()
		}
	}
	if plausible(month, day) {
		p.Seconds = zone.Unix(Days(year, month, day)*SecondsPerDay + int64(clock))
	}
	p.Length = s.at
	return p, true
}

func parseUnix(text []byte) (Parsed, bool) {
	s := scanner{text: text}
	negative := s.skip('-')
	n, digits := s.number(19)
	var p Parsed
	switch {
	case digits == 13 || digits == 16 || digits == 19:
		unit := uint64(powersOfTen[digits-10])
		p.Seconds, p.Nanos = int64(n/unit), int32(n%unit)*int32(powersOfTen[19-digits])
	case digits <= 10 && (digits >= 5 || digits > 0 && (negative || s.peek() == '.')):
		p.Seconds, p.Nanos = int64(n), s.fraction()
	default:
		return Parsed{}, false
	}
	if negative {
		p.Seconds = -p.Seconds
		if p.Nanos > 0 {
			p.Seconds, p.Nanos = p.Seconds-1, 1e9-p.Nanos
		}
	}
	p.Length = s.at
	return p, true
}

func plausible(month, day int) bool { return month >= 1 && month <= 12 && day >= 1 && day <= 31 }

// pair returns the value of two digits, or -1.
func pair(a, b byte) int {
	if !isDigit(a) || !isDigit(b) {
		return -1
	}
	return int(a-'0')*10 + int(b-'0')
}

func isDigit(c byte) bool       { return c-'0' <= 9 }
func isLetter(c byte) bool      { return c|0x20-'a' < 26 }
func isPunctuation(c byte) bool { return c >= ' ' && c < 0x7f && !isDigit(c) && !isLetter(c) }

type scanner struct {
	text []byte
	at   int
}

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte { return s.ahead(0) }

func (s *scanner) ahead(n int) byte {
	if s.at+n < len(s.text) {
		return s.text[s.at+n]
	}
	return 0
}

func (s *scanner) skip(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// number reads at most limit digits.
func (s *scanner) number(limit int) (n uint64, digits int) {
	for ; digits < limit && isDigit(s.peek()); digits++ {
		n = n*10 + uint64(s.text[s.at]-'0')
		s.at++
	}
	return n, digits
}

// fraction reads a point and its digits, if they are there, as nanoseconds.
func (s *scanner) fraction() int32 {
	if !s.skip('.') {
		return 0
	}
	n, digits := s.number(9)
	for isDigit(s.peek()) {
		s.at++
	}
	return int32(n) * int32(powersOfTen[9-digits])
}

// date reads YYYY-M[M]-D[D] at the start of the text.
func (s *scanner) date() (year, month, day int, ok bool) {
	t := s.text
	if len(t) < 8 || !isPunctuation(t[4]) {
		return 0, 0, 0, false
	}
	century, rest := pair(t[0], t[1]), pair(t[2], t[3])
	if len(t) >= 10 && isPunctuation(t[7]) {
		if month, day = pair(t[5], t[6]), pair(t[8], t[9]); century|rest|month|day >= 0 {
			s.at = 10
			return century*100 + rest, month, day, true
		}
	}
	s.at = 5
	m, monthDigits := s.number(2)
	if century|rest < 0 || monthDigits == 0 || !isPunctuation(s.peek()) {
		return 0, 0, 0, false
	}
	s.at++
	d, dayDigits := s.number(2)
	return century*100 + rest, int(m), int(d), dayDigits > 0
}
