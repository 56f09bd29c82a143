package merge

import "github.com/eskerdb/esker/catalog"

// The cold tier bills for reading and for early deletion, so its parts are merged only to clear up.
const (
	// A part is settled once it keeps settledBytes, or is the oldest of its partition.
	settledBytes = 4 << 20
	// coldCrowd is how many unsettled neighbours, as corrections leave them, are worth a merge.
	coldCrowd = 16
)

// chooseCold returns some of a partition's cold parts that are worth merging, or nil: a crowd of small
// ones, or a large one that is mostly deleted.
func chooseCold(parts []*catalog.Part, maxRows uint64, isBusy func(*catalog.Part) bool) []*catalog.Part {
	crowd := 0
	for i, p := range parts {
		kept := int64(float64(p.Size) * float64(keptRows(p)) / float64(p.Rows))
		free := p.Tier == catalog.Cold && !isBusy(p)
		if free && p.Size-kept > max(kept, settledBytes) && keptRows(p) <= maxRows {
			return parts[i : i+1]
		}
		if crowd++; !free || i == 0 || kept >= settledBytes {
			crowd = 0
		} else if group := parts[i+1-min(crowd, coldCrowd) : i+1]; len(group) == coldCrowd && keptRows(group...) <= maxRows {
			return group
		}
	}
	return nil
}

// IsStopped reports whether SYSTEM STOP MERGES holds for a table.
func (s *Scheduler) IsStopped(id catalog.TableID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isStopped(id)
}

// IsMerging reports whether a part is an input of one of this scheduler's merges.
func (s *Scheduler) IsMerging(p *catalog.Part) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isBusy(p)
}
