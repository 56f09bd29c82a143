package datetime

import (
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// field is something that a layout shows.
type field uint8

const (
	literal field = iota
	// Numbers. The first six are the positions of [fields], plus one.
	fieldYear
	fieldMonth
	fieldDay
	fieldHour
	fieldMinute
	fieldSecond
	shortYear
	century
	fieldISOYear
	shortISOYear
	fieldISOWeek
	quarter
	yearDay
	weekday
	weekdayFromSunday
	hour1To12
	hour0To11
	hour1To24
	fraction
	// Text. A width of 3 abbreviates a name.
	monthName
	weekdayName
	halfOfDay
	zoneOffset
	zoneName
)

// item is one piece of a layout.
type item struct {
	field field
	width int    // digits to print at least
	most  int    // digits to read at most
	exact bool   // and at least
	text  string // of a literal
}

// layout is a compiled format, for printing and for parsing.
type layout []item

func number(f field, width int) item { return item{field: f, width: width, most: width} }

var percentItems = map[byte]item{
	'Y': number(fieldYear, 4), 'y': number(shortYear, 2), 'C': number(century, 2), 'Q': number(quarter, 1),
	'm': number(fieldMonth, 2), 'c': number(fieldMonth, 2), 'b': number(monthName, 3), 'M': {field: monthName},
	'd': number(fieldDay, 2), 'e': {field: fieldDay, width: 1, most: 2}, 'j': number(yearDay, 3),
	'G': number(fieldISOYear, 4), 'g': number(shortISOYear, 2), 'V': number(fieldISOWeek, 2),
	'u': number(weekday, 1), 'w': number(weekdayFromSunday, 1), 'a': number(weekdayName, 3), 'W': {field: weekdayName},
	'H': number(fieldHour, 2), 'k': number(fieldHour, 2), 'h': number(hour1To12, 2), 'I': number(hour1To12, 2), 'l': number(hour1To12, 2),
	'i': number(fieldMinute, 2), 'S': number(fieldSecond, 2), 's': number(fieldSecond, 2), 'f': number(fraction, 6),
	'p': {field: halfOfDay}, 'z': {field: zoneOffset}, 'n': {text: "\n"}, 't': {text: "\t"}, '%': {text: "%"},
}

var percentShorthands = map[byte]string{'F': "%Y-%m-%d", 'D': "%m/%d/%y", 'T': "%H:%i:%S", 'R': "%H:%i", 'r': "%h:%i %p"}

// percentLayout compiles a format in MySQL's style.
func percentLayout(format string) (l layout, err error) {
	for format != "" {
		text, rest, found := strings.Cut(format, "%")
		if text != "" {
			l = append(l, item{text: text})
		}
		if !found {
			break
		}
		if rest == "" {
			return nil, fault.New(fault.BadArguments, "A format must not end in %%; write %%%%")
		}
		letter := rest[0]
		format = percentShorthands[letter] + rest[1:]
		switch it, ok := percentItems[letter]; {
		case ok:
			it.exact = strings.IndexByte("ceklf", letter) < 0
			l = append(l, it)
		case strings.IndexByte("UvxX", letter) >= 0:
			return nil, fault.New(fault.NotImplemented, "The format %%%c is not supported", letter)
		case percentShorthands[letter] == "":
			return nil, fault.New(fault.BadArguments, "There is no format %%%c", letter)
		}
	}
	return l, nil
}

var jodaNumbers = map[byte]item{
	'y': number(fieldYear, 4), 'Y': number(fieldYear, 4), 'C': number(century, 2), 'x': number(fieldISOYear, 4),
	'w': number(fieldISOWeek, 2), 'e': number(weekday, 1), 'D': number(yearDay, 3), 'M': number(fieldMonth, 2),
	'd': number(fieldDay, 2), 'K': number(hour0To11, 2), 'h': number(hour1To12, 2), 'H': number(fieldHour, 2),
	'k': number(hour1To24, 2), 'm': number(fieldMinute, 2), 's': number(fieldSecond, 2), 'S': number(fraction, 1),
}

// jodaLayout compiles a format in Joda-Time's style.
func jodaLayout(format string) (l layout, err error) {
	for format != "" {
		it, length := item{text: format[:1]}, 1
		switch c := format[0]; {
		case strings.HasPrefix(format, "''"):
			length = 2
		case c == '\'':
			if length = strings.IndexByte(format[1:], '\'') + 2; length == 1 {
				return nil, fault.New(fault.BadArguments, "A quote in the format is not closed: %s", format)
			}
			// Within quotes too, two stand for one.
			if it.text = format[1 : length-1]; strings.HasPrefix(format[length:], "'") {
				it.text += "'"
			}
		case c|0x20-'a' < 26:
			length = len(format) - len(strings.TrimLeft(format, format[:1]))
			if it, err = jodaItem(c, length); err != nil {
				return nil, err
			}
		}
		l, format = append(l, it), format[length:]
	}
	return l, nil
}

func jodaItem(letter byte, count int) (item, error) {
	nameWidth := 0
	if count <= 3 {
		nameWidth = 3
	}
	switch it, ok := jodaNumbers[letter]; {
	case letter == 'M' && count >= 3:
		return number(monthName, nameWidth), nil
	case it.field == fieldYear && count == 2:
		return number(shortYear, 2), nil
	case ok:
		return item{field: it.field, width: count, most: max(count, it.most)}, nil
	case letter == 'E':
		return number(weekdayName, nameWidth), nil
	case letter == 'a':
		return item{field: halfOfDay}, nil
	case letter == 'z':
		return item{field: zoneName}, nil
	case letter == 'Z':
		return item{field: zoneOffset}, nil
	case letter == 'G' && count <= 3:
		return item{text: "AD"}, nil
	case letter == 'G':
		return item{text: "Anno Domini"}, nil
	}
	return item{}, fault.New(fault.NotImplemented, "The format %c is not supported; put literal text in quotes", letter)
}
