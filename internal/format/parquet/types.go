package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/columnar"
)

// conversion turns a flat vector of physical values into a type.
type conversion func(a *column.Arena, v *column.Vector, t *column.Type) (*column.Vector, error)

const int96Size = 12

// setType works out how a leaf's values are stored and what they mean. An annotation that is
// unknown, or that does not suit the physical type, leaves them as they are stored.
func (n *node) setType(e *meta.SchemaElement) error {
	switch n.physical = e.Type.V; n.physical {
	case meta.Boolean:
		n.stored = column.Bool
	case meta.Int32:
		n.stored = column.Int32
	case meta.Int64:
		n.stored = column.Int64
	case meta.Int96:
		n.stored = column.FixedStringOf(int96Size)
	case meta.Float:
		n.stored = column.Float32
	case meta.Double:
		n.stored = column.Float64
	case meta.ByteArray:
		n.stored = column.String
	case meta.FixedLenByteArray:
		const maxSize = 1 << 16
		if size := e.TypeLength.V; size < 1 || size > maxSize {
			return damaged("column %s has values of %d bytes", n.path, size)
		}
		n.stored = column.FixedStringOf(int(e.TypeLength.V))
	default:
		return damaged("column %s has the unknown type %d", n.path, n.physical)
	}
	if n.typ, n.convert = meaning(annotation(e), n.physical, n.stored); n.typ == nil {
		return unsupported("the type %s of column %s", annotation(e), n.path)
	}
	n.typ = n.typ.WithNullable(n.typ.Nullable || n.levels.definition > n.slot.definition)
	return nil
}

func meaning(logical meta.LogicalTypeValue, physical meta.Type, stored *column.Type) (*column.Type, conversion) {
	if physical == meta.Int96 {
		return column.DateTime64Of(9, "UTC"), fromInt96
	}
	switch logical := logical.(type) {
	case *meta.NullType:
		return column.Null, fromNothing
	case *meta.DecimalType:
		return decimal(int(logical.Precision), int(logical.Scale), stored)
	case *meta.UUIDType:
		if stored.Size == 16 {
			return column.UUID, fromBytes
		}
	case *meta.Float16Type:
		if stored.Size == 2 {
			return column.Float32, fromHalves
		}
	}
	if physical == meta.Int32 || physical == meta.Int64 {
		return integerMeaning(logical, stored), fromIntegers
	}
	return stored, func(_ *column.Arena, v *column.Vector, _ *column.Type) (*column.Vector, error) { return v, nil }
}

func integerMeaning(logical meta.LogicalTypeValue, stored *column.Type) *column.Type {
	var unit meta.TimeUnitValue
	switch logical := logical.(type) {
	case *meta.IntType:
		if slices.Contains([]int8{8, 16, 32, 64}, logical.BitWidth) {
			return column.IntegerOf(int(logical.BitWidth/8), logical.IsSigned)
		}
	case *meta.DateType:
		return column.Date32
	case *meta.TimeType:
		unit = logical.Unit.Value
	case *meta.TimestampType:
		unit = logical.Unit.Value
	}
	if unit == nil {
		return stored
	}
	return column.DateTime64Of(int(math.Round(-math.Log10(unit.Duration().Seconds()))), "UTC")
}

func decimal(precision, scale int, stored *column.Type) (*column.Type, conversion) {
	const maxPrecision = 76
	switch {
	case precision < 1 || precision > maxPrecision || scale < 0 || scale > precision:
	case stored.IsSigned():
		return column.DecimalOf(precision, scale), fromIntegers
	case stored.IsString():
		return column.DecimalOf(precision, scale), fromBigEndian
	}
	return nil, nil
}

func fromIntegers(a *column.Arena, v *column.Vector, t *column.Type) (*column.Vector, error) {
	return cast.Numbers(a, v, t), nil
}

func fromNothing(a *column.Arena, v *column.Vector, t *column.Type) (*column.Vector, error) {
	return column.Default(t, v.Len()).Flatten(a), nil
}

func fromBytes(a *column.Arena, v *column.Vector, t *column.Type) (*column.Vector, error) {
	return columnar.FromBytes(a, v, t), nil
}

func fromHalves(a *column.Arena, v *column.Vector, _ *column.Type) (*column.Vector, error) {
	return columnar.FromHalves(a, columnar.ToBytes(a, v)), nil
}

// fromInt96 reads nanoseconds of the day, and then a Julian day.
func fromInt96(a *column.Arena, v *column.Vector, t *column.Type) (*column.Vector, error) {
	const epochDay, nanosPerDay = 2440588, 86400e9
	result, ticks := column.Make[int64](a, t, v.Len())
	data := columnar.ToBytes(a, v)
	for i := range ticks {
		value := data[i*int96Size:]
		days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - epochDay
		if max(days, -days) >= math.MaxInt64/int64(nanosPerDay) {
			return nil, fault.New(fault.ValueIsOutOfRangeOfDataType, "An INT96 time %d days from 1970 does not fit in %s", days, t)
		}
		ticks[i] = days*nanosPerDay + int64(binary.LittleEndian.Uint64(value))
	}
	return result, nil
}

func fromBigEndian(a *column.Arena, v *column.Vector, t *column.Type) (*column.Vector, error) {
	b, width := column.NewBuilder(a, t, v.Len()), t.Width()
	out := b.ExtendRaw(v.Len())
	offsets, data := v.Strings()
	for row := range v.Len() {
		digits, value, sign := data[offsets[row]:offsets[row+1]], out[row*width:][:width], byte(0)
		if len(digits) > 0 {
			sign = byte(int8(digits[0]) >> 7)
		}
		for len(digits) > width && digits[0] == sign {
			digits = digits[1:]
		}
		if len(digits) > width {
			return nil, fault.New(fault.DecimalOverflow, "A value of %d bytes does not fit in %s", len(digits), t)
		}
		for i := range value {
			if value[i] = sign; i < len(digits) {
				value[i] = digits[len(digits)-1-i]
			}
		}
	}
	return b.Vector(), nil
}
