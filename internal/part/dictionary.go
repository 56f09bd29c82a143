package part

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
)

const hashMultiplier = 0x9E3779B97F4A7C15

// coding is a vector of layout Bytes as its distinct values and a code for each row.
// If nearly all of them are distinct there are no codes, and entries is the vector, flat.
type coding struct {
	entries *column.Vector
	hashes  []uint64
	codes   []int64
}

func (c coding) isConstant() bool { return c.entries.Len() == 1 }

// code finds the distinct values of a vector of any form. It hashes a dictionary's entries, not its rows.
func (w *workspace) code(v *column.Vector) coding {
	switch {
	case v.IsConstant():
		return coding{entries: v.Base(), codes: column.AllocZeroed[int64](w.arena, v.Len())}
	case v.IsFlat() && isOneString(v):
		return w.code(v.Repeat(0, v.Len()))
	case v.IsFlat():
		return w.codeFlat(v, true)
	}
	if len(w.renumbered) < v.Base().Len() {
		w.renumbered = make([]uint32, v.Base().Len())
	}
	renumbered, used := w.renumbered, column.Alloc[uint32](w.arena, v.Len())[:0]
	codes := column.Alloc[int64](w.arena, v.Len())
	w.renumbered = nil // until it is clean again, for a panic must not leave it to another encoder
	for i, code := range v.Codes() {
		if renumbered[code] == 0 {
			used = append(used, code)
			renumbered[code] = uint32(len(used))
		}
		codes[i] = int64(renumbered[code] - 1)
	}
	for _, code := range used {
		renumbered[code] = 0
	}
	w.renumbered = renumbered
	c := w.codeFlat(v.Base().Gather(w.arena, used), false)
	if c.entries.Len() < len(used) {
		translate(codes, c.codes)
	}
	c.codes = codes
	return c
}

// isOneString reports whether a flat vector has rows, and they are all the same.
func isOneString(v *column.Vector) bool {
	offsets, data := v.Strings()
	if v.Len() == 0 {
		return false
	}
	size := offsets[1] - offsets[0]
	for i, end := range offsets[1:] {
		if end-offsets[i] != size {
			return false
		}
	}
	return repeats(data[offsets[0]:offsets[v.Len()]], int(size)) && repeats(v.Nulls(), 1)
}

func translate(codes, table []int64) {
	for i, code := range codes {
		codes[i] = table[code]
	}
}

// A hash without hashInexact belongs to only one value, a string of up to 7 bytes. Flipping hashNull
// keeps a NULL apart from the text that lies under it, which assumeNotNull can see.
const (
	hashInexact = 1
	hashNull    = 2
)

func hashString(data []byte, from, to uint32) uint64 {
	size := to - from
	if size >= 8 {
		return xxh3.Hash(data[from:to]) | hashInexact
	}
	var word uint64
	if int(from)+8 <= len(data) {
		word = binary.LittleEndian.Uint64(data[from:]) & (1<<(8*size&63) - 1)
	} else {
		var short [8]byte
		copy(short[:], data[from:to])
		word = binary.LittleEndian.Uint64(short[:])
	}
	return (word<<5 | uint64(size)<<1) * hashMultiplier
}

func (w *workspace) codeFlat(v *column.Vector, mayGiveUp bool) coding {
	// Among this many rows, values drawn from as many as a dictionary can hold repeat about 8 times.
	const trialRows, fewestRepeats = 1024, 4
	offsets, data := v.Strings()
	nulls, slotBits := v.Nulls(), uint(bits.Len(uint(v.Len()))+1)
	slots := column.AllocZeroed[uint32](w.arena, 1<<slotBits) // 1 + a code
	firsts, hashes := column.Alloc[uint32](w.arena, v.Len())[:0], column.Alloc[uint64](w.arena, v.Len())[:0]
	codes := column.Alloc[int64](w.arena, v.Len())
	for row := range codes {
		if row == trialRows && mayGiveUp && row-len(firsts) < fewestRepeats {
			return coding{entries: v}
		}
		from, to := offsets[row], offsets[row+1]
		hash := hashString(data, from, to)
		if nulls != nil && nulls[row] != 0 {
			hash = hash ^ hashNull | hashInexact
		}
		for slot := hash >> ((64 - slotBits) & 63); ; slot = (slot + 1) & uint64(len(slots)-1) {
			code := slots[slot] - 1
			if slots[slot] == 0 {
				code, firsts, hashes = uint32(len(firsts)), append(firsts, uint32(row)), append(hashes, hash)
				slots[slot] = code + 1
			} else if hashes[code] != hash || hash&hashInexact != 0 && !bytes.Equal(data[from:to], data[offsets[firsts[code]]:offsets[firsts[code]+1]]) {
				continue
			}
			codes[row] = int64(code)
			break
		}
	}
	if len(firsts) == v.Len() {
		return coding{v, hashes, codes}
	}
	return coding{v.Gather(w.arena, firsts), hashes, codes}
}

// A larger shared dictionary would suit more columns, and cost more to load for a few rows.
const (
	sharedEntries = 1 << 16
	sharedBytes   = 4 << 20
)

// sharedDictionary is the dictionary that a stream's latest granules use. It only grows, so their
// blocks can be written before it is.
type sharedDictionary struct {
	backoff
	entries *column.Builder // nil if none is open
	hashes  []uint64
	slots   []uint32 // 1 + a code
}

// share appends a granule as codes into the stream's dictionary, if its values repeat enough across granules.
func (s *streamEncoder) share(w *workspace, c coding) bool {
	// A dictionary this small is worth having whatever it saves.
	const fewEntries = 1024
	d := &s.shared
	if d.rests() {
		return false
	}
	isLast := len(c.codes) < s.granuleRows
	if c.codes == nil || c.isConstant() || c.entries.Size() > sharedBytes/4 || d.entries == nil && (isLast || c.entries.Len() > sharedEntries) {
		return false
	}
	table, missing := d.find(w.arena, c)
	held, found := len(d.hashes), c.entries.Len()-len(missing)
	if held > 0 && held+len(missing) > fewEntries && found*sharedEntries < c.entries.Len()*max(held*3/4, sharedEntries/16) {
		// Even values spread evenly over the largest dictionary would have been found more often.
		s.sealDictionary(w)
		d.pause = max(16, 4*d.pause)
		d.rest = d.pause
		return false
	}
	if held > 0 && (held+len(missing) > sharedEntries || d.entries.Vector().Size() > sharedBytes) {
		s.sealDictionary(w)
		return s.share(w, c)
	}
	if d.entries == nil {
		d.entries, s.marks.starts = column.NewBuilder(nil, s.typ, len(missing)), append(s.marks.starts, len(s.marks.blocks))
	}
	for i, entry := range missing {
		table[entry] = int64(held + i)
		d.insert(c.hashes[entry])
	}
	d.entries.AppendRows(c.entries, missing)
	translate(c.codes, table)
	w.appendByte(formShared)
	w.integers(c.codes, 0)
	return true
}

// find returns the code of each of a granule's entries, and lists those that have none.
func (d *sharedDictionary) find(a *column.Arena, c coding) (table []int64, missing []uint32) {
	table = column.Alloc[int64](a, len(c.hashes))
	if d.entries == nil {
		return table, column.Sequence(a, len(c.hashes))
	}
	missing = column.Alloc[uint32](a, len(c.hashes))[:0]
	known := d.entries.Vector()
	for entry, hash := range c.hashes {
		for slot := d.home(hash); ; slot = (slot + 1) & (len(d.slots) - 1) {
			if d.slots[slot] == 0 {
				missing = append(missing, uint32(entry))
				break
			}
			code := int(d.slots[slot] - 1)
			if d.hashes[code] == hash && (hash&hashInexact == 0 || bytes.Equal(known.Bytes(code), c.entries.Bytes(entry))) {
				table[entry] = int64(code)
				break
			}
		}
	}
	return table, missing
}

func (d *sharedDictionary) home(hash uint64) int { return int(hash >> 32 * uint64(len(d.slots)) >> 32) }

func (d *sharedDictionary) insert(hash uint64) {
	d.hashes = append(d.hashes, hash)
	from := len(d.hashes) - 1
	if 2*len(d.hashes) > len(d.slots) {
		d.slots, from = make([]uint32, max(64, 4*len(d.slots))), 0
	}
	for code := from; code < len(d.hashes); code++ {
		slot := d.home(d.hashes[code])
		for d.slots[slot] != 0 {
			slot = (slot + 1) & (len(d.slots) - 1)
		}
		d.slots[slot] = uint32(code + 1)
	}
}

// sealDictionary emits the open dictionary, if there is one. It leaves the workspace at the start of a block.
func (s *streamEncoder) sealDictionary(w *workspace) {
	d := &s.shared
	if d.entries == nil {
		return
	}
	w.begin()
	w.entries(d.entries.Vector())
	s.emit(w, &s.marks.dictionaries, &compression{zstd: s.compression.zstd})
	d.entries, d.hashes, d.slots = nil, nil, nil
	w.begin()
}
