package simd

import "bytes"

// Finder searches for one string. It is safe for concurrent use.
type Finder struct {
	needle []byte
	fold   bool
}

// NewFinder returns a finder of needle, which it keeps. With fold, ASCII letters match in either case.
func NewFinder(needle []byte, fold bool) Finder { return Finder{needle, fold} }

// Len returns the length of a match.
func (f Finder) Len() int { return len(f.needle) }

// Equal reports whether text is the needle.
func (f Finder) Equal(text []byte) bool {
	if !f.fold || len(text) != len(f.needle) {
		return string(text) == string(f.needle)
	}
	for i, c := range f.needle {
		if differs := c ^ text[i]; differs != 0 && (differs != caseBit || c|caseBit-'a' >= 26) {
			return false
		}
	}
	return true
}

const caseBit = 0x20

// Index returns the position of the first match in text, or -1.
func (f Finder) Index(text []byte) int { return f.index(text) }

func (f Finder) indexPlain(text []byte) int {
	if !f.fold || len(f.needle) == 0 {
		return bytes.Index(text, f.needle)
	}
	first := f.needle[0] | caseBit
	for i := 0; i+len(f.needle) <= len(text); i++ {
		if text[i]|caseBit == first && f.Equal(text[i:i+len(f.needle)]) {
			return i
		}
	}
	return -1
}

// NextRow returns the first row, from that one on, that holds a match, and the first match's
// place in it. Row i is data[offsets[i]:offsets[i+1]]; past the last there is no match.
// It searches the rows as one text, so a row without a match costs almost nothing.
func (f Finder) NextRow(offsets []uint32, data []byte, from int) (row, place int) {
	rows := len(offsets) - 1
	if len(f.needle) == 0 {
		return from, 0
	}
	data = data[:offsets[rows]]
	for row = from; row < rows; row++ {
		found := f.index(data[offsets[row]:])
		if found < 0 {
			break
		}
		hit := offsets[row] + uint32(found)
		for row+stride < rows && offsets[row+stride] <= hit {
			row += stride
		}
		for offsets[row+1] <= hit {
			row++
		}
		if int(offsets[row+1]-hit) >= len(f.needle) {
			return row, int(hit - offsets[row])
		}
	}
	return rows, 0
}

// stride is how many rows NextRow passes at a step on its way to a far match.
const stride = 16

// MayStart is a quick test that passes every text that starts with the needle, which is not empty.
func (f Finder) MayStart(text []byte) bool {
	last := len(f.needle) - 1
	return len(text) > last && ((text[0]^f.needle[0])|(text[last]^f.needle[last]))&^caseBit == 0
}
