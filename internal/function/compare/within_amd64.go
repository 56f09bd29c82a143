package compare

import "golang.org/x/sys/cpu"

// withinFast does the work of [within] for as many rows as fill whole vector registers.
func withinFast(dst []uint8, raw []byte, width int, from, span uint64, flip uint8) (done int) {
	const block = 32
	blocks := len(dst) / block
	if blocks == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	// AVX2 compares only signed numbers, so both sides are moved by half the range.
	half := uint64(1) << (8*width - 1)
	outsideAVX2(&dst[0], &raw[:blocks*block*width][0], blocks, width, from+half, span+half, flip^1)
	return blocks * block
}

// outsideAVX2 sets 32 bytes of dst per block to whether src[i]-bias > limit, signed, or to the opposite if flip is 1.
//
//go:noescape
func outsideAVX2(dst, src *byte, blocks, width int, bias, limit uint64, flip uint8)
