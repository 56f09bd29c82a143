package textcodec

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
)

// AppendFloat appends the shortest text that reads back as the float of that many bits.
func AppendFloat(dst []byte, value float64, size int) []byte {
	small, large := 1e-6, 1e21
	if size == 32 {
		small, large = float64(float32(small)), float64(float32(large))
	}
	switch magnitude := math.Abs(value); {
	case value != value:
		return append(dst, "nan"...)
	case math.IsInf(value, 1):
		return append(dst, "inf"...)
	case math.IsInf(value, -1):
		return append(dst, "-inf"...)
	case value == 0 || magnitude >= small && magnitude < large:
		return strconv.AppendFloat(dst, value, 'f', -1, size)
	}
	dst = strconv.AppendFloat(dst, value, 'e', -1, size)
	sign := bytes.LastIndexByte(dst, 'e') + 1
	exponent := bytes.TrimLeft(dst[sign+1:], "0")
	if dst[sign] == '-' {
		sign++
	}
	return append(dst[:sign], exponent...)
}

// AppendWide appends an integer of 128 or 256 bits.
func AppendWide(dst []byte, limbs []uint64, signed bool) []byte {
	const group, groupDigits = 1e19, 19
	var buffer column.Wide256
	magnitude := buffer[:copy(buffer[:], limbs)]
	if signed && int64(limbs[len(limbs)-1]) < 0 {
		column.NegateLimbs(magnitude)
		dst = append(dst, '-')
	}
	var text [5 * groupDigits]byte
	at := len(text)
	for buffer != (column.Wide256{}) {
		var rest uint64
		for i := len(magnitude) - 1; i >= 0; i-- {
			magnitude[i], rest = bits.Div64(rest, magnitude[i], group)
		}
		for range groupDigits {
			at--
			text[at], rest = byte('0'+rest%10), rest/10
		}
	}
	if at == len(text) {
		return append(dst, '0')
	}
	return append(dst, bytes.TrimLeft(text[at:], "0")...)
}

// AppendDecimal appends a row of a Decimal vector, with or without its fraction's trailing zeros.
func AppendDecimal(dst []byte, v *column.Vector, row int, trailingZeros bool) []byte {
	var buffer [80]byte
	var digits []byte
	if v.Type.Layout().IsWide() {
		digits = AppendWide(buffer[:0], v.Limbs(row), true)
	} else {
		digits = strconv.AppendInt(buffer[:0], v.Int64(row), 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := max(len(digits)-v.Type.Scale, 0)
	if dst = append(dst, digits[:whole]...); whole == 0 {
		dst = append(dst, '0')
	}
	point := len(dst)
	dst = append(dst, '.')
	for range v.Type.Scale - len(digits) {
		dst = append(dst, '0')
	}
	dst = append(dst, digits[whole:]...)
	for !trailingZeros && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if len(dst) == point+1 {
		return dst[:point]
	}
	return dst
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// ParseInteger reads digits after an optional sign. If they overflow, the magnitude has wrapped around.
func ParseInteger(text []byte) (magnitude uint64, negative, overflow, ok bool) {
	const safeDigits = 19
	text, negative = cutSign(text)
	for i, c := range text {
		digit := uint64(c - '0')
		if digit > 9 {
			return 0, false, false, false
		}
		if i >= safeDigits && magnitude > (math.MaxUint64-digit)/10 {
			overflow = true
		}
		magnitude = magnitude*10 + digit
	}
	return magnitude, negative, overflow, len(text) > 0
}

// pushDigit sets limbs to ten times themselves plus the digit, and reports whether that overflowed.
func pushDigit(limbs []uint64, digit byte) bool {
	carry := uint64(digit)
	for i, limb := range limbs {
		high, low := bits.Mul64(limb, 10)
		limbs[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	return carry != 0
}

// parseWide reads an integer into limbs, which must be zero.
func parseWide(limbs []uint64, text []byte, signed bool) (overflow, ok bool) {
	text, negative := cutSign(text)
	zero := true
	for _, c := range text {
		if c-'0' > 9 {
			return false, false
		}
		overflow, zero = pushDigit(limbs, c-'0') || overflow, zero && c == '0'
	}
	if negative {
		column.NegateLimbs(limbs)
	}
	if signed && !zero && negative != (int64(limbs[len(limbs)-1]) < 0) {
		overflow = true
	}
	return overflow, len(text) > 0 && (signed || !negative)
}

// parseDecimal reads a number into limbs, which must be zero, dropping digits beyond the scale.
func parseDecimal(limbs []uint64, text []byte, precision, scale int) (overflow, ok bool) {
	const longestExponent = 1000
	text, negative := cutSign(text)
	point, end := -1, 0
	for ; end < len(text) && (text[end]-'0' <= 9 || text[end] == '.' && point < 0); end++ {
		if text[end] == '.' {
			point = end
		}
	}
	whole, fraction := text[:end], text[:0]
	if point >= 0 {
		whole, fraction = text[:point], text[point+1:end]
	}
	keep := len(whole) + scale
	if end < len(text) {
		exponent, down, huge, ok := ParseInteger(text[end+1:])
		if !ok || huge || text[end]|0x20 != 'e' {
			return false, false
		}
		shift := int(min(exponent, longestExponent))
		if down {
			shift = -shift
		}
		keep += shift
	}
	significant := 0
	for i := range keep {
		digit := byte(0)
		if i < len(whole) {
			digit = whole[i] - '0'
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)] - '0'
		}
		if digit != 0 || significant > 0 {
			significant++
			pushDigit(limbs, digit)
		}
	}
	if negative {
		column.NegateLimbs(limbs)
	}
	return significant > precision, len(whole)+len(fraction) > 0
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// quietNaN is the NaN that ClickHouse reads. Go's has another bit set, which hashes would show.
const quietNaN = 0x7ff8 << 48

// ParseFloat reads a float of that many bits. One too large for it is infinite.
func ParseFloat(text []byte, size int) (float64, bool) {
	digits, negative := cutSign(text)
	value, ok := shortFloat(digits)
	if !ok || size == 32 {
		if len(digits) == 0 || digits[0] == '-' || digits[0] == '+' || bytes.ContainsAny(digits, "xX_") {
			return 0, false
		}
		var err error
		if value, err = strconv.ParseFloat(column.AsString(digits), size); err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, false
		}
		if math.IsNaN(value) {
			value = math.Float64frombits(quietNaN)
		}
	}
	if negative {
		value = -value
	}
	return value, true
}

// shortFloat reads the usual number, of so few digits that one division rounds it correctly.
func shortFloat(text []byte) (float64, bool) {
	if len(text) == 0 || len(text) >= len(powersOfTen) {
		return 0, false
	}
	mantissa, point := int64(0), -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.' && point < 0 && len(text) > 1:
			point = i
		default:
			return 0, false
		}
	}
	if point < 0 {
		return float64(mantissa), true
	}
	return float64(mantissa) / powersOfTen[len(text)-point-1], true
}
