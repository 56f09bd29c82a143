package dedup

import "testing"

func FuzzRowMap(f *testing.F) {
	sound := NewRowMap(2)
	sound.Append(1, 0, 3)
	sound.Append(0, 2, 70_000)
	data, err := sound.MarshalBinary()
	ok(f, err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var m, again RowMap
		if m.UnmarshalBinary(data) != nil {
			return
		}
		// Only our own workers write a map, so reading one skips this check.
		for _, in := range m.inputs {
			if in.kept.Validate() != nil || in.placed.Validate() != nil {
				return
			}
		}
		data, err := m.MarshalBinary()
		ok(t, err)
		if ok(t, again.UnmarshalBinary(data)); again.Rows() != m.Rows() {
			t.Fatalf("a map of %d rows is read back with %d", m.Rows(), again.Rows())
		}
	})
}
