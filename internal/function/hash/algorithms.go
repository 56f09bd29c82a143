package hash

import (
	"encoding/binary"
	"math/bits"
)

// These are the algorithms, or ClickHouse's variants of them, that no library offers.

func intHash64(x uint64) uint64 {
	x ^= 0x4CF2D2BAAE6DA887
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

func intHash32(x uint64) uint32 {
	x ^= 0x75D9543DE018BF45
	x = ^x + x<<18
	x = (x ^ bits.RotateLeft64(x, -31)) * 21
	x = (x ^ bits.RotateLeft64(x, -11)) * 65
	return uint32(x ^ bits.RotateLeft64(x, -22))
}

const cityMultiplier = 0x9ddfea08eb382d69

func cityStir(low, high uint64) uint64 {
	x := (low ^ high) * cityMultiplier
	return (high ^ x ^ x>>47) * cityMultiplier
}

func cityCombine(low, high uint64) uint64 {
	x := cityStir(low, high)
	return (x ^ x>>47) * cityMultiplier
}

func farmCombine(low, high uint64) uint64 {
	x := cityStir(low, high)
	x = (x ^ x>>44) * cityMultiplier
	return (x ^ x>>41) * cityMultiplier
}

// littleEndian reads up to eight bytes.
func littleEndian(data []byte) (word uint64) {
	for i, b := range data {
		word |= uint64(b) << (8 * i)
	}
	return word
}

func sipRound(a, b, c, d uint64) (_, _, _, _ uint64) {
	a, c = a+b, c+d
	b, d = bits.RotateLeft64(b, 13)^a, bits.RotateLeft64(d, 16)^c
	a, c = bits.RotateLeft64(a, 32)+d, c+b
	return a, bits.RotateLeft64(b, 17) ^ c, bits.RotateLeft64(c, 32), bits.RotateLeft64(d, 21) ^ a
}

// sipHash is SipHash-2-4 with a zero key, before its two halves are folded into one.
func sipHash(data []byte) digest {
	a, b, c, d := uint64(0x736f6d6570736575), uint64(0x646f72616e646f6d), uint64(0x6c7967656e657261), uint64(0x7465646279746573)
	last := uint64(len(data))<<56 | littleEndian(data[len(data)&^7:])
	for at := 0; at <= len(data); at += 8 {
		word := last
		if at+8 <= len(data) {
			word = binary.LittleEndian.Uint64(data[at:])
		}
		a, b, c, d = sipRound(sipRound(a, b, c, d^word))
		a ^= word
	}
	a, b, c, d = sipRound(sipRound(sipRound(sipRound(a, b, c^0xff, d))))
	return digest{a ^ b, c ^ d}
}

func murmur2(data []byte, seed uint32) uint32 {
	const m = 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := binary.LittleEndian.Uint32(data) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		h = (h ^ uint32(littleEndian(data))) * m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}

func murmur2Wide(data []byte, seed uint64) uint64 {
	const m = 0xc6a4a7935bd1e995
	h := seed ^ uint64(len(data))*m
	for ; len(data) >= 8; data = data[8:] {
		k := binary.LittleEndian.Uint64(data) * m
		h = (h ^ (k^k>>47)*m) * m
	}
	if len(data) > 0 {
		h = (h ^ littleEndian(data)) * m
	}
	h = (h ^ h>>47) * m
	return h ^ h>>47
}

func xxHash32(data []byte) uint32 {
	var p1, p2, p3, p4, p5 uint32 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
	h, size := p5, uint32(len(data))
	if size >= 16 {
		lanes := [4]uint32{p1 + p2, p2, 0, -p1}
		for ; len(data) >= 16; data = data[16:] {
			for i, lane := range lanes {
				lanes[i] = bits.RotateLeft32(lane+binary.LittleEndian.Uint32(data[4*i:])*p2, 13) * p1
			}
		}
		h = bits.RotateLeft32(lanes[0], 1) + bits.RotateLeft32(lanes[1], 7) + bits.RotateLeft32(lanes[2], 12) + bits.RotateLeft32(lanes[3], 18)
	}
	for h += size; len(data) >= 4; data = data[4:] {
		h = bits.RotateLeft32(h+binary.LittleEndian.Uint32(data)*p3, 17) * p4
	}
	for _, b := range data {
		h = bits.RotateLeft32(h+uint32(b)*p5, 11) * p1
	}
	h = (h ^ h>>15) * p2
	h = (h ^ h>>13) * p3
	return h ^ h>>16
}

// javaHash is Java's hashCode of a string whose characters are the bytes, signed.
func javaHash(data []byte) (h int32) {
	for _, b := range data {
		h = 31*h + int32(int8(b))
	}
	return h
}

// jump is Lamping and Veach's consistent hash.
func jump(key uint64, buckets int64) (bucket int64) {
	for next := int64(0); next < buckets; {
		bucket, key = next, key*2862933555777941757+1
		next = int64(float64(bucket+1) * (float64(1<<31) / float64(key>>33+1)))
	}
	return bucket
}
