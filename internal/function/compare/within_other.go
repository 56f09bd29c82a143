//go:build !amd64

package compare

func withinFast([]uint8, []byte, int, uint64, uint64, uint8) (done int) { return 0 }
