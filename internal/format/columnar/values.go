package columnar

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/x448/float16"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// IsKeptAsBytes reports whether files keep a type as a fixed run of bytes: a UUID and an IPv6
// address in the order of their text, and a wide integer little-endian.
func IsKeptAsBytes(t *column.Type) bool { return t.Layout().IsWide() && t.Kind != column.KindDecimal }

// swapped returns values with their bytes in the other of the two orders, in memory and in files.
func swapped(a *column.Arena, data []byte, t *column.Type) []byte {
	run := t.Width()
	switch t.Kind {
	case column.KindUUID:
		run = 8
	case column.KindIPv6, column.KindDecimal:
	default:
		run = 0
	}
	out := column.AsBytes(column.Alloc[uint64](a, (len(data)+7)/8))[:len(data)]
	copy(out, data)
	for at := 0; run > 0 && at < len(out); at += run {
		slices.Reverse(out[at : at+run])
	}
	return out
}

// ToBytes returns a flat vector's values as files keep them. A Decimal comes big-endian.
func ToBytes(a *column.Arena, v *column.Vector) []byte {
	if v.Type.Kind == column.KindFixedString {
		offsets, data := v.Strings()
		return data[offsets[0]:offsets[v.Len()]]
	}
	return swapped(a, v.Raw(), v.Type)
}

// FromBytes reads a flat FixedString vector as a type that [IsKeptAsBytes].
func FromBytes(a *column.Arena, v *column.Vector, t *column.Type) *column.Vector {
	result := column.FromRaw(t, swapped(a, ToBytes(a, v), t))
	if v.Nulls() != nil {
		return result.WithNulls(v.Nulls())
	}
	return result
}

// FixedStrings returns a FixedString vector over its bytes.
func FixedStrings(a *column.Arena, t *column.Type, data []byte) *column.Vector {
	offsets := column.Alloc[uint32](a, len(data)/t.Size+1)
	for i := range offsets {
		offsets[i] = uint32(i * t.Size)
	}
	return column.FromStrings(t, offsets, data)
}

// FromHalves returns the Float32 vector of some little-endian 16-bit floats.
func FromHalves(a *column.Arena, data []byte) *column.Vector {
	result, values := column.Make[float32](a, column.Float32, len(data)/2)
	for i := range values {
		values[i] = float16.Frombits(binary.LittleEndian.Uint16(data[2*i:])).Float32()
	}
	return result
}

// TimeScale returns the scale, in whole thousands, at which files keep times of another.
func TimeScale(scale int) int { return (scale + 2) / 3 * 3 }

// Ticks returns a flat vector of times as Int64 ticks at a scale that is no less than its own.
func Ticks(a *column.Arena, v *column.Vector, scale int) (*column.Vector, error) {
	factor := int64(math.Pow10(scale - v.Type.Scale))
	result, ticks := column.Make[int64](a, column.Int64, v.Len())
	for i, value := range column.Values[int64](cast.Numbers(a, v, column.Int64)) {
		if ticks[i] = value * factor; ticks[i]/factor != value && !v.IsNull(i) {
			return nil, fault.New(fault.DecimalOverflow, "A value of %s does not fit in 64 bits with %d digits after the point", v.Type, scale)
		}
	}
	return result, nil
}

// FieldNames returns the names that files give a tuple's fields.
func FieldNames(t *column.Type) []string {
	if t.Names != nil {
		return t.Names
	}
	names := make([]string, len(t.Fields))
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

// MaxDepth is how deeply a file's types may nest.
const MaxDepth = 100
