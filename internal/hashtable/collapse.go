package hashtable

import (
	"math/bits"

	"github.com/eskerdb/esker/internal/column"
)

// collapse finds the rows of a batch that are alike from their dictionary codes and small integers,
// without touching text. It returns the first row of each kind, and sets each row's entry of kinds
// to its kind's position among those. It returns nil where hashing every row is as quick.
func (x *Index) collapse(a *column.Arena, columns []*column.Vector, kinds []uint32) []uint32 {
	const retryAfter = 16
	if x.skips > 0 {
		x.skips--
		return nil
	}
	var varying []*column.Vector
	for _, v := range columns {
		isText := x.key.Width() == 0
		if v.IsFlat() && (!isText || v.Type.Layout() > column.I64) {
			return nil
		}
		if !v.IsConstant() {
			varying = append(varying, v)
		}
	}
	var distinct []uint32
	if len(varying) == 1 && varying[0].IsCoded() && varying[0].Base().Len() <= 4*len(kinds) {
		distinct = firstRows(a, varying[0].Codes(), varying[0].Base().Len(), kinds)
	} else {
		distinct = x.collapseCombined(a, varying, kinds)
	}
	if len(varying) > 1 && (distinct == nil || len(distinct) > len(kinds)*3/4 || x.memo != nil && len(distinct) > len(kinds)/8) {
		x.skips = retryAfter
	}
	return distinct
}

// collapseCombined reads each row's codes as the digits of one number.
func (x *Index) collapseCombined(a *column.Arena, columns []*column.Vector, kinds []uint32) []uint32 {
	combined, span := column.AllocZeroed[uint64](a, len(kinds)), uint64(1)
	for _, v := range columns {
		digits := addDigits(combined, v, span)
		overflow, product := bits.Mul64(span, digits)
		if span = product; overflow != 0 || digits == 0 {
			return nil
		}
	}
	if span <= uint64(4*len(kinds)) {
		return firstRows(a, combined, int(span), kinds)
	}
	if x.combined == nil {
		x.combined = NewTable(column.UInt64)
	}
	x.combined.Reset()
	x.combined.Insert(a, column.FromValues(column.UInt64, combined), nil, kinds)
	return firstRows(a, kinds, x.combined.Len(), kinds)
}

// addDigits adds each row's digit, times weight, and returns how many digits there are; 0 if too many.
func addDigits(combined []uint64, v *column.Vector, weight uint64) uint64 {
	if v.IsCoded() {
		for i, code := range v.Codes() {
			combined[i] += uint64(code) * weight
		}
		return uint64(v.Base().Len())
	}
	var digits uint64
	switch v.Type.Width() {
	case 1:
		digits = addIntegers(combined, column.Values[uint8](v), weight)
	case 2:
		digits = addIntegers(combined, column.Values[uint16](v), weight)
	case 4:
		digits = addIntegers(combined, column.Values[uint32](v), weight)
	default:
		digits = addIntegers(combined, column.Values[uint64](v), weight)
	}
	if v.Nulls() == nil {
		return digits
	}
	for i, null := range v.Nulls() {
		combined[i] += uint64(null) * digits * weight
	}
	return digits * 2 * uint64(column.Flag(digits < 1<<63))
}

func addIntegers[T uint8 | uint16 | uint32 | uint64](combined []uint64, values []T, weight uint64) uint64 {
	low, high := ^T(0), T(0)
	for _, value := range values {
		low, high = min(low, value), max(high, value)
	}
	for i, value := range values {
		combined[i] += uint64(value-low) * weight
	}
	return uint64(high-low) + 1
}

// firstRows numbers codes that are below span in order of first appearance.
func firstRows[T uint32 | uint64](a *column.Arena, codes []T, span int, kinds []uint32) []uint32 {
	seen, first := column.AllocZeroed[uint32](a, span), column.Alloc[uint32](a, min(span, len(codes)))[:0]
	kinds = kinds[:len(codes)]
	for row, code := range codes {
		if seen[code] == 0 {
			first = append(first, uint32(row))
			seen[code] = uint32(len(first))
		}
		kinds[row] = seen[code] - 1
	}
	return first
}
