package kit

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

// Memory returns the bytes in which ClickHouse keeps a row of a flat vector of text or of a
// fixed-width layout. They are what it hashes and reinterprets. The result may be in scratch.
func Memory(v *column.Vector, row int, scratch *[16]byte) []byte {
	width := v.Type.Width()
	if width == 0 {
		return v.Bytes(row)
	}
	raw := v.Raw()[row*width:][:width]
	if v.Type.Kind != column.KindIPv6 {
		return raw
	}
	copy(scratch[:], raw)
	slices.Reverse(scratch[:])
	return scratch[:]
}
