package dynamic

import (
	"math"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/textcodec"
)

// printing keeps slashes, and bytes that are not UTF-8, as they are.
var printing = func() *textcodec.Options {
	o := textcodec.NewOptions(nil)
	o.EscapeSlashes = false
	return o
}()

// appendJSON appends a value's JSON text.
func (v *Values) appendJSON(dst []byte, i int) []byte {
	switch t, word := v.traits[i], v.words[i]; {
	case t == 0:
		return append(dst, "null"...)
	case t&list != 0:
		from, to := bounds(word)
		dst = append(dst, '[')
		for at := from; at < to; at++ {
			if at > from {
				dst = append(dst, ',')
			}
			dst = v.elements.appendJSON(dst, at)
		}
		return append(dst, ']')
	case t == text:
		return printing.AppendJSON(dst, v.textAt(i))
	case t == truth:
		return strconv.AppendBool(dst, word != 0)
	case t == fraction:
		return appendFloat(dst, math.Float64frombits(word))
	case t&huge != 0:
		return strconv.AppendUint(dst, word, 10)
	default:
		return strconv.AppendInt(dst, int64(word), 10)
	}
}

// appendFloat never spells a large float as digits alone, which would be read back as another integer.
func appendFloat(dst []byte, value float64) []byte {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return append(dst, "null"...)
	case math.Abs(value) > 1<<53:
		return strconv.AppendFloat(dst, value, 'e', -1, 64)
	}
	return textcodec.AppendFloat(dst, value, 64)
}

// AsText returns a vector of a natural type as the String that its column has become: each value's
// JSON text, and NULL where there was none.
func AsText(a *column.Arena, v *column.Vector) *column.Vector {
	return valuesOf(a, v).dense(a, textShape.columnType(), v.Len())
}

// valuesOf returns the values of a vector of a natural type.
func valuesOf(a *column.Arena, vector *column.Vector) *Values {
	v := &Values{Rows: vector.Filled(a)}
	for _, row := range v.Rows {
		v.copyRow(vector, int(row))
	}
	return v
}

// dense returns a vector of that many rows. Values that its type does not hold are left out.
func (v *Values) dense(a *column.Arena, t *column.Type, rows int) *column.Vector {
	positions, s := column.Alloc[uint32](a, rows), shapeOf(t)
	for row := range positions {
		positions[row] = None
	}
	for i, row := range v.Rows {
		if s.holds(v.traits[i]) {
			positions[row] = uint32(i)
		}
	}
	return v.Gather(a, t, positions)
}
