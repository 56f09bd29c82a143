package dedup

import (
	"bytes"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Losers returns, for each of some parts, its live rows that lose to a row of another. The parts
// are in the order they were written. Each index is read once, and only where others' keys reach.
func Losers(ctx context.Context, parts []Index) ([]*roaring.Bitmap, error) {
	losers := make([]*roaring.Bitmap, len(parts))
	var heap []*source
	ends := make([][]byte, len(parts))
	for i := range parts {
		losers[i] = roaring.New()
		from, to, contested := contestedRange(parts, i)
		if !contested {
			continue
		}
		scanner, err := parts[i].scanFrom(ctx, from)
		if err != nil {
			return nil, err
		}
		s := &source{scanner: scanner, input: i}
		if more, err := s.advance(ctx, liveRows); err != nil {
			return nil, err
		} else if more {
			heap, ends[i] = append(heap, s), to
		}
	}
	slices.SortFunc(heap, func(a, b *source) int { return bytes.Compare(a.key, b.key) })
	for best := (contender{input: -1}); len(heap) > 0; siftDown(heap) {
		least := heap[0]
		if input, row, rivals := best.meet(least); rivals {
			losers[input].Add(row)
		}
		if more, err := least.advance(ctx, liveRows); err != nil {
			return nil, err
		} else if !more || !reaches(ends[least.input], least.key) {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
	}
	return losers, nil
}

// contender is the best entry so far for a key.
type contender struct {
	key, version []byte
	input        int
	row          uint32
}

// meet takes the next entry. If that has the same key, it returns which of the two lost.
func (c *contender) meet(s *source) (input int, row uint32, rivals bool) {
	input, row, rivals = c.input, c.row, c.input >= 0 && bytes.Equal(c.key, s.key)
	if rivals {
		if order := bytes.Compare(s.version, c.version); order < 0 || order == 0 && s.input < c.input {
			return s.input, s.row, true
		}
	}
	*c = contender{append(c.key[:0], s.key...), append(c.version[:0], s.version...), s.input, s.row}
	return input, row, rivals
}

// reaches reports whether an upper bound, of which an empty one is none, allows a key.
func reaches(bound, key []byte) bool { return len(bound) == 0 || bytes.Compare(key, bound) <= 0 }

// contestedRange returns the span of the ranges of the other parts that overlap one.
func contestedRange(parts []Index, i int) (from, to []byte, contested bool) {
	for j := range parts {
		other := &parts[j]
		if j == i || !reaches(other.Max, parts[i].Min) || !reaches(parts[i].Max, other.Min) {
			continue
		}
		if !contested || bytes.Compare(other.Min, from) < 0 {
			from = other.Min
		}
		if !contested || len(other.Max) == 0 || !reaches(to, other.Max) {
			to = other.Max
		}
		contested = true
	}
	return from, to, contested
}

// scanFrom returns a scanner that passes over the blocks whose keys are all below one.
func (x *Index) scanFrom(ctx context.Context, key []byte) (*scanner, error) {
	s, err := x.scan()
	if err != nil {
		return nil, err
	}
	for s.blocks.next() {
		if bytes.Compare(s.blocks.key, key) >= 0 {
			return s, s.loadBlock(ctx)
		}
	}
	return s, nil
}
