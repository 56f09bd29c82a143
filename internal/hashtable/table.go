// Package hashtable gives dense numbers to distinct keys, a batch at a time, for GROUP BY, joins,
// DISTINCT and IN. An [Index] takes the key columns as they come. Under it, a [Codec] packs each
// row's columns into one key, and a [Table] numbers such keys; both are open-addressed, flat and
// free of pointers.
package hashtable

import (
	"bytes"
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

const firstSlots = 64

// slotsFor returns how many slots that many keys want. Small tables are kept sparse, since a
// collision costs a mispredicted branch; large ones dense, since a slot costs a cache miss.
func slotsFor(keys int) int {
	const cachedSlots = 1 << 15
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

// wordTable keeps each key in its slot, so that a lookup touches one cache line.
type wordTable struct {
	slots []wordSlot
	keys  []uint64
}

type wordSlot struct {
	key  uint64
	next uint32 // the key's number plus one; 0 in an empty slot
}

func (t *wordTable) Insert(_ *column.Arena, keys *column.Vector, _ []uint64, ids []uint32) {
	values, slots := column.Values[uint64](keys), t.slots
	ids = ids[:len(values)]
	for i, key := range values {
		mask := uint64(len(slots) - 1)
		at := HashWord(key) & mask
		for slots[at].key != key && slots[at].next != 0 {
			at = (at + 1) & mask
		}
		if next := slots[at].next; next != 0 {
			ids[i] = next - 1
			continue
		}
		ids[i], t.keys = uint32(len(t.keys)), append(t.keys, key)
		slots[at] = wordSlot{key, uint32(len(t.keys))}
		if slotsFor(len(t.keys)) > len(slots) {
			slots = t.grow()
		}
	}
}

func (t *wordTable) grow() []wordSlot {
	slots := make([]wordSlot, grown(len(t.slots)))
	mask := uint64(len(slots) - 1)
	for _, slot := range t.slots {
		if slot.next == 0 {
			continue
		}
		at := HashWord(slot.key) & mask
		for slots[at].next != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	t.slots = slots
	return slots
}

func grown(slots int) int {
	if slots < 1<<15 {
		return slots * 4
	}
	return slots * 2
}

func (t *wordTable) Find(_ *column.Arena, keys *column.Vector, ids []uint32) {
	values, slots := column.Values[uint64](keys), t.slots
	ids = ids[:len(values)]
	mask := uint64(len(slots) - 1)
	for i, key := range values {
		at := HashWord(key) & mask
		for slots[at].key != key && slots[at].next != 0 {
			at = (at + 1) & mask
		}
		ids[i] = slots[at].next - 1
	}
}

func (t *wordTable) Keys() *column.Vector { return column.FromValues(column.UInt64, t.keys) }
func (t *wordTable) Len() int             { return len(t.keys) }
func (t *wordTable) Size() int            { return 16*len(t.slots) + 8*cap(t.keys) }

func (t *wordTable) Reset() {
	clear(t.slots)
	t.keys = t.keys[:0]
}

// taggedTable keeps longer keys apart. A slot is the low half of the key's hash, which spares
// most comparisons and all rehashing, and then the key's number plus one.
type taggedTable struct {
	slots []uint64
	keys  *column.Builder
}

func (t *taggedTable) Insert(a *column.Arena, keys *column.Vector, hashes []uint64, ids []uint32) {
	if hashes == nil {
		hashes = Hash(a, keys)
	}
	for slotsFor(t.Len())+len(hashes) > len(t.slots) {
		t.grow()
	}
	fresh := column.Alloc[uint32](a, len(hashes))[:0]
	t.keys.AppendRows(keys, t.probe(keys, hashes, ids, fresh, true))
}

func (t *taggedTable) Find(a *column.Arena, keys *column.Vector, ids []uint32) {
	t.probe(keys, Hash(a, keys), ids, nil, false)
}

// probe looks each key up. If it is adding, it appends the rows of new keys to fresh; those are
// stored afterwards in one copy, so until then a number past the stored keys refers to a row.
func (t *taggedTable) probe(keys *column.Vector, hashes []uint64, ids, fresh []uint32, adding bool) []uint32 {
	given, stored := viewOf(keys), viewOf(t.keys.Vector())
	slots, mask, known := t.slots, uint64(len(t.slots)-1), uint32(t.Len())
	for row, hash := range hashes {
		at := hash & mask
		for ; slots[at] != 0; at = (at + 1) & mask {
			if uint32(slots[at]>>32) != uint32(hash) {
				continue
			}
			holder, place := &stored, uint32(slots[at])-1
			if place >= known {
				holder, place = &given, fresh[place-known]
			}
			if given.pairs != nil && given.pairs[row] == holder.pairs[place] ||
				given.pairs == nil && bytes.Equal(given.text(uint32(row)), holder.text(place)) {
				break
			}
		}
		if slots[at] == 0 && adding {
			fresh = append(fresh, uint32(row))
			slots[at] = hash<<32 | uint64(known+uint32(len(fresh)))
		}
		ids[row] = uint32(slots[at]) - 1
	}
	return fresh
}

type keyView struct {
	pairs   []column.Wide128
	offsets []uint32
	data    []byte
}

func viewOf(keys *column.Vector) (view keyView) {
	if keys.Type.Layout() == column.U128 {
		view.pairs = column.Values[column.Wide128](keys)
	} else {
		view.offsets, view.data = keys.Strings()
	}
	return view
}

func (v *keyView) text(row uint32) []byte { return v.data[v.offsets[row]:v.offsets[row+1]] }

func (t *taggedTable) grow() {
	slots := make([]uint64, grown(len(t.slots)))
	mask := uint64(len(slots) - 1)
	for _, slot := range t.slots {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	t.slots = slots
}

func (t *taggedTable) Keys() *column.Vector { return t.keys.Vector() }
func (t *taggedTable) Len() int             { return t.keys.Len() }
func (t *taggedTable) Size() int            { return 8*len(t.slots) + t.keys.Size() }

func (t *taggedTable) Reset() {
	clear(t.slots)
	t.keys.Truncate(0)
}
