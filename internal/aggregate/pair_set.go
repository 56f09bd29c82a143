package aggregate

import (
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
)

// pairSet is an open-addressed set, at most half full.
type pairSet struct {
	slots []pair
	used  int
}

// clear empties the set, and leaves room for about that many pairs.
func (s *pairSet) clear(room int) {
	if s.used = 0; room == 0 {
		s.slots = s.slots[:0]
		return
	}
	s.slots = extended(s.slots[:0], 1<<bits.Len(uint(room*5/2)))
}

// drain empties the set and returns what it held, valid until the next insert.
func (s *pairSet) drain() []pair {
	held, n := s.slots, 0
	for _, p := range held {
		held[n] = p
		n += int(min(p[1], 1))
	}
	s.clear(0)
	return held[:n]
}

// insert adds a batch, and returns those that are new, which it moves to the batch's front.
func (s *pairSet) insert(batch []pair) []pair {
	fresh := 0
	for rest := batch; len(rest) > 0; {
		if 2*s.used >= len(s.slots) {
			s.expand()
		}
		n := min(len(rest), len(s.slots)*5/8-s.used)
		fresh += s.place(batch[fresh:], rest[:n])
		rest = rest[n:]
	}
	return batch[:fresh]
}

func (s *pairSet) expand() {
	size := max(4*len(s.slots), 16)
	if size > 4*hotPairs {
		size /= 2
	}
	held := slices.Clone(s.drain())
	s.slots = extended(s.slots, size)
	s.place(held, held)
}

func pairHome(low, high uint64) uint64 { return hashtable.HashWord(low + high>>32*0xD6E8FEB86659FD93) }

// place adds pairs that there is room for, and copies the new ones to fresh, which may start
// where the batch does or before it.
func (s *pairSet) place(fresh, batch []pair) (n int) {
	const blockPairs = 256
	var taken, collided [blockPairs]uint8
	var others [blockPairs]pair
	for block := range slices.Chunk(batch, blockPairs) {
		placeAtHome(s.slots, block, taken[:], collided[:])
		left := copyMarked(others[:], block, collided[:])
		n += copyMarked(fresh[n:], block, taken[:])
		n += probe(s.slots, fresh[n:], others[:left])
	}
	s.used += n
	return n
}

// placeAtHome puts each pair in its first slot if that is free, and marks those that took one and
// those that found another there. Nothing branches on a slot, so that many can be fetched at once.
func placeAtHome(slots, batch []pair, taken, collided []uint8) {
	mask, taken, collided := uint64(len(slots)-1), taken[:len(batch)], collided[:len(batch)]
	for i := range batch {
		low, high := batch[i][0], batch[i][1]
		slot := &slots[pairHome(low, high)&mask]
		free := column.Flag(slot[1] == 0)
		heldLow, heldHigh := slot[0]|low&-uint64(free), slot[1]|high&-uint64(free)
		slot[0], slot[1] = heldLow, heldHigh
		taken[i], collided[i] = free, column.Flag((heldLow^low)|(heldHigh^high) != 0)
	}
}

func copyMarked(dst, src []pair, marks []uint8) (n int) {
	for i, mark := range marks[:len(src)] {
		dst[n] = src[i]
		n += int(mark)
	}
	return n
}

func probe(slots, fresh, batch []pair) (placed int) {
	mask := uint64(len(slots) - 1)
	for i := range batch {
		low, high := batch[i][0], batch[i][1]
		for at := pairHome(low, high) + 1; ; at++ {
			slot := &slots[at&mask]
			if (slot[0]^low)|(slot[1]^high) == 0 {
				break
			}
			if slot[1] == 0 {
				slot[0], slot[1], fresh[placed][0], fresh[placed][1] = low, high, low, high
				placed++
				break
			}
		}
	}
	return placed
}
