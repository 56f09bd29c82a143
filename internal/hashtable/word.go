package hashtable

import (
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

// wordTable keeps each key in its slot, so that a lookup touches one cache line. Where the keys lie
// close together, as ids, dates and codes do, it also lists their numbers by value, and most rows
// are then never hashed.
type wordTable struct {
	slots []wordSlot
	keys  []uint64

	window   []uint32 // the number plus one of the key low+i, or 0; the last entry is always 0
	low      uint64
	strays   int      // the rows that fell outside the window since it was last placed
	isFrozen bool     // and then a window, if there is one, holds every key
	filter   []uint64 // of a frozen table with no window: two bits of one word for each key
}

type wordSlot struct {
	key  uint64
	next uint32 // the key's number plus one; 0 in an empty slot
}

func (t *wordTable) Insert(a *column.Arena, keys *column.Vector, _ []uint64, ids []uint32) {
	values := column.Values[uint64](keys)
	if t.window == nil {
		t.insert(values, ids)
		t.noteStrays(len(values))
		return
	}
	if t.lookInWindow(values, ids) {
		return
	}
	rows, missed := column.Alloc[uint32](a, len(values)), 0
	for row, id := range ids[:len(values)] {
		rows[missed] = uint32(row)
		missed += int(column.Flag(id == Missing))
	}
	rest, restIDs, strays := column.Alloc[uint64](a, missed), column.Alloc[uint32](a, missed), 0
	column.GatherValues(rest, values, rows[:missed])
	t.insert(rest, restIDs)
	for i, id := range restIDs {
		if ids[rows[i]] = id; rest[i]-t.low < uint64(len(t.window)-1) {
			t.window[rest[i]-t.low] = id + 1
		} else {
			strays++
		}
	}
	t.noteStrays(strays)
}

// lookInWindow sets each id to its key's number or to Missing, and reports whether it found all.
func (t *wordTable) lookInWindow(keys []uint64, ids []uint32) bool {
	window, low, last, all := t.window, t.low, uint64(len(t.window)-1), uint32(0)
	ids = ids[:len(keys)]
	for i, key := range keys {
		outside := -uint64(column.Flag(key-low > last))
		id := window[(key-low)&^outside|last&outside] - 1
		ids[i], all = id, all|id
	}
	return all < 1<<31
}

// noteStrays places the window anew once enough rows have been hashed to pay for the attempt.
func (t *wordTable) noteStrays(rows int) {
	if t.strays += rows; t.strays >= 4*len(t.keys)+len(t.window)/8+column.BatchRows/2 {
		t.placeWindow(2)
	}
}

// placeWindow centres a window of that many times the keys' span on them, or drops it if they are too far apart.
func (t *wordTable) placeWindow(room uint64) {
	const alwaysSmall, entriesPerKey = 1 << 15, 16
	t.window, t.strays = nil, 0
	if len(t.keys) == 0 {
		return
	}
	low, high := slices.Min(t.keys), slices.Max(t.keys)
	if high-low > uint64(alwaysSmall+entriesPerKey*len(t.keys)) {
		return
	}
	span := high - low + 1
	t.low, t.window = low-min(low, span*(room-1)/2), make([]uint32, span*room+1)
	for id, key := range t.keys {
		t.window[key-t.low] = uint32(id) + 1
	}
}

func (t *wordTable) insert(keys []uint64, ids []uint32) {
	slots := t.slots
	ids = ids[:len(keys)]
	for i, key := range keys {
		if i%lookAhead == 0 && len(slots) > cachedSlots {
			t.warm(keys[i:min(i+lookAhead, len(keys))])
		}
		at := find(slots, key)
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

// find returns the slot that holds a key, or else the empty one where it belongs.
func find(slots []wordSlot, key uint64) uint64 {
	mask := uint64(len(slots) - 1)
	at := HashWord(key) & mask
	for slots[at].key != key && slots[at].next != 0 {
		at = (at + 1) & mask
	}
	return at
}

// warm reads the keys' slots, in a loop without branches so that the cache misses overlap.
func (t *wordTable) warm(keys []uint64) {
	slots, mask, sum := t.slots, uint64(len(t.slots)-1), uint64(0)
	for _, key := range keys {
		sum += slots[HashWord(key)&mask].key
	}
	keepAlive(sum)
}

func (t *wordTable) grow() []wordSlot {
	slots := make([]wordSlot, grown(len(t.slots)))
	for _, slot := range t.slots {
		if slot.next != 0 {
			slots[find(slots, slot.key)] = slot
		}
	}
	// The keys get room for as long as these slots last, so that append never moves them.
	t.slots, t.keys = slots, append(make([]uint64, len(slots)/2+1)[:0], t.keys...)
	return slots
}

func (t *wordTable) Freeze() {
	const bitsPerKey = 16
	t.isFrozen = true
	if t.placeWindow(1); t.window != nil {
		return
	}
	t.filter = make([]uint64, 1<<bits.Len(uint(len(t.keys)*bitsPerKey/64)))
	for _, key := range t.keys {
		hash := HashWord(key)
		t.filter[hash>>32&uint64(len(t.filter)-1)] |= filterBits(hash)
	}
}

func filterBits(hash uint64) uint64 { return 1<<(hash&63) | 1<<(hash>>6&63) }

func (t *wordTable) Find(a *column.Arena, keys *column.Vector, ids []uint32) {
	values, slots := column.Values[uint64](keys), t.slots
	ids = ids[:len(values)]
	switch {
	case !t.isFrozen:
		for i, key := range values {
			ids[i] = slots[find(slots, key)].next - 1
		}
		return
	case t.window != nil:
		t.lookInWindow(values, ids)
		return
	}
	rows, likely := column.Alloc[uint32](a, len(values)), 0
	filter, mask := t.filter, uint64(len(t.filter)-1)
	for row, key := range values {
		hash := HashWord(key)
		ids[row], rows[likely] = Missing, uint32(row)
		likely += int(column.Flag(filterBits(hash)&^filter[hash>>32&mask] == 0))
	}
	var piece [lookAhead]uint64
	for rows := range slices.Chunk(rows[:likely], lookAhead) {
		if column.GatherValues(piece[:], values, rows); len(slots) > cachedSlots {
			t.warm(piece[:len(rows)])
		}
		for i, row := range rows {
			ids[row] = slots[find(slots, piece[i])].next - 1
		}
	}
}

func (t *wordTable) Keys() *column.Vector { return column.FromValues(column.UInt64, t.keys) }
func (t *wordTable) Len() int             { return len(t.keys) }

func (t *wordTable) Size() int {
	return 16*len(t.slots) + 8*cap(t.keys) + 4*len(t.window) + 8*len(t.filter)
}

func (t *wordTable) Reset() {
	clear(t.slots)
	*t = wordTable{slots: t.slots, keys: t.keys[:0]}
}
