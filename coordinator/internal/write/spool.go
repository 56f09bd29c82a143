package write

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// spool keeps a body on disk as it is read, for an insert whose rows cannot be had back from its
// staged parts if it must be staged again.
type spool struct {
	mu   sync.Mutex
	rest io.Reader
	file *os.File
	size int64
}

func newSpool(body io.Reader) (*spool, error) {
	file, err := os.CreateTemp("", "esker-insert-")
	if err != nil {
		return nil, fmt.Errorf("keep a copy of the insert's data: %w", err)
	}
	_ = os.Remove(file.Name()) // where that works on an open file, not even a crash leaves it behind
	return &spool{rest: body, file: file}, nil
}

// fromStart returns a reader of the whole body.
func (s *spool) fromStart() io.Reader { return &spoolReader{spool: s} }

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

type spoolReader struct {
	*spool
	offset int64
}

func (r *spoolReader) Read(buffer []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offset < r.size {
		n, err = r.file.ReadAt(buffer[:min(int64(len(buffer)), r.size-r.offset)], r.offset)
	} else {
		n, err = r.rest.Read(buffer)
		if _, failure := r.file.WriteAt(buffer[:n], r.size); failure != nil {
			return 0, fmt.Errorf("keep a copy of the insert's data: %w", failure)
		}
		r.size += int64(n)
	}
	r.offset += int64(n)
	return n, err
}
