package column

import "unsafe"

// JoinStrings returns a flat String vector whose rows are those of the pieces, end to end.
// The pieces have layout [Bytes], and may be of any form.
func JoinStrings(a *Arena, pieces []*Vector, rows int) *Vector {
	// Short strings move as one block of this size, which costs less than a call.
	const block = 16
	if len(pieces) == 1 {
		return pieces[0].Flatten(a).WithType(String)
	}
	type source struct {
		places, offsets []uint32
		text            []byte
	}
	sources, total := make([]source, len(pieces)), 0
	for i, piece := range pieces {
		sources[i] = source{piece.codes, piece.Base().offsets, piece.Base().data}
		if piece.IsFlat() {
			sources[i].places = Sequence(a, rows)
		} else if piece.IsConstant() {
			sources[i].places = AllocZeroed[uint32](a, rows)
		}
		total += piece.TextSize()
	}
	checkOffset(total)
	offsets, data, at := Alloc[uint32](a, rows+1), Alloc[byte](a, total+block), 0
	offsets[0] = 0
	for row := range rows {
		for i := range sources {
			s := &sources[i]
			place := s.places[row]
			from, to := int(s.offsets[place]), int(s.offsets[place+1])
			if to-from <= block && from+block <= len(s.text) {
				moved := *(*[block]byte)(unsafe.Pointer(&s.text[from]))
				*(*[block]byte)(unsafe.Pointer(&data[at])) = moved
			} else {
				copy(data[at:], s.text[from:to])
			}
			at += to - from
		}
		offsets[row+1] = uint32(at)
	}
	return FromStrings(String, offsets, data[:total])
}

// TextSize returns the bytes in all the rows of a vector of layout [Bytes], in any form.
func (v *Vector) TextSize() (size int) {
	offsets := v.Base().offsets
	switch {
	case v.IsFlat():
		return int(offsets[v.rows] - offsets[0])
	case v.IsConstant():
		return v.rows * int(offsets[1]-offsets[0])
	}
	for _, code := range v.codes {
		size += int(offsets[code+1] - offsets[code])
	}
	return size
}
