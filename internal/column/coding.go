package column

// FlattenKeepingCodes is [Vector.Flatten] for a result that lives no longer than v. It and its
// slices remember v, which is how the elements of a list, which must be flat, keep their codes.
func (v *Vector) FlattenKeepingCodes(a *Arena) *Vector {
	flat := v.Flatten(a)
	if v.IsCoded() {
		flat.coded = v
	}
	return flat
}

// PreferCodes returns the same rows in coded form if the vector remembers one, and else v.
func (v *Vector) PreferCodes() *Vector {
	if v.coded == nil {
		return v
	}
	return v.coded.WithType(v.Type)
}

// Code returns a flat vector of integers in coded form, if it has few runs or a narrow range; else v.
func (v *Vector) Code(a *Arena) *Vector {
	const fewestRows = 64
	if !v.IsFlat() || v.nulls != nil || v.rows < fewestRows || v.Type.Layout() > I64 {
		return v
	}
	switch v.Type.Width() {
	case 1:
		return codeIntegers[uint8](a, v)
	case 2:
		return codeIntegers[uint16](a, v)
	case 4:
		return codeIntegers[uint32](a, v)
	}
	return codeIntegers[uint64](a, v)
}

// codeIntegers lists only values that some row has, since another might be no member of an Enum.
func codeIntegers[T uint8 | uint16 | uint32 | uint64](a *Arena, v *Vector) *Vector {
	values := viewAs[T](v.data)
	low, high, runs := values[0], values[0], 1
	for i, value := range values[1:] {
		low, high, runs = min(low, value), max(high, value), runs+int(Flag(value != values[i]))
	}
	isNarrow := uint64(high-low) < uint64(min(runs, v.rows/2))
	if !isNarrow && runs > v.rows/2 {
		return v
	}
	codes, entries := Alloc[uint32](a, v.rows), Alloc[T](a, v.rows/2+1)
	last := uint32(0)
	if entries[0] = values[0]; isNarrow {
		seen := AllocZeroed[uint32](a, int(high-low)+1) // a code plus one
		seen[values[0]-low] = 1
		for i, value := range values {
			if seen[value-low] == 0 {
				last++
				entries[last], seen[value-low] = value, last+1
			}
			codes[i] = seen[value-low] - 1
		}
	} else {
		previous := values[0]
		for i, value := range values {
			last += uint32(Flag(value != previous))
			entries[last], codes[i], previous = value, last, value
		}
	}
	return FromCodes(FromValues(v.Type, entries[:last+1]), codes)
}
