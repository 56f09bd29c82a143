package encoding

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
)

var sixteenBytes = column.FixedStringOf(16)

func init() {
	addresses := kit.Family{Category: "Network addresses"}
	addresses.AnyCase().Add("IPv4NumToString INET_NTOA", "address", "Prints a number as an IPv4 address.", ofIPv4(kit.Text(printIPv4)))
	addresses.Add("IPv4NumToStringClassC", "address", "Prints an IPv4 address with xxx as its last part.",
		ofIPv4(kit.Text(func(dst []byte, args kit.Args, row int) []byte {
			dst = printIPv4(dst, args, row)
			return append(dst[:bytes.LastIndexByte(dst, '.')], ".xxx"...)
		})))
	addresses.AnyCase().Add("IPv6NumToString INET6_NTOA", "address", "Prints 16 bytes as an IPv6 address.",
		ofIPv6(kit.Text(func(dst []byte, args kit.Args, row int) []byte {
			return textcodec.AppendIPv6(dst, ipv6At(args[0], row))
		})))
	for failure, suffix := range []string{kit.Fail: "", kit.OrDefault: "OrDefault", kit.OrNull: "OrNull"} {
		on := kit.OnFailure(failure)
		addresses.AnyCase().Add("IPv4StringToNum"+suffix+[...]string{" INET_ATON", "", ""}[on], "s", on.Describe("Reads an IPv4 address as a UInt32"),
			reading(on, column.UInt32, fault.CannotParseIPv4, "an IPv4 address", readIPv4))
		addresses.AnyCase().Add("IPv6StringToNum"+suffix+[...]string{" INET6_ATON", "", ""}[on], "s", on.Describe("Reads an IPv6 address as 16 bytes"),
			reading(on, sixteenBytes, fault.CannotParseIPv6, "an IPv6 address", readIPv6))
	}
	addresses.Add("isIPv4String", "s", "Tests whether a string is an IPv4 address.", kit.Test(func(s []byte) bool {
		_, ok := textcodec.ParseIPv4(s)
		return ok
	}))
	addresses.Add("isIPv6String", "s", "Tests whether a string is an IPv6 address.", kit.Test(func(s []byte) bool {
		_, ok := textcodec.ParseIPv6(s)
		return ok && bytes.IndexByte(s, ':') >= 0
	}))
	addresses.Add("IPv4ToIPv6", "address", "Maps an IPv4 address into ::ffff:0:0/96.", bindMapped)
	addresses.Add("cutIPv6", "address, ipv6_bytes, ipv4_bytes", "Prints an address with its last bytes cleared.", ofIPv6(kit.Build(column.String, cutIPv6)))
	addresses.Add("IPv4CIDRToRange", "address, bits", "Returns the first and last addresses of a network.", ofIPv4(kit.Build(column.TupleOf(column.IPv4, column.IPv4), rangeIPv4)))
	addresses.Add("IPv6CIDRToRange", "address, bits", "Returns the first and last addresses of a network.", ofIPv6(kit.Build(column.TupleOf(column.IPv6, column.IPv6), rangeIPv6)))
	addresses.Add("isIPAddressInRange", "address, network", "Tests whether an address is in a network such as 10.0.0.0/8.", bindInRange)
	addresses.Add("MACNumToString", "n", "Prints a number as a MAC address.", kit.Fixed("i", kit.Text(printMAC)))
	addresses.Add("MACStringToNum", "s", "Reads a MAC address as a number, or gives 0.", kit.Measure(column.UInt64, func(s []byte) uint64 {
		return readMAC(s, 6) * uint64(column.Flag(len(s) == len("00:00:00:00:00:00")))
	}))
	addresses.Add("MACStringToOUI", "s", "Reads the first three bytes of a MAC address as a number, or gives 0.",
		kit.Measure(column.UInt64, func(s []byte) uint64 { return readMAC(s, 3) }))
}

// taking binds an overload whose first argument passes a test, and whose others are integers.
func taking(is func(*column.Type) bool, wanted string, overload function.Overload) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		if !is(call.Type(0)) {
			return function.Overload{}, call.IllegalType(0, wanted)
		}
		return overload, kit.Check(call, ".i")
	}
}

func ofIPv4(overload function.Overload) kit.Binder {
	return taking(func(t *column.Type) bool { return t.Kind == column.KindIPv4 || t.IsUnsigned() && t.Width() <= 4 }, "an IPv4 or a UInt32", overload)
}

func ofIPv6(overload function.Overload) kit.Binder {
	return taking(func(t *column.Type) bool { return t.Kind == column.KindIPv6 || t.Equal(sixteenBytes) }, "an IPv6 or a FixedString(16)", overload)
}

func printIPv4(dst []byte, args kit.Args, row int) []byte {
	return textcodec.AppendIPv4(dst, uint32(args[0].Int64(row)))
}

func ipv6At(v *column.Vector, row int) column.Wide128 {
	if v.Type.Kind == column.KindIPv6 {
		return column.Wide128(v.Limbs(row))
	}
	return column.Wide128{binary.BigEndian.Uint64(v.Bytes(row)[8:]), binary.BigEndian.Uint64(v.Bytes(row))}
}

// addHalves adds a row of 16 bytes, the most significant first.
func addHalves(out *column.Builder, first, second uint64) {
	out.EndString(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out.Buffer(), first), second))
}

func reading(on kit.OnFailure, t *column.Type, code fault.Code, wanted string, read func(out *column.Builder, s []byte) bool) kit.Binder {
	return kit.Fixed("s", kit.Build(on.Result(t), func(out *column.Builder, args kit.Args, row int) error {
		s := args[0].Bytes(row)
		if read(out, bytes.TrimRight(s, "\x00")) {
			return nil
		}
		if on == kit.Fail {
			return fault.New(code, "Cannot read %.100q as %s", s, wanted)
		}
		out.AppendDefault()
		return nil
	}))
}

func readIPv4(out *column.Builder, s []byte) bool {
	address, ok := textcodec.ParseIPv4(s)
	if ok {
		column.Append(out, address)
	}
	return ok
}

func readIPv6(out *column.Builder, s []byte) bool {
	address, ok := textcodec.ParseIPv6(s)
	if ok {
		addHalves(out, address[1], address[0])
	}
	return ok
}

const mappedPrefix = 0xffff << 32

func bindMapped(call *function.Call) (function.Overload, error) {
	if call.Type(0).Kind == column.KindIPv4 {
		return kit.Compute(column.IPv6, func(args kit.Args, row int) column.Wide128 { return column.Wide128{mappedPrefix | args[0].Uint64(row)} }), nil
	}
	return ofIPv4(kit.Build(sixteenBytes, func(out *column.Builder, args kit.Args, row int) error {
		addHalves(out, 0, mappedPrefix|args[0].Uint64(row))
		return nil
	}))(call)
}

// lowBits returns a mask of the n least significant bits.
func lowBits(n int) column.Wide128 {
	return column.Wide128{1<<max(n, 0) - 1, 1<<max(n-64, 0) - 1}
}

func cutIPv6(out *column.Builder, args kit.Args, row int) error {
	address, cut := ipv6At(args[0], row), kit.Int(args[1], row)
	if address[1] == 0 && address[0]>>32<<32 == mappedPrefix {
		cut = kit.Int(args[2], row)
	}
	if cut < 0 || cut > 16 {
		return fault.New(fault.ArgumentOutOfBound, "Function cutIPv6 clears 0 to 16 bytes, not %d", cut)
	}
	mask := lowBits(8 * cut)
	out.EndString(textcodec.AppendIPv6(out.Buffer(), column.Wide128{address[0] &^ mask[0], address[1] &^ mask[1]}))
	return nil
}

func addRange[T column.Fixed](out *column.Builder, first, last T) error {
	column.Append(out.Fields()[0], first)
	column.Append(out.Fields()[1], last)
	out.EndTuple()
	return nil
}

func rangeIPv4(out *column.Builder, args kit.Args, row int) error {
	address, mask := uint32(args[0].Int64(row)), uint32(lowBits(32 - kit.Int(args[1], row))[0])
	return addRange(out, address&^mask, address|mask)
}

func rangeIPv6(out *column.Builder, args kit.Args, row int) error {
	address, mask := ipv6At(args[0], row), lowBits(128-kit.Int(args[1], row))
	return addRange(out, column.Wide128{address[0] &^ mask[0], address[1] &^ mask[1]}, column.Wide128{address[0] | mask[0], address[1] | mask[1]})
}

func addressAt(v *column.Vector, row int) (netip.Addr, error) {
	var buffer [32]byte
	if !v.Type.IsString() {
		address, _ := netip.AddrFromSlice(bytesOf(&buffer, v, row))
		return address, nil
	}
	address, err := netip.ParseAddr(column.AsString(v.Bytes(row)))
	if err != nil {
		return address, fault.New(fault.CannotParseText, "Neither an IPv4 nor an IPv6 address: %.100q", v.Bytes(row))
	}
	return address, nil
}

func bindInRange(call *function.Call) (function.Overload, error) {
	if t := call.Type(0); !t.IsString() && t.Kind != column.KindIPv4 && t.Kind != column.KindIPv6 {
		return function.Overload{}, call.IllegalType(0, "a string or an address")
	}
	return kit.BuildWith(column.UInt8, func() kit.Row {
		var network netip.Prefix
		return func(out *column.Builder, args kit.Args, row int) (err error) {
			if row == 0 || !args[1].IsConstant() {
				if network, err = netip.ParsePrefix(column.AsString(args[1].Bytes(row))); err != nil {
					return fault.New(fault.CannotParseText, "Not a network such as 10.0.0.0/8: %.100q", args[1].Bytes(row))
				}
			}
			address, err := addressAt(args[0], row)
			column.Append(out, column.Flag(network.Contains(address)))
			return err
		}
	}), kit.Check(call, ".s")
}

func printMAC(dst []byte, args kit.Args, row int) []byte {
	for shift, n := 40, args[0].Uint64(row); shift >= 0; shift -= 8 {
		dst = append(appendHex(dst, []byte{byte(n >> shift)}), ':')
	}
	return dst[:len(dst)-1]
}

func readMAC(s []byte, size int) (n uint64) {
	for i := 0; i < size && len(s) >= 3*size-1; i++ {
		n = n<<8 | uint64(digitValues[s[3*i]]<<4+digitValues[s[3*i+1]])
	}
	return n
}
