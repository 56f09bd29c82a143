package simd

import "golang.org/x/sys/cpu"

// indexCandidate returns the first of that many places in text, 32 at least, where the first,
// middle and last bytes of the needle are, ignoring the bits of mask; or -1.
//
//go:noescape
func indexCandidate(text *byte, places int, needle *byte, last int, mask uint64) int

func (f Finder) index(text []byte) int {
	const block = 32
	size := len(f.needle)
	if !cpu.X86.HasAVX2 || size == 0 || size == 1 && !f.fold {
		return f.indexPlain(text)
	}
	var mask uint64
	if f.fold {
		mask = caseBit
	}
	at := 0
	for places := len(text) - size + 1; places-at >= block; at++ {
		found := indexCandidate(&text[at], places-at, &f.needle[0], size-1, mask)
		if found < 0 {
			return -1
		}
		if at += found; f.Equal(text[at : at+size]) {
			return at
		}
	}
	if found := f.indexPlain(text[at:]); found >= 0 {
		return at + found
	}
	return -1
}
