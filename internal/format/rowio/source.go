package rowio

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/settings"
)

var (
	allowedErrors = settings.Int("input_format_allow_errors_num", 0, "How many bad rows of a text format to skip before failing.")
	allowedRatio  = settings.Float("input_format_allow_errors_ratio", 0, "What share of the rows so far may be bad and skipped, from 0 to 1.")
)

// RowParser reads the row, or the blank text, at text[at] into a sink, and returns where the
// next starts. It does so after a fault too, so that a bad row can be skipped.
type RowParser func(s *Sink, text []byte, at int) (next int, bad *Fault)

// NewSource returns the rows of a stream. Each cursor calls newParser for a parser of its own.
func NewSource(stream *Stream, split Splitter, newParser func() RowParser, options format.ReadOptions) column.Source {
	s := &source{stream: stream, split: split, newParser: newParser, options: options}
	s.order.changed.L = &s.order.mutex
	// Two bytes of input can omit every column, so a wide schema takes smaller chunks.
	const mostBatchBytes = 256 << 20
	width := 1
	for _, field := range options.Schema {
		width += max(field.Type.Width(), field.Type.Size, 4)
	}
	s.size = max(min(chunkSize, 2*mostBatchBytes/width), 64)
	return s
}

type source struct {
	split     Splitter
	newParser func() RowParser
	options   format.ReadOptions
	size      int

	reading  sync.Mutex
	stream   *Stream
	sequence int
	done     bool

	order         order
	rows, badRows atomic.Int64
}

func (s *source) Rows() int64 { return -1 }
func (s *source) Close()      { s.stream.held.Release() }

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

func (s *source) Cursor() column.Cursor {
	parse := s.newParser()
	return func(a *column.Arena) (column.Batch, int, error) {
		buffer := buffers.Get().(*[chunkSize]byte)
		defer buffers.Put(buffer)
		c, sequence, err := s.take(buffer[:])
		if sequence < 0 {
			return column.Batch{}, 0, err
		}
		var batch column.Batch
		if err == nil {
			batch, err = s.parseChunk(a, c, parse)
		}
		return batch, sequence, s.order.finish(sequence, err)
	}
}

// take returns the next chunk, or a negative sequence if there is none.
func (s *source) take(buffer []byte) (c chunk, sequence int, err error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.order.failed.Load() {
		return c, -1, s.order.firstError()
	}
	if s.done {
		return c, -1, io.EOF
	}
	sequence = s.sequence
	s.sequence++
	s.order.start(sequence)
	s.done = true // and stays so if the reader panics
	defer fault.Recover(&err)
	c, err = s.stream.next(buffer, s.split, s.size)
	s.done = err != nil || c.last
	return c, sequence, err
}

func (s *source) parseChunk(a *column.Arena, c chunk, parse RowParser) (_ column.Batch, err error) {
	defer fault.Recover(&err)
	sink := newSink(a, &s.options, c.count)
	counted, line, skipped := 0, c.lines+1, 0
	for at := 0; at < len(c.text); {
		next, bad := parse(sink, c.text, at)
		if bad != nil {
			line += int64(bytes.Count(c.text[counted:at], newline))
			counted = at
			row := format.BadRow{Raw: bytes.TrimRight(c.text[at:next], "\r\n")}
			row.Line = line + int64(bytes.Count(c.text[at:max(at, bad.At)], newline))
			row.Err = s.locate(bad.Err, row.Line, c, sink.Rows+skipped)
			if err := s.skip(row, sink.Rows); err != nil {
				return column.Batch{}, err
			}
			skipped++
			for i := range sink.Columns {
				sink.Retract(i)
			}
		}
		at = next
	}
	s.rows.Add(int64(sink.Rows))
	return sink.batch(), nil
}

func (s *source) locate(err error, line int64, c chunk, rowInChunk int) error {
	switch row := c.rows + int64(rowInChunk) + 1; {
	case s.stream.binary:
		return fmt.Errorf("%w (at row %d)", err, row)
	case c.counted:
		return fmt.Errorf("%w (at row %d, line %d)", err, row, line)
	}
	return fmt.Errorf("%w (at line %d)", err, line)
}

// skip returns nil if a bad row may be left out.
func (s *source) skip(row format.BadRow, rowsInChunk int) error {
	if s.stream.binary {
		return row.Err
	}
	if s.options.SkipRow != nil {
		return s.options.SkipRow(row)
	}
	bad := s.badRows.Add(1)
	all := s.rows.Load() + int64(rowsInChunk) + bad
	if bad > allowedErrors.Get(s.options.Settings) && float64(bad) > allowedRatio.Get(s.options.Settings)*float64(all) {
		return row.Err
	}
	return nil
}

// order makes every cursor report the error that comes first in the input, whichever was met first.
type order struct {
	mutex    sync.Mutex
	changed  sync.Cond
	failed   atomic.Bool
	parsing  map[int]bool
	err      error
	errPlace int
}

func (o *order) start(sequence int) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.parsing == nil {
		o.parsing = map[int]bool{}
	}
	o.parsing[sequence] = true
}

func (o *order) finish(sequence int, err error) error {
	o.mutex.Lock()
	delete(o.parsing, sequence)
	if err != nil && (o.err == nil || sequence < o.errPlace) {
		o.err, o.errPlace = err, sequence
		o.failed.Store(true)
	}
	o.changed.Broadcast()
	o.mutex.Unlock()
	if err == nil {
		return nil
	}
	return o.firstError()
}

func (o *order) firstError() error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for o.earlierIsParsing() {
		o.changed.Wait()
	}
	return o.err
}

func (o *order) earlierIsParsing() bool {
	for sequence := range o.parsing {
		if sequence < o.errPlace {
			return true
		}
	}
	return false
}
