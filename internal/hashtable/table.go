// Package hashtable gives dense numbers to distinct keys, a batch at a time, for GROUP BY, joins,
// DISTINCT and IN. An [Index] takes the key columns as they come. Under it, a [Codec] packs each
// row's columns into one key, and a [Table] numbers such keys; both are open-addressed, flat and
// free of pointers.
package hashtable

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
)

// Missing is the number of a key that is not in the table.
const Missing = math.MaxUint32

// Table numbers packed keys 0, 1, 2… in order of first appearance. Keys are flat vectors of one
// type: UInt64, UInt128 or String. Find may be called from many goroutines while nothing is inserted.
type Table interface {
	// Insert sets ids to the keys' numbers, adding the keys that are new. Hashes is the result of [Hash], or nil.
	Insert(a *column.Arena, keys *column.Vector, hashes []uint64, ids []uint32)
	// Find sets ids to the keys' numbers, or to [Missing].
	Find(a *column.Arena, keys *column.Vector, ids []uint32)
	// Freeze makes Find quicker. Nothing may be inserted after it, until Reset.
	Freeze()
	// Keys returns the keys by number, valid until the table changes.
	Keys() *column.Vector
	Len() int
	// Size returns the bytes held.
	Size() int
	// Reset empties the table and keeps its memory.
	Reset()
}

// NewTable returns an empty table for keys of the type.
func NewTable(keys *column.Type) Table {
	if keys.Layout() == column.U64 {
		return &wordTable{slots: make([]wordSlot, firstSlots)}
	}
	return &taggedTable{slots: make([]uint64, firstSlots), keys: column.NewBuilder(nil, keys, 0)}
}

const (
	firstSlots = 64
	// cachedSlots is about the largest table whose slots stay in the L2 cache.
	cachedSlots = 1 << 15
	// lookAhead is how many rows' slots are fetched together from a larger one.
	lookAhead = 64
)

// keepAlive keeps the compiler from dropping the loads that made a value.
//
//go:noinline
func keepAlive(uint64) {}

// slotsFor returns how many slots that many keys want. Small tables are kept sparse, since a
// collision costs a mispredicted branch; large ones dense, since a slot costs a cache miss.
func slotsFor(keys int) int {
	return max(min(8*keys, cachedSlots), 2*keys)
}

// The seed keeps anyone from choosing keys that collide.
var seed = rand.Uint64()

// HashWord mixes a word so that all its bits are usable.
func HashWord(word uint64) uint64 {
	high, low := bits.Mul64(word^seed, 0x9E3779B97F4A7C15)
	return high ^ low
}

// Hash returns a hash of each packed key. Tables use the low half, which leaves the high half for partitioning.
func Hash(a *column.Arena, keys *column.Vector) []uint64 {
	hashes := column.Alloc[uint64](a, keys.Len())
	switch keys.Type.Layout() {
	case column.U64:
		for i, key := range column.Values[uint64](keys) {
			hashes[i] = HashWord(key)
		}
	case column.U128:
		for i, key := range column.Values[column.Wide128](keys) {
			hashes[i] = HashWord(HashWord(key[0]) ^ key[1])
		}
	default:
		offsets, data := keys.Strings()
		for i := range hashes {
			hashes[i] = HashWord(xxh3.Hash(data[offsets[i]:offsets[i+1]]))
		}
	}
	return hashes
}

func grown(slots int) int {
	if slots < cachedSlots {
		return slots * 4
	}
	return slots * 2
}

// Found returns the rows whose number is not [Missing].
func Found(a *column.Arena, ids []uint32) []uint32 {
	rows, found := column.Alloc[uint32](a, len(ids)), 0
	for row, id := range ids {
		rows[found] = uint32(row)
		found += int(column.Flag(id != Missing))
	}
	return rows[:found]
}
