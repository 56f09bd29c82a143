package simd

// Prefetch asks for the 64 bytes at each of some places in data to be brought into cache. It does not wait.
//
//go:noescape
func Prefetch(data []byte, places []uint32)
