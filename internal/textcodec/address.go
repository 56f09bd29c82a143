package textcodec

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
)

// AppendUUID appends a UUID in its usual form.
func AppendUUID(dst []byte, id column.Wide128) []byte {
	middle, last := hexDigits(uint32(id[0])), hexDigits(uint32(id[1]>>32))
	dst = append(binary.BigEndian.AppendUint64(dst, hexDigits(uint32(id[0]>>32))), '-')
	for _, four := range [...]uint64{middle >> 32, middle, last >> 32} {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(four)), '-')
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(last)), hexDigits(uint32(id[1])))
}

// hexDigits spreads a number's nibbles over eight bytes, and turns them all into digits at once.
func hexDigits(n uint32) uint64 {
	const each = 0x0101010101010101
	x := (uint64(n)<<16 | uint64(n)) & 0x0000FFFF0000FFFF
	x = (x<<8 | x) & 0x00FF00FF00FF00FF
	x = (x<<4 | x) & (0x0F * each)
	return x + '0'*each + (x+6*each)>>4&each*('a'-'0'-10)
}

// ParseUUID reads 32 hexadecimal digits, with or without the usual dashes.
func ParseUUID(text []byte) (id column.Wide128, ok bool) {
	var digits [32]byte
	if len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		joined := append(append(append(digits[:0], text[:8]...), text[9:13]...), text[14:18]...)
		text = append(append(joined, text[19:23]...), text[24:]...)
	}
	if len(text) != len(digits) {
		return id, false
	}
	var raw [16]byte
	_, err := hex.Decode(raw[:], text)
	return column.Wide128{binary.BigEndian.Uint64(raw[:]), binary.BigEndian.Uint64(raw[8:])}, err == nil
}

// AppendIPv4 appends an address in dotted form.
func AppendIPv4(dst []byte, address uint32) []byte {
	for shift := 24; shift >= 0; shift -= 8 {
		dst = append(strconv.AppendUint(dst, uint64(address>>shift&255), 10), '.')
	}
	return dst[:len(dst)-1]
}

// ParseIPv4 reads an address in dotted form.
func ParseIPv4(text []byte) (address uint32, ok bool) {
	at := 0
	for part := range 4 {
		if part > 0 {
			if at == len(text) || text[at] != '.' {
				return 0, false
			}
			at++
		}
		start, octet := at, uint32(0)
		for ; at < len(text) && at < start+3 && text[at]-'0' <= 9; at++ {
			octet = octet*10 + uint32(text[at]-'0')
		}
		if at == start || octet > 255 {
			return 0, false
		}
		address = address<<8 | octet
	}
	return address, at == len(text)
}

// AppendIPv6 appends an address in its shortest form.
func AppendIPv6(dst []byte, address column.Wide128) []byte {
	if address[1] == 0 && address[0]>>32 == 0 && address[0]>>16 != 0 {
		return AppendIPv4(append(dst, "::"...), uint32(address[0]))
	}
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], address[1])
	binary.BigEndian.PutUint64(raw[8:], address[0])
	return netip.AddrFrom16(raw).AppendTo(dst)
}

// ParseIPv6 reads an address. One in dotted form is mapped into ::ffff:0:0/96.
func ParseIPv6(text []byte) (address column.Wide128, ok bool) {
	if short, ok := ParseIPv4(text); ok {
		return column.Wide128{0xffff<<32 | uint64(short), 0}, true
	}
	parsed, err := netip.ParseAddr(column.AsString(text))
	if err != nil || parsed.Zone() != "" {
		return address, false
	}
	raw := parsed.As16()
	return column.Wide128{binary.BigEndian.Uint64(raw[8:]), binary.BigEndian.Uint64(raw[:])}, true
}
