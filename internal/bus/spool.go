package bus

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/eskerdb/esker/internal/memory"
)

// spool keeps chunks of bytes to be read again: in memory while its budget lasts, then in a file.
type spool struct {
	budget *memory.Budget
	held   [][]byte
	file   *os.File
	ends   []int64 // of the chunks in the file
}

func (s *spool) len() int { return len(s.held) + len(s.ends) }

// add takes the chunk.
func (s *spool) add(chunk []byte) (err error) {
	if s.file == nil && s.budget.Reserve(int64(len(chunk))) == nil {
		s.held = append(s.held, chunk)
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "esker-spool-"); err == nil {
			_ = os.Remove(s.file.Name()) // so that it goes with the process; close tries again where that is not allowed
		}
	}
	if err == nil {
		_, err = s.file.Write(chunk)
	}
	if err != nil {
		return fmt.Errorf("keep data for a retry: %w", err)
	}
	s.ends = append(s.ends, s.start(len(s.ends))+int64(len(chunk)))
	return nil
}

func (s *spool) start(inFile int) int64 {
	if inFile == 0 {
		return 0
	}
	return s.ends[inFile-1]
}

func (s *spool) get(i int) ([]byte, error) {
	if i < len(s.held) {
		return s.held[i], nil
	}
	i -= len(s.held)
	chunk := make([]byte, s.ends[i]-s.start(i))
	_, err := s.file.ReadAt(chunk, s.start(i))
	return chunk, err
}

// reset drops everything.
func (s *spool) reset() {
	for _, chunk := range s.held {
		s.budget.Release(int64(len(chunk)))
	}
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name()) // nothing in it is needed
	}
	*s = spool{budget: s.budget}
}

// replay lets a body, which can be read only once, be sent any number of times.
type replay struct {
	mu     sync.Mutex
	source io.Reader
	kept   spool
	buffer []byte
	err    error // what ended the source
}

// chunk returns the ith piece of the body, which is never empty, or what ended it.
func (r *replay) chunk(i int) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i == r.kept.len() && r.err == nil {
		if r.buffer == nil {
			r.buffer = make([]byte, pieceBytes)
		}
		var n int
		if n, r.err = r.source.Read(r.buffer); n > 0 {
			if err := r.kept.add(bytes.Clone(r.buffer[:n])); err != nil {
				r.err = err
			}
		}
	}
	if i == r.kept.len() {
		return nil, r.err
	}
	return r.kept.get(i)
}

// reader returns the body from its start, for the last time: what has not been read yet is not kept.
func (r *replay) reader() io.Reader {
	next := 0
	kept := &chunkReader{next: func() ([]byte, error) {
		if next++; next > r.kept.len() {
			return nil, cmp.Or(r.err, io.EOF)
		}
		return r.kept.get(next - 1)
	}}
	if r.err != nil {
		return kept
	}
	return io.MultiReader(kept, r.source)
}

// chunkReader reads the chunks that a function returns.
type chunkReader struct {
	next func() ([]byte, error)
	rest []byte
	err  error
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.rest, r.err = r.next()
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
