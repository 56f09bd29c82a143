package table

import (
	"encoding/binary"
	"math/bits"
)

// sipHash128 is SipHash-2-4 with a zero key, folded to 128 bits as ClickHouse does.
func sipHash128(data []byte) []byte {
	v0, v1, v2, v3 := uint64(0x736f6d6570736575), uint64(0x646f72616e646f6d), uint64(0x6c7967656e657261), uint64(0x7465646279746573)
	mix := func(rounds int) {
		for range rounds {
			v0, v2 = v0+v1, v2+v3
			v1, v3 = bits.RotateLeft64(v1, 13)^v0, bits.RotateLeft64(v3, 16)^v2
			v0, v2 = bits.RotateLeft64(v0, 32)+v3, v2+v1
			v1, v3 = bits.RotateLeft64(v1, 17)^v2, bits.RotateLeft64(v3, 21)^v0
			v2 = bits.RotateLeft64(v2, 32)
		}
	}
	padded := make([]byte, len(data)/8*8+8)
	padded[len(padded)-1] = byte(copy(padded, data))
	for ; len(padded) > 0; padded = padded[8:] {
		word := binary.LittleEndian.Uint64(padded)
		v3 ^= word
		mix(2)
		v0 ^= word
	}
	v2 ^= 0xFF
	mix(4)
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, v0^v1), v2^v3)
}
