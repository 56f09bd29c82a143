// Package hash registers the hash functions. Each gives what ClickHouse's does, bit for bit.
package hash

import (
	"crypto/md5"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"github.com/dgryski/go-farm"
	"github.com/go-faster/city"
	"github.com/twmb/murmur3"
	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const category = "Hashes"

// digest is a hash of up to 128 bits.
type digest = column.Wide128

// algorithm is a hash of any number of values of any types.
type algorithm struct {
	width int // of the result, in bytes
	sum   func(data []byte) digest
	// combine folds one more value's hash into those before it. If it is nil, the two are hashed as bytes.
	combine func(before, next uint64) uint64
	// mixesWords hashes a value of up to 64 bits with intHash64, not as bytes.
	mixesWords bool
}

// The hashes of no values, and of a NULL inside an array or a tuple.
var ofNothing, ofNull = digest{0xe28dbde7fe22e41c}, digest{0xc58ad2da03d9a871, 0x5715f196cbea7a40}

func of64(sum func([]byte) uint64) func([]byte) digest {
	return func(data []byte) digest { return digest{sum(data)} }
}

func of32(sum func([]byte) uint32) func([]byte) digest {
	return func(data []byte) digest { return digest{uint64(sum(data))} }
}

func mix32(before, next uint64) uint64 { return uint64(intHash32(before)) ^ next }

func mix64(before, next uint64) uint64 { return intHash64(before) ^ next }

func halfMD5(data []byte) uint64 {
	sum := md5.Sum(data)
	return binary.BigEndian.Uint64(sum[:])
}

func murmur128(data []byte) digest {
	low, high := murmur3.Sum128(data)
	return digest{low, high}
}

func folded(sum func([]byte) digest) func([]byte) digest {
	return func(data []byte) digest {
		halves := sum(data)
		return digest{halves[0] ^ halves[1]}
	}
}

func init() {
	for name, h := range map[string]algorithm{
		"cityHash64":        {8, of64(city.CH64), cityCombine, true},
		"farmFingerprint64": {8, of64(farm.Fingerprint64), farmCombine, true},
		"sipHash64":         {8, folded(sipHash), nil, false},
		"sipHash128":        {16, sipHash, nil, false},
		"halfMD5":           {8, of64(halfMD5), nil, false},
		"xxHash32":          {4, of32(xxHash32), mix32, false},
		"xxHash64":          {8, of64(xxhash.Sum64), cityCombine, false},
		"xxh3":              {8, of64(xxh3.Hash), cityCombine, false},
		"murmurHash2_32":    {4, of32(func(data []byte) uint32 { return murmur2(data, 0) }), mix32, false},
		"murmurHash2_64":    {8, of64(func(data []byte) uint64 { return murmur2Wide(data, 0) }), mix64, false},
		"gccMurmurHash":     {8, of64(func(data []byte) uint64 { return murmur2Wide(data, 0xc70f6907) }), mix64, false},
		"kafkaMurmurHash":   {4, of32(func(data []byte) uint32 { return murmur2(data, 0x9747b28c) & 0x7fffffff }), mix32, false},
		"murmurHash3_32":    {4, of32(murmur3.Sum32), mix32, false},
		"murmurHash3_64":    {8, folded(murmur128), mix64, false},
		"murmurHash3_128":   {16, murmur128, nil, false},
	} {
		result := column.IntegerOf(h.width, false)
		if h.width == 16 {
			result = column.FixedStringOf(16)
		}
		function.Register(function.Definition{
			Name: name, Category: category, Syntax: "[x, ...]", Summary: "Hashes values of any types to a " + result.String() + ".",
			Bind: func(*function.Call) (function.Overload, error) {
				return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
					state := &hasher{algorithm: h, arena: a}
					return pack(a, result, state.all(args, rows)), nil
				}}, nil
			},
		})
	}
}

func pack(a *column.Arena, t *column.Type, digests []digest) *column.Vector {
	if t.Kind == column.KindFixedString {
		return fixedStrings(a, t, column.AsBytes(digests))
	}
	out, dst := column.Make[uint64](a, column.UInt64, len(digests))
	for i := range dst {
		dst[i] = digests[i][0]
	}
	return cast.Numbers(a, out, t)
}

func fixedStrings(a *column.Arena, t *column.Type, data []byte) *column.Vector {
	offsets := column.Sequence(a, len(data)/t.Size+1)
	for i := range offsets {
		offsets[i] *= uint32(t.Size)
	}
	return column.FromStrings(t, offsets, data)
}

// hasher applies an algorithm to one batch.
type hasher struct {
	algorithm
	arena   *column.Arena
	scratch [16]byte
	both    [4]uint64
}

func (h *hasher) all(values []*column.Vector, rows int) []digest {
	var digests []digest
	for _, v := range values {
		digests = h.fold(digests, v)
	}
	if digests == nil {
		digests = column.Alloc[digest](h.arena, rows)
		for i := range digests {
			digests[i] = h.cut(ofNothing)
		}
	}
	return digests
}

func (h *hasher) cut(d digest) digest {
	clear(column.AsBytes(d[:])[h.width:])
	return d
}

func (h *hasher) join(before, next digest) digest {
	switch {
	case h.combine != nil:
		return digest{h.combine(before[0], next[0])}
	case h.width == 8:
		h.both[0], h.both[1] = before[0], next[0]
	default:
		h.both = [4]uint64{before[0], before[1], next[0], next[1]}
	}
	return h.sum(column.AsBytes(h.both[:h.width/4]))
}

// fold adds a flat vector to the hashes so far, which are nil at first.
func (h *hasher) fold(before []digest, v *column.Vector) []digest {
	switch v.Type.Layout() {
	case column.List:
		return h.foldList(before, v)
	case column.Fields:
		if len(v.Fields()) == 0 {
			return h.joinAll(before, h.all(nil, v.Len()))
		}
		for _, field := range v.Fields() {
			before = h.fold(before, field)
		}
		return before
	}
	digests := column.Alloc[digest](h.arena, v.Len())
	if width := v.Type.Width(); h.mixesWords && width > 0 && width <= 8 && kit.AsNumber(v.Type).Kind != column.KindDecimal {
		bits := column.FromRaw(column.IntegerOf(width, false), v.Raw())
		for i, word := range column.Values[uint64](cast.Numbers(h.arena, bits, column.UInt64)) {
			digests[i] = digest{intHash64(word)}
		}
	} else {
		for i := range digests {
			digests[i] = h.sum(kit.Memory(v, i, &h.scratch))
		}
	}
	for i, null := range v.Nulls() {
		if null != 0 {
			digests[i] = h.cut(ofNull)
		}
	}
	return h.joinAll(before, digests)
}

func (h *hasher) joinAll(before, next []digest) []digest {
	for i := range before {
		next[i] = h.join(before[i], next[i])
	}
	return next
}

func (h *hasher) foldList(before []digest, v *column.Vector) []digest {
	offsets, elems := v.TightList(h.arena)
	digests := column.Alloc[digest](h.arena, v.Len())
	for i := range digests {
		size := uint64(offsets[i+1] - offsets[i])
		if digests[i] = (digest{uint64(intHash32(size))}); h.width == 8 {
			digests[i] = digest{intHash64(size)}
		}
	}
	digests = h.joinAll(before, digests)
	elements := h.fold(nil, elems)
	for i := range digests {
		for _, element := range elements[offsets[i]:offsets[i+1]] {
			digests[i] = h.join(digests[i], element)
		}
	}
	return digests
}
