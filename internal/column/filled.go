package column

import "bytes"

// Filled returns the rows that are neither NULL nor an empty Array or Map.
func (v *Vector) Filled(a *Arena) []uint32 {
	base := v.Base()
	empty := base.nulls
	if v.Type.Layout() == List {
		empty = Alloc[uint8](a, base.rows)
		for row := range empty {
			empty[row] = Flag(base.offsets[row] == base.offsets[row+1])
		}
	}
	switch {
	case empty == nil || v.IsConstant() && empty[0] == 0:
		return Sequence(a, v.rows)
	case v.IsConstant():
		return nil
	}
	return Unselected(a, v.WithBase(FromValues(UInt8, empty)).Flatten(a).data)
}

// CountFilled returns how many rows [Vector.Filled] would.
func (v *Vector) CountFilled(a *Arena) int {
	if v.IsFlat() && v.Type.Layout() != List {
		return v.rows - bytes.Count(v.nulls, []byte{1})
	}
	return len(v.Filled(a))
}
