package hashtable

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
)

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
		if row%lookAhead == 0 && len(slots) > cachedSlots {
			t.warm(hashes[row:min(row+lookAhead, len(hashes))], &stored, known)
		}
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

// warm reads the slots of some hashes, and the keys that they name. These loads do not wait for
// each other or for a branch, so their cache misses overlap.
func (t *taggedTable) warm(hashes []uint64, stored *keyView, known uint32) {
	var places [lookAhead]uint32
	slots, mask, found, sum := t.slots, uint64(len(t.slots)-1), 0, uint64(0)
	for _, hash := range hashes {
		slot := slots[hash&mask]
		places[found%lookAhead] = uint32(slot) - 1
		found += int(column.Flag(uint32(slot>>32) == uint32(hash)) & column.Flag(uint32(slot)-1 < known))
	}
	for _, place := range places[:found] {
		if stored.pairs != nil {
			sum += stored.pairs[place][0]
		} else if end := stored.offsets[place+1]; end > 0 {
			sum += uint64(stored.data[end-1]) + uint64(stored.data[min(stored.offsets[place], end-1)])
		}
	}
	keepAlive(sum)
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

func (t *taggedTable) Freeze()              {}
func (t *taggedTable) Keys() *column.Vector { return t.keys.Vector() }
func (t *taggedTable) Len() int             { return t.keys.Len() }
func (t *taggedTable) Size() int            { return 8*len(t.slots) + t.keys.Size() }

func (t *taggedTable) Reset() {
	clear(t.slots)
	t.keys.Truncate(0)
}
