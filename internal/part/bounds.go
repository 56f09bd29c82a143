package part

import (
	"bytes"
	"math"

	"github.com/eskerdb/esker/internal/column"
)

// Bounds say what each of some zones (granules, or parts) may hold. Apart from NULLs and NaNs,
// every value of zone i lies from Min's row i to Max's. Long strings have looser, shorter bounds.
type Bounds struct {
	Min, Max *column.Vector // flat, and not Nullable
	Holds    []uint8        // for each zone, the kinds of value in it
}

// The bits of [Bounds.Holds].
const (
	HoldsValue uint8 = 1 << iota // one that is neither NULL nor NaN; else Min and Max mean nothing
	HoldsNull
	HoldsNaN
)

// boundBytes is where a String bound is cut.
const boundBytes = 48

// HasBounds reports whether bounds are kept for a type.
func HasBounds(t *column.Type) bool { return t.Width() > 0 || t.IsString() }

// Append packs the bounds for [BoundsBuilder.Parse].
func (b Bounds) Append(dst []byte) []byte {
	dst = append(dst, b.Holds...)
	for zone := range b.Holds {
		dst = b.Max.Pack(b.Min.Pack(dst, zone), zone)
	}
	return dst
}

// BoundsBuilder collects bounds zone by zone. For a type without bounds it stays empty.
type BoundsBuilder struct {
	min, max *column.Builder
	holds    []uint8
}

// NewBoundsBuilder returns a builder for values of a type.
func NewBoundsBuilder(t *column.Type) *BoundsBuilder {
	return &BoundsBuilder{min: column.NewBuilder(nil, t.Base(), 1), max: column.NewBuilder(nil, t.Base(), 1)}
}

// Bounds returns the zones so far.
func (b *BoundsBuilder) Bounds() Bounds { return Bounds{b.min.Vector(), b.max.Vector(), b.holds} }

// Parse adds that many zones that [Bounds.Append] packed.
func (b *BoundsBuilder) Parse(data []byte, zones int) error {
	return parse(func() { b.unpack(&input{data}, zones) })
}

func (b *BoundsBuilder) unpack(in *input, zones int) {
	b.holds = append(b.holds, in.take(zones)...)
	for range zones {
		for _, side := range [...]*column.Builder{b.min, b.max} {
			rest, err := side.Unpack(in.data)
			require(err == nil, "a bound is cut short")
			in.data = rest
		}
	}
}

// Add adds a zone with the values of a flat vector.
func (b *BoundsBuilder) Add(v *column.Vector) {
	if !HasBounds(v.Type) {
		return
	}
	var holds uint8
	if bytes.IndexByte(v.Nulls(), 1) >= 0 {
		holds, v = HoldsNull, v.Gather(nil, column.Unselected(nil, v.Nulls()))
	}
	least, most, hasNaN := extremes(v)
	if hasNaN {
		holds |= HoldsNaN
	}
	b.add(v, least, v, most, holds)
}

// AddUnion adds one zone that covers all of some others.
func (b *BoundsBuilder) AddUnion(zones Bounds) {
	var holds uint8
	least, most := -1, -1
	for zone, held := range zones.Holds {
		if holds |= held; held&HoldsValue == 0 {
			continue
		}
		if least < 0 || column.Compare(zones.Min, zone, zones.Min, least) < 0 {
			least = zone
		}
		if most < 0 || column.Compare(zones.Max, zone, zones.Max, most) > 0 {
			most = zone
		}
	}
	b.add(zones.Min, least, zones.Max, most, holds)
}

func (b *BoundsBuilder) add(lows *column.Vector, least int, highs *column.Vector, most int, holds uint8) {
	switch {
	case least < 0:
		b.min.AppendDefault()
		b.max.AppendDefault()
		b.holds = append(b.holds, holds)
		return
	case lows.Type.Kind == column.KindString:
		low := lows.Bytes(least)
		b.min.AppendBytes(low[:min(len(low), boundBytes)])
		b.max.AppendBytes(shortUpperBound(highs.Bytes(most)))
	default:
		b.min.AppendRow(lows, least)
		b.max.AppendRow(highs, most)
	}
	b.holds = append(b.holds, holds|HoldsValue)
}

// shortUpperBound returns a string no less than text, and short if it can be.
func shortUpperBound(text []byte) []byte {
	for end := boundBytes - 1; len(text) > boundBytes && end >= 0; end-- {
		if text[end] != 0xFF {
			return append(text[:end:end], text[end]+1)
		}
	}
	return text
}

// extremes returns the rows of the least and the greatest value, or -1 if there are only NaNs.
func extremes(v *column.Vector) (least, most int, hasNaN bool) {
	switch v.Type.Layout() {
	case column.U8:
		return numberExtremes(column.Values[uint8](v))
	case column.U16:
		return numberExtremes(column.Values[uint16](v))
	case column.U32:
		return numberExtremes(column.Values[uint32](v))
	case column.U64:
		return numberExtremes(column.Values[uint64](v))
	case column.I8:
		return numberExtremes(column.Values[int8](v))
	case column.I16:
		return numberExtremes(column.Values[int16](v))
	case column.I32:
		return numberExtremes(column.Values[int32](v))
	case column.I64:
		return numberExtremes(column.Values[int64](v))
	case column.F32:
		return numberExtremes(column.Values[float32](v))
	case column.F64:
		return numberExtremes(column.Values[float64](v))
	}
	if v.Len() == 0 {
		return -1, -1, false
	}
	if v.Type.Layout() == column.Bytes {
		least, most = stringExtremes(v.Strings())
		return least, most, false
	}
	signed := v.Type.Layout().IsSigned()
	for row := range v.Len() {
		if limbs := v.Limbs(row); column.CompareLimbs(limbs, v.Limbs(least), signed) < 0 {
			least = row
		} else if column.CompareLimbs(limbs, v.Limbs(most), signed) > 0 {
			most = row
		}
	}
	return least, most, false
}

func numberExtremes[T column.Number](values []T) (least, most int, hasNaN bool) {
	first := 0
	for first < len(values) && math.IsNaN(float64(values[first])) {
		first++
	}
	if hasNaN = first > 0; first == len(values) {
		return -1, -1, hasNaN
	}
	least, most = first, first
	low, high := values[first], values[first]
	for row, value := range values {
		switch {
		case value >= low && value <= high:
		case value > high:
			high, most = value, row
		case value < low:
			low, least = value, row
		default:
			hasNaN = true
		}
	}
	return least, most, hasNaN
}

func stringExtremes(offsets []uint32, data []byte) (least, most int) {
	low := data[offsets[0]:offsets[1]]
	high := low
	for row := 1; row < len(offsets)-1; row++ {
		if text := data[offsets[row]:offsets[row+1]]; bytes.Compare(text, high) > 0 {
			high, most = text, row
		} else if bytes.Compare(text, low) < 0 {
			low, least = text, row
		}
	}
	return least, most
}
