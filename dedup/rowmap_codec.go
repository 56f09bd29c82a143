package dedup

import (
	"bytes"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
)

// MarshalBinary returns the map in the form that travels between processes. It is never stored.
func (m *RowMap) MarshalBinary() ([]byte, error) {
	var out bytes.Buffer
	for i := range m.inputs {
		in := &m.inputs[i]
		in.flush()
		for _, rows := range []*roaring.Bitmap{in.kept, in.placed} {
			rows.RunOptimize()
			if _, err := rows.WriteTo(&out); err != nil {
				return nil, fmt.Errorf("write a row map: %w", err)
			}
		}
	}
	return out.Bytes(), nil
}

// UnmarshalBinary reads what [RowMap.MarshalBinary] wrote.
func (m *RowMap) UnmarshalBinary(data []byte) (err error) {
	*m = RowMap{}
	// Roaring panics on a malformed container, and its own check takes time quadratic in the runs.
	defer func() {
		if cause := recover(); cause != nil {
			*m, err = RowMap{}, fmt.Errorf("read a row map: a malformed bitmap: %v", cause)
		}
	}()
	for rest := bytes.NewReader(data); rest.Len() > 0; {
		in := mappedInput{kept: roaring.New(), placed: roaring.New()}
		for _, rows := range []*roaring.Bitmap{in.kept, in.placed} {
			if _, err := rows.ReadFrom(rest); err != nil {
				return fmt.Errorf("read a row map: %w", err)
			}
		}
		if !in.kept.IsEmpty() {
			in.next = in.kept.Maximum() + 1
		}
		m.inputs, m.rows = append(m.inputs, in), m.rows+uint32(in.placed.GetCardinality())
	}
	return nil
}
