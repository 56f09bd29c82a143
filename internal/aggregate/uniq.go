package aggregate

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/go-faster/city"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	register(Definition{Name: "uniq", Syntax: "x, ...", nulls: defaultIfNone,
		Summary: "Estimates the number of distinct values, from a sample of at most 65,536 hashes.",
		bind:    func(*call) (*Function, error) { return modelled(column.UInt64, uniqModel{}), nil }})
	register(Definition{Name: "uniqUpTo", Parameters: "[n]", Syntax: "x, ...", nulls: defaultIfNone,
		Summary: "Counts the distinct values up to n, by default 5, and gives n + 1 if there are more.",
		bind: func(c *call) (*Function, error) {
			n, err := c.integer(0, 5, 0, 100, fault.ArgumentOutOfBound)
			return keying{keys: c.args, limit: int(n) + 1, render: countMembers}.function(column.UInt64), err
		}})
}

func countMembers(a *column.Arena, m members) (*column.Vector, error) {
	result, out := column.Make[uint64](a, column.UInt64, m.groups())
	for i := range out {
		out[i] = uint64(m.offsets[i+1] - m.offsets[i])
	}
	return result, nil
}

// sketchHashes returns a hash of each row: of a machine number's word, or of the CityHash64 of a
// lone string or of the packed arguments.
func sketchHashes(a *column.Arena, args []*column.Vector) []uint64 {
	v := args[0]
	if base := v.Base(); len(args) == 1 && base.Len() < v.Len() {
		return flat[uint64](a, v.WithBase(column.FromValues(column.UInt64, sketchHashes(a, []*column.Vector{base}))))
	}
	hashes := column.Alloc[uint64](a, v.Len())
	switch {
	case len(args) == 1 && isWord(v.Type):
		for row, word := range words(a, v) {
			hashes[row] = mix(word)
		}
	case len(args) == 1 && v.Type.Layout() == column.Bytes:
		for row := range hashes {
			hashes[row] = mix(city.CH64(v.Bytes(row)))
		}
	default:
		var packed []byte
		for row := range hashes {
			packed = packRow(packed[:0], args, row)
			hashes[row] = mix(city.CH64(packed))
		}
	}
	return hashes
}

// hashSet is an open-addressed set of hashes, at most half full.
type hashSet[T uint32 | uint64] struct {
	slots   []T
	count   int32
	hasZero bool
}

func (s *hashSet[T]) insert(hash T) {
	if hash == 0 {
		s.count += int32(column.Flag(!s.hasZero))
		s.hasZero = true
		return
	}
	if 2*int(s.count) >= len(s.slots) {
		s.rebuild(max(4, 2*len(s.slots)), 0)
	}
	mask := uint(len(s.slots) - 1)
	for at := homeOf(hash); s.slots[at&mask] != hash; at++ {
		if s.slots[at&mask] == 0 {
			s.slots[at&mask] = hash
			s.count++
			return
		}
	}
}

func homeOf[T uint32 | uint64](hash T) uint { return uint(uint64(hash) * 0x9E3779B97F4A7C15 >> 40) }

// rebuild keeps only the hashes that have none of some bits.
func (s *hashSet[T]) rebuild(size int, unwanted T) {
	old := s.slots
	s.slots, s.count = make([]T, size), int32(column.Flag(s.hasZero))
	for _, hash := range old {
		if hash != 0 && hash&unwanted == 0 {
			s.insert(hash)
		}
	}
}

// members returns the hashes, in no order.
func (s *hashSet[T]) members() []T {
	all := make([]T, column.Flag(s.hasZero), s.count)
	for _, hash := range s.slots {
		if hash != 0 {
			all = append(all, hash)
		}
	}
	return all
}

func (s *hashSet[T]) sorted() []T {
	all := s.members()
	slices.Sort(all)
	return all
}

// uniqModel samples by hash, just as ClickHouse does, so that numbers and strings get its very
// estimates. Its state is a byte for how many low bits a kept hash has zero, and then the low 32
// bits of each such hash, shifted right by that, as appendRising has them.
type uniqModel struct{}

type uniqSample struct {
	hashSet[uint32]
	unwanted uint32 // a mask of low bits
}

const maxUniqSample = 1 << 16

func (s *uniqSample) offer(hash uint32) {
	if hash&s.unwanted != 0 {
		return
	}
	for s.insert(hash); s.count > maxUniqSample; {
		s.thin(s.unwanted<<1 | 1)
	}
}

func (s *uniqSample) thin(unwanted uint32) {
	s.unwanted = unwanted
	s.rebuild(min(len(s.slots), 2*maxUniqSample), unwanted)
}

func (uniqModel) Size(s *uniqSample) int { return 4 * len(s.slots) }

func (uniqModel) Add(a *column.Arena, states []uniqSample, groups []uint32, args []*column.Vector) {
	// Most rows are outside their sample, or in their first slot already. Telling so without a branch lets the cache misses overlap.
	hashes, rows, left := sketchHashes(a, args), column.Alloc[uint32](a, len(groups)), 0
	for row, hash := range hashes {
		s := &states[groups[row]]
		isNew := column.Flag(uint32(hash)&s.unwanted == 0)
		if len(s.slots) > 0 {
			at := homeOf(uint32(hash)) & uint(len(s.slots)-1) & -uint(isNew)
			isNew &= column.Flag(s.slots[at] != uint32(hash)) | column.Flag(uint32(hash) == 0)
		}
		rows[left] = uint32(row)
		left += int(isNew)
	}
	for _, row := range rows[:left] {
		states[groups[row]].offer(uint32(hashes[row]))
	}
}

func (uniqModel) Merge(s, later *uniqSample) {
	if later.unwanted > s.unwanted || later.unwanted == s.unwanted && later.count > s.count {
		*s, *later = *later, *s
	}
	for _, hash := range later.members() {
		s.offer(hash)
	}
}

func (uniqModel) Encode(dst []byte, s *uniqSample) []byte {
	shift, hashes := bits.Len32(s.unwanted), s.sorted()
	for i := range hashes {
		hashes[i] >>= shift
	}
	return appendRising(append(dst, byte(shift)), hashes)
}

func (uniqModel) Decode(s *uniqSample, r *reader) {
	shift := readNumber[uint8](r)
	r.check(shift <= 16)
	s.unwanted = 1<<shift - 1
	hashes := readRising[uint32](r)
	s.slots = make([]uint32, 2<<bits.Len(uint(len(hashes))))
	for _, hash := range hashes {
		s.offer(hash << shift)
	}
}

func (uniqModel) Finish(_ *column.Arena, s *uniqSample, out *column.Builder) {
	count := uint64(s.count)
	if s.unwanted != 0 {
		// The low bits are arbitrary, so that estimates do not all look round.
		noise := ^crc32.Checksum(binary.LittleEndian.AppendUint64(nil, count), crc32.MakeTable(crc32.Castagnoli))
		seen := min(count*(uint64(s.unwanted)+1)+uint64(noise&s.unwanted), math.MaxUint32)
		// Some values shared their 32 bits with another.
		count = uint64(math.Round(1 << 32 * (math.Log(1<<32) - math.Log(float64(1<<32-seen)))))
	}
	column.Append(out, count)
}
