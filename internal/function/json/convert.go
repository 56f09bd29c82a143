package json

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/textcodec"
)

// converter adds a value to a builder. If the value does not suit the type it adds nothing, and says so.
type converter func(w *writer, out *column.Builder, v value) bool

// orDefault adds the value, or else the default, and reports which.
func (convert converter) orDefault(w *writer, out *column.Builder, v value) bool {
	if len(v) > 0 && convert(w, out, v) {
		return true
	}
	out.AppendDefault()
	return false
}

func converterFor(t *column.Type, options *textcodec.Options) converter {
	switch {
	case t.Kind == column.KindString:
		return toString
	case t.IsInteger() && t.Kind != column.KindBool || t.IsFloat():
		return takingBools(numberConverter(t, options))
	case t.Kind == column.KindBool:
		return toBool
	case t.Kind == column.KindArray:
		return toArray(converterFor(t.Elem, options))
	case t.Kind == column.KindMap:
		return toPairs(textcodec.NewParser(t.Elem.Fields[0], textcodec.Plain, options), converterFor(t.Elem.Fields[1], options), true)
	case t.Kind == column.KindTuple:
		return toTuple(t, options)
	}
	return parsing(t, options)
}

func numberConverter(t *column.Type, options *textcodec.Options) converter {
	if t.IsInteger() && t.Width() <= 8 {
		return toInteger
	}
	return parsing(t, options)
}

// takingBools reads true and false as 1 and 0.
func takingBools(convert converter) converter {
	return func(w *writer, out *column.Builder, v value) bool {
		if v.is('t') || v.is('f') {
			out.AppendInt64(int64(column.Flag(v.is('t'))))
			return true
		}
		return convert(w, out, v)
	}
}

// parsing reads a string's text, or a number's, as the type's own.
func parsing(t *column.Type, options *textcodec.Options) converter {
	parse := textcodec.NewParser(t.WithNullable(false), textcodec.Plain, options)
	takesNumbers := t.IsNumber() || t.IsDateTime() || t.IsEnum() || t.IsString()
	return func(w *writer, out *column.Builder, v value) bool {
		switch v.kind() {
		case kindString:
			return parse(out, w.text(v)) == nil
		case kindInt64, kindUInt64, kindDouble:
			if t.Kind == column.KindDateTime {
				return toInteger(w, out, v)
			}
			return takesNumbers && parse(out, v) == nil
		}
		return t.IsString() && !v.is('n') && parse(out, w.text(v)) == nil
	}
}

func toString(w *writer, out *column.Builder, v value) bool {
	switch {
	case v.is('n'):
		return false
	case v.is(kindString):
		out.AppendBytes(w.text(v))
		return true
	}
	return w.addRaw(out, v)
}

func toBool(_ *writer, out *column.Builder, v value) bool {
	switch v.kind() {
	case kindBool:
		column.Append(out, column.Flag(v.is('t')))
	case kindInt64, kindUInt64:
		column.Append(out, column.Flag(string(v) != "0"))
	default:
		return false
	}
	return true
}

func toInteger(w *writer, out *column.Builder, v value) bool {
	if v.is(kindString) {
		v = w.text(v)
	}
	magnitude, negative, overflow, ok := textcodec.ParseInteger(v)
	if !ok {
		number, isNumber := textcodec.ParseFloat(v, 64)
		magnitude, negative, overflow = uint64(math.Abs(number)), number < 0, !isNumber || !(math.Abs(number) < 1<<64)
	}
	greatest := ^uint64(0) >> (64 - 8*out.Type().Width())
	if out.Type().IsSigned() {
		greatest = greatest/2 + uint64(column.Flag(negative))
	} else if negative {
		greatest = 0
	}
	if overflow || magnitude > greatest {
		return false
	}
	if negative {
		magnitude = -magnitude
	}
	out.AppendInt64(int64(magnitude))
	return true
}

func toArray(elem converter) converter {
	return func(w *writer, out *column.Builder, v value) bool {
		if !v.is(kindArray) {
			return false
		}
		members, suited := 0, false
		for c := v.members(); c.next(); members++ {
			suited = elem.orDefault(w, out.Elems(), c.value) || suited || c.value.is('n')
		}
		if members > 0 && !suited {
			out.Truncate(out.Len())
			return false
		}
		out.EndList()
		return true
	}
}

// toPairs converts an object to a map or an array of pairs. A value that does not suit is a default, or is left out.
func toPairs(parseKey textcodec.Parser, convert converter, keepsUnsuited bool) converter {
	return func(w *writer, out *column.Builder, v value) bool {
		if !v.is(kindObject) {
			return false
		}
		pairs := out.Elems()
		for c := v.members(); c.next(); {
			if parseKey(pairs.Fields()[0], c.key) == nil && (convert.orDefault(w, pairs.Fields()[1], c.value) || keepsUnsuited) {
				pairs.EndTuple()
			} else {
				pairs.Truncate(pairs.Len())
			}
		}
		out.EndList()
		return true
	}
}

// toTuple takes an object's members by name if the fields have names, and else members in order.
func toTuple(t *column.Type, options *textcodec.Options) converter {
	converters := make([]converter, len(t.Fields))
	for i, field := range t.Fields {
		converters[i] = converterFor(field, options)
	}
	return func(w *writer, out *column.Builder, v value) bool {
		if !v.isComposite() {
			return false
		}
		fields := out.Fields()
		for c, position := v.members(), 0; c.next(); position++ {
			i := position
			if t.Names != nil && v.is(kindObject) {
				i = slices.Index(t.Names, column.AsString(c.key))
			}
			if i >= 0 && i < len(fields) && fields[i].Len() == out.Len() {
				converters[i](w, fields[i], c.value)
			}
		}
		for _, field := range fields {
			if field.Len() == out.Len() {
				field.AppendDefault()
			}
		}
		out.EndTuple()
		return true
	}
}
