// Package simd holds the loops that are written in AVX2 assembly, such as the substring search
// of a [Finder]. Each has a plain Go twin, which runs on other processors and is tested against it.
package simd
