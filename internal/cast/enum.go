package cast

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func (p policy) toEnum(from, to *column.Type) (step, error) {
	if !from.IsEnum() && !from.IsInteger() && !from.IsFloat() {
		return nil, fault.New(fault.CannotConvertType, "Cannot convert %s to %s", from, to)
	}
	for _, member := range from.Enum {
		if number, ok := to.EnumNumber([]byte(member.Name)); ok && number != member.Number {
			return nil, fault.New(fault.CannotConvertType, "Cannot convert %s to %s: it changes the number of '%s'", from, to, member.Name)
		}
	}
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[int16](a, column.Int16, v.Len())
		failed := column.Alloc[uint8](a, v.Len())
		for i, number := range integers(a, v) {
			_, known := to.EnumName(int16(number))
			if known = known && number == int64(int16(number)); !known {
				number = int64(to.Enum[0].Number)
			}
			dst[i], failed[i] = int16(number), column.Flag(!known)
		}
		return p.reject(Numbers(a, out, to), failed, func(row int) error {
			return fault.New(fault.UnknownElementOfEnum, "Unexpected value %d for %s", v.Int64(row), to)
		})
	}, nil
}
