// Package encoding registers the functions that write bytes as text and read them back:
// hex, bin, base64 and their kin, and the text forms of addresses and UUIDs.
package encoding

import (
	"bytes"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

var family = kit.Family{Category: "Encodings"}

func init() {
	family.AnyCase().Add("hex", "x", "Returns a value's bytes as hexadecimal digits.", bindDigits(appendHex))
	family.AnyCase().Add("bin", "x", "Returns a value's bytes as binary digits.", bindDigits(appendBinary))
	family.AnyCase().Add("unhex", "s", "Returns the bytes that hexadecimal digits stand for.", kit.Rewrite(func(dst, s []byte) []byte { return fromDigits(dst, s, 4) }))
	family.AnyCase().Add("unbin", "s", "Returns the bytes that binary digits stand for.", kit.Rewrite(func(dst, s []byte) []byte { return fromDigits(dst, s, 1) }))
}

func appendHex(dst, s []byte) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range s {
		dst = append(dst, digits[c>>4], digits[c&15])
	}
	return dst
}

func appendBinary(dst, s []byte) []byte {
	for _, c := range s {
		dst = append(dst, '0'+c>>7, '0'+c>>6&1, '0'+c>>5&1, '0'+c>>4&1, '0'+c>>3&1, '0'+c>>2&1, '0'+c>>1&1, '0'+c&1)
	}
	return dst
}

// digitValues has all ones for what is no digit, so that such text gives the bytes that ClickHouse gives.
var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(bytes.IndexByte([]byte("0123456789abcdef"), byte(c)|column.Flag(c >= 'A')<<5))
	}
	return values
}()

// fromDigits reads digits of so many bits. If they do not fill whole bytes, the first byte has fewer.
func fromDigits(dst, s []byte, bits int) []byte {
	var c byte
	for i, digit := range s {
		if bits == 1 {
			c = c<<1 | column.Flag(digit != '0')
		} else {
			c = c<<4 + digitValues[digit]
		}
		if (len(s)-1-i)*bits%8 == 0 {
			dst, c = append(dst, c), 0
		}
	}
	return dst
}

// bytesOf returns a fixed-width value in the order that it is written, using buffer. Floats and decimals
// are as they lie in memory; anything else has its most significant byte first.
func bytesOf(buffer *[32]byte, v *column.Vector, row int) []byte {
	v, row = v.Resolve(row)
	width := v.Type.Width()
	value := buffer[:copy(buffer[:], v.Raw()[row*width:][:width])]
	switch v.Type.Kind {
	case column.KindFloat32, column.KindFloat64, column.KindDecimal:
	case column.KindUUID:
		slices.Reverse(value[:8])
		slices.Reverse(value[8:])
	default:
		slices.Reverse(value)
	}
	return value
}

func bindDigits(write func(dst, s []byte) []byte) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		t := call.Type(0)
		if t.Layout() == column.Bytes {
			return function.Overload{Result: column.String, Kernel: kit.Rewriting(write)}, nil
		}
		if t.Width() == 0 || t.IsEnum() || t.Kind == column.KindDateTime64 || t.Kind == column.KindInterval {
			return function.Overload{}, call.IllegalType(0, "a string, a number, a date, an address or a UUID")
		}
		dropsZeros := t.IsInteger() || t.IsDate() || t.IsDateTime() || t.Kind == column.KindIPv4
		return kit.BuildWith(column.String, func() kit.Row {
			var buffer [32]byte
			return func(out *column.Builder, args kit.Args, row int) error {
				value := bytesOf(&buffer, args[0], row)
				for dropsZeros && len(value) > 1 && value[0] == 0 {
					value = value[1:]
				}
				out.EndString(write(out.Buffer(), value))
				return nil
			}
		}), nil
	}
}
