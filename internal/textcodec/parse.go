package textcodec

import (
	"bytes"
	"math"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Parser adds to a builder the value that is the whole of text. Its errors name the cause but not
// the text, so that making one costs nothing. After an error the builder of an Array, Tuple or Map
// may hold part of a row; see [column.Builder.Truncate].
type Parser func(b *column.Builder, text []byte) error

// NewParser returns the parser of a type in a style. In the styles Plain and CSV no text means
// NULL; for CSV the caller has already taken off the field's quotes, and tests for NULL itself.
func NewParser(t *column.Type, style Style, o *Options) Parser {
	if style == Quoted || style == JSON {
		return whole(NewScanner(t, style, o))
	}
	value := o.plainParser(t)
	if style == Escaped && t.Layout() <= column.Bytes {
		value = unescaping(t, value)
	}
	if style == Plain || style == CSV || !t.Nullable && !o.NullAsDefault {
		return value
	}
	return func(b *column.Builder, text []byte) error {
		if string(text) == o.TSVNull {
			b.AppendNull()
			return nil
		}
		return value(b, text)
	}
}

func unescaping(t *column.Type, plain Parser) Parser {
	decode := decoding(t, plain, Unescape)
	return func(b *column.Builder, text []byte) error {
		if bytes.IndexByte(text, '\\') < 0 {
			return plain(b, text)
		}
		return decode(b, text)
	}
}

// decoding returns a parser of text that must be decoded first. A String is decoded into place.
func decoding(t *column.Type, plain Parser, decode func(dst, text []byte) ([]byte, error)) Parser {
	if t.Kind != column.KindString {
		return func(b *column.Builder, text []byte) error {
			value, err := decode(nil, text)
			if err != nil {
				return err
			}
			return plain(b, value)
		}
	}
	return func(b *column.Builder, text []byte) error {
		b.Reserve(len(text))
		buffer, err := decode(b.Buffer(), text)
		if err == nil {
			b.EndString(buffer)
		}
		return err
	}
}

func (o *Options) plainParser(t *column.Type) Parser {
	switch t.Kind {
	case column.KindString, column.KindAggregateFunction:
		return func(b *column.Builder, text []byte) error { b.AppendBytes(text); return nil }
	case column.KindFixedString:
		return fixedStringParser(t)
	case column.KindArray, column.KindTuple, column.KindMap, column.KindNothing:
		return whole(o.valueScanner(t, Quoted))
	case column.KindBool:
		return o.boolParser()
	case column.KindEnum8, column.KindEnum16:
		return enumParser(t)
	case column.KindDate, column.KindDate32, column.KindDateTime, column.KindDateTime64:
		return o.timeParser(t)
	case column.KindUUID:
		return checked(ParseUUID, fault.New(fault.CannotParseUUID, "it is not a UUID"))
	case column.KindIPv4:
		return checked(ParseIPv4, fault.New(fault.CannotParseIPv4, "it is not an IPv4 address"))
	case column.KindIPv6:
		return checked(ParseIPv6, fault.New(fault.CannotParseIPv6, "it is not an IPv6 address"))
	case column.KindFloat32:
		return floatParser[float32](32)
	case column.KindFloat64:
		return floatParser[float64](64)
	case column.KindDecimal:
		return decimalParser(t)
	}
	return o.integerParser(t)
}

func checked[T column.Fixed](parse func([]byte) (T, bool), failure error) Parser {
	return func(b *column.Builder, text []byte) error {
		value, ok := parse(text)
		if !ok {
			return failure
		}
		column.Append(b, value)
		return nil
	}
}

var (
	errInteger  = fault.New(fault.CannotParseInputAssertionFailed, "it is not a whole number")
	errNumber   = fault.New(fault.CannotParseNumber, "it is not a number")
	errRange    = fault.New(fault.CannotParseNumber, "it is outside the type's range"+lenientHint)
	errNegative = fault.New(fault.CannotParseNumber, "an unsigned type has no negative numbers")
	errDigits   = fault.New(fault.ArgumentOutOfBound, "it has more digits than the Decimal holds")
	errBool     = fault.New(fault.CannotParseBool, "it is not true or false")
)

func floatParser[T column.Float](size int) Parser {
	return func(b *column.Builder, text []byte) error {
		value, ok := ParseFloat(text, size)
		if !ok {
			return errNumber
		}
		column.Append(b, T(value))
		return nil
	}
}

func (o *Options) integerParser(t *column.Type) Parser {
	switch t.Width() {
	case 1:
		return narrowParser[uint8](t, o.Exact)
	case 2:
		return narrowParser[uint16](t, o.Exact)
	case 4:
		return narrowParser[uint32](t, o.Exact)
	case 8:
		return narrowParser[uint64](t, o.Exact)
	}
	return func(b *column.Builder, text []byte) error {
		var buffer column.Wide256
		limbs := buffer[:t.Width()/8]
		switch overflow, ok := parseWide(limbs, text, t.IsSigned()); {
		case !ok:
			return errInteger
		case overflow && o.Exact:
			return errRange
		}
		copy(b.ExtendRaw(1), column.AsBytes(limbs))
		return nil
	}
}

func narrowParser[T uint8 | uint16 | uint32 | uint64](t *column.Type, exact bool) Parser {
	signed, largest := t.Layout().IsSigned(), uint64(^T(0))
	if signed {
		largest /= 2
	}
	return func(b *column.Builder, text []byte) error {
		value, negative, overflow, ok := ParseInteger(text)
		switch {
		case !ok:
			return errInteger
		case negative && !signed:
			return errNegative
		case exact && (overflow || value > largest+uint64(column.Flag(negative))):
			return errRange
		case negative:
			value = -value
		}
		column.Append(b, T(value))
		return nil
	}
}

func decimalParser(t *column.Type) Parser {
	count := (t.Width() + 7) / 8
	return func(b *column.Builder, text []byte) error {
		var limbs column.Wide256
		switch overflow, ok := parseDecimal(limbs[:count], text, t.Precision, t.Scale); {
		case !ok:
			return errNumber
		case overflow:
			return errDigits
		}
		copy(b.ExtendRaw(1), column.AsBytes(limbs[:]))
		return nil
	}
}

func fixedStringParser(t *column.Type) Parser {
	tooLong := fault.New(fault.TooLargeStringSize, "it is too long for FixedString(%d)", t.Size)
	return func(b *column.Builder, text []byte) error {
		if len(text) > t.Size {
			return tooLong
		}
		b.Reserve(t.Size)
		b.EndString(append(append(b.Buffer(), text...), make([]byte, t.Size-len(text))...))
		return nil
	}
}

// The words for false and true, in turn.
var boolWords = [...]string{"0", "1", "false", "true", "f", "t", "n", "y", "no", "yes", "off", "on", "disable", "enable", "disabled", "enabled"}

func (o *Options) boolParser() Parser {
	return checked(func(text []byte) (uint8, bool) {
		if string(text) == o.trueText || string(text) == o.falseText {
			return column.Flag(string(text) == o.trueText), true
		}
		for i, word := range boolWords {
			if len(word) == len(text) && strings.EqualFold(word, column.AsString(text)) {
				return uint8(i % 2), true
			}
		}
		return 0, false
	}, errBool)
}

func enumParser(t *column.Type) Parser {
	unknown := fault.New(fault.UnknownElementOfEnum, "it is not an element of the Enum")
	return func(b *column.Builder, text []byte) error {
		number, ok := t.EnumNumber(text)
		if !ok {
			magnitude, negative, overflow, isInteger := ParseInteger(text)
			if number = int16(magnitude); negative {
				number = -number
			}
			_, ok = t.EnumName(number)
			ok = ok && isInteger && !overflow && magnitude <= math.MaxInt16+uint64(column.Flag(negative))
		}
		if !ok {
			return unknown
		}
		b.AppendInt64(int64(number))
		return nil
	}
}
