package dedup

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

const (
	// parallelParts bounds the indexes being opened at once, which mostly wait for the store.
	parallelParts = 32
	// gapBytes is the most that a read takes in, unwanted, to save making another.
	gapBytes = 2 * blockBytes
	// prefetchGapBytes is the same for a request to the bucket, which costs far more.
	prefetchGapBytes = 32 << 10
	// A filter is read whole, so it is used only if the blocks that it may save are this much larger.
	filterPayoff = 4
)

// Match pairs a row of the batch with a live stored row that has its key.
type Match struct {
	Row, Stored uint32
	// Lost says that the stored row has the higher version.
	Lost bool
}

// Found is what a probe found in one part.
type Found struct {
	// Matches are in order of key.
	Matches []Match
	// Superseded holds the stored rows that the write must delete.
	Superseded *roaring.Bitmap
	// LostTo holds the stored rows that beat one of the batch, and that the write so depends on.
	LostTo *roaring.Bitmap
}

// Probe looks a batch's keys up in the parts' indexes, in parallel, reading only the blocks that
// could hold them. It returns what it found in each, and the batch's rows that lost.
func Probe(ctx context.Context, batch *Sorted, parts []Index) (found []Found, losers *roaring.Bitmap, _ error) {
	plans := make([][]span, len(parts))
	err := inParallel(ctx, len(parts), parallelParts, func(ctx context.Context, i int) (err error) {
		plans[i], err = planProbe(ctx, batch, &parts[i])
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	spans := slices.Concat(plans...)
	matches := make([][]Match, len(spans))
	err = inParallel(ctx, len(spans), runtime.GOMAXPROCS(0), func(_ context.Context, i int) (err error) {
		matches[i], err = spans[i].search(batch)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	found = make([]Found, len(parts))
	for i, plan := range plans {
		found[i].Matches, matches = slices.Concat(matches[:len(plan)]...), matches[len(plan):]
	}
	return found, settle(found), nil
}

// inParallel calls do for 0 to n-1 on a bounded number of goroutines, until one fails.
func inParallel(ctx context.Context, n, limit int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(n, limit) {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			for i := int(taken.Add(1)); i <= n && err == nil; i = int(taken.Add(1)) {
				if err = ctx.Err(); err == nil {
					err = do(ctx, i-1)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// settle fills in each part's bitmaps and returns the batch's losers.
func settle(found []Found) *roaring.Bitmap {
	var losers []uint32
	for i := range found {
		var superseded, lostTo []uint32
		for _, match := range found[i].Matches {
			if match.Lost {
				lostTo, losers = append(lostTo, match.Stored), append(losers, match.Row)
			} else {
				superseded = append(superseded, match.Stored)
			}
		}
		found[i].Superseded, found[i].LostTo = bitmapOf(superseded), bitmapOf(lostTo)
	}
	return bitmapOf(losers)
}

// visit is a data block and the batch's keys, from first up to limit, that could be in it.
type visit struct {
	handle
	first, limit int
}

// span is a run of visits that one read serves.
type span struct {
	index  *Index
	visits []visit
}

func (s span) extent() storage.Range {
	start := s.visits[0].offset
	return storage.Range{Offset: start, Length: s.visits[len(s.visits)-1].end() - start}
}

func planProbe(ctx context.Context, batch *Sorted, index *Index) ([]span, error) {
	keys := &batch.Keys
	first := sort.Search(keys.Len(), func(i int) bool { return bytes.Compare(keys.At(i), index.Min) >= 0 })
	end := sort.Search(keys.Len(), func(i int) bool { return len(index.Max) > 0 && bytes.Compare(keys.At(i), index.Max) > 0 })
	if first >= end {
		return nil, nil
	}
	x, err := index.open()
	if err != nil {
		return nil, err
	}
	visits, err := x.locate(keys, first, end)
	if err == nil {
		visits, err = x.filter(batch, visits)
	}
	if err != nil || len(visits) == 0 {
		return nil, err
	}
	spans := coalesce(index, visits)
	if index.Prefetch == nil {
		return spans, nil
	}
	ranges := []storage.Range{spans[0].extent()}
	for _, s := range spans[1:] {
		if last, next := &ranges[len(ranges)-1], s.extent(); next.Offset-last.Offset-last.Length <= prefetchGapBytes {
			last.Length = next.Offset + next.Length - last.Offset
		} else {
			ranges = append(ranges, next)
		}
	}
	return spans, index.Prefetch(ctx, ranges)
}

// locate assigns keys to blocks. The directory's key for a block is at or after its last.
func (x *openIndex) locate(keys *Keys, first, end int) ([]visit, error) {
	var directory cursor
	directory.reset(x.directory)
	visits := make([]visit, 0, min(end-first, len(directory.restarts)/4))
	for reached := int64(0); first < end && directory.seek(keys.At(first)); {
		h, _, ok := x.parseHandle(directory.value)
		if !ok || h.offset < reached {
			return nil, x.damaged(errMalformed)
		}
		next := first + 1
		for next < end && bytes.Compare(keys.At(next), directory.key) <= 0 {
			next++
		}
		visits = append(visits, visit{h, first, next})
		first, reached = next, h.end()
	}
	if directory.broken {
		return nil, x.damaged(errMalformed)
	}
	return visits, nil
}

// filter drops the visits that the bloom filters rule out, where reading them is likely to pay.
func (x *openIndex) filter(batch *Sorted, visits []visit) ([]visit, error) {
	// In a typical entry of some twenty bytes, the filter's share is bloomBits.
	const entryBits = 20 * 8
	saved := int64(len(visits)) * blockBytes
	if saved < filterPayoff*x.Size*bloomBits/entryBits {
		return visits, nil
	}
	h, err := x.filterHandle()
	if err != nil || saved < filterPayoff*h.length {
		return visits, err
	}
	// Keys that are mostly there, as in a stream of updates, show in a few blocks sooner than
	// a large filter can be read.
	if h.length > readBytes {
		if present, err := x.mostlyPresent(batch, visits); present || err != nil {
			return visits, err
		}
	}
	filters, err := x.readBlock(h)
	if err != nil {
		return nil, err
	}
	kept := visits[:0]
	for _, v := range visits {
		filter, ok := filterBlock(filters).forBlock(v.offset)
		for ok && v.first < v.limit && !bloom.Contains(filter, batch.Keys.At(v.first)) {
			v.first++
		}
		if v.first < v.limit {
			kept = append(kept, v)
		}
	}
	return kept, nil
}

// mostlyPresent reports whether most of the blocks in the first read hold a wanted key.
func (x *openIndex) mostlyPresent(batch *Sorted, visits []visit) (bool, error) {
	sample := visits[:sort.Search(len(visits), func(i int) bool { return i > 0 && visits[i].end()-visits[0].offset > readBytes })]
	matches, err := span{x.Index, sample}.search(batch)
	return 2*len(matches) >= len(sample), err
}

func coalesce(index *Index, visits []visit) (spans []span) {
	start := 0
	for i := 1; i <= len(visits); i++ {
		if i == len(visits) || visits[i].offset-visits[i-1].end() > gapBytes || visits[i].end()-visits[start].offset > readBytes {
			spans, start = append(spans, span{index, visits[start:i]}), i
		}
	}
	return spans
}

// searcher holds what a search needs only while it runs.
type searcher struct {
	buffer []byte
	block  cursor
}

var searchers = sync.Pool{New: func() any { return new(searcher) }}

func (s span) search(batch *Sorted) ([]Match, error) {
	scratch := searchers.Get().(*searcher)
	defer searchers.Put(scratch)
	extent, x, block := s.extent(), s.index, &scratch.block
	scratch.buffer = slices.Grow(scratch.buffer[:0], int(extent.Length))[:extent.Length]
	if err := x.read(scratch.buffer, extent.Offset); err != nil {
		return nil, err
	}
	var matches []Match
	for _, v := range s.visits {
		data, err := x.verify(scratch.buffer[v.offset-extent.Offset : v.end()-extent.Offset])
		if err != nil {
			return nil, err
		}
		block.reset(data)
		for i := v.first; i < v.limit && block.seek(batch.Keys.At(i)); i++ {
			if !bytes.Equal(block.key, batch.Keys.At(i)) {
				continue
			}
			row, version, ok := splitValue(block.value)
			if !ok {
				return nil, x.damaged(errMalformed)
			}
			if !x.isDeleted(row) {
				matches = append(matches, Match{Row: batch.Rows[i], Stored: row, Lost: bytes.Compare(version, batch.version(i)) > 0})
			}
		}
		if block.broken {
			return nil, x.damaged(errMalformed)
		}
	}
	return matches, nil
}
