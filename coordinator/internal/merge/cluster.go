package merge

import "github.com/eskerdb/esker/catalog"

// cluster is a [job.Runner] that shares its workers with other coordinators.
type cluster interface {
	// Owns reports whether this coordinator is the one to schedule the work for a key.
	Owns(key uint64) bool
	// QueuePlaces is how many queued jobs other processes can run at once.
	QueuePlaces() int
}

func (s *Scheduler) owns(id catalog.TableID) bool {
	shared, ok := s.workers.(cluster)
	return !ok || shared.Owns(uint64(id))
}

// allPlaces is how many merges of any size may be under way. It is more than the workers can
// run, so that a backlog shows in the queue.
func (s *Scheduler) allPlaces() int {
	if shared, ok := s.workers.(cluster); ok && shared.QueuePlaces() > 0 {
		return 2 * shared.QueuePlaces()
	}
	return s.places
}
