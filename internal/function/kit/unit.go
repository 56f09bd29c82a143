package kit

import "github.com/eskerdb/esker/internal/simd"

// Unit is what positions and lengths in a string count.
type Unit bool

// The units. Characters are those of UTF-8: each byte that does not continue one starts one.
const (
	Bytes      Unit = false
	Characters Unit = true
)

// Units lists both, for a function that has a variant for each.
var Units = []Unit{Bytes, Characters}

// Suffix returns what ends the name of a function's variant.
func (u Unit) Suffix() string {
	if u == Characters {
		return "UTF8"
	}
	return ""
}

func (u Unit) String() string {
	if u == Characters {
		return "characters"
	}
	return "bytes"
}

func continues(c byte) bool { return c&0xc0 == 0x80 }

// Count returns the length of s.
func (u Unit) Count(s []byte) int {
	count := len(s)
	for i := 0; u == Characters && i < len(s); i++ {
		if continues(s[i]) {
			count--
		}
	}
	return count
}

// Skip returns the bytes that the first n units of s take, or all of them if it has fewer.
func (u Unit) Skip(s []byte, n int) int {
	if u == Bytes {
		return min(max(n, 0), len(s))
	}
	for i, c := range s {
		if i == 0 || !continues(c) {
			if n--; n < 0 {
				return i
			}
		}
	}
	return len(s)
}

// EqualFoldASCII reports whether two strings differ only in the case of ASCII letters.
func EqualFoldASCII(a, b []byte) bool { return simd.NewFinder(a, true).Equal(b) }
