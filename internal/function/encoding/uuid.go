package encoding

import (
	"math/bits"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
)

func init() {
	const variants = " Variant 2 is Microsoft's byte order."
	family.Add("UUIDStringToNum", "s[, variant]", "Reads a UUID as 16 bytes."+variants, withVariant(func(order byteOrder) kit.Binder {
		return kit.Fixed("si", kit.Build(sixteenBytes, func(out *column.Builder, args kit.Args, row int) error {
			id, _ := textcodec.ParseUUID(args[0].Bytes(row))
			addHalves(out, order(id[0]), id[1])
			return nil
		}))
	}))
	family.Add("UUIDToNum", "uuid[, variant]", "Returns a UUID's 16 bytes."+variants, withVariant(func(order byteOrder) kit.Binder {
		return taking(isUUID, "a UUID", kit.Build(sixteenBytes, func(out *column.Builder, args kit.Args, row int) error {
			addHalves(out, order(args[0].Limbs(row)[0]), args[0].Limbs(row)[1])
			return nil
		}))
	}))
	family.Add("UUIDNumToString", "bytes[, variant]", "Prints 16 bytes as a UUID."+variants, withVariant(func(order byteOrder) kit.Binder {
		return taking(sixteenBytes.Equal, "a FixedString(16)", kit.Text(func(dst []byte, args kit.Args, row int) []byte {
			number := ipv6At(args[0], row)
			return textcodec.AppendUUID(dst, column.Wide128{order(number[1]), number[0]})
		}))
	}))
	family.Add("UUIDv7ToDateTime", "uuid[, timezone]", "Returns the time in a UUID of version 7.", bindUUIDTime)
}

func isUUID(t *column.Type) bool { return t.Kind == column.KindUUID }

// byteOrder converts the first half of a UUID, either way.
type byteOrder func(half uint64) uint64

func withVariant(bind func(byteOrder) kit.Binder) kit.Binder {
	return func(call *function.Call) (_ function.Overload, err error) {
		variant := int64(1)
		if call.Has(1) {
			variant, err = call.ConstantInt(1)
		}
		switch {
		case err != nil:
			return function.Overload{}, err
		case variant == 1:
			return bind(func(half uint64) uint64 { return half })(call)
		case variant == 2:
			return bind(func(half uint64) uint64 {
				return uint64(bits.ReverseBytes32(uint32(half>>32)))<<32 | uint64(bits.RotateLeft32(bits.ReverseBytes32(uint32(half)), 16))
			})(call)
		}
		return function.Overload{}, fault.New(fault.ArgumentOutOfBound, "The variant of a UUID is 1 or 2, not %d", variant)
	}
}

func bindUUIDTime(call *function.Call) (_ function.Overload, err error) {
	zone := ""
	if call.Has(1) {
		if zone, err = call.ConstantString(1); err == nil {
			_, err = calendar.Load(zone)
		}
	}
	if err != nil {
		return function.Overload{}, err
	}
	return kit.Compute(column.DateTime64Of(3, zone), func(args kit.Args, row int) uint64 {
		half := args[0].Limbs(row)[0]
		return half >> 16 * uint64(column.Flag(half>>12&15 == 7))
	}), call.Require(isUUID, "a UUID", 0)
}
