package column

import (
	"encoding/binary"
	"math/bits"
)

// Truth returns a byte per row of a numeric vector: 1 where it is neither zero nor NULL, else 0.
func (v *Vector) Truth(a *Arena) []uint8 {
	mask := Alloc[uint8](a, v.rows)
	if v.base != nil {
		copy(mask, v.WithBase(FromValues(UInt8, v.base.Truth(a))).Flatten(a).data)
		return mask
	}
	switch v.Type.Layout() {
	case U8, I8:
		nonZeroBytes(mask, v.data)
	case U16, I16:
		nonZero(mask, viewAs[uint16](v.data))
	case U32, I32:
		nonZero(mask, viewAs[uint32](v.data))
	case U64, I64:
		nonZero(mask, viewAs[uint64](v.data))
	case F32:
		nonZero(mask, viewAs[float32](v.data))
	case F64:
		nonZero(mask, viewAs[float64](v.data))
	case U128, I128:
		nonZero(mask, viewAs[Wide128](v.data))
	default:
		nonZero(mask, viewAs[Wide256](v.data))
	}
	for i, null := range v.nulls {
		mask[i] &^= null
	}
	return mask
}

func nonZero[T Fixed](mask []uint8, values []T) {
	var zero T
	mask = mask[:len(values)]
	for i, value := range values {
		mask[i] = Flag(value != zero)
	}
}

const lowBits = 0x0101010101010101

func nonZeroBytes(mask, values []uint8) {
	const low7 = 0x7F * lowBits
	for ; len(values) >= 8; mask, values = mask[8:], values[8:] {
		word := binary.LittleEndian.Uint64(values)
		binary.LittleEndian.PutUint64(mask, (word&low7+low7|word)>>7&lowBits)
	}
	nonZero(mask, values)
}

// Flag returns 1 for true and 0 for false, without a branch.
func Flag(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// Selected returns the rows where a mask of zeros and ones has a one.
func Selected(a *Arena, mask []uint8) []uint32 { return selected(a, mask, 0) }

// Unselected returns the rows where a mask of zeros and ones has a zero.
func Unselected(a *Arena, mask []uint8) []uint32 { return selected(a, mask, 1) }

// setBits lists, for each byte, the positions of its ones: two to a word, so that adding a base is four sums.
var setBits = func() (table [256][4]uint64) {
	for pattern := range table {
		positions := viewAs[uint32](AsBytes(table[pattern][:]))
		for rest, n := uint8(pattern), 0; rest != 0; rest, n = rest&(rest-1), n+1 {
			positions[n] = uint32(bits.TrailingZeros8(rest))
		}
	}
	return table
}()

func selected(a *Arena, mask []uint8, flip uint8) []uint32 {
	const toBits = 0x0102040810204080
	rows, n, at := Alloc[uint32](a, len(mask)), 0, 0
	out := AsBytes(rows)
	for ; at+8 <= len(mask); at += 8 {
		pattern := uint8((binary.LittleEndian.Uint64(mask[at:]) ^ uint64(flip)*lowBits) * toBits >> 56)
		positions, base, next := &setBits[pattern], uint64(at)*(1<<32+1), out[4*n:][:32]
		binary.LittleEndian.PutUint64(next, positions[0]+base)
		binary.LittleEndian.PutUint64(next[8:], positions[1]+base)
		binary.LittleEndian.PutUint64(next[16:], positions[2]+base)
		binary.LittleEndian.PutUint64(next[24:], positions[3]+base)
		n += bits.OnesCount8(pattern)
	}
	for ; at < len(mask); at++ {
		rows[n] = uint32(at)
		n += int(mask[at] ^ flip)
	}
	return rows[:n]
}

// Sequence returns the rows 0, 1, 2… up to n.
func Sequence(a *Arena, n int) []uint32 {
	rows := Alloc[uint32](a, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// Owners returns, for each element that list offsets cover, the row that it belongs to.
func Owners(a *Arena, offsets []uint32) []uint32 {
	first := offsets[0]
	// Each row marks where the next starts, and a running sum counts the marks: no branch depends on a length.
	owners := AllocZeroed[uint32](a, int(offsets[len(offsets)-1]-first)+1)
	for _, end := range offsets[1:] {
		owners[end-first]++
	}
	row := uint32(0)
	for i, marks := range owners {
		row += marks
		owners[i] = row
	}
	return owners[:len(owners)-1]
}

// AnyNull returns a mask of the rows where any of the vectors is NULL, or nil if none can be.
func AnyNull(a *Arena, vectors ...*Vector) []uint8 {
	var mask []uint8
	for _, v := range vectors {
		nulls := v.Base().nulls
		if nulls == nil {
			continue
		}
		if nulls = v.WithBase(FromValues(UInt8, nulls)).Flatten(a).data; mask != nil {
			either := Alloc[uint8](a, len(mask))
			for i := range either {
				either[i] = mask[i] | nulls[i]
			}
			nulls = either
		}
		mask = nulls
	}
	return mask
}

// Spread is the reverse of a filter: it returns a flat vector of that many rows, with v's at
// the given places and the type's default at the others.
func (v *Vector) Spread(a *Arena, places []uint32, rows int) *Vector {
	b := NewBuilder(a, v.Type, v.rows+1)
	b.AppendDefault()
	b.AppendVector(v)
	codes := AllocZeroed[uint32](a, rows)
	for i, place := range places {
		codes[place] = uint32(i + 1)
	}
	return b.Vector().Gather(a, codes)
}
