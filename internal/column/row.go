package column

// The methods here read one row of a vector of any form. They suit constants, and work that
// dwarfs a call; a hot loop takes the slices of a flat vector instead.

// Resolve returns the flat vector that holds a row's value, and the value's place in it.
func (v *Vector) Resolve(row int) (*Vector, int) {
	switch {
	case v.base == nil:
		return v, row
	case v.codes == nil:
		return v.base, 0
	}
	return v.base, int(v.codes[row])
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	v, row = v.Resolve(row)
	return v.nulls != nil && v.nulls[row] != 0
}

// Bytes returns a row of layout [Bytes], without copying.
func (v *Vector) Bytes(row int) []byte {
	v, row = v.Resolve(row)
	return v.data[v.offsets[row]:v.offsets[row+1]:v.offsets[row+1]]
}

// Elements returns the vector that holds the elements of an Array or Map row, and their range in it.
func (v *Vector) Elements(row int) (elems *Vector, from, to int) {
	v, row = v.Resolve(row)
	return v.children[0], int(v.offsets[row]), int(v.offsets[row+1])
}

// Int64 returns a row of a fixed-width layout as Go would convert it. A Decimal comes unscaled.
func (v *Vector) Int64(row int) int64 {
	v, row = v.Resolve(row)
	switch v.Type.Layout() {
	case U8:
		return int64(v.data[row])
	case U16:
		return int64(viewAs[uint16](v.data)[row])
	case U32:
		return int64(viewAs[uint32](v.data)[row])
	case I8:
		return int64(int8(v.data[row]))
	case I16:
		return int64(viewAs[int16](v.data)[row])
	case I32:
		return int64(viewAs[int32](v.data)[row])
	case U64, I64:
		return viewAs[int64](v.data)[row]
	case F32, F64:
		return int64(v.Float64(row))
	}
	return int64(v.Limbs(row)[0])
}

// Uint64 is [Vector.Int64] for unsigned values.
func (v *Vector) Uint64(row int) uint64 { return uint64(v.Int64(row)) }

// Float64 returns a row of a fixed-width layout as a float. A Decimal comes unscaled.
func (v *Vector) Float64(row int) float64 {
	v, row = v.Resolve(row)
	switch layout := v.Type.Layout(); {
	case layout == F32:
		return float64(viewAs[float32](v.data)[row])
	case layout == F64:
		return viewAs[float64](v.data)[row]
	case layout == U64:
		return float64(v.Uint64(row))
	case layout.IsWide():
		return LimbsToFloat(v.Limbs(row), layout.IsSigned())
	}
	return float64(v.Int64(row))
}

func (v *Vector) rawRow(row int) []byte {
	width := v.Type.Width()
	return v.data[row*width : (row+1)*width]
}
