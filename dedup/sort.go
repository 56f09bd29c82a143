package dedup

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// windowWords is how far into the keys one step looks for bits that differ.
	windowWords = 4
	windowBytes = 8 * windowWords
	// Up to compareLimit keys are sorted by comparing them, and up to radixLimit by comparing
	// their packed prefixes.
	compareLimit = 12
	radixLimit   = 512
	radixBits    = 11
)

// Sort returns the positions of the keys in ascending order of key. Equal keys keep their order.
func Sort(keys Keys) []uint32 {
	n := keys.Len()
	order := make([]uint32, n)
	for i := range order {
		order[i] = uint32(i)
	}
	s := sorter{keys: keys, positionBits: bits.Len(uint(n))}
	s.sort(order, make([]uint64, n), make([]uint64, n), 0)
	return order
}

// sorter packs into one word a key's position and, above it, the next bits in which the keys
// differ. It sorts those words by radix, and then does the same within each run of ties. Encoded
// dates and integers are mostly constant bits, so one step usually covers the whole key.
type sorter struct {
	keys         Keys
	positionBits int
}

// window is a stretch of a key as big-endian words, padded with zeros.
type window [windowWords]uint64

// field is a run of bits in a window.
type field struct {
	word, shift, width uint8
	mask               uint64
}

// sort orders keys that agree in their first depth bytes. The two buffers are as long as order.
func (s *sorter) sort(order []uint32, packed, spare []uint64, depth int) {
	if len(order) <= compareLimit {
		slices.SortStableFunc(order, func(a, b uint32) int { return bytes.Compare(s.keys.At(int(a)), s.keys.At(int(b))) })
		return
	}
	varying, longest := s.survey(order, depth)
	for varying == (window{}) {
		if depth += windowBytes; depth >= longest {
			// The keys differ at most in how many zeros they end with.
			slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(len(s.keys.At(int(a))), len(s.keys.At(int(b)))) })
			return
		}
		varying, _ = s.survey(order, depth)
	}
	fields, width, covered := chooseFields(varying, 64-s.positionBits)
	s.pack(packed, order, depth, fields)
	sortWords(packed, spare, s.positionBits, width)
	for i, word := range packed {
		order[i] = uint32(word & (1<<s.positionBits - 1))
	}
	for start, end := 0, 0; start < len(order); start = end {
		for end = start + 1; end < len(order) && (packed[end]^packed[start])>>s.positionBits == 0; {
			end++
		}
		if end-start > 1 {
			s.sort(order[start:end], packed[start:end], spare[start:end], depth+covered)
		}
	}
}

func (w *window) load(key []byte, depth int) {
	rest := key[min(depth, len(key)):]
	*w = window{}
	for i := range w {
		switch {
		case len(rest) >= 8:
			w[i], rest = binary.BigEndian.Uint64(rest), rest[8:]
			continue
		case len(key) >= 8:
			w[i] = binary.BigEndian.Uint64(key[len(key)-8:]) << (64 - 8*uint(len(rest)))
		default:
			for j, b := range rest {
				w[i] |= uint64(b) << (56 - 8*uint(j))
			}
		}
		return
	}
}

// survey returns the bits of a window in which any two keys differ, and the longest key's length.
func (s *sorter) survey(order []uint32, depth int) (varying window, longest int) {
	var first, w window
	first.load(s.keys.At(int(order[0])), depth)
	for _, position := range order {
		key := s.keys.At(int(position))
		w.load(key, depth)
		for i := range w {
			varying[i] |= w[i] ^ first[i]
		}
		longest = max(longest, len(key))
	}
	return varying, longest
}

// chooseFields takes the varying bits of as many leading bytes as fit the budget.
func chooseFields(varying window, budget int) (fields []field, width, covered int) {
	for ; covered < windowBytes; covered++ {
		differs := uint8(varying[covered/8] >> (56 - 8*(covered%8)))
		if differs == 0 {
			continue
		}
		low := bits.TrailingZeros8(differs)
		next := field{word: uint8(covered / 8), shift: uint8(56 - 8*(covered%8) + low), width: uint8(bits.Len8(differs) - low)}
		if width+int(next.width) > budget {
			break
		}
		width += int(next.width)
		if last := len(fields) - 1; last >= 0 && fields[last].word == next.word && fields[last].shift == next.shift+next.width {
			next.width += fields[last].width
			fields = fields[:last]
		}
		next.mask = 1<<next.width - 1
		fields = append(fields, next)
	}
	return fields, width, covered
}

func (s *sorter) pack(packed []uint64, order []uint32, depth int, fields []field) {
	var w window
	for i, position := range order {
		w.load(s.keys.At(int(position)), depth)
		var word uint64
		for _, f := range fields {
			word = word<<(f.width%64) | w[f.word%windowWords]>>(f.shift%64)&f.mask
		}
		packed[i] = word<<s.positionBits | uint64(position)
	}
}

// sortWords sorts words whose bits below low already ascend, and that use width bits above those.
func sortWords(words, spare []uint64, low, width int) {
	if slices.IsSorted(words) {
		return
	}
	if len(words) <= radixLimit {
		slices.Sort(words)
		return
	}
	passes := (width + radixBits - 1) / radixBits
	digitBits := (width + passes - 1) / passes
	from, to := words, spare
	for pass := range passes {
		distribute(to, from, uint(low+pass*digitBits), 1<<digitBits-1)
		from, to = to, from
	}
	if passes%2 == 1 {
		copy(words, spare)
	}
}

// distribute is one stable counting sort, by the digit at a shift.
func distribute(to, from []uint64, shift uint, mask uint64) {
	var next [1 << radixBits]uint32
	shift, mask = shift%64, mask%uint64(len(next))
	for _, word := range from {
		next[word>>shift&mask]++
	}
	var total uint32
	for digit, count := range next[:mask+1] {
		next[digit] = total
		total += count
	}
	for _, word := range from {
		digit := word >> shift & mask
		to[next[digit]] = word
		next[digit]++
	}
}
