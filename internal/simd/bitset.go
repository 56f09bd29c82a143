package simd

import "math/bits"

// A bitset here has a bit for each row, from the lowest bit of the first word, and zeros after the last.

// KeepNonZero clears the bit of each row whose byte is zero.
func KeepNonZero(set []uint64, values []uint8) {
	set = set[:(len(values)+63)/64]
	keepNonZeroFrom(set, values, keepNonZeroVectors(set, values))
}

func keepNonZeroFrom(set []uint64, values []uint8, from int) {
	for row := from; row < len(values); row++ {
		set[row/64] &^= (uint64(values[row]) - 1) >> 63 << (row % 64)
	}
}

// CountOnes returns how many bits are set.
func CountOnes(set []uint64) (count int) {
	for _, word := range set {
		count += bits.OnesCount64(word)
	}
	return count
}

// ListRoom is how many more elements than there are ones [ListOnes] may write over.
const ListRoom = 8

// ListOnes returns the rows whose bits are set, in dst's memory.
func ListOnes(dst []uint32, set []uint64) []uint32 {
	count := CountOnes(set)
	dst = dst[:count+ListRoom]
	// The vector code takes as long for any word, so a sparse set is quicker bit by bit.
	if count <= len(set) || !listOnesVectors(dst, set) {
		listOnesPlainly(dst, set)
	}
	return dst[:count]
}

func listOnesPlainly(dst []uint32, set []uint64) {
	n := 0
	for i, word := range set {
		for ; word != 0; word, n = word&(word-1), n+1 {
			dst[n] = uint32(64*i + bits.TrailingZeros64(word))
		}
	}
}
