package storage

import (
	"container/list"
	"sync/atomic"
)

// New segments are evicted first while they fill over one probationShare-th of the cache.
// A larger share keeps more of a prefetch; a smaller one protects more from a scan.
const probationShare = 4

// cacheIndex decides what to evict, in the manner of S3-FIFO. A new segment is on probation,
// and is protected only if it is read more than a single scan would, or is wanted again soon
// after its eviction. A hit costs one atomic addition and takes no lock.
type cacheIndex struct {
	capacity             int64
	entries              map[segmentName]*cacheEntry
	probation, protected entryQueue
	ghosts               entryQueue // recently evicted from probation; only their names remain
	servedByEvicted      int64
}

type cacheEntry struct {
	name   segmentName
	served atomic.Int64 // bytes read from it

	bytes      int64
	servedMark int64 // served, when it was last queued
	queue      *entryQueue
	place      *list.Element
}

type entryQueue struct {
	entries list.List
	bytes   int64
}

func (q *entryQueue) oldest() *cacheEntry { return q.entries.Front().Value.(*cacheEntry) }

// moveTo puts the entry at the end of a queue, or with nil in none.
func (e *cacheEntry) moveTo(queue *entryQueue) {
	if e.queue != nil {
		e.queue.entries.Remove(e.place)
		e.queue.bytes -= e.bytes
	}
	e.queue, e.servedMark = queue, e.served.Load()
	if queue != nil {
		e.place = queue.entries.PushBack(e)
		queue.bytes += e.bytes
	}
}

func (x *cacheIndex) bytes() int64 { return x.probation.bytes + x.protected.bytes }

func (x *cacheIndex) isResident(e *cacheEntry) bool {
	return e != nil && e.queue != nil && e.queue != &x.ghosts
}

func (x *cacheIndex) holds(name segmentName) bool { return x.isResident(x.entries[name]) }

func (x *cacheIndex) resident() map[segmentName]struct{} {
	names := make(map[segmentName]struct{}, len(x.entries))
	for name, e := range x.entries {
		if x.isResident(e) {
			names[name] = struct{}{}
		}
	}
	return names
}

func (x *cacheIndex) servedBytes() int64 {
	total := x.servedByEvicted
	for _, e := range x.entries {
		total += e.served.Load()
	}
	return total
}

// admit returns the entry of a segment that is on the disk and takes at least so many bytes.
func (x *cacheIndex) admit(name segmentName, bytes int64) *cacheEntry {
	old := x.entries[name]
	if x.isResident(old) {
		x.grow(old, max(bytes-old.bytes, 0))
		return old
	}
	queue := &x.probation
	if old != nil {
		x.forget(name)
		queue = &x.protected
	}
	e := &cacheEntry{name: name, bytes: bytes}
	e.moveTo(queue)
	x.entries[name] = e
	return e
}

// grow adds to an entry's size, unless it has been evicted.
func (x *cacheIndex) grow(e *cacheEntry, bytes int64) bool {
	if !x.isResident(e) {
		return false
	}
	e.bytes += bytes
	e.queue.bytes += bytes
	return true
}

func (x *cacheIndex) forget(name segmentName) {
	if e := x.entries[name]; e != nil {
		x.servedByEvicted += e.served.Load()
		e.moveTo(nil)
		delete(x.entries, name)
	}
}

// evict returns the segments to delete so that the rest fit.
func (x *cacheIndex) evict() []segmentName {
	var victims []segmentName
	// Readers go on meanwhile, so second chances are limited.
	for chances := 2 * len(x.entries); x.bytes() > x.capacity; chances-- {
		queue := &x.protected
		if x.probation.bytes > x.capacity/probationShare {
			queue = &x.probation
		}
		e := queue.oldest()
		served := e.served.Load() - e.servedMark
		switch {
		case chances > 0 && (served > e.bytes*3/2 || served > 0 && queue == &x.protected):
			e.moveTo(&x.protected)
			continue
		case queue == &x.probation:
			e.moveTo(&x.ghosts)
		default:
			x.forget(e.name)
		}
		victims = append(victims, e.name)
	}
	for x.ghosts.bytes > x.capacity {
		x.forget(x.ghosts.oldest().name)
	}
	return victims
}
