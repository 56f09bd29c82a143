package part

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/simd"
)

// The encodings of a list of integers whose length is known. All but the first hold further lists.
const (
	integersPacked     byte = iota // base, width, and unless that is 0, step and bits
	integersPatched                // a packed list, then exceptions to it; of width 0 it is a sparse list
	integersDelta                  // a start, and each value's difference from the one before
	integersRuns                   // a count, each run's length, each run's value
	integersDictionary             // a count, the entries, a code for each value
)

// deepestIntegers is how many encodings may nest.
const deepestIntegers = 3

// packing is how a list would be packed.
type packing struct {
	base  int64
	step  uint64
	width int
	runs  int
}

func planPacking(values []int64) packing {
	least, most, changes := simd.Survey(values)
	p := packing{base: least, step: uint64(most - least), runs: changes + 1}
	for i := 0; i < len(values) && p.step > 1; i++ {
		for rest := uint64(values[i]-least) % p.step; rest != 0; {
			p.step, rest = rest, p.step%rest
		}
	}
	if p.step > 0 {
		p.width = bits.Len64(uint64(most-least) / p.step)
	}
	return p
}

// packed appends a packed list.
func (w *workspace) packed(values []int64, p packing) {
	if p.width > simd.MaxPackedWidth {
		p.base, p.step, p.width = 0, 1, 64
	}
	w.out = append(binary.AppendVarint(append(w.out, integersPacked), p.base), byte(p.width))
	if p.width == 0 {
		return
	}
	if w.out = binary.AppendUvarint(w.out, p.step); p.step > 1 {
		quotients := column.Alloc[int64](w.arena, len(values))
		for i, value := range values {
			quotients[i] = int64(uint64(value-p.base) / p.step)
		}
		values, p.base = quotients, 0
	}
	w.out = simd.AppendPacked(w.out, values, p.base, p.width)
}

// integers appends a list in its cheapest encoding. Packing decodes fastest, so another must be
// clearly smaller. A sample picks the one to try, and its real size decides.
func (w *workspace) integers(values []int64, depth int) {
	if len(values) == 0 {
		return
	}
	p, start := planPacking(values), len(w.out)
	if p.width > 0 && len(values) >= sampleSize && depth < deepestIntegers {
		if w.tryOther(values, p, depth+1) && len(w.out)-start <= simd.PackedSize(len(values), p.width)*7/8 {
			return
		}
		w.out = w.out[:start]
	}
	w.packed(values, p)
}

const (
	sampleSize = 64
	// positionBits is about what it costs to say where an exception is, or how long a run.
	positionBits = 10
)

func (w *workspace) tryOther(values []int64, p packing, depth int) bool {
	// Costs are bits for each sampleSize values.
	var sample, deltas [sampleSize]int64
	for i := range sample {
		at := 1 + int(uint64(uint32(i+1)*0x9E3779B9)*uint64(len(values)-1)>>32) // scattered, to miss any period
		sample[i], deltas[i] = values[at], values[at]-values[at-1]
	}
	slices.Sort(sample[:])
	slices.Sort(deltas[:])
	best, runsCost := p.width*sampleSize*3/4, (p.width+positionBits)*p.runs*sampleSize/len(values)
	usual, patchedCost := usualRange(&sample, p)
	_, deltaCost := usualRange(&deltas, p)
	if p.runs <= len(values)/8 && runsCost <= best && (runsCost <= 2*min(deltaCost, patchedCost) || p.runs <= len(values)/128) {
		w.runs(values, p.runs, depth)
		return true
	}
	if repeatsOften(&sample, p.width) && w.tryDictionary(values, p.width, min(best, deltaCost, patchedCost), depth) {
		return true
	}
	switch {
	case patchedCost <= min(best, deltaCost+sampleSize):
		w.patched(values, usual, depth)
	case deltaCost <= best:
		w.delta(values, depth)
	default:
		return false
	}
	return true
}

// window is the values from base up to base+span, one of which is typical.
type window struct {
	base, typical int64
	span          uint64
}

// usualRange returns the window that it is cheapest to pack, with the values outside it as exceptions.
func usualRange(sorted *[sampleSize]int64, p packing) (best window, cost int) {
	cost = 1 << 30
	for _, dropped := range [...]int{0, 1, 2, 4, 8, 12, 16, 20} {
		for from := range dropped + 1 {
			low, high := sorted[from], sorted[from+sampleSize-1-dropped]
			width := bits.Len64(uint64(high-low) / p.step)
			if c := width*sampleSize + (2*dropped+1)*(p.width+positionBits)/2; c < cost {
				// The room that the width leaves over goes to both sides, for the values that the sample missed.
				span := (1<<width - 1) * p.step
				below := min((span-uint64(high-low))/2, uint64(low-p.base))
				best, cost = window{low - int64(below), low, span}, c
			}
		}
	}
	return best, cost
}

func (w *workspace) patched(values []int64, usual window, depth int) {
	kept := column.Alloc[int64](w.arena, len(values))
	positions, exceptions := column.Alloc[int64](w.arena, len(values))[:0], column.Alloc[int64](w.arena, len(values))[:0]
	for i, value := range values {
		if uint64(value-usual.base) > usual.span {
			positions, exceptions, value = append(positions, int64(i)), append(exceptions, value), usual.typical
		}
		kept[i] = value
	}
	w.appendByte(integersPatched)
	w.packed(kept, planPacking(kept))
	w.exceptions(positions, exceptions, depth)
}

// exceptions appends a count, the gap before each of some rising positions, and their values.
func (w *workspace) exceptions(positions, values []int64, depth int) {
	w.appendCount(len(positions))
	for i := len(positions) - 1; i > 0; i-- {
		positions[i] -= positions[i-1]
	}
	w.integers(positions, deepestIntegers)
	w.integers(values, depth)
}

func (w *workspace) delta(values []int64, depth int) {
	deltas := column.Alloc[int64](w.arena, len(values))
	for i, value := range values[1:] {
		deltas[i+1] = value - values[i]
	}
	deltas[0] = deltas[1] // as good as any, and it keeps an even series constant
	w.out = binary.AppendVarint(append(w.out, integersDelta), values[0]-deltas[0])
	w.integers(deltas, depth)
}

func (w *workspace) runs(values []int64, count, depth int) {
	lengths, heads := column.Alloc[int64](w.arena, count)[:0], column.Alloc[int64](w.arena, count)[:0]
	start, head := 0, values[0]
	for i, value := range values {
		if value != head {
			lengths, heads = append(lengths, int64(i-start)), append(heads, head)
			start, head = i, value
		}
	}
	w.appendByte(integersRuns)
	w.appendCount(count)
	w.integers(append(lengths, int64(len(values)-start)), depth)
	w.integers(append(heads, head), depth)
}

// repeatsOften guesses whether a dictionary would be small enough, by how many of a sample occur once.
func repeatsOften(sorted *[sampleSize]int64, width int) bool {
	once := 0
	for i, value := range sorted {
		once += int(column.Flag((i == 0 || value != sorted[i-1]) && (i == sampleSize-1 || value != sorted[i+1])))
	}
	return width >= 4 && once <= sampleSize/8 || width > 24 && once <= sampleSize-4
}

// tryDictionary appends a dictionary and codes, unless they would cost more than the budget.
func (w *workspace) tryDictionary(values []int64, width, budget, depth int) bool {
	const slotBits = 13
	most := min(len(values)/4, 1<<(slotBits-2))
	for most > 1 && (bits.Len(uint(most-1))*len(values)+most*width)*sampleSize > budget*len(values) {
		most /= 2
	}
	slots := (*[1 << slotBits]uint16)(column.AllocZeroed[uint16](w.arena, 1<<slotBits)) // 1 + a code
	entries, codes := column.Alloc[int64](w.arena, most)[:0], column.Alloc[int64](w.arena, len(values))
	for i, value := range values {
		slot := uint64(value) * hashMultiplier >> (64 - slotBits)
		for slots[slot] != 0 && entries[slots[slot]-1] != value {
			slot = (slot + 1) % (1 << slotBits)
		}
		if slots[slot] == 0 {
			if len(entries) == most {
				return false
			}
			entries = append(entries, value)
			slots[slot] = uint16(len(entries))
		}
		codes[i] = int64(slots[slot] - 1)
	}
	w.appendByte(integersDictionary)
	w.appendCount(len(entries))
	w.integers(entries, deepestIntegers)
	w.integers(codes, depth)
	return true
}

// widen returns values as the 64-bit integers that the encodings work on.
func widen[T column.Integer](a *column.Arena, values []T) []int64 {
	wide := column.Alloc[int64](a, len(values))[:len(values)]
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}
