package part

import (
	"bytes"
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/simd"
)

// The forms of an encoded vector whose length is known.
const (
	formFlat     byte = iota // a mask of NULLs if the type is Nullable, then the values
	formConstant             // one flat row
	formCoded                // a count, that many flat rows, and a code for each row
	formShared               // a code for each row, into the stream's dictionary
)

// encodeGranule encodes a granule. It returns a flat vector with each of its values at least
// once, and roughly what they would take unencoded.
func (s *streamEncoder) encodeGranule(w *workspace, v *column.Vector) (distinct *column.Vector, plainBytes int) {
	if s.typ.Layout() != column.Bytes {
		distinct = w.vector(v)
		return distinct, distinct.Size() * v.Len() / distinct.Len()
	}
	c := coding{entries: v}
	if v.IsFlat() && !repeatsAtOnce(v) && s.hashing.rests() {
		w.strings(v, c)
	} else {
		c = w.code(v)
		s.hashing.record(s.share(w, c) || w.strings(v, c))
	}
	if v.IsFlat() {
		return c.entries, v.Size()
	}
	return c.entries, c.entries.Size() * v.Len() / c.entries.Len()
}

// vector appends a vector of any form, and returns a flat one with each of its values.
func (w *workspace) vector(v *column.Vector) *column.Vector {
	if v.Type.Layout() == column.Bytes {
		c := w.code(v)
		w.strings(v, c)
		return c.entries
	}
	if !v.IsConstant() {
		v = v.Flatten(w.arena)
	}
	form := formFlat
	if v.Len() > 0 && (v.IsConstant() || v.Type.Width() > 0 && repeats(v.Raw(), v.Type.Width()) && repeats(v.Nulls(), 1)) {
		form, v = formConstant, v.Base().Slice(0, 1)
	}
	w.appendByte(form)
	w.flat(v)
	return v
}

// repeats reports whether data is its first width bytes over and over.
func repeats(data []byte, width int) bool {
	return len(data) == 0 || bytes.Equal(data[width:], data[:len(data)-width])
}

// strings appends a vector of layout Bytes, with a dictionary of its own if that pays, and reports whether it did.
func (w *workspace) strings(v *column.Vector, c coding) bool {
	switch entries := c.entries.Len(); {
	case c.isConstant():
		w.appendByte(formConstant)
		w.flat(c.entries)
	case c.codes == nil:
		w.appendByte(formFlat)
		w.flat(c.entries)
		return false
	case entries > v.Len()*3/4:
		w.appendByte(formFlat)
		w.flat(v.Flatten(w.arena))
		return false
	default:
		w.appendByte(formCoded)
		w.entries(c.entries)
		w.integers(c.codes, 0)
	}
	return true
}

// repeatsAtOnce reports whether a flat vector of strings starts with a run.
func repeatsAtOnce(v *column.Vector) bool { return v.Len() > 2 && bytes.Equal(v.Bytes(0), v.Bytes(2)) }

func (w *workspace) entries(v *column.Vector) {
	w.appendCount(v.Len())
	w.flat(v)
}

func (w *workspace) flat(v *column.Vector) {
	if v.Len() == 0 {
		return
	}
	if nulls := v.Nulls(); v.Type.Nullable {
		hasNull := bytes.IndexByte(nulls, 1) >= 0
		if w.appendByte(column.Flag(hasNull)); hasNull {
			w.integers(widen(w.arena, nulls), 0)
		}
	}
	switch layout := v.Type.Layout(); layout {
	case column.Bytes:
		offsets, data := v.Strings()
		w.lengths(offsets)
		w.out = append(w.out, data[offsets[0]:offsets[v.Len()]]...)
	case column.List:
		offsets, elems := v.TightList(w.arena)
		w.lengths(offsets)
		w.largest = max(w.largest, elems.Len())
		w.vector(elems)
	case column.Fields:
		for _, field := range v.Fields() {
			w.vector(field)
		}
	case column.F32:
		floats(w, column.Values[float32](v), asIntegers(w.arena, v))
	case column.F64:
		floats(w, column.Values[float64](v), asIntegers(w.arena, v))
	case column.U128, column.I128, column.U256, column.I256:
		w.limbs(column.Values[int64](column.FromRaw(column.Int64, v.Raw())), layout.Width()/8)
	default:
		w.integers(asIntegers(w.arena, v), 0)
	}
}

// asIntegers returns values of up to 64 bits as integers; floats give their bits.
func asIntegers(a *column.Arena, v *column.Vector) []int64 {
	switch v.Type.Layout() {
	case column.U8:
		return widen(a, column.Values[uint8](v))
	case column.U16:
		return widen(a, column.Values[uint16](v))
	case column.U32, column.F32:
		return widen(a, column.Values[uint32](v))
	case column.I8:
		return widen(a, column.Values[int8](v))
	case column.I16:
		return widen(a, column.Values[int16](v))
	case column.I32:
		return widen(a, column.Values[int32](v))
	}
	return column.Values[int64](v)
}

func (w *workspace) lengths(offsets []uint32) {
	lengths := column.Alloc[int64](w.arena, len(offsets)-1)
	for i, end := range offsets[1:] {
		lengths[i] = int64(end - offsets[i])
	}
	w.integers(lengths, 0)
}

// limbs appends wide integers as a list for each of their 64-bit limbs.
func (w *workspace) limbs(all []int64, perValue int) {
	list := column.Alloc[int64](w.arena, len(all)/perValue)
	for limb := range perValue {
		for i := range list {
			list[i] = all[i*perValue+limb]
		}
		w.integers(list, 0)
	}
}

// Floats start with a number of decimal places. They are then integers over that power of ten,
// with the bits of those that are not as exceptions; or, after unscaled, only bits.
const (
	mostPlaces = 18
	unscaled   = 0xFF
)

func floats[T column.Float](w *workspace, values []T, patterns []int64) {
	places := choosePlaces(values)
	if w.appendByte(places); places == unscaled {
		w.integers(patterns, 0)
		return
	}
	numbers, scale := column.Alloc[int64](w.arena, len(values)), math.Pow10(int(places))
	var positions, exceptions []int64
	var last int64
	for i, value := range values {
		if number, ok := scaled(value, scale); ok {
			last = number
		} else {
			positions, exceptions = append(positions, int64(i)), append(exceptions, patterns[i])
		}
		numbers[i] = last
	}
	w.integers(numbers, 0)
	w.exceptions(positions, exceptions, 0)
}

// scaled returns the integer that gives exactly value when divided by scale, if there is one.
func scaled[T column.Float](value T, scale float64) (int64, bool) {
	rounded := math.RoundToEven(float64(value) * scale)
	number := int64(rounded)
	return number, math.Abs(rounded) <= simd.MaxScaled && math.Float64bits(float64(T(float64(number)/scale))) == math.Float64bits(float64(value))
}

// choosePlaces returns the decimal places that would encode a sample smallest.
func choosePlaces[T column.Float](values []T) byte {
	typeBits, samples := 8*len(column.AsBytes(values[:1])), min(len(values), 32)
	best, leastCost := byte(unscaled), samples*typeBits*3/4
	for places := range mostPlaces + 1 {
		scale, misses, largest := math.Pow10(places), 0, 0.0
		for i := range samples {
			if number, ok := scaled(values[i*len(values)/samples], scale); ok {
				largest = max(largest, math.Abs(float64(number)))
			} else {
				misses++
			}
		}
		if cost := samples*math.Ilogb(largest+1) + misses*(typeBits+positionBits); cost < leastCost {
			best, leastCost = byte(places), cost
		}
		if misses == 0 {
			break
		}
	}
	return best
}
