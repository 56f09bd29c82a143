//go:build !amd64

package simd

// Prefetch is only a hint, and here does nothing.
func Prefetch([]byte, []uint32) {}
