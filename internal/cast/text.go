package cast

import (
	"bytes"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var timeMode = settings.Choice("cast_string_to_date_time_mode", "Which forms of a time a cast from a string reads.", "best_effort", "basic")

// show returns a row as text, for a message.
func (p policy) show(v *column.Vector, row int) []byte {
	const longest = 200
	text := textcodec.NewPrinter(v.Type, textcodec.Quoted, textcodec.NewOptions(p.settings))(nil, v, row)
	if len(text) > longest {
		return append(text[:longest], "..."...)
	}
	return text
}

func (p policy) toText(from *column.Type) (step, error) {
	if from.Kind == column.KindAggregateFunction {
		return nil, nil
	}
	if _, err := p.zone(from); err != nil {
		return nil, err
	}
	printer := textcodec.NewPrinter(from, textcodec.Plain, textcodec.NewOptions(p.settings))
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		b := column.NewBuilder(a, column.String, v.Len())
		b.Reserve(v.Len() * 2 * from.Width())
		for row := range v.Len() {
			b.EndString(printer(b.Buffer(), v, row))
		}
		return b.Vector(), nil
	}, nil
}

func (p policy) fromString(from, to *column.Type) (step, error) {
	switch {
	case to.Kind == column.KindString:
		return trimPadding, nil
	case from.Size == 16 && (to.Kind == column.KindUUID || to.Kind == column.KindIPv6):
		return identifierFromBytes(to), nil
	case from.Kind == column.KindFixedString && to.Layout() != column.Bytes:
		return p.through(from, column.String, to)
	}
	if _, err := p.zone(to); err != nil {
		return nil, err
	}
	options := textcodec.NewOptions(p.settings)
	options.BestEffort = to.IsDateTime() && timeMode.Get(p.settings) != "basic"
	options.Exact = (p.accurate || p.orNull) && to.IsInteger()
	parse, built := textcodec.NewParser(to, textcodec.Plain, options), to.WithNullable(p.orNull)
	if to.IsDate() {
		parse = ignoringClock(parse)
	}
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		b := column.NewBuilder(a, built, v.Len())
		offsets, data := v.Strings()
		for row := range v.Len() {
			switch err := parse(b, data[offsets[row]:offsets[row+1]]); {
			case err == nil:
			case p.orNull:
				b.Truncate(row)
				b.AppendNull()
			default:
				return nil, fault.New(p.parseCode(to, v.Bytes(row), err), "Cannot parse string %s as %s: %w", p.show(v, row), to, err)
			}
		}
		return b.Vector(), nil
	}, nil
}

// ignoringClock lets a parser of dates take a time too.
func ignoringClock(parse textcodec.Parser) textcodec.Parser {
	const dateLength = len("2024-01-01")
	return func(b *column.Builder, text []byte) error {
		if len(text) > dateLength && (text[dateLength] == ' ' || text[dateLength] == 'T') {
			if time, ok := calendar.ParseDateTime(text, calendar.UTC); ok && time.Length == len(text) {
				text = text[:dateLength]
			}
		}
		return parse(b, text)
	}
}

func startsAsNumber(text []byte) bool {
	text = bytes.TrimLeft(text, "+-")
	return len(text) > 0 && bytes.ContainsAny(text[:1], ".0123456789")
}

// parseCode returns the code that ClickHouse's casts give, which for numbers is not that of its formats.
func (p policy) parseCode(to *column.Type, text []byte, err error) fault.Code {
	switch code := fault.CodeOf(err); {
	case !to.IsNumber() && to.Kind != column.KindInterval, to.Kind == column.KindBool, code == fault.ArgumentOutOfBound:
		return code
	case to.IsFloat() && !startsAsNumber(text):
		return fault.CannotParseNumber
	case p.accurate:
	case len(text) == 0:
		return fault.AttemptToReadAfterEOF
	}
	return fault.CannotParseText
}

func trimPadding(a *column.Arena, v *column.Vector) (*column.Vector, error) {
	offsets, data := v.Strings()
	if bytes.IndexByte(data[offsets[0]:offsets[v.Len()]], 0) < 0 {
		return v, nil
	}
	b := column.NewBuilder(a, column.String, v.Len())
	for row := range v.Len() {
		b.AppendBytes(bytes.TrimRight(v.Bytes(row), "\x00"))
	}
	return b.Vector(), nil
}
