package storage

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	// maxRunPages is the size of one request: larger saves requests, smaller gives more parallelism.
	maxRunPages = 2 << 20 / pageBytes
	// maxFetches is how many such requests a store makes at once.
	maxFetches = 64
	// maxGapPages is how much unwanted data is worth fetching to save a request.
	maxGapPages = 512 << 10 / pageBytes
)

// pageRun is the pages of an object from first up to, but without, end.
type pageRun struct{ first, end int64 }

func pagesOf(r Range) pageRun {
	return pageRun{r.Offset / pageBytes, (r.Offset + r.Length + pageBytes - 1) / pageBytes}
}

// appendPage adds a page that follows all of runs.
func appendPage(runs []pageRun, page int64) []pageRun {
	if last := len(runs) - 1; last >= 0 && runs[last].end == page && page-runs[last].first < maxRunPages {
		runs[last].end++
		return runs
	}
	return append(runs, pageRun{page, page + 1})
}

// window is a reader's buffer, and where it lies in the object.
type window struct {
	p   []byte
	off int64
}

// overlap returns the part of the window that lies within r.
func (w window) overlap(r Range) window {
	from, to := max(w.off, r.Offset), min(w.off+int64(len(w.p)), r.Offset+r.Length)
	if from >= to {
		return window{off: r.Offset}
	}
	return window{w.p[from-w.off : to-w.off], from}
}

func (o *Object) bytesOf(run pageRun) Range {
	return Range{run.first * pageBytes, min(run.end*pageBytes, o.size) - run.first*pageBytes}
}

func (o *Object) segmentName(index int64) segmentName {
	return nameSegment(o.store.namespace, o.key, o.size, index)
}

// segment returns the cache's file that holds a page, or nil.
func (o *Object) segment(page int64, create bool) *openFile {
	index := page / segmentPages
	file := o.segments[index].Load()
	if !file.usable() {
		file = o.store.cache.open(o.segmentName(index), create)
		o.segments[index].Store(file)
	}
	return file
}

// readWarm is the fast path: it succeeds if every page is in the cache and was verified before.
func (o *Object) readWarm(p []byte, off int64) bool {
	for len(p) > 0 {
		within := off % segmentBytes
		n := min(int64(len(p)), segmentBytes-within)
		if file := o.segment(off/pageBytes, false); file == nil || !file.readVerified(p[:n], within) {
			return false
		}
		p, off = p[n:], off+n
	}
	return true
}

// readPage reports whether a page is cached, and if so fills the window's share of it.
func (o *Object) readPage(page int64, w window) bool {
	extent := o.bytesOf(pageRun{page, page + 1})
	w = w.overlap(extent)
	file := o.segment(page, false)
	if file == nil || !file.verify(page%segmentPages, extent.Length) {
		return false
	}
	return len(w.p) == 0 || file.readVerified(w.p, w.off%segmentBytes)
}

func (o *Object) readCold(ctx context.Context, w window) error {
	var missing []pageRun
	wanted := pagesOf(Range{w.off, int64(len(w.p))})
	for page := wanted.first; page < wanted.end; page++ {
		if !o.readPage(page, w) {
			missing = appendPage(missing, page)
		}
	}
	if s := o.store; len(missing) > 0 && !s.cache.accepting() {
		s.cache.missBytes.Add(int64(len(w.p)))
		return s.hedger.readAt(ctx, s.bucket, o.key, w.p, w.off)
	}
	return o.fetchRuns(ctx, missing, w)
}

// missingRuns plans the requests for what the cache lacks of the ranges. It bridges small
// gaps as long as that fetches no more than one and a half times the bytes wanted.
func (o *Object) missingRuns(ranges []Range) []pageRun {
	var runs []pageRun
	var next, spare int64
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if r.Length == 0 {
			continue
		}
		spare += r.Length + r.Length/2
		wanted := pagesOf(r)
		for next = max(next, wanted.first); next < wanted.end; next++ {
			if !o.readPage(next, window{}) {
				runs = appendPage(runs, next)
				spare -= pageBytes
			}
		}
	}
	joined := runs[:0]
	for _, run := range runs {
		if len(joined) > 0 {
			last := &joined[len(joined)-1]
			if gap := run.first - last.end; gap <= maxGapPages && gap*pageBytes <= spare && run.end-last.first <= maxRunPages {
				last.end, spare = run.end, spare-gap*pageBytes
				continue
			}
		}
		joined = append(joined, run)
	}
	return joined
}

// fetchRuns brings runs into the cache, in parallel, and fills the window's share of them.
func (o *Object) fetchRuns(ctx context.Context, runs []pageRun, w window) error {
	switch len(runs) {
	case 0:
		return nil
	case 1:
		return o.fetchRun(ctx, runs[0], w)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxFetches)
	for _, run := range runs {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return o.fetchRun(ctx, run, w)
		})
	}
	return group.Wait()
}

type pageID struct {
	key  string
	page int64
}

// flight is one request for a run of pages, which others who want them wait for. They take
// the bytes from here, so a read succeeds whatever happens to the cache.
type flight struct {
	run  pageRun
	done chan struct{}
	data []byte // nil, with no error, if the waiters must look again
	err  error
}

func (o *Object) fetchRun(ctx context.Context, run pageRun, w window) error {
	for run.first < run.end {
		if o.readPage(run.first, w) {
			run.first++
			continue
		}
		f, mine := o.joinFlight(run)
		if mine {
			o.fly(ctx, f)
		}
		select {
		case <-f.done:
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if f.err != nil {
			return f.err
		}
		if f.data != nil {
			share := w.overlap(o.bytesOf(pageRun{run.first, min(run.end, f.run.end)}))
			copy(share.p, f.data[min(share.off-f.run.first*pageBytes, int64(len(f.data))):])
			run.first = f.run.end
		}
	}
	return nil
}

// joinFlight returns the flight that brings the first page of run. If there is none it starts
// one, for as many of the pages as nobody else is fetching, which the caller must then fly.
func (o *Object) joinFlight(run pageRun) (f *flight, mine bool) {
	s := o.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.flights[pageID{o.key, run.first}]; f != nil {
		return f, false
	}
	f = &flight{run: pageRun{run.first, run.first}, done: make(chan struct{})}
	for ; f.run.end < run.end && s.flights[pageID{o.key, f.run.end}] == nil; f.run.end++ {
		s.flights[pageID{o.key, f.run.end}] = f
	}
	return f, true
}

func (o *Object) fly(ctx context.Context, f *flight) {
	s := o.store
	defer s.endFlight(o.key, f)
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return
	}
	if o.readPage(f.run.first, window{}) {
		return // Another flight landed just before this one began.
	}
	extent := o.bytesOf(f.run)
	data := make([]byte, extent.Length)
	if err := s.hedger.readAt(ctx, s.bucket, o.key, data, extent.Offset); err != nil {
		if ctx.Err() == nil { // One query's cancellation must not fail the others.
			f.err = err
		}
		return
	}
	f.data = data
	s.cache.missBytes.Add(extent.Length)
	for page := f.run.first; len(data) > 0 && s.cache.accepting(); {
		n := min(int64(len(data)), (segmentPages-page%segmentPages)*pageBytes)
		if file := o.segment(page, true); file != nil {
			s.cache.write(file, page%segmentPages, data[:n])
		}
		page, data = page+n/pageBytes, data[n:]
	}
}

func (s *Store) endFlight(key string, f *flight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for page := f.run.first; page < f.run.end; page++ {
		delete(s.flights, pageID{key, page})
	}
	close(f.done)
}
