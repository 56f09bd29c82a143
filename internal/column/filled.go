package column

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
