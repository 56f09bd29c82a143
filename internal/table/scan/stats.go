package scan

import "sync/atomic"

// Stats says what a scan skipped and read.
type Stats struct {
	// Parts is how many the scan was given.
	Parts int
	// Stages lists what was left after each step of skipping: "MinMax" (the parts' bounds and
	// partitions), "Granules" (the granules' bounds), then each index that applied, by name.
	Stages []Stage

	// The remaining fields grow as the scan runs.

	Granules, Rows int64 // read, before the filter
	Matched        int64 // rows produced
	Bytes          int64 // of the values decoded
	StoredBytes    int64 // of the blocks read
	BeyondBound    int64 // granules skipped for [Scan.Tighten]
}

// Stage is what a step of skipping left to read.
type Stage struct {
	Name            string
	Parts, Granules int
}

type counters struct{ granules, rows, matched, bytes, storedBytes, beyond atomic.Int64 }

// Stats returns the counts so far. Any goroutine may call it.
func (s *Scan) Stats() Stats {
	stages := []Stage{{Name: "MinMax"}, {Name: "Granules"}}
	for _, probe := range s.probes {
		stages = append(stages, Stage{Name: probe.Index.Name})
	}
	for _, p := range s.plans {
		if p == nil {
			continue
		}
		for i, granules := range append([]int{p.granuleCount()}, p.survivors...) {
			stages[i].Parts += min(granules, 1)
			stages[i].Granules += granules
		}
	}
	c := &s.stats
	return Stats{
		Parts: len(s.parts), Stages: stages, Granules: c.granules.Load(), Rows: c.rows.Load(), Matched: c.matched.Load(),
		Bytes: c.bytes.Load(), StoredBytes: c.storedBytes.Load(), BeyondBound: c.beyond.Load(),
	}
}
