package memory

import "unsafe"

// hugePage is the size of a huge page on most machines.
const hugePage = 2 << 20

// Make returns n zeros, on huge pages if they fill one and the system has them. Random access to
// a large table then misses the TLB far less, and filling it takes a few page faults.
func Make[T any](n int) []T {
	values := make([]T, n)
	if size := n * int(unsafe.Sizeof(*new(T))); size >= hugePage {
		wantHugePages(uintptr(unsafe.Pointer(unsafe.SliceData(values))), uintptr(size))
	}
	return values
}
