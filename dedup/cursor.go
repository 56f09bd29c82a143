package dedup

import (
	"bytes"
	"encoding/binary"
)

// cursor moves forward through one block of a LevelDB table:
//
//	entries | restart offsets (4 each) | their count (4)
//	entry:    bytes shared with the key before, other key bytes, value bytes (varints) | key's rest | value
//
// An entry at a restart offset shares nothing. A malformed block ends the cursor and sets broken.
type cursor struct {
	entries, restarts []byte
	// offset is that of the next entry, and restart the first that seek has not passed.
	offset, restart int
	key, value      []byte
	valid, broken   bool
}

func (c *cursor) reset(block []byte) {
	*c = cursor{key: c.key[:0], broken: true}
	if end := len(block) - 4; end >= 0 {
		if count := binary.LittleEndian.Uint32(block[end:]); uint64(count) <= uint64(end/4) {
			start := end - 4*int(count)
			c.entries, c.restarts, c.broken = block[:start], block[start:end], false
		}
	}
}

// parse returns the lengths at the head of an entry and the offset of its key bytes.
func (c *cursor) parse(offset int) (shared, keyAt, valueAt, end int) {
	if offset+3 <= len(c.entries) {
		if h := c.entries[offset : offset+3]; h[0]|h[1]|h[2] < 0x80 {
			valueAt = offset + 3 + int(h[1])
			return int(h[0]), offset + 3, valueAt, valueAt + int(h[2])
		}
	}
	return c.parseLong(offset)
}

// parseLong gives an end beyond the entries for a head that cannot be read.
func (c *cursor) parseLong(offset int) (shared, keyAt, valueAt, end int) {
	var lengths [3]int
	for i := range lengths {
		length, n := binary.Uvarint(c.entries[min(offset, len(c.entries)):])
		if n <= 0 || length > uint64(len(c.entries)) {
			return 0, 0, 0, len(c.entries) + 1
		}
		lengths[i], offset = int(length), offset+n
	}
	return lengths[0], offset, offset + lengths[1], offset + lengths[1] + lengths[2]
}

// next moves to the following entry and reports whether there is one.
func (c *cursor) next() bool {
	if c.valid = c.offset != len(c.entries) && !c.broken; !c.valid {
		return false
	}
	shared, keyAt, valueAt, end := c.parse(c.offset)
	if end > len(c.entries) || shared > len(c.key) {
		c.valid, c.broken = false, true
		return false
	}
	c.key = append(c.key[:shared], c.entries[keyAt:valueAt]...)
	c.value, c.offset = c.entries[valueAt:end], end
	return true
}

// seek moves to the first entry at or after target, never backwards, and reports whether there
// is one. It walks to a near target and leaps by restarts to a far one.
func (c *cursor) seek(target []byte) bool {
	if c.valid && bytes.Compare(c.key, target) >= 0 {
		return true
	}
	c.leap(target)
	for c.next() {
		if bytes.Compare(c.key, target) >= 0 {
			return true
		}
	}
	return false
}

// leap moves to the last restart at or before target, if that is ahead.
func (c *cursor) leap(target []byte) {
	low, high := c.restart, len(c.restarts)/4
	if len(c.entries) == 0 {
		return
	}
	// After an earlier seek the target is likely to be close, so gallop before bisecting.
	for step := 1; c.restart > 0 && low+step <= high; step *= 2 {
		if c.restartAfter(low+step-1, target) {
			high = low + step - 1
			break
		}
		low += step
	}
	for low < high {
		if middle := (low + high) / 2; c.restartAfter(middle, target) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low > c.restart {
		c.restart, c.offset = low, max(c.offset, c.restartOffset(low-1))
	}
}

func (c *cursor) restartOffset(i int) int { return int(binary.LittleEndian.Uint32(c.restarts[4*i:])) }

func (c *cursor) restartAfter(i int, target []byte) bool {
	shared, keyAt, valueAt, end := c.parse(c.restartOffset(i))
	if end > len(c.entries) || shared != 0 {
		c.broken = true
		return true
	}
	return bytes.Compare(c.entries[keyAt:valueAt], target) > 0
}
