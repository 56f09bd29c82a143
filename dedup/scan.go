package dedup

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/eskerdb/esker/internal/fault"
)

// scanner reads a whole index in order of key, in large reads.
type scanner struct {
	*openIndex
	blocks, block cursor
	// at locates the current block.
	at handle
	// buffer holds the bytes of the index from bufferAt on.
	buffer   []byte
	bufferAt int64

	// The current entry, valid until the next move.
	key, version []byte
	row          uint32
}

func (x *Index) scan() (*scanner, error) {
	open, err := x.open()
	if err != nil {
		return nil, err
	}
	s := &scanner{openIndex: open}
	s.blocks.reset(open.directory)
	return s, nil
}

// next moves to the following entry and reports whether there is one.
func (s *scanner) next(ctx context.Context) (bool, error) {
	for !s.block.next() {
		if s.block.broken || !s.blocks.next() {
			if s.block.broken || s.blocks.broken {
				return false, s.damaged(errMalformed)
			}
			return false, nil
		}
		if err := s.loadBlock(ctx); err != nil {
			return false, err
		}
	}
	var ok bool
	if s.row, s.version, ok = splitValue(s.block.value); !ok {
		return false, s.damaged(errMalformed)
	}
	s.key = s.block.key
	return true, nil
}

func (s *scanner) loadBlock(ctx context.Context) error {
	h, _, ok := s.parseHandle(s.blocks.value)
	if !ok || h.offset < s.bufferAt {
		return s.damaged(errMalformed)
	}
	if h.end() > s.bufferAt+int64(len(s.buffer)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		const readAhead = 4 * readBytes
		length := int(max(h.end(), min(h.offset+readAhead, s.Size)) - h.offset)
		s.buffer, s.bufferAt = slices.Grow(s.buffer[:0], length)[:length], h.offset
		if err := s.read(s.buffer, h.offset); err != nil {
			return err
		}
	}
	data, err := s.verify(s.buffer[h.offset-s.bufferAt : h.end()-s.bufferAt])
	s.block.reset(data)
	s.at = h
	return err
}

// ReadIndex returns an index's entries for the rows that are not deleted. A write that is too
// large to keep its keys in memory reads them back, part by part, to probe with them.
func ReadIndex(ctx context.Context, index Index) (*Sorted, error) {
	sorted := new(Sorted)
	err := mergeEntries(ctx, []Index{index}, liveRows, func(s *scanner, row uint32) error {
		sorted.Keys.Append(s.key)
		sorted.Versions.Append(s.version)
		sorted.Rows = append(sorted.Rows, row)
		return nil
	})
	return sorted, err
}

// rowMapping gives the number that a scanner's current row goes by, or NoRow to pass over it.
type rowMapping func(input int, s *scanner) uint32

func liveRows(_ int, s *scanner) uint32 {
	if s.isDeleted(s.row) {
		return NoRow
	}
	return s.row
}

// source is an input of a merge, at its next entry that counts.
type source struct {
	*scanner
	input  int
	mapped uint32
}

func (s *source) advance(ctx context.Context, mapping rowMapping) (bool, error) {
	for {
		if more, err := s.next(ctx); !more {
			return false, err
		}
		if s.mapped = mapping(s.input, s.scanner); s.mapped != NoRow {
			return true, nil
		}
	}
}

// mergeEntries emits the indexes' entries in order of key, and fails if two that count share one.
func mergeEntries(ctx context.Context, indexes []Index, mapping rowMapping, emit func(*scanner, uint32) error) error {
	heap, err := openSources(ctx, indexes, mapping)
	if err != nil {
		return err
	}
	var lastKey []byte
	for last := (*source)(nil); len(heap) > 0; siftDown(heap) {
		least := heap[0]
		if last != nil && bytes.Compare(least.key, lastKey) <= 0 {
			if last == least || !bytes.Equal(least.key, lastKey) {
				return least.damaged(errors.New("its keys are out of order"))
			}
			return fault.New(fault.CorruptedData, "Parts %s and %s both have a live row for the key %x", last.Name, least.Name, lastKey)
		}
		last, lastKey = least, append(lastKey[:0], least.key...)
		if err := emit(least.scanner, least.mapped); err != nil {
			return err
		}
		if more, err := least.advance(ctx, mapping); err != nil {
			return err
		} else if !more {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
	}
	return nil
}

// openSources returns a heap of the inputs that have an entry that counts.
func openSources(ctx context.Context, indexes []Index, mapping rowMapping) ([]*source, error) {
	sources := make([]*source, len(indexes))
	err := inParallel(ctx, len(indexes), parallelParts, func(ctx context.Context, i int) error {
		scanner, err := indexes[i].scan()
		if err != nil {
			return err
		}
		s := &source{scanner: scanner, input: i}
		more, err := s.advance(ctx, mapping)
		if more {
			sources[i] = s
		}
		return err
	})
	sources = slices.DeleteFunc(sources, func(s *source) bool { return s == nil })
	slices.SortFunc(sources, func(a, b *source) int { return bytes.Compare(a.key, b.key) })
	return sources, err
}

// siftDown restores a heap whose root has changed.
func siftDown(heap []*source) {
	for parent, child := 0, 1; child < len(heap); parent, child = child, 2*child+1 {
		if child+1 < len(heap) && bytes.Compare(heap[child+1].key, heap[child].key) < 0 {
			child++
		}
		if bytes.Compare(heap[parent].key, heap[child].key) <= 0 {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}
