package column

import (
	"fmt"
	"sync/atomic"
)

// Vector is an immutable run of values of one type, in one of three forms:
//
//   - flat: a value per row, as its type's [Layout] says, and perhaps a mask of NULLs;
//   - constant: one value for every row;
//   - dictionary-coded: a code per row, each a row number in a flat vector.
//
// The elements and fields of a flat vector are flat too. Under a NULL lies some valid value.
type Vector struct {
	Type *Type
	rows int

	data     []byte
	offsets  []uint32 // rows+1 of them; the first need not be 0
	nulls    []uint8  // 0 or 1 per row; nil if no row is NULL
	children []*Vector

	base     *Vector  // the one value, or the dictionary
	codes    []uint32 // nil for a constant
	identity uint64
	coded    *Vector // see FlattenKeepingCodes
}

// FromValues returns a flat vector over values, without copying.
func FromValues[T Fixed](t *Type, values []T) *Vector {
	checkWidth[T](t)
	return &Vector{Type: t, rows: len(values), data: AsBytes(values)}
}

// FromRaw returns a flat vector of a fixed-width type over its memory, without copying.
func FromRaw(t *Type, data []byte) *Vector {
	return &Vector{Type: t, rows: len(data) / t.Width(), data: data}
}

// Make returns a flat vector and its values, which the caller must set, every one.
func Make[T Fixed](a *Arena, t *Type, rows int) (*Vector, []T) {
	values := Alloc[T](a, rows)
	return FromValues(t, values), values
}

// FromStrings returns a flat vector whose row i is data[offsets[i]:offsets[i+1]], without copying.
func FromStrings(t *Type, offsets []uint32, data []byte) *Vector {
	return &Vector{Type: t, rows: len(offsets) - 1, offsets: offsets, data: data}
}

// FromList returns an Array or Map vector whose row i holds the rows of the flat vector
// elems from offsets[i] up to offsets[i+1].
func FromList(t *Type, offsets []uint32, elems *Vector) *Vector {
	elems.mustBeFlat()
	return &Vector{Type: t, rows: len(offsets) - 1, offsets: offsets, children: []*Vector{elems.WithType(t.Elem)}}
}

// FromFields returns a Tuple vector over flat vectors of that many rows.
func FromFields(t *Type, rows int, fields []*Vector) *Vector {
	children := make([]*Vector, len(fields))
	for i, field := range fields {
		field.mustBeFlat()
		children[i] = field.WithType(t.Fields[i])
	}
	return &Vector{Type: t, rows: rows, children: children}
}

// FromCodes returns the vector whose row i is row codes[i] of the flat vector dictionary.
// The dictionary may repeat a value, hold NULLs, and hold values that no row has.
func FromCodes(dictionary *Vector, codes []uint32) *Vector {
	dictionary.mustBeFlat()
	if codes == nil {
		codes = []uint32{}
	}
	return &Vector{Type: dictionary.Type, rows: len(codes), base: dictionary, codes: codes}
}

// Repeat returns a constant vector: one row of v, that many times.
func (v *Vector) Repeat(row, rows int) *Vector {
	base, row := v.Resolve(row)
	return &Vector{Type: v.Type, rows: rows, base: base.Slice(row, row+1)}
}

// Of returns a flat vector of the values.
func Of[T Fixed](t *Type, values ...T) *Vector { return FromValues(t, values) }

// OfStrings returns a flat String vector of the values.
func OfStrings(values ...string) *Vector {
	b := NewBuilder(nil, String, len(values))
	for _, value := range values {
		b.AppendString(value)
	}
	return b.Vector()
}

// Default returns a constant vector of the type's default value.
func Default(t *Type, rows int) *Vector {
	b := NewBuilder(nil, t, 1)
	b.AppendDefault()
	return b.Vector().Repeat(0, rows)
}

// Len returns the number of rows.
func (v *Vector) Len() int { return v.rows }

// IsFlat reports whether the vector has a value of its own for each row.
func (v *Vector) IsFlat() bool { return v.base == nil }

// IsConstant reports whether the vector is in constant form.
func (v *Vector) IsConstant() bool { return v.base != nil && v.codes == nil }

// IsCoded reports whether the vector is dictionary-coded.
func (v *Vector) IsCoded() bool { return v.codes != nil }

// Base returns the flat vector that holds the values: a constant's one row, the dictionary, or v itself.
func (v *Vector) Base() *Vector {
	if v.base == nil {
		return v
	}
	return v.base
}

// Codes returns a dictionary-coded vector's row numbers in [Vector.Base].
func (v *Vector) Codes() []uint32 { return v.codes }

// WithBase returns a vector of v's form over other values: a flat vector as long as [Vector.Base].
func (v *Vector) WithBase(base *Vector) *Vector {
	if v.base == nil {
		return base
	}
	base.mustBeFlat()
	return &Vector{Type: base.Type, rows: v.rows, base: base, codes: v.codes}
}

var lastIdentity atomic.Uint64

// Share returns v, which must be flat and on the heap, marked as a dictionary that many batches
// use. What is worked out per entry of such a dictionary can be kept from batch to batch.
func (v *Vector) Share() *Vector {
	shared := *v
	shared.identity = lastIdentity.Add(1)
	return &shared
}

// Identity returns a number that only the same shared dictionary has, or 0 if v is not one.
func (v *Vector) Identity() uint64 { return v.identity }

// Values returns the values of a flat vector of a fixed-width layout. T needs only the right width.
func Values[T Fixed](v *Vector) []T {
	v.mustBeFlat()
	checkWidth[T](v.Type)
	return viewAs[T](v.data)
}

// Raw returns the memory of a flat vector of a fixed-width layout.
func (v *Vector) Raw() []byte {
	v.mustBeFlat()
	return v.data
}

// Strings returns the parts of a flat vector of layout [Bytes]: row i is data[offsets[i]:offsets[i+1]].
// The first offset need not be 0, nor the last len(data).
func (v *Vector) Strings() (offsets []uint32, data []byte) {
	v.mustBeFlat()
	return v.offsets, v.data
}

// List returns the parts of a flat Array or Map vector: row i holds the rows of elems from offsets[i]
// up to offsets[i+1]. The first offset need not be 0, nor the last elems.Len(); see [Vector.TightList].
func (v *Vector) List() (offsets []uint32, elems *Vector) {
	v.mustBeFlat()
	return v.offsets, v.children[0]
}

// TightList is [Vector.List] for a vector of any form, with offsets from 0 and no spare elements.
func (v *Vector) TightList(a *Arena) (offsets []uint32, elems *Vector) {
	offsets, elems = v.Flatten(a).List()
	first := offsets[0]
	elems = elems.Slice(int(first), int(offsets[v.rows]))
	if first != 0 {
		offsets = appendShifted(Alloc[uint32](a, len(offsets))[:0], offsets, -first)
	}
	return offsets, elems
}

// Fields returns the fields of a flat Tuple vector.
func (v *Vector) Fields() []*Vector {
	v.mustBeFlat()
	return v.children
}

// Nulls returns a flat vector's mask, 1 for a NULL and else 0. Nil means that no row is NULL.
func (v *Vector) Nulls() []uint8 {
	v.mustBeFlat()
	return v.nulls
}

// WithNulls returns the flat vector v as Nullable, with this mask in place of its own.
func (v *Vector) WithNulls(nulls []uint8) *Vector {
	v.mustBeFlat()
	masked := *v
	masked.Type, masked.nulls, masked.identity, masked.coded = v.Type.WithNullable(true), nulls, 0, nil
	return &masked
}

// WithType returns the same memory as another type of the same layout, at every depth.
// If the type is not Nullable, the values under the NULLs show.
func (v *Vector) WithType(t *Type) *Vector {
	if v.Type == t {
		return v
	}
	if v.base != nil {
		return v.WithBase(v.base.WithType(t))
	}
	retyped := *v
	retyped.Type = t
	if !t.Nullable && v.nulls != nil {
		retyped.nulls, retyped.identity, retyped.coded = nil, 0, nil
	}
	switch t.Layout() {
	case List:
		retyped.children = []*Vector{v.children[0].WithType(t.Elem)}
	case Fields:
		retyped.children = FromFields(t, v.rows, v.children).children
	}
	return &retyped
}

// Size returns roughly the bytes that the vector's rows take as they are.
func (v *Vector) Size() int {
	if v.base != nil {
		return v.base.Size() + 4*len(v.codes)
	}
	size := len(v.nulls) + 4*len(v.offsets)
	switch v.Type.Layout() {
	case Bytes:
		return size + int(v.offsets[v.rows]-v.offsets[0])
	case List:
		return size + v.children[0].Slice(int(v.offsets[0]), int(v.offsets[v.rows])).Size()
	}
	for _, field := range v.children {
		size += field.Size()
	}
	return size + len(v.data)
}

func (v *Vector) mustBeFlat() {
	if v.base != nil {
		panic("column: the vector is not flat")
	}
}

func checkWidth[T Fixed](t *Type) {
	if t.Width() != sizeOf[T]() {
		panic(fmt.Sprintf("column: %s read as values of %d bytes", t, sizeOf[T]()))
	}
}
