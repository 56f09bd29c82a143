package aggregate

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/hashtable"
)

// pair is a value of 96 bits and, in the top 32, its group plus one. The zero pair is none.
type pair [2]uint64

func owner(group uint32) uint64 { return uint64(group+1) << 32 }
func (p pair) group() uint32    { return uint32(p[1]>>32) - 1 }

const (
	// hotPairs is the most pairs in one hash set, which should stay in the L2 cache.
	hotPairs = 1 << 15
	// More partitions make each set smaller, and spreading pairs over them slower.
	pairPartitions = 256
	// chunkPairs is no power of two, so that the open chunks do not compete for the same cache sets.
	chunkPairs = 424
	// Repeats are removed when there are this many pairs, plus twice the distinct ones.
	// A lower figure saves memory, and looks at the distinct ones more often.
	unsettledPairs = 1 << 21
	// parallelPairs is the least work that is worth other goroutines.
	parallelPairs = 1 << 18
)

// pairs is a set of (value, group). While small it is one hash set. After that, pairs are appended
// to partitions by their value alone, so that renumbering groups moves none, and each partition's
// repeats are removed in cache when they pile up or a result is wanted.
type pairs struct {
	counts []uint64 // of each group, when nothing is pending
	hot    pairSet

	parts    *[pairPartitions]partition // nil while small
	distinct int                        // pairs in the partitions when they were last settled
	pending  int                        // and those added since
	// finished is set once a result was read. More rows after that mean a running total, which
	// cannot afford to settle the partitions each time.
	finished bool

	indexing sync.Mutex
	indexed  bool
	byGroup  []pair
	starts   []int
}

type partition struct {
	open []pair
	full [][]pair
}

var (
	chunkPool = sync.Pool{New: func() any { return new([chunkPairs]pair) }}
	setPool   = sync.Pool{New: func() any { return new(pairSet) }}
)

func (p *partition) roll() {
	if p.open != nil {
		p.full = append(p.full, p.open)
	}
	p.open = chunkPool.Get().(*[chunkPairs]pair)[:0]
}

// take empties the partition and returns its chunks.
func (p *partition) take() [][]pair {
	chunks := p.full
	if p.open != nil {
		chunks = append(chunks, p.open)
	}
	*p = partition{}
	return chunks
}

func release(chunk []pair) { chunkPool.Put((*[chunkPairs]pair)(chunk[:chunkPairs])) }

func (s *pairs) grow(groups int) {
	s.indexed = s.indexed && groups <= len(s.counts)
	s.counts = extended(s.counts, groups)
}

func (s *pairs) size() int {
	return 8*(cap(s.counts)+cap(s.starts)) + 16*(cap(s.hot.slots)+s.distinct+s.pending+cap(s.byGroup))
}

func (s *pairs) reset() {
	s.drain(func([]pair) {})
	s.hot.clear(s.hot.used)
	s.counts, s.finished, s.indexed = s.counts[:0], false, false
}

// drain hands over what the partitions hold, and drops them.
func (s *pairs) drain(visit func(chunk []pair)) {
	parts := s.parts
	if s.parts, s.distinct, s.pending = nil, 0, 0; parts == nil {
		return
	}
	for i := range parts {
		for _, chunk := range parts[i].take() {
			visit(chunk)
			release(chunk)
		}
	}
}

// insert adds a batch, which it overwrites.
func (s *pairs) insert(batch []pair) {
	s.indexed = false
	if s.parts != nil && s.finished {
		clear(s.counts)
		s.drain(s.insertHot)
	}
	if s.parts == nil {
		// A set that is mostly tiny groups has few repeats to gain from partitions.
		if s.insertHot(batch); s.hot.used > max(hotPairs, min(8*len(s.counts), 4*hotPairs)) && !s.finished {
			s.partition()
		}
		return
	}
	if s.spread(batch); s.pending > unsettledPairs+2*s.distinct {
		s.settle(false)
	}
}

func (s *pairs) insertHot(batch []pair) {
	counts := s.counts
	for _, p := range s.hot.insert(batch) {
		counts[p.group()]++
	}
}

func (s *pairs) partition() {
	s.parts = new([pairPartitions]partition)
	s.spread(s.hot.drain())
}

func (s *pairs) spread(batch []pair) {
	parts := s.parts
	for i := range batch {
		low, high := batch[i][0], batch[i][1]
		part := &parts[hashtable.HashWord(low)>>56]
		if len(part.open) == cap(part.open) {
			part.roll()
		}
		n := len(part.open)
		part.open = part.open[:n+1]
		part.open[n][0], part.open[n][1] = low, high
	}
	s.pending += len(batch)
}

// settle removes the partitions' repeats, and counts each group.
func (s *pairs) settle(useAllCores bool) {
	if s.pending == 0 {
		return
	}
	workers := 1
	if useAllCores {
		workers = workersFor(s.pending + s.distinct)
	}
	counts := make([][]uint64, workers)
	clear(s.counts)
	counts[0] = s.counts
	var distinct atomic.Int64
	eachPartition(workers, func(worker, i int) {
		if counts[worker] == nil {
			// Spare room keeps two workers' counts out of one cache line.
			counts[worker] = make([]uint64, len(s.counts), len(s.counts)+16)
		}
		distinct.Add(int64(s.parts[i].settle(counts[worker])))
	})
	for _, more := range counts[1:] {
		for group, count := range more {
			s.counts[group] += count
		}
	}
	s.distinct, s.pending = int(distinct.Load()), 0
}

func (p *partition) settle(counts []uint64) (distinct int) {
	set := setPool.Get().(*pairSet)
	defer setPool.Put(set)
	chunks := p.take()
	set.clear(min(set.used, len(chunks)*chunkPairs))
	for _, chunk := range chunks {
		fresh := set.insert(chunk)
		for _, kept := range fresh {
			counts[kept.group()]++
		}
		for len(fresh) > 0 {
			if len(p.open) == cap(p.open) {
				p.roll()
			}
			n := min(len(fresh), cap(p.open)-len(p.open))
			p.open, fresh = append(p.open, fresh[:n]...), fresh[n:]
		}
		release(chunk)
	}
	return set.used
}

func workersFor(pairs int) int { return min(1+pairs/parallelPairs, runtime.GOMAXPROCS(0)) }

// eachPartition shares the partitions among some goroutines. A panic in one is raised in the caller.
func eachPartition(workers int, visit func(worker, partition int)) {
	var next atomic.Int32
	var running sync.WaitGroup
	errs := make([]error, workers)
	work := func(worker int) {
		defer fault.Recover(&errs[worker])
		for i := next.Add(1); i <= pairPartitions; i = next.Add(1) {
			visit(worker, int(i-1))
		}
	}
	for worker := 1; worker < workers; worker++ {
		running.Go(func() { work(worker) })
	}
	work(0)
	running.Wait()
	for _, err := range errs {
		if err != nil {
			panic(err)
		}
	}
}

func renumber(batch []pair, into []uint32, from int) {
	for i, p := range batch {
		batch[i][1] = uint64(uint32(p[1])) | owner(into[int(p.group())-from])
	}
}

func (s *pairs) merge(into []uint32, other *pairs, from int) {
	switch {
	case len(into) < len(other.counts):
		batch := other.ofGroups(from, from+len(into))
		renumber(batch, into, from)
		s.insert(batch)
	case other.parts == nil:
		batch := other.hot.drain()
		renumber(batch, into, 0)
		s.insert(batch)
	default:
		s.adopt(into, other)
	}
}

// adopt takes over all of another set's chunks.
func (s *pairs) adopt(into []uint32, other *pairs) {
	if s.parts == nil {
		s.partition()
	}
	moved, same := other.distinct+other.pending, true
	for i, group := range into {
		same = same && group == uint32(i)
	}
	eachPartition(workersFor(moved), func(_, i int) {
		chunks := other.parts[i].take()
		for j := 0; j < len(chunks) && !same; j++ {
			renumber(chunks[j], into, 0)
		}
		s.parts[i].full = append(s.parts[i].full, chunks...)
	})
	s.pending, s.indexed = s.pending+moved, false
	other.parts, other.distinct, other.pending = nil, 0, 0
}

// ofGroups returns the pairs of the groups from one up to another. Many goroutines may call it.
func (s *pairs) ofGroups(from, to int) []pair {
	s.indexing.Lock()
	defer s.indexing.Unlock()
	if !s.indexed {
		s.index()
	}
	return s.byGroup[s.starts[from]:s.starts[to]]
}

func (s *pairs) index() {
	s.settle(true)
	s.starts = extended(s.starts[:0], len(s.counts)+1)
	total := 0
	for group, count := range s.counts {
		s.starts[group+1], total = total, total+int(count)
	}
	s.byGroup = slices.Grow(s.byGroup[:0], total)[:total]
	place := func(chunk []pair) {
		for _, p := range chunk {
			if p[1] != 0 {
				next := &s.starts[p.group()+1]
				s.byGroup[*next] = p
				*next++
			}
		}
	}
	place(s.hot.slots)
	for i := 0; s.parts != nil && i < pairPartitions; i++ {
		for _, chunk := range s.parts[i].full {
			place(chunk)
		}
		place(s.parts[i].open)
	}
	s.indexed = true
}
