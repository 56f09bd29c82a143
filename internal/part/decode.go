package part

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/simd"
)

// decoder reads one block into an arena. Its vectors may point into the block's own bytes.
// A rows argument is as in [Column.Read].
type decoder struct {
	input
	arena   *column.Arena
	largest int
	shared  *column.Vector
}

func (d *decoder) usesSharedDictionary() bool { return len(d.data) > 0 && d.data[0] == formShared }

func selectedCount(count int, rows []uint32) int {
	if rows == nil {
		return count
	}
	return len(rows)
}

func (d *decoder) vector(t *column.Type, count int, rows []uint32) *column.Vector {
	dictionary := d.shared
	switch form := d.byte(); form {
	case formFlat:
		return d.flat(t, count, rows)
	case formConstant:
		return d.flat(t, 1, nil).Repeat(0, selectedCount(count, rows))
	case formCoded:
		dictionary = d.entries(t)
	default:
		require(form == formShared && dictionary != nil && dictionary.Type == t, "its form is unknown")
	}
	return column.FromCodes(dictionary, d.codes(count, rows, dictionary.Len(), 0))
}

func (d *decoder) entries(t *column.Type) *column.Vector { return d.flat(t, d.count(d.largest), nil) }

func (d *decoder) codes(count int, rows []uint32, entries, depth int) []uint32 {
	codes := selectIntegers[uint32](d, count, rows, depth)
	require(len(codes) == 0 || int(simd.Max(codes)) < entries, "a code has no entry")
	return codes
}

func (d *decoder) flat(t *column.Type, count int, rows []uint32) *column.Vector {
	if count == 0 {
		return column.NewBuilder(d.arena, t, 0).Vector()
	}
	if !t.Nullable || d.byte() == 0 {
		return d.values(t, count, rows)
	}
	nulls := selectIntegers[uint8](d, count, rows, 0)
	require(isMask(nulls), "a mask of NULLs has other values")
	return d.values(t, count, rows).WithNulls(nulls)
}

func isMask(mask []uint8) bool {
	var seen uint64
	words := column.Values[uint64](column.FromRaw(column.UInt64, mask))
	for _, word := range words {
		seen |= word
	}
	for _, one := range mask[8*len(words):] {
		seen |= uint64(one)
	}
	return seen&^0x0101010101010101 == 0
}

func (d *decoder) values(t *column.Type, count int, rows []uint32) *column.Vector {
	var v *column.Vector
	switch layout := t.Layout(); layout {
	case column.U8, column.I8:
		return column.FromValues(t, selectIntegers[uint8](d, count, rows, 0))
	case column.U16, column.I16:
		return column.FromValues(t, selectIntegers[uint16](d, count, rows, 0))
	case column.U32, column.I32:
		return column.FromValues(t, selectIntegers[uint32](d, count, rows, 0))
	case column.U64, column.I64:
		return column.FromValues(t, selectIntegers[uint64](d, count, rows, 0))
	case column.F32:
		return decodeFloats[uint32](d, t, count, rows)
	case column.F64:
		return decodeFloats[uint64](d, t, count, rows)
	case column.Bytes:
		offsets := d.offsets(count)
		v = column.FromStrings(t, offsets, d.take(int(offsets[count])))
	case column.List:
		return d.lists(t, count, rows)
	case column.Fields:
		fields := make([]*column.Vector, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = d.vector(field, count, rows).Flatten(d.arena)
		}
		return column.FromFields(t, selectedCount(count, rows), fields)
	default:
		return d.limbs(t, count, rows)
	}
	if rows == nil {
		return v
	}
	return v.Gather(d.arena, rows)
}

func (d *decoder) lists(t *column.Type, count int, rows []uint32) *column.Vector {
	offsets := d.offsets(count)
	elements := int(offsets[count])
	require(elements <= d.largest, "a list is too long")
	var wanted []uint32
	if rows != nil {
		places := column.FromValues(column.UInt32, column.Sequence(d.arena, elements))
		kept, chosen := column.FromList(positionLists, offsets, places).Gather(d.arena, rows).List()
		if offsets, wanted = kept, column.Values[uint32](chosen); wanted == nil {
			wanted = []uint32{}
		}
	}
	return column.FromList(t, offsets, d.vector(t.Elem, elements, wanted).FlattenKeepingCodes(d.arena))
}

var positionLists = column.ArrayOf(column.UInt32)

func (d *decoder) offsets(count int) []uint32 {
	offsets := column.Alloc[uint32](d.arena, count+1)
	offsets[0] = 0
	lengths := offsets[1:]
	decodeIntegers(d, lengths, 0)
	var end uint64
	for i, length := range lengths {
		end += uint64(length)
		lengths[i] = uint32(end)
	}
	require(end <= math.MaxUint32, "its lengths overflow")
	return offsets
}

func (d *decoder) limbs(t *column.Type, count int, rows []uint32) *column.Vector {
	perValue := t.Width() / 8
	all := column.Alloc[uint64](d.arena, selectedCount(count, rows)*perValue)
	for limb := range perValue {
		for i, value := range selectIntegers[uint64](d, count, rows, 0) {
			all[i*perValue+limb] = value
		}
	}
	return column.FromRaw(t, column.AsBytes(all))
}

// decodeFloats reads floats whose bits are a T.
func decodeFloats[T uint32 | uint64](d *decoder, t *column.Type, count int, rows []uint32) *column.Vector {
	places := d.byte()
	if places == unscaled {
		return column.FromValues(t, selectIntegers[T](d, count, rows, 0))
	}
	numbers, scale := selectIntegers[uint64](d, count, rows, 0), math.Pow10(int(places))
	var v *column.Vector
	if t.Layout() == column.F64 {
		v = column.FromValues(t, numbers)
		simd.Divide(column.Values[float64](v), numbers, scale)
	} else {
		var values []float32
		v, values = column.Make[float32](d.arena, t, len(numbers))
		for i, number := range numbers {
			values[i] = float32(float64(int64(number)) / scale)
		}
	}
	patch(d, column.Values[T](v), count, rows, 0)
	return v
}
