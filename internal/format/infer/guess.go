package infer

import (
	"bytes"
	"math"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// Field guesses the type of a field of CSV or TabSeparated. One in quotes is never a number.
func (t *Table) Field(text []byte, quoted bool) *column.Type {
	if len(text) > 0 && text[0] != '\'' && !textcodec.IsNull(text, 0) {
		guess, end := t.Literal(text, 0)
		if guess != nil && end == len(text) && (!quoted || guess.Layout() == column.List) {
			return guess
		}
	}
	return t.text(text)
}

var nanoseconds = column.DateTime64Of(9, "")

func (t *Table) text(text []byte) *column.Type {
	const dateLength = len("YYYY-MM-DD")
	if len(text) < dateLength || text[4] != text[7] || text[4] != '-' && text[4] != '/' {
		return column.String
	}
	parsed, ok := calendar.ParseDateTime(text, calendar.UTC)
	if ok && parsed.Length < len(text) && parsed.Length > dateLength {
		parsed, ok = calendar.BestEffort{Zone: calendar.UTC}.Parse(text)
	} else {
		ok = ok && parsed.Length == len(text)
	}
	_, fits := parsed.Ticks(nanoseconds.Scale)
	switch {
	case !ok || parsed.Impossible || !fits:
	case len(text) == dateLength && dates.Get(t.values) && parsed.Seconds >= 0 && parsed.Days() <= calendar.MaxDate:
		return column.Date
	case !times.Get(t.values):
	case parsed.Seconds < 0 || parsed.Seconds > calendar.MaxDateTime || bytes.IndexByte(text, '.') >= 0:
		return nanoseconds
	default:
		return column.DateTime
	}
	return column.String
}

// number returns nil for a word that is no number, or that a number's type would change.
func (t *Table) number(word []byte) *column.Type {
	magnitude, negative, overflow, whole := textcodec.ParseInteger(word)
	digits := bytes.TrimLeft(word, "+-")
	switch {
	case whole && len(digits) > 1 && digits[0] == '0':
		return nil
	case !whole || overflow || !integers.Get(t.values) || negative && magnitude > 1<<63:
	case negative:
		return column.Int8
	case magnitude > math.MaxInt64:
		return column.UInt64
	default:
		return column.Int64
	}
	if _, ok := textcodec.ParseFloat(word, 64); ok && (t.json || exponents.Get(t.values) || !bytes.ContainsAny(word, "eE")) {
		return column.Float64
	}
	return nil
}

func (t *Table) word(word []byte) *column.Type {
	switch {
	case string(word) == "true" || string(word) == "false":
		return column.Bool
	case len(word) == len("NULL") && textcodec.IsNull(word, 0):
		return column.Null
	}
	return t.number(word)
}

// Literal guesses the type of the SQL literal at text[at] and returns its end, or returns nil.
func (t *Table) Literal(text []byte, at int) (guess *column.Type, end int) {
	return t.literal(text, at, jsonscan.MaxDepth)
}

func (t *Table) literal(text []byte, at, depth int) (*column.Type, int) {
	if at >= len(text) || depth == 0 {
		return nil, at
	}
	switch text[at] {
	case '\'':
		end := textcodec.QuotedEnd(text, at)
		if end < 0 {
			return nil, at
		}
		return t.text(text[at+1 : end-1]), end
	case '(', '[', '{':
		return t.composite(text, at, depth)
	}
	end := len(text)
	if i := bytes.IndexAny(text[at:], ",:)]} \t\r\n"); i >= 0 {
		end = at + i
	}
	return t.word(text[at:end]), end
}

func (t *Table) composite(text []byte, at, depth int) (*column.Type, int) {
	closer := ")]}"[bytes.IndexByte([]byte("([{"), text[at])]
	var members []*column.Type
	at, more, err := jsonscan.First(text, at, closer)
	for more {
		var member *column.Type
		if member, at = t.literal(text, at, depth-1); member == nil {
			return nil, at
		}
		members, at = append(members, member), jsonscan.Space(text, at)
		switch {
		case closer != '}' || len(members)%2 == 0:
			at, more, err = jsonscan.Next(text, at, closer)
		case at < len(text) && text[at] == ':' && member.CanBeNullable():
			at = jsonscan.Space(text, at+1)
		default:
			return nil, at
		}
	}
	if err != nil {
		return nil, at
	}
	return t.assemble(closer, members), at
}

func (t *Table) assemble(closer byte, members []*column.Type) *column.Type {
	if closer == ')' {
		return column.TupleOf(members...)
	}
	common := []*column.Type{column.Nothing}
	if closer == '}' {
		common = append(common, column.Nothing)
	}
	for i, member := range members {
		if common[i%len(common)] = t.merge(common[i%len(common)], member); common[i%len(common)] == nil {
			return nil
		}
	}
	if closer == '}' {
		return column.MapOf(common[0], common[1])
	}
	return column.ArrayOf(common[0])
}

// JSON guesses the type of a valid JSON value.
func (t *Table) JSON(value []byte) *column.Type {
	switch value[0] {
	case '"':
		return t.text(value[1 : len(value)-1])
	case '[':
		elem := column.Nothing
		for _, member := range jsonscan.Members(value) {
			elem = t.merge(elem, t.JSON(member))
		}
		return column.ArrayOf(elem)
	case '{':
		object := column.TupleOf()
		for key, member := range jsonscan.Members(value) {
			t.addField(object, string(key), t.JSON(member))
		}
		return object
	}
	return t.word(value)
}
