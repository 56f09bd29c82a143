package simd

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

func keepNonZeroVectors(set []uint64, values []uint8) int {
	words := len(values) / 64
	if !cpu.X86.HasAVX2 || words == 0 {
		return 0
	}
	keepNonZeroAVX2(&set[0], &values[0], words)
	return 64 * words
}

// onesOfByte lists the positions of each byte's ones.
var onesOfByte = func() (table [256][8]uint8) {
	for pattern := range table {
		for rest, n := uint8(pattern), 0; rest != 0; rest, n = rest&(rest-1), n+1 {
			table[pattern][n] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return table
}()

func listOnesVectors(dst []uint32, set []uint64) bool {
	if cpu.X86.HasAVX2 {
		listOnesAVX2(&dst[0], &set[0], 8*len(set), &onesOfByte)
	}
	return cpu.X86.HasAVX2
}

//go:noescape
func keepNonZeroAVX2(set *uint64, values *uint8, words int)

//go:noescape
func listOnesAVX2(dst *uint32, set *uint64, bytes int, table *[256][8]uint8)
