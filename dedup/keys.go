package dedup

import (
	"bytes"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
)

// Keys is a list of byte strings, end to end in one buffer of less than 4 GiB.
type Keys struct {
	Data []byte
	// Ends holds the offset in Data just past each string.
	Ends []uint32
}

// Len returns the number of strings.
func (k *Keys) Len() int { return len(k.Ends) }

// At returns a string, which shares the buffer.
func (k *Keys) At(i int) []byte {
	var start uint32
	if i > 0 {
		start = k.Ends[i-1]
	}
	return k.Data[start:k.Ends[i]]
}

// Append adds a copy of a string.
func (k *Keys) Append(key []byte) {
	k.Data = append(k.Data, key...)
	if uint64(len(k.Data)) > math.MaxUint32 {
		panic("dedup: a batch of keys has reached 4 GiB")
	}
	k.Ends = append(k.Ends, uint32(len(k.Data)))
}

// width returns the length that all the strings share, if they do.
func (k *Keys) width() (int, bool) {
	width := k.Ends[0]
	for i, end := range k.Ends {
		if end != uint32(i+1)*width {
			return 0, false
		}
	}
	return int(width), true
}

// permuted returns the strings in another order. Of an empty list it returns an empty one.
func (k *Keys) permuted(order []uint32) Keys {
	if k.Len() == 0 {
		return Keys{}
	}
	out := Keys{Data: make([]byte, k.Ends[k.Len()-1]), Ends: make([]uint32, len(order))}
	width, fixed := k.width()
	// Finding every string before copying any lets the processor overlap the cache misses.
	var found [256][]byte
	for base, end := 0, 0; base < len(order); base += len(found) {
		chunk := order[base:min(base+len(found), len(order))]
		for i, position := range chunk {
			if fixed {
				found[i] = k.Data[int(position)*width:][:width]
			} else {
				found[i] = k.At(int(position))
			}
		}
		for i := range chunk {
			end += copy(out.Data[end:], found[i])
			out.Ends[base+i] = uint32(end)
		}
	}
	return out
}

// keep drops all the strings but those at the given ascending positions.
func (k *Keys) keep(positions []uint32) {
	if k.Len() == 0 {
		return
	}
	end := 0
	for i, position := range positions {
		// Ends[position-1] has been overwritten only if nothing was dropped yet, and so is unchanged.
		end += copy(k.Data[end:], k.At(int(position)))
		k.Ends[i] = uint32(end)
	}
	k.Data, k.Ends = k.Data[:end], k.Ends[:len(positions)]
}

// Batch holds the keys of some rows and, unless Versions is empty, their versions.
type Batch struct {
	Keys     Keys
	Versions Keys
}

func (b *Batch) version(i int) []byte {
	if b.Versions.Len() == 0 {
		return nil
	}
	return b.Versions.At(i)
}

// Sorted is a batch whose keys strictly increase.
type Sorted struct {
	Batch
	// Rows holds the row that each key came from.
	Rows []uint32
}

// Range returns the least and the greatest key, or nils if there is none.
func (s *Sorted) Range() (least, greatest []byte) {
	if len(s.Rows) == 0 {
		return nil, nil
	}
	return bytes.Clone(s.Keys.At(0)), bytes.Clone(s.Keys.At(len(s.Rows) - 1))
}

// Resolve returns the row that wins each key of a batch, and the rows that lose to those.
func Resolve(batch Batch) (winners *Sorted, losers *roaring.Bitmap) {
	order := Sort(batch.Keys)
	all := Batch{Keys: batch.Keys.permuted(order), Versions: batch.Versions.permuted(order)}
	var lost []uint32
	best := 0
	kept := make([]uint32, 0, len(order))
	for i := 1; i < len(order); i++ {
		switch {
		case !bytes.Equal(all.Keys.At(i), all.Keys.At(best)):
			kept, best = append(kept, uint32(best)), i
		case bytes.Compare(all.version(i), all.version(best)) >= 0:
			lost, best = append(lost, order[best]), i
		default:
			lost = append(lost, order[i])
		}
	}
	if len(lost) == 0 {
		return &Sorted{Batch: all, Rows: order}, roaring.New()
	}
	kept = append(kept, uint32(best))
	all.Keys.keep(kept)
	all.Versions.keep(kept)
	for i, position := range kept {
		kept[i] = order[position]
	}
	return &Sorted{Batch: all, Rows: kept}, bitmapOf(lost)
}

// bitmapOf returns the set of rows, which may be in any order.
func bitmapOf(rows []uint32) *roaring.Bitmap {
	var last uint32
	for _, row := range rows {
		last = max(last, row)
	}
	// Setting bits is quicker than inserting into containers, unless most words stay empty.
	const wordsPerRow = 16
	if int(last/64) > wordsPerRow*len(rows) {
		return roaring.BitmapOf(rows...)
	}
	words := make([]uint64, last/64+1)
	for _, row := range rows {
		words[row/64] |= 1 << (row % 64)
	}
	return roaring.FromDense(words, true)
}
