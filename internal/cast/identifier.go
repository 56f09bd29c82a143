package cast

import (
	"encoding/binary"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func isIdentifier(t *column.Type) bool {
	return t.Kind == column.KindUUID || t.Kind == column.KindIPv4 || t.Kind == column.KindIPv6
}

// mappedPrefix is what stands above an IPv4 address in the low limb of its IPv6 form.
const mappedPrefix = 0xFFFF

func (p policy) betweenIdentifiers(from, to *column.Type) (step, error) {
	type pair struct{ from, to column.Kind }
	switch (pair{from.Kind, to.Kind}) {
	case pair{column.KindUInt128, column.KindIPv6}, pair{column.KindIPv6, column.KindUInt128}:
		return nil, nil
	case pair{column.KindUUID, column.KindUInt128}:
		return swapHalves, nil
	case pair{column.KindIPv4, column.KindIPv6}:
		return mapIPv4, nil
	case pair{column.KindIPv6, column.KindIPv4}:
		return p.unmapIPv4, nil
	case pair{column.KindIPv6, column.KindFixedString}:
		if to.Size == 16 {
			return ipv6ToBytes, nil
		}
	}
	if from.Kind == column.KindIPv4 && to.IsNumber() && Holds(to, from) || to.Kind == column.KindIPv4 && from.IsUnsigned() {
		return p.toNumber(from, to), nil
	}
	return nil, unsupported(from, to)
}

func swapHalves(a *column.Arena, v *column.Vector) (*column.Vector, error) {
	out, dst := column.Make[column.Wide128](a, column.UInt128, v.Len())
	for i, value := range column.Values[column.Wide128](v) {
		dst[i] = column.Wide128{value[1], value[0]}
	}
	return out, nil
}

func mapIPv4(a *column.Arena, v *column.Vector) (*column.Vector, error) {
	out, dst := column.Make[column.Wide128](a, column.IPv6, v.Len())
	for i, address := range column.Values[uint32](v) {
		dst[i] = column.Wide128{mappedPrefix<<32 | uint64(address)}
	}
	return out, nil
}

func (p policy) unmapIPv4(a *column.Arena, v *column.Vector) (*column.Vector, error) {
	out, dst := column.Make[uint32](a, column.IPv4, v.Len())
	failed := column.Alloc[uint8](a, v.Len())
	for i, address := range column.Values[column.Wide128](v) {
		mapped := address[1] == 0 && (address[0]>>32 == mappedPrefix || address[0] == 0)
		dst[i], failed[i] = uint32(address[0]), column.Flag(!mapped)
	}
	return p.outOfRange(fault.CannotConvertType, v, out, failed)
}

func ipv6ToBytes(a *column.Arena, v *column.Vector) (*column.Vector, error) {
	b := column.NewBuilder(a, column.FixedStringOf(16), v.Len())
	for _, address := range column.Values[column.Wide128](v) {
		b.EndString(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.Buffer(), address[1]), address[0]))
	}
	return b.Vector(), nil
}

// identifierFromBytes reads a FixedString(16) as ClickHouse keeps a UUID or an IPv6 address in memory.
func identifierFromBytes(to *column.Type) step {
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		out, dst := column.Make[column.Wide128](a, to, v.Len())
		for i := range dst {
			if raw := v.Bytes(i); to.Kind == column.KindIPv6 {
				dst[i] = column.Wide128{binary.BigEndian.Uint64(raw[8:]), binary.BigEndian.Uint64(raw)}
			} else {
				dst[i] = column.Wide128{binary.LittleEndian.Uint64(raw), binary.LittleEndian.Uint64(raw[8:])}
			}
		}
		return out, nil
	}
}
