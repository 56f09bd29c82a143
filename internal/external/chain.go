package external

import (
	"context"
	"io"
	"sync"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// filesAhead is how many files are opened before their turn, which hides the wait for their first bytes.
const filesAhead = 8

// chain is the rows of several files, one after another.
//
// Cursors share the first file that has batches left. One that finds none goes on to the next while
// others still parse. It can number its batch only once they are done, so it parses first and waits after.
type chain struct {
	ctx     context.Context
	cancel  context.CancelFunc
	files   []File
	open    func(context.Context, File) (column.Source, error)
	opening sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	links   []*link // of the files that have been started
	current int     // the first file that may have batches left
	counted int     // how many files, from the first, have a known number of batches
	total   int     // the batches of those
}

// link is one file of a chain.
type link struct {
	opened chan struct{}
	rows   column.Source // nil once closed

	cursors, calls int
	ended          bool // every batch has been taken, or one has failed
	batches        int
	first          int // the sequence of its first batch, once it is counted
}

func newChain(ctx context.Context, files []File, open func(context.Context, File) (column.Source, error)) *chain {
	c := &chain{files: files, open: open}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.changed.L = &c.mu
	return c
}

func (c *chain) Rows() int64 { return -1 }

func (c *chain) Close() {
	c.cancel()
	c.opening.Wait()
	for _, l := range c.links {
		if l.rows != nil {
			l.rows.Close()
		}
	}
}

func (c *chain) Cursor() column.Cursor {
	var (
		l    *link
		at   int
		next column.Cursor
	)
	return func(a *column.Arena) (column.Batch, int, error) {
		for {
			if l == nil {
				if l, at = c.join(); l == nil {
					return column.Batch{}, 0, io.EOF
				}
				<-l.opened
				next = l.rows.Cursor()
			}
			if c.enter(l) {
				batch, sequence, err := guarded(next, a)
				if c.leave(l, sequence, err); err != io.EOF { //nolint:errorlint // only the bare value means the end
					return batch, c.firstOf(at) + sequence, err
				}
			}
			c.release(l)
			l = nil
		}
	}
}

// guarded keeps a panic from leaving other cursors waiting for the call's end.
func guarded(next column.Cursor, a *column.Arena) (_ column.Batch, _ int, err error) {
	defer fault.Recover(&err)
	return next(a)
}

// join returns the first file that may have batches left, and starts opening those after it.
func (c *chain) join() (*link, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.current < len(c.links) && c.links[c.current].ended {
		c.current++
	}
	if c.current >= len(c.files) {
		return nil, 0
	}
	for len(c.links) < min(c.current+1+filesAhead, len(c.files)) {
		l, file := &link{opened: make(chan struct{})}, c.files[len(c.links)]
		c.links = append(c.links, l)
		c.opening.Go(func() {
			defer close(l.opened)
			if err := c.openInto(l, file); err != nil {
				l.rows = failed{err}
			}
		})
	}
	c.links[c.current].cursors++
	return c.links[c.current], c.current
}

func (c *chain) openInto(l *link, file File) (err error) {
	defer fault.Recover(&err)
	l.rows, err = c.open(c.ctx, file)
	return err
}

// enter reports whether the file may have another batch.
func (c *chain) enter(l *link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !l.ended {
		l.calls++
	}
	return !l.ended
}

func (c *chain) leave(l *link, sequence int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != io.EOF { //nolint:errorlint // only the bare value means the end
		l.batches = max(l.batches, sequence+1)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // likewise
		c.current = len(c.files)
	}
	l.calls, l.ended = l.calls-1, l.ended || err != nil
	for c.counted < len(c.links) && c.links[c.counted].ended && c.links[c.counted].calls == 0 {
		done := c.links[c.counted]
		done.first, c.total, c.counted = c.total, c.total+done.batches, c.counted+1
		c.changed.Broadcast()
	}
}

// firstOf returns the sequence of a file's first batch.
func (c *chain) firstOf(at int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.counted < at {
		c.changed.Wait()
	}
	if c.counted == at {
		return c.total
	}
	return c.links[at].first
}

// release closes a file that has ended, once its last cursor has moved on.
func (c *chain) release(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.cursors--; l.cursors == 0 {
		l.rows.Close()
		l.rows = nil
	}
}

// failed is a file that could not be opened. Its error waits for its turn, like any other.
type failed struct{ err error }

func (failed) Rows() int64 { return 0 }
func (failed) Close()      {}

func (f failed) Cursor() column.Cursor {
	return func(*column.Arena) (column.Batch, int, error) { return column.Batch{}, 0, f.err }
}
