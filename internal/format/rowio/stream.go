// Package rowio is what the row-by-row formats share. A [Stream] cuts input into chunks of whole
// rows, [NewSource] parses those in parallel into a [Sink], and a [Layout] writes rows.
// [OpenText] is the one place where bytes become text.
package rowio

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
)

// A larger chunk takes the lock less often; a smaller one stays in cache with its columns.
const chunkSize = 512 << 10

// Splitter finds where the last whole row of data ends, or returns 0. Rows is how many there
// are, or 0 if it did not count. If data is final, all the input that is left, then whatever is
// past end is dropped. With an error, end is the position of the fault.
type Splitter func(data []byte, final bool) (end, rows int, err error)

// Whole is the splitter of an input that is read in one piece.
func Whole(data []byte, final bool) (end, rows int, err error) {
	if final {
		return len(data), 0, nil
	}
	return 0, 0, nil
}

// Stream is input with a look-ahead and a count of lines. It serves one goroutine.
type Stream struct {
	in      io.Reader
	ended   bool
	failure error // of reading; it stays, so that a failed look-ahead is met again
	pending []byte
	binary  bool
	lines   int64 // before pending
	rows    int64
	maxRow  int
	held    memory.Holding
}

// Open returns the stream of a binary input.
func Open(in format.Input, values settings.Values) *Stream {
	return &Stream{in: in.Reader, binary: true, maxRow: format.MaxRowSize(values), held: memory.Holding{Budget: in.Budget}}
}

// MaxRowSize returns the most bytes that a row may take.
func (s *Stream) MaxRowSize() int { return s.maxRow }

// fill reads on until data has that size or the input ends.
func (s *Stream) fill(data []byte, size int) ([]byte, error) {
	// The buffer, the one that it outgrew, and what is left over from a chunk.
	if s.failure == nil {
		s.failure = s.held.ResizeScratch(3 * max(size, len(data)))
	}
	for s.failure == nil && !s.ended && len(data) < size {
		if len(data) == cap(data) {
			data = slices.Grow(data, min(max(3*len(data), 1024), size-len(data)))
		}
		n, err := s.in.Read(data[len(data):min(cap(data), size)])
		if data, s.ended = data[:len(data)+n], err == io.EOF; err != nil && !s.ended {
			s.failure = format.ReadFailure(err)
		}
	}
	return data, s.failure
}

// Peek returns at least size bytes, or all that are left, without consuming them.
func (s *Stream) Peek(size int) (data []byte, err error) {
	s.pending, err = s.fill(s.pending, size)
	return s.pending, err
}

// Head returns the first whole rows, some size bytes of them, without consuming them.
func (s *Stream) Head(split Splitter, size int) (rows []byte, err error) {
	var end int
	s.pending, end, _, err = s.fillRows(s.pending, split, size)
	return s.pending[:end], err
}

// Skip consumes bytes that were peeked at.
func (s *Stream) Skip(size int) {
	s.lines += int64(bytes.Count(s.pending[:size], newline))
	s.pending = s.pending[size:]
}

// Line returns the line of a position in what was peeked at.
func (s *Stream) Line(at int) int64 { return s.lines + 1 + int64(bytes.Count(s.pending[:at], newline)) }

// Locate adds to an error the line of a position in what was peeked at.
func (s *Stream) Locate(at int, err error) error { return s.locate(s.pending[:at], err) }

func (s *Stream) locate(before []byte, err error) error {
	if s.binary {
		return err
	}
	return fmt.Errorf("%w (at line %d)", err, s.lines+1+int64(bytes.Count(before, newline)))
}

var newline = []byte{'\n'}

func (s *Stream) fillRows(data []byte, split Splitter, size int) (_ []byte, end, rows int, err error) {
	for size = min(size, s.maxRow+1); ; size = min(2*len(data), s.maxRow+1) {
		if data, err = s.fill(data, size); err != nil {
			return data, 0, 0, err
		}
		switch end, rows, err = split(data, s.ended); {
		case err != nil:
			return data, 0, 0, s.locate(data[:end], err)
		case end > 0 || s.ended:
			return data, end, rows, nil
		case len(data) > s.maxRow:
			return data, 0, 0, s.locate(nil, fault.New(fault.IncorrectData,
				"A row is larger than the limit of %d bytes in %s, or has a quote or bracket that is never closed", s.maxRow, format.RowSize.Name()))
		}
	}
}

// chunk is some whole rows.
type chunk struct {
	text        []byte
	lines, rows int64 // before it
	count       int   // of its rows, exact if counted is set
	counted     bool
	last        bool
}

// next takes a chunk of about that size, and keeps it in buffer if it fits.
func (s *Stream) next(buffer []byte, split Splitter, size int) (chunk, error) {
	data, end, rows, err := s.fillRows(append(buffer[:0], s.pending...), split, size)
	if err != nil {
		return chunk{}, err
	}
	c := chunk{text: data[:end], lines: s.lines, rows: s.rows, count: rows, counted: rows > 0, last: s.ended}
	s.pending, s.rows = append(s.pending[:0], data[end:]...), s.rows+int64(rows)
	if !s.binary {
		lines := bytes.Count(c.text, newline)
		if s.lines += int64(lines); !c.counted {
			c.count = lines + 1
		}
	}
	return c, nil
}

// Sample calls visit for each row until it returns false or the input ends. Visit takes the
// position of a row, or of blank text, and returns that of the next.
func (s *Stream) Sample(split Splitter, visit func(text []byte, at int) (next int, more bool, bad *Fault)) error {
	for {
		text, err := s.Head(split, HeadSize)
		if err != nil {
			return err
		}
		for at := 0; at < len(text); {
			next, more, bad := visit(text, at)
			if bad != nil {
				return s.Locate(bad.At, bad.Err)
			}
			if at = next; !more {
				return nil
			}
		}
		if s.ended {
			return nil
		}
		s.Skip(len(text))
	}
}
