package column

import (
	"cmp"
	"math"
	"math/big"
)

// Integer is a machine integer.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Float is a machine float.
type Float interface{ ~float32 | ~float64 }

// Number is a value that Go's operators work on.
type Number interface{ Integer | Float }

// Fixed is a value of a fixed-width layout.
type Fixed interface {
	Number | ~[2]uint64 | ~[4]uint64
}

// Wide128 is a 128-bit integer in two's complement, the low limb first. Its type says whether it is signed.
type Wide128 [2]uint64

// Wide256 is the same of 256 bits.
type Wide256 [4]uint64

// Limbs returns a row of a vector with a wide layout, the low limb first.
func (v *Vector) Limbs(row int) []uint64 {
	v, row = v.Resolve(row)
	count := v.Type.Width() / 8
	return viewAs[uint64](v.data)[row*count : (row+1)*count]
}

// CompareLimbs orders two wide integers of one width.
func CompareLimbs(a, b []uint64, signed bool) int {
	top := len(a) - 1
	if signed && a[top] != b[top] {
		return cmp.Compare(int64(a[top]), int64(b[top]))
	}
	for i := top; i >= 0; i-- {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return 0
}

// LimbsToBig sets z to a wide integer, and returns z.
func LimbsToBig(z *big.Int, limbs []uint64, signed bool) *big.Int {
	negative := signed && int64(limbs[len(limbs)-1]) < 0
	words := z.Bits()[:0]
	for _, limb := range limbs {
		if negative {
			limb = ^limb
		}
		words = append(words, big.Word(limb))
	}
	if z.SetBits(words); negative {
		z.Not(z)
	}
	return z
}

// BigToLimbs stores x in limbs, wrapping around if it does not fit.
func BigToLimbs(limbs []uint64, x *big.Int) {
	clear(limbs)
	for i, word := range x.Bits()[:min(len(limbs), len(x.Bits()))] {
		limbs[i] = uint64(word)
	}
	if x.Sign() < 0 {
		NegateLimbs(limbs)
	}
}

// NegateLimbs changes a wide integer's sign in place.
func NegateLimbs(limbs []uint64) {
	carry := uint64(1)
	for i, limb := range limbs {
		limbs[i] = ^limb + carry
		if limb != 0 {
			carry = 0
		}
	}
}

// LimbsToFloat returns a wide integer as a float.
func LimbsToFloat(limbs []uint64, signed bool) float64 {
	var buffer Wide256
	magnitude, sign := buffer[:copy(buffer[:], limbs)], 1.0
	if signed && int64(limbs[len(limbs)-1]) < 0 {
		NegateLimbs(magnitude)
		sign = -1
	}
	sum := 0.0
	for i, limb := range magnitude {
		sum += math.Ldexp(float64(limb), 64*i)
	}
	return sign * sum
}
