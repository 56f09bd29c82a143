package textcodec

import (
	"math"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
)

// Printer appends one row of a vector, of any form, as text.
type Printer func(dst []byte, v *column.Vector, row int) []byte

// NewPrinter returns the printer of a type in a style.
func NewPrinter(t *column.Type, style Style, o *Options) Printer {
	value := o.valuePrinter(t, style)
	if !t.Nullable && t.Kind != column.KindNothing {
		return value
	}
	null := o.NullText(style)
	return func(dst []byte, v *column.Vector, row int) []byte {
		if t.Kind == column.KindNothing || v.IsNull(row) {
			return append(dst, null...)
		}
		return value(dst, v, row)
	}
}

// NullText returns how a style writes NULL.
func (o *Options) NullText(style Style) string {
	return [...]string{Plain: "ᴺᵁᴸᴸ", Raw: o.TSVNull, Escaped: o.TSVNull, Quoted: "NULL", CSV: o.CSVNull, JSON: "null"}[style]
}

// TextAppender returns the function that appends a string in a style.
func (o *Options) TextAppender(style Style) func(dst, text []byte) []byte {
	switch style {
	case Escaped:
		return AppendEscaped
	case Quoted:
		return AppendQuoted
	case CSV:
		return o.AppendCSV
	case JSON:
		return o.AppendJSON
	}
	return func(dst, text []byte) []byte { return append(dst, text...) }
}

// AsText returns a printer that writes what another prints as a string of the style.
func (o *Options) AsText(inner Printer, style Style) Printer {
	appendText := o.TextAppender(style)
	return func(dst []byte, v *column.Vector, row int) []byte {
		start := len(dst)
		dst = inner(dst, v, row)
		end := len(dst)
		dst = appendText(dst, dst[start:end])
		return append(dst[:start], dst[end:]...)
	}
}

var quoteMarks = [JSON + 1]byte{Quoted: '\'', CSV: '"', JSON: '"'}

// inQuotes is [Options.AsText] for text that never needs escaping.
func inQuotes(inner Printer, style Style) Printer {
	mark := quoteMarks[style]
	if mark == 0 {
		return inner
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		return append(inner(append(dst, mark), v, row), mark)
	}
}

func (o *Options) valuePrinter(t *column.Type, style Style) Printer {
	switch {
	case t.Layout() == column.Bytes:
		appendText := o.TextAppender(style)
		return func(dst []byte, v *column.Vector, row int) []byte { return appendText(dst, v.Bytes(row)) }
	case t.Layout() > column.Bytes:
		return o.compositePrinter(t, style)
	case t.IsEnum():
		return o.enumPrinter(t, style)
	case t.Kind == column.KindBool:
		return o.boolPrinter(style)
	case t.IsDate() || t.IsDateTime():
		return inQuotes(o.timePrinter(t), style)
	case t.Kind == column.KindUUID || t.Kind == column.KindIPv4 || t.Kind == column.KindIPv6:
		return inQuotes(addressPrinter(t), style)
	case style == JSON:
		return o.jsonNumberPrinter(t)
	}
	return o.numberPrinter(t)
}

func (o *Options) enumPrinter(t *column.Type, style Style) Printer {
	appendText := o.TextAppender(style)
	names := make(map[int64][]byte, len(t.Enum))
	for _, member := range t.Enum {
		names[int64(member.Number)] = appendText(nil, []byte(member.Name))
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		if name, ok := names[v.Int64(row)]; ok {
			return append(dst, name...)
		}
		return strconv.AppendInt(dst, v.Int64(row), 10)
	}
}

func (o *Options) boolPrinter(style Style) Printer {
	yes, no := o.trueText, o.falseText
	if style == Quoted || style == JSON {
		yes, no = "true", "false"
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		if v.Int64(row) != 0 {
			return append(dst, yes...)
		}
		return append(dst, no...)
	}
}

func addressPrinter(t *column.Type) Printer {
	appendWide := AppendUUID
	switch t.Kind {
	case column.KindIPv4:
		return func(dst []byte, v *column.Vector, row int) []byte { return AppendIPv4(dst, uint32(v.Int64(row))) }
	case column.KindIPv6:
		appendWide = AppendIPv6
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		return appendWide(dst, column.Wide128(v.Limbs(row)))
	}
}

func (o *Options) numberPrinter(t *column.Type) Printer {
	switch layout := t.Layout(); {
	case t.Kind == column.KindDecimal:
		return func(dst []byte, v *column.Vector, row int) []byte { return AppendDecimal(dst, v, row, o.trailingZeros) }
	case t.IsFloat():
		size := 8 * t.Width()
		return func(dst []byte, v *column.Vector, row int) []byte { return AppendFloat(dst, v.Float64(row), size) }
	case layout.IsWide():
		return func(dst []byte, v *column.Vector, row int) []byte {
			return AppendWide(dst, v.Limbs(row), layout.IsSigned())
		}
	case layout.IsSigned():
		return func(dst []byte, v *column.Vector, row int) []byte { return strconv.AppendInt(dst, v.Int64(row), 10) }
	}
	return func(dst []byte, v *column.Vector, row int) []byte { return strconv.AppendUint(dst, v.Uint64(row), 10) }
}

func (o *Options) jsonNumberPrinter(t *column.Type) Printer {
	number := o.numberPrinter(t)
	quoted := inQuotes(number, JSON)
	if o.quoteIntegers && t.IsInteger() && t.Width() >= 8 || o.quoteDecimals && t.Kind == column.KindDecimal ||
		o.quoteFloats && t.Kind == column.KindFloat64 {
		number = quoted
	}
	if !t.IsFloat() {
		return number
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		switch value := v.Float64(row); {
		case !math.IsNaN(value) && !math.IsInf(value, 0):
			return number(dst, v, row)
		case o.quoteDenormals:
			return quoted(dst, v, row)
		}
		return append(dst, "null"...)
	}
}
