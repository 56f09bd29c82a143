//go:build !amd64

package simd

func keepNonZeroVectors([]uint64, []uint8) int { return 0 }

func listOnesVectors([]uint32, []uint64) bool { return false }
