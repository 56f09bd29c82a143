package column

import (
	"math/bits"
	"slices"
)

// SortOrder returns the rows 0, 1, 2… sorted by the keys. Rows that tie keep their order.
func SortOrder(a *Arena, keys []SortKey, rows int) []uint32 {
	order := Sequence(a, rows)
	SortRows(a, keys, order)
	return order
}

// SortRows sorts some rows by the keys, in place. Rows that tie keep their order.
// It is a radix sort on one word of one key at a time, going deeper only where rows tie.
func SortRows(a *Arena, keys []SortKey, rows []uint32) {
	mark := a.Mark()
	defer a.Rewind(mark)
	s := sorter{rows: rows, words: Alloc[uint64](a, len(rows)), spare: Alloc[uint64](a, len(rows))}
	for _, key := range keys {
		if v := key.Values; v.IsCoded() && v.Type.Width() == 0 && v.base.rows <= len(rows) {
			key = SortKey{Values: v.WithBase(ranks(a, SortKey{v.base, key.Order}))}
		}
		if !key.Values.IsConstant() {
			s.keys = append(s.keys, words{key, key.Values.Base()})
		}
	}
	s.byKey(0, len(rows), 0)
}

// ranks returns numbers that sort as the key's rows do.
func ranks(a *Arena, key SortKey) *Vector {
	result, ranks := Make[uint32](a, UInt32, key.Values.rows)
	order, rank := SortOrder(a, []SortKey{key}, len(ranks)), uint32(0)
	for i, row := range order {
		if i > 0 && Compare(key.Values, int(order[i-1]), key.Values, int(row)) != 0 {
			rank++
		}
		ranks[row] = rank
	}
	return result
}

type sorter struct {
	keys         []words
	rows         []uint32
	words, spare []uint64 // scratch, in step with rows
}

// Strings that tie this far are compared whole, which bounds the recursion.
const deepestWord = 32

func (s *sorter) byKey(from, to, key int) {
	if key == len(s.keys) || to-from < 2 {
		return
	}
	if s.keys[key].base.nulls != nil {
		s.byWord(from, to, key, -1)
	} else {
		s.byWord(from, to, key, 0)
	}
}

func (s *sorter) byWord(from, to, key, depth int) {
	w, rows, words := s.keys[key], s.rows[from:to], s.words[from:to]
	if w.base.Type.Layout() >= List || depth > deepestWord {
		s.byComparing(rows, key)
		return
	}
	w.load(words, rows, depth)
	whole := sortByWords(rows, words, s.spare[from:to])
	for start := 0; start < len(words); {
		word, end := words[start], start+1
		for end < len(words) && words[end] == word {
			end++
		}
		switch {
		case end-start == 1:
		case !whole:
			s.byWord(from+start, from+end, key, depth)
		case w.continues(word, depth):
			s.byWord(from+start, from+end, key, depth+1)
		default:
			s.byKey(from+start, from+end, key+1)
		}
		start = end
	}
}

func (s *sorter) byComparing(rows []uint32, key int) {
	slices.SortStableFunc(rows, func(i, j uint32) int {
		for _, w := range s.keys[key:] {
			if order := w.Compare(w.Values, int(i), w.Values, int(j)); order != 0 {
				return order
			}
		}
		return 0
	})
}

// sortByWords sorts rows and their words together, stably. If the words' range is wide it sorts by
// their high bits only, leaves only those in words, and returns false.
func sortByWords(rows []uint32, words, spare []uint64) (whole bool) {
	const (
		insertionSortRows = 24
		digitBits         = 11 // so that a pass's counts and write positions stay in the L1 cache
	)
	if len(rows) <= insertionSortRows {
		insertionSort(rows, words)
		return true
	}
	low, high, sorted, previous := words[0], words[0], true, words[0]
	for _, word := range words {
		low, high, sorted, previous = min(low, word), max(high, word), sorted && word >= previous, word
	}
	if sorted {
		return true
	}
	width, rowBits := bits.Len64(high-low), bits.Len(uint(len(rows)))
	digit := min(digitBits, rowBits)
	passes := min((width+digit-1)/digit, (rowBits+4+digit-1)/digit)
	used := min(width, passes*digit, 32)
	digit = (used + passes - 1) / passes
	dropped := width - used
	for i, word := range words {
		words[i] = (word-low)>>dropped<<32 | uint64(rows[i])
	}
	from, to := words, spare
	for shift := 32; shift < 32+used; shift += digit {
		radixPass(to, from, shift, digit)
		from, to = to, from
	}
	for i, pair := range from {
		rows[i], words[i] = uint32(pair), pair>>32+low
	}
	return dropped == 0
}

func radixPass(dst, src []uint64, shift, digit int) {
	var counts [1 << 11]uint32
	mask := uint64(1<<digit-1) & (uint64(len(counts)) - 1)
	for _, pair := range src {
		counts[pair>>(shift&63)&mask]++
	}
	total := uint32(0)
	for i, count := range counts[:mask+1] {
		counts[i], total = total, total+count
	}
	for _, pair := range src {
		next := &counts[pair>>(shift&63)&mask]
		dst[*next] = pair
		*next++
	}
}

func insertionSort(rows []uint32, words []uint64) {
	for i := 1; i < len(rows); i++ {
		row, word, j := rows[i], words[i], i
		for ; j > 0 && words[j-1] > word; j-- {
			rows[j], words[j] = rows[j-1], words[j-1]
		}
		rows[j], words[j] = row, word
	}
}

// RowsBefore returns, in rising order, the rows that sort strictly before a bound, which is
// the first row of a vector for each key.
func RowsBefore(a *Arena, keys []SortKey, bound []*Vector, rows int) []uint32 {
	before, tied, loaded := AllocZeroed[uint8](a, rows), Sequence(a, rows), Alloc[uint64](a, rows)
	for k, key := range keys {
		w, limit := words{key, key.Values.Base()}, words{SortKey{bound[k], key.Order}, bound[k].Base()}
		depth, exact := 0, false
		if w.base.nulls != nil || limit.base.nulls != nil {
			depth = -1
		}
		for ; !exact && len(tied) > 0 && depth <= deepestWord && w.base.Type.Layout() < List; depth++ {
			var word [1]uint64
			limit.load(word[:], zeroRows[:1], depth)
			w.load(loaded, tied, depth)
			kept := 0
			for i, row := range tied {
				before[row], tied[kept] = Flag(loaded[i] < word[0]), row
				kept += int(Flag(loaded[i] == word[0]))
			}
			tied, exact = tied[:kept], !limit.continues(word[0], depth)
		}
		if !exact {
			tied = slices.DeleteFunc(tied, func(row uint32) bool {
				order := key.Compare(key.Values, int(row), bound[k], 0)
				before[row] = Flag(order < 0)
				return order != 0
			})
		}
	}
	return Selected(a, before)
}

// Changes sets changed[i] to 1 for each row i, after the first, that differs from the row before it.
// It leaves the other entries as they are.
func (v *Vector) Changes(a *Arena, changed []uint8) {
	if v.IsConstant() || v.rows < 2 {
		return
	}
	if v.Type.Layout() > F64 || v.Base().nulls != nil {
		for row := 1; row < v.rows; row++ {
			if changed[row] == 0 && (v.codes == nil || v.codes[row] != v.codes[row-1]) {
				changed[row] = Flag(Compare(v, row-1, v, row) != 0)
			}
		}
		return
	}
	loaded := Alloc[uint64](a, v.rows)
	words{SortKey{Values: v}, v.Base()}.load(loaded, Sequence(a, v.rows), 0)
	for row := 1; row < v.rows; row++ {
		changed[row] |= Flag(loaded[row] != loaded[row-1])
	}
}
