package column

import (
	"io"
	"sync/atomic"
)

// Source is rows that several goroutines read at once, each through its own cursor, taking
// batches from one queue: a table scan, a file being parsed, an operator's result.
type Source interface {
	// Rows estimates how many rows must be read, which decides how many cursors are worth
	// opening. It is negative if unknown.
	Rows() int64
	// Cursor returns a reader for one goroutine.
	Cursor() Cursor
	// Close releases what the source holds, once no cursor is in use.
	Close()
}

// Cursor takes the next batch of its source, or returns [io.EOF]. The batch may be empty, and
// is valid until the arena is rewound or the cursor is called again. Sequence is the batch's
// place in the source's order: over all cursors, each of 0, 1, 2… is returned exactly once.
// With an error it is that of the batch that failed, so that the earliest failure is the one reported.
type Cursor func(a *Arena) (batch Batch, sequence int, err error)

// SourceOf returns a source of batches that are already in memory, cut to [BatchRows].
func SourceOf(batches ...Batch) Source {
	s := &memorySource{}
	for _, batch := range batches {
		for from := 0; from < batch.Rows; from += BatchRows {
			s.batches = append(s.batches, batch.Slice(from, min(from+BatchRows, batch.Rows)))
		}
		s.rows += int64(batch.Rows)
	}
	return s
}

type memorySource struct {
	batches []Batch
	rows    int64
	taken   atomic.Int64
}

func (s *memorySource) Rows() int64 { return s.rows }
func (s *memorySource) Close()      {}

func (s *memorySource) Cursor() Cursor {
	return func(*Arena) (Batch, int, error) {
		next := int(s.taken.Add(1) - 1)
		if next >= len(s.batches) {
			return Batch{}, 0, io.EOF
		}
		return s.batches[next], next, nil
	}
}
