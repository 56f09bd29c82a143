package dynamic

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/eskerdb/esker/internal/column"
)

// Values holds what one path has in some rows, each value as its document typed it. They take the
// column's type only when they are read out, so a change of type moves nothing.
type Values struct {
	// Rows lists, rising, the row of each value. The elements of arrays have none.
	Rows []uint32

	traits []traits
	// words holds a number's bits, or where a string lies in text, or an array in elements.
	words    []uint64
	text     []byte
	elements *Values
}

// None stands for no value in a list of positions in [Values].
const None = math.MaxUint32

func span(from, to int) uint64          { return uint64(from)<<32 | uint64(to) }
func bounds(word uint64) (from, to int) { return int(word >> 32), int(uint32(word)) }

func (v *Values) push(t traits, word uint64) {
	v.traits, v.words = append(v.traits, t), append(v.words, word)
}

// endText adds the string that was appended to v.text, which gave that.
func (v *Values) endText(grown []byte) {
	v.push(text, span(len(v.text), len(grown)))
	v.text = grown
}

// plainString adds the string that opens at source[at], and returns where it ends. It gives up, with
// 0, on one that has an escape or may not fit in the room that text has.
func (v *Values) plainString(source []byte, at int) (end int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	from, to := source[at+1:], v.text[len(v.text):cap(v.text)]
	for size := 0; size+8 <= len(from) && size+8 <= len(to); size += 8 {
		word := binary.LittleEndian.Uint64(from[size:])
		binary.LittleEndian.PutUint64(to[size:], word)
		quote, backslash := word^(ones*'"'), word^(ones*'\\')
		if found := ((quote-ones)&^quote | (backslash-ones)&^backslash) & highs; found != 0 {
			if size += bits.TrailingZeros64(found) / 8; from[size] != '"' {
				return 0
			}
			start := len(v.text)
			v.text = v.text[:start+size]
			v.push(text, span(start, start+size))
			return at + size + 2
		}
	}
	return 0
}

func (v *Values) textAt(i int) []byte {
	from, to := bounds(v.words[i])
	return v.text[from:to]
}

func (v *Values) lists() *Values {
	if v.elements == nil {
		v.elements = new(Values)
	}
	return v.elements
}

// endList adds the array whose elements are those from a position on.
func (v *Values) endList(from int) {
	all, _ := v.elements.survey(from)
	v.push(all|list, span(from, len(v.elements.words)))
}

// survey returns the traits that any of the values from a position on has, and those that all have.
func (v *Values) survey(from int) (some, all traits) {
	all = math.MaxUint8
	for _, t := range v.traits[from:] {
		some, all = some|t, all&t
	}
	return some, all
}

// dropFrom forgets the values of a row and all later ones.
func (v *Values) dropFrom(row uint32) {
	n := len(v.Rows)
	for n > 0 && v.Rows[n-1] >= row {
		n--
	}
	v.Rows, v.traits, v.words = v.Rows[:n], v.traits[:n], v.words[:n]
}

func (v *Values) reset() {
	v.Rows, v.traits, v.words, v.text = v.Rows[:0], v.traits[:0], v.words[:0], v.text[:0]
	if v.elements != nil {
		v.elements.reset()
	}
}

func (v *Values) size() int {
	if v == nil {
		return 0
	}
	return 4*len(v.Rows) + 9*len(v.words) + len(v.text) + v.elements.size()
}

// extended is append, but doubles: append itself grows a large slice by a quarter, and so copies it more often.
func extended[T any](values, more []T) []T {
	if cap(values)-len(values) < len(more) {
		values = append(make([]T, 0, 2*len(values)+len(more)), values...)
	}
	return append(values, more...)
}

// appendAll adds another's values, whose rows count from first.
func (v *Values) appendAll(other *Values, first uint32) {
	start, textShift := len(v.words), span(len(v.text), len(v.text))
	v.Rows, v.traits = extended(v.Rows, other.Rows), extended(v.traits, other.traits)
	v.words, v.text = extended(v.words, other.words), extended(v.text, other.text)
	for i, rows := 0, v.Rows[len(v.Rows)-len(other.Rows):]; i < len(rows); i++ {
		rows[i] += first
	}
	var listShift uint64
	if other.elements != nil {
		listShift = span(len(v.lists().words), len(v.elements.words))
		v.elements.appendAll(other.elements, 0)
	}
	if textShift|listShift == 0 {
		return
	}
	words := v.words[start:]
	for i, t := range other.traits {
		if t >= list {
			words[i] += listShift
		} else if t == text {
			words[i] += textShift
		}
	}
}

// copyFrom adds one of another's values, but not its row.
func (v *Values) copyFrom(other *Values, i int) {
	switch t := other.traits[i]; {
	case t&list != 0:
		start := len(v.lists().words)
		for from, to := bounds(other.words[i]); from < to; from++ {
			v.elements.copyFrom(other.elements, from)
		}
		v.endList(start)
	case t == text:
		v.endText(append(v.text, other.textAt(i)...))
	default:
		v.push(t, other.words[i])
	}
}

// copyRow adds the value that a vector of a natural type has in a row, but not the row.
func (v *Values) copyRow(vector *column.Vector, row int) {
	switch kind := vector.Type.Kind; {
	case vector.IsNull(row):
		v.push(0, 0)
	case kind == column.KindArray:
		start := len(v.lists().words)
		for elements, from, to := vector.Elements(row); from < to; from++ {
			v.elements.copyRow(elements, from)
		}
		v.endList(start)
	case kind == column.KindString:
		v.endText(append(v.text, vector.Bytes(row)...))
	case kind == column.KindFloat64:
		v.push(fraction, math.Float64bits(vector.Float64(row)))
	case kind == column.KindBool:
		v.push(truth, vector.Uint64(row))
	case kind == column.KindUInt64:
		v.push(integerTraits(vector.Uint64(row), false), vector.Uint64(row))
	default:
		v.push(signedTraits(vector.Int64(row)), vector.Uint64(row))
	}
}

// Gather returns the values at some positions as a flat vector of a natural type that holds them.
// [None] gives NULL, or an empty array.
func (v *Values) Gather(a *column.Arena, t *column.Type, positions []uint32) *column.Vector {
	var values *column.Vector
	switch t.Kind {
	case column.KindArray:
		return v.gatherLists(a, t, positions)
	case column.KindString:
		values = v.gatherText(a, t, positions)
	default:
		values = v.gatherWords(a, t, positions)
	}
	nulls, found := column.Alloc[uint8](a, len(positions)), uint8(0)
	for i, at := range positions {
		nulls[i] = column.Flag(at == None || v.traits[at] == 0)
		found |= nulls[i]
	}
	if found == 0 {
		return values
	}
	return values.WithNulls(nulls)
}

func (v *Values) gatherWords(a *column.Arena, t *column.Type, positions []uint32) *column.Vector {
	words, isFloat := column.Alloc[uint64](a, len(positions)), t.Kind == column.KindFloat64
	for i, at := range positions {
		switch {
		case at == None:
			words[i] = 0
		case !isFloat || v.traits[at]&whole == 0:
			words[i] = v.words[at]
		case v.traits[at]&huge != 0:
			words[i] = math.Float64bits(float64(v.words[at]))
		default:
			words[i] = math.Float64bits(float64(int64(v.words[at])))
		}
	}
	if t.Kind != column.KindBool {
		return column.FromValues(t, words)
	}
	vector, flags := column.Make[uint8](a, t, len(words))
	for i, word := range words {
		flags[i] = uint8(word)
	}
	return vector
}

func (v *Values) gatherText(a *column.Arena, t *column.Type, positions []uint32) *column.Vector {
	size := 0
	for _, at := range positions {
		if at != None && v.traits[at] == text {
			from, to := bounds(v.words[at])
			size += to - from
		}
	}
	offsets, data := column.Alloc[uint32](a, len(positions)+1), column.Alloc[byte](a, size)[:0]
	offsets[0] = 0
	for i, at := range positions {
		switch {
		case at == None || v.traits[at] == 0:
		case v.traits[at] == text:
			data = append(data, v.textAt(int(at))...)
		default:
			data = v.appendJSON(data, int(at))
		}
		offsets[i+1] = uint32(len(data))
	}
	return column.FromStrings(t, offsets, data)
}

func (v *Values) gatherLists(a *column.Arena, t *column.Type, positions []uint32) *column.Vector {
	offsets := column.AllocZeroed[uint32](a, len(positions)+1)
	for i, at := range positions {
		if offsets[i+1] = offsets[i]; at != None {
			from, to := bounds(v.words[at])
			offsets[i+1] += uint32(to - from)
		}
	}
	elements := column.Alloc[uint32](a, int(offsets[len(positions)]))
	for i, at := range positions {
		for j := offsets[i]; j < offsets[i+1]; j++ {
			elements[j] = uint32(v.words[at]>>32) + j - offsets[i]
		}
	}
	return column.FromList(t, offsets, v.elements.Gather(a, t.Elem, elements))
}
