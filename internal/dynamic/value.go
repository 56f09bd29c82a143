package dynamic

import (
	"errors"
	"math"

	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// errUntyped says that only JSON text can hold a value.
var errUntyped = errors.New("no column's type holds the value")

// value reads what stands at a path, in an object that many levels deep.
func (f *Flattener) value(n *node, text []byte, at, depth int) (end int, err error) {
	l := n.leaf
	if l.role != Loose {
		return f.otherValue(n, text, at, depth)
	}
	if text[at] == '[' {
		return f.array(n, text, at, depth)
	}
	if n := len(l.Rows); n == 0 || l.Rows[n-1] == f.row {
		f.begin(l)
	}
	if text[at] == '"' {
		if end = l.plainString(text, at); end > 0 {
			l.Rows = append(l.Rows, f.row)
			return end, nil
		}
	}
	switch end, err = l.scalar(text, at); {
	case err == errUntyped: //nolint:errorlint // never wrapped, and this is the innermost loop
		f.keepRaw(l, text[at:end])
		return end, nil
	case err != nil:
		return end, err
	}
	if l.Rows = append(l.Rows, f.row); text[at] != '"' && (l.asText || text[at] == 'n') {
		f.revise(l, text[at:end])
	}
	return end, nil
}

// revise looks again at the value just added: a null is none, and a String keeps the text as it was written.
func (f *Flattener) revise(l *leaf, written []byte) {
	last := len(l.words) - 1
	switch {
	case l.traits[last] == 0:
		l.dropFrom(f.row)
	case l.asText:
		l.traits, l.words = l.traits[:last], l.words[:last]
		l.endText(append(l.text, written...))
	}
}

// keepRaw adds a value as its JSON text, with a note by which the document is rebuilt as it was.
func (f *Flattener) keepRaw(l *leaf, written []byte) {
	l.Rows, f.notes = append(l.Rows, f.row), appendNote(f.notes, noteRaw, l.path, nil)
	l.endText(append(l.text, written...))
}

// scalar adds the value at text[at], but not its row. With errUntyped the end is that of a number
// too large for any type, or the start of an array or object.
func (v *Values) scalar(text []byte, at int) (end int, err error) {
	switch c := text[at]; c {
	case '"':
		raw, escaped, end, err := jsonscan.String(text, at)
		grown := v.text
		if !escaped {
			grown = append(grown, raw...)
		} else if grown, err = jsonscan.Unescape(grown, raw); err != nil {
			return at, err
		}
		if err == nil {
			v.endText(grown)
		}
		return end, err
	case 't', 'f', 'n':
		if end, err = jsonscan.Skip(text, at); err != nil {
			return end, err
		}
		if c == 'n' {
			v.push(0, 0)
		} else {
			v.push(truth, uint64(c>>4&1)) // the bit that t has and f lacks
		}
		return end, nil
	case '[', '{':
		return at, errUntyped
	}
	return v.number(text, at)
}

func (v *Values) number(text []byte, at int) (int, error) {
	// The usual number is a few digits, with no sign.
	const safeDigits = 15
	end, value := at, uint64(0)
	for ; end < len(text) && text[end]-'0' <= 9; end++ {
		value = value*10 + uint64(text[end]-'0')
	}
	if digits := end - at; digits > 0 && digits <= safeDigits && (text[at] != '0' || digits == 1) &&
		end < len(text) && text[end] != '.' && text[end]|0x20 != 'e' {
		v.push(whole, value)
		return end, nil
	}
	end, isInteger, err := jsonscan.Number(text, at)
	if err != nil {
		return end, err
	}
	if !isInteger {
		number, _ := textcodec.ParseFloat(text[at:end], 64)
		if math.IsInf(number, 0) {
			return end, errUntyped
		}
		v.push(fraction, math.Float64bits(number))
		return end, nil
	}
	magnitude, isNegative, overflow, _ := textcodec.ParseInteger(text[at:end])
	switch {
	case overflow || isNegative && magnitude > 1<<63:
		return end, errUntyped
	case isNegative:
		v.push(integerTraits(magnitude, true), -magnitude)
	default:
		v.push(integerTraits(magnitude, false), magnitude)
	}
	return end, nil
}

// skip passes over the value at text[at], in an object or array that many levels deep.
func skip(text []byte, at, depth int) (int, error) {
	return jsonscan.SkipWithin(text, at, jsonscan.MaxDepth-depth)
}

// otherValue reads the value of a path that is not loose.
func (f *Flattener) otherValue(n *node, text []byte, at, depth int) (end int, err error) {
	l := n.leaf
	if l.role == Declared {
		return f.declaredValue(l, text, at, depth)
	}
	switch end, err = skip(text, at, depth); {
	case err != nil || l.role == Computed:
	case l.path == DocumentColumn && isEmbedded(text[at]):
		f.embedded = text[at:end]
	case text[at] == 'n':
		f.notes = appendNote(f.notes, noteValue, l.path, nil)
	default:
		f.notes = appendNote(f.notes, noteValue, l.path, text[at:end])
	}
	return end, err
}
