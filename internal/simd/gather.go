package simd

import "unsafe"

// Gather sets dst[i] to src[rows[i]]. It checks the rows all at once, and not one by one.
func Gather[T Unsigned](dst, src []T, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	_, dst = src[Max(rows)], dst[:len(rows)]
	base, size := unsafe.Pointer(&src[0]), unsafe.Sizeof(src[0])
	at := func(row uint32) T { return *(*T)(unsafe.Add(base, uintptr(row)*size)) }
	done := 0
	for ; done+8 <= len(rows); done += 8 {
		to, from := (*[8]T)(dst[done:done+8]), (*[8]uint32)(rows[done:done+8])
		to[0], to[1], to[2], to[3] = at(from[0]), at(from[1]), at(from[2]), at(from[3])
		to[4], to[5], to[6], to[7] = at(from[4]), at(from[5]), at(from[6]), at(from[7])
	}
	for ; done < len(rows); done++ {
		dst[done] = src[rows[done]]
	}
}
