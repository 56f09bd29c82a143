package kit

import (
	"encoding/binary"

	"github.com/eskerdb/esker/internal/column"
)

// Invert swaps the zeros and ones of a mask.
func Invert(mask []uint8) {
	for ; len(mask) >= 8; mask = mask[8:] {
		binary.LittleEndian.PutUint64(mask, binary.LittleEndian.Uint64(mask)^0x0101010101010101)
	}
	for i := range mask {
		mask[i] ^= 1
	}
}

// Choose returns, for each row, the value of the first branch whose mask has a one there, or else that
// of the last branch, which has no mask. The branches may be of any form, and need only t's layout.
// A choice among constant or coded strings is itself coded.
func Choose(a *column.Arena, t *column.Type, masks [][]uint8, branches []*column.Vector) *column.Vector {
	var out *column.Vector
	switch t.Width() {
	case 1:
		out = column.FromValues(t, chooseValues[uint8](a, masks, branches))
	case 2:
		out = column.FromValues(t, chooseValues[uint16](a, masks, branches))
	case 4:
		out = column.FromValues(t, chooseValues[uint32](a, masks, branches))
	case 8:
		out = column.FromValues(t, chooseValues[uint64](a, masks, branches))
	default:
		return chooseRows(a, t, masks, branches)
	}
	if !t.Nullable {
		return out
	}
	nulls := make([]*column.Vector, len(branches))
	for i, branch := range branches {
		if nulls[i] = column.Default(column.UInt8, branch.Len()); branch.Base().Nulls() != nil {
			nulls[i] = branch.WithBase(column.FromValues(column.UInt8, branch.Base().Nulls()))
		}
	}
	return out.WithNulls(chooseValues[uint8](a, masks, nulls))
}

func chooseValues[T uint8 | uint16 | uint32 | uint64](a *column.Arena, masks [][]uint8, branches []*column.Vector) []T {
	last := branches[len(masks)]
	rest, dst := column.Values[T](last.Flatten(a)), column.Alloc[T](a, last.Len())
	for b := len(masks) - 1; b >= 0; b-- {
		mask, others := masks[b][:len(dst)], rest[:len(dst)]
		if branch := branches[b]; branch.IsConstant() {
			value := column.Values[T](branch.Base())[0]
			for i, other := range others {
				dst[i] = other ^ (other^value)&-T(mask[i])
			}
		} else {
			values := column.Values[T](branch.Flatten(a))[:len(dst)]
			for i, other := range others {
				dst[i] = other ^ (other^values[i])&-T(mask[i])
			}
		}
		rest = dst
	}
	return rest
}

// chooseRows lays the branches' values end to end, and chooses among their positions.
func chooseRows(a *column.Arena, t *column.Type, masks [][]uint8, branches []*column.Vector) *column.Vector {
	bases, positions := make([]*column.Vector, len(branches)), make([]*column.Vector, len(branches))
	rows, start := branches[0].Len(), uint32(0)
	for b, branch := range branches {
		if branch.Base().Len() > rows {
			branch = branch.Flatten(a)
		}
		if bases[b] = branch.Base(); branch.IsConstant() {
			positions[b] = column.Of(column.UInt32, start).Repeat(0, rows)
		} else {
			codes := column.Sequence(a, rows)
			copy(codes, branch.Codes())
			for i := range codes {
				codes[i] += start
			}
			positions[b] = column.FromValues(column.UInt32, codes)
		}
		start += uint32(bases[b].Len())
	}
	out := column.FromCodes(column.Concat(a, t, bases...), chooseValues[uint32](a, masks, positions))
	if int(start) >= rows {
		return out.Flatten(a)
	}
	return out
}
