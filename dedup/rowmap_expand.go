package dedup

// Expand returns the output row, or [NoRow], of each row of an input up to the last that was kept.
func (m *RowMap) Expand(input int) []uint32 { return m.inputs[input].expand() }
