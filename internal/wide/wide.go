// Package wide computes with integers of up to 256 bits, for the values that machine words cannot hold.
//
// [Load] reads a row of any integer layout as an [Int], in two's complement, and [Store] writes
// one back, wrapping around. [Pow10], [Scale] and [Fits] serve decimals.
package wide

import (
	"math"

	"github.com/holiman/uint256"

	"github.com/eskerdb/esker/internal/column"
)

// Int is 256 bits, the low limb first. Its methods that begin with S read it as signed.
type Int = uint256.Int

// Of returns x with its sign extended.
func Of(x int64) Int {
	sign := uint64(x >> 63)
	return Int{uint64(x), sign, sign, sign}
}

// Load returns a row of a vector of any form with an integer layout. A Decimal comes unscaled.
func Load(v *column.Vector, row int) Int {
	switch layout := v.Type.Layout(); layout {
	case column.U64:
		return Int{v.Uint64(row)}
	case column.U128, column.I128:
		limbs := v.Limbs(row)
		sign := uint64(int64(limbs[1])>>63) * uint64(column.Flag(layout == column.I128))
		return Int{limbs[0], limbs[1], sign, sign}
	case column.U256, column.I256:
		return Int(v.Limbs(row))
	}
	return Of(v.Int64(row))
}

// Make returns a flat vector of an integer layout, each of whose rows the caller must [Store].
func Make(a *column.Arena, t *column.Type, rows int) *column.Vector {
	size := rows * t.Width()
	return column.FromRaw(t, column.AsBytes(column.Alloc[uint64](a, (size+7)/8))[:size])
}

// Store sets a row of a vector from [Make] to the low bits of x.
func Store(v *column.Vector, row int, x *Int) {
	width := v.Type.Width()
	copy(v.Raw()[row*width:][:width], column.AsBytes(x[:]))
}

// IsNegative reports whether x is below zero when read as signed.
func IsNegative(x *Int) bool { return int64(x[3]) < 0 }

// Fits reports whether an integer layout can hold x, read as signed.
func Fits(x *Int, layout column.Layout) bool {
	bits := 8 * layout.Width()
	switch {
	case !layout.IsSigned():
		return !IsNegative(x) && x.BitLen() <= bits
	case IsNegative(x):
		return new(Int).Not(x).BitLen() < bits
	}
	return x.BitLen() < bits
}

// MaxDigits is the most decimal digits that an [Int] always holds.
const MaxDigits = 76

var powers = func() (table [MaxDigits + 1]Int) {
	table[0] = Int{1}
	for i := 1; i < len(table); i++ {
		table[i].Mul(&table[i-1], &Int{10})
	}
	return table
}()

// Pow10 returns ten to a power of up to [MaxDigits]. The caller must not change it.
func Pow10(n int) *Int { return &powers[n] }

// SmallPow10 returns ten to a power of up to 18.
func SmallPow10(n int) int64 { return int64(powers[n][0]) }

// Multiply sets z to x times y, all signed, and reports whether the product fits.
func Multiply(z, x, y *Int) bool {
	negative := IsNegative(x) != IsNegative(y)
	var p, q Int
	_, overflow := z.MulOverflow(p.Abs(x), q.Abs(y))
	if overflow = overflow || IsNegative(z); negative {
		z.Neg(z)
	}
	return !overflow
}

// Scale multiplies the signed x by ten to a power, cutting toward zero if that is negative.
// It reports whether the result fits.
func Scale(x *Int, digits int) bool {
	switch {
	case digits > MaxDigits:
		return x.IsZero()
	case digits > 0:
		return Multiply(x, x, Pow10(digits))
	case digits < -MaxDigits:
		x.Clear()
	case digits < 0:
		x.SDiv(x, Pow10(-digits))
	}
	return true
}

// FromFloat returns the whole part of a finite float, wrapping around.
func FromFloat(f float64) Int {
	if math.Abs(f) < 1<<63 {
		return Of(int64(f))
	}
	const mantissaBits = 53
	fraction, exponent := math.Frexp(math.Abs(f))
	x := Int{uint64(fraction * (1 << mantissaBits))}
	if x.Lsh(&x, uint(exponent-mantissaBits)); f < 0 {
		x.Neg(&x)
	}
	return x
}
