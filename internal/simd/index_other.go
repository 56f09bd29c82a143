//go:build !amd64

package simd

func (f Finder) index(text []byte) int { return f.indexPlain(text) }
